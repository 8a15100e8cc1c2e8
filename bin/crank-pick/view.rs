//! Draws the picker.

use crank::sys::text;
use crank::ui::theme::{self, Tone};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::widgets::{Block, Borders, Paragraph};
use ratatui::{Frame, text::Line};

use crate::{picker::Picker, question::Question};

/// From this width on, the preview is beside the list and not under it.
const WIDE: u16 = 110;
const MESSAGE_LINES: usize = 4;

pub fn draw(frame: &mut Frame, picker: &mut Picker) {
    let area = frame.area().inner(Margin::new(1, 0));
    let message = picker.message.clone().or_else(|| picker.model.unread.first().map(ToString::to_string));
    let message = message.map(|it| theme::wrapped(&it, area.width, Tone::Warn)).unwrap_or_default();
    let message_height =
        picker.question.as_ref().map_or(message.len().min(MESSAGE_LINES) as u16, |it| it.height(area));
    let heights = [Length(1), Length(1), Fill(1), Length(1), Length(message_height), Length(1)];
    let [header, top_rule, middle, low_rule, notice, footer] = Layout::vertical(heights).areas(area);
    draw_header(frame, picker, header);
    frame.render_widget(theme::rule(area.width), top_rule);
    frame.render_widget(theme::rule(area.width), low_rule);
    draw_tasks(frame, picker, middle);
    match &picker.question {
        Some(question) => question.draw(frame, notice),
        None => frame.render_widget(Paragraph::new(message), notice),
    }
    frame.render_widget(picker.question.as_ref().map_or_else(|| keys(picker), Question::keys), footer);
}

fn draw_header(frame: &mut Frame, picker: &Picker, area: Rect) {
    let title = match &picker.search {
        Some(_) => "Search  ".to_owned(),
        None if picker.shows_withheld => "Not ready  ".to_owned(),
        None => format!("Pick a task in {}  ", text::truncate(&picker.project.name(), 20)),
    };
    let room = usize::from(area.width).saturating_sub(text::width(&title));
    let rest = &picker.search.clone().unwrap_or_else(|| picker.model.counts(room));
    let line = Line::from(vec![theme::span(&title, Tone::Bold), theme::span(rest, Tone::Plain)]);
    if picker.search.is_some() {
        let end = u16::try_from(line.width()).unwrap_or(u16::MAX).min(area.width);
        frame.set_cursor_position((area.x + end, area.y));
    }
    frame.render_widget(line, area);
}

fn draw_tasks(frame: &mut Frame, picker: &mut Picker, area: Rect) {
    let Some(preview) = picker.list.current().map(|row| picker.model.preview(&row.id)) else {
        let words = match (&picker.search, picker.shows_withheld) {
            (Some(_), _) => "No task matches.",
            (None, true) => "Every open task is ready.",
            (None, false) if !picker.model.is_set_up() => {
                "No task is ready. Run `crank init` in a shell first."
            }
            (None, false) => "No task is ready. Press n to write one, or p to plan several.",
        };
        return theme::draw_placeholder(frame, area, words);
    };
    let ([list, rest], rule) = if area.width >= WIDE {
        (Layout::horizontal([Fill(1); 2]).spacing(1).areas(area), theme::left_edge())
    } else {
        let rows = u16::try_from(picker.list.len().max(4)).unwrap_or(u16::MAX).min(area.height.div_ceil(2));
        let top_edge = Block::new().borders(Borders::TOP).border_style(theme::style(Tone::Dim));
        (Layout::vertical([Length(rows), Fill(1)]).areas(area), top_edge)
    };
    picker.list.render(list, frame.buffer_mut());
    let inner = rule.inner(rest);
    let lines: Vec<Line> =
        preview.iter().flat_map(|(words, tone)| theme::wrapped(words, inner.width, *tone)).collect();
    let hidden = u16::try_from(lines.len()).unwrap_or(u16::MAX).saturating_sub(inner.height);
    picker.preview_scroll = picker.preview_scroll.min(hidden);
    frame.render_widget(Paragraph::new(lines).block(rule).scroll((picker.preview_scroll, 0)), rest);
    if picker.preview_scroll < hidden && picker.search.is_none() {
        let on_low_rule = Rect { y: rest.bottom(), height: 1, ..rest }.intersection(frame.area());
        frame.render_widget(theme::span(" J/K scroll ──", Tone::Dim).into_right_aligned_line(), on_low_rule);
    }
}

/// Returns the hints for the keys that would do something.
fn keys(picker: &Picker) -> Line<'static> {
    let has_row = picker.list.current().is_some();
    let is_searching = picker.search.is_some();
    let keys = [
        ("enter", "pick", has_row && !picker.shows_withheld),
        ("↑↓", "move", has_row && is_searching),
        ("esc", "end the search", is_searching),
        ("j/k", "move", has_row && !is_searching),
        ("/", "search", has_row && !is_searching),
        ("n", "new", !is_searching),
        ("p", "plan", !is_searching),
        ("e", "edit", has_row && !is_searching),
        ("w", "why not", !is_searching && !picker.shows_withheld && !picker.model.withheld.is_empty()),
        ("w", "back", !is_searching && picker.shows_withheld),
        ("q", "quit", !is_searching && !picker.required),
    ];
    let shown = keys.into_iter().filter(|&(.., applies)| applies);
    theme::hints(&shown.map(|(key, does, _)| (key, does)).collect::<Vec<_>>())
}
