//! Draws the picker.

use crank::{
    fleet::menu::Preview,
    sys::{console, text},
};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::{Color, Style, Stylize},
    text::{Line, Span},
    widgets::{Block, Borders, Padding, Paragraph, Wrap},
};

use crate::picker::Picker;

/// From this width on, the preview stands beside the list and not under it.
const WIDE: u16 = 110;
const MESSAGE_LINES: usize = 4;

fn colour(colour: Color) -> Style {
    if console::colour_allowed() { Style::new().fg(colour) } else { Style::new() }
}

pub fn draw(frame: &mut Frame, picker: &mut Picker) {
    let area = frame.area().inner(Margin::new(1, 0));
    let message = text::line(picker.message.as_deref().unwrap_or_default()).into_owned();
    // Wrapping at words leaves the end of each line unused.
    let message_lines = text::width(&message).div_ceil(usize::from(area.width.saturating_sub(10)).max(1));
    let [header, search, middle, notice, footer] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(message_lines.min(MESSAGE_LINES) as u16),
        Constraint::Length(1),
    ])
    .areas(area);
    let name = Span::styled(text::fit(&picker.project.name(), 24), colour(Color::Cyan).bold());
    frame.render_widget(Line::from(vec![name, "  ".into(), picker.menu.counts.as_str().into()]), header);
    if let Some(query) = &picker.search {
        let line = Line::from(vec![Span::styled("/", colour(Color::Cyan)), query.as_str().into()]);
        let end = u16::try_from(line.width()).unwrap_or(u16::MAX).min(search.width);
        frame.set_cursor_position((search.x + end, search.y));
        frame.render_widget(line, search);
    } else if picker.explains {
        frame.render_widget("These cannot be picked now:".dim(), search);
    }
    draw_tasks(frame, picker, middle);
    frame.render_widget(
        Paragraph::new(message).style(colour(Color::Yellow)).wrap(Wrap { trim: true }),
        notice,
    );
    frame.render_widget(keys(picker), footer);
}

fn draw_tasks(frame: &mut Frame, picker: &mut Picker, area: Rect) {
    let Some(preview) = picker.list.current().map(|row| picker.menu.preview(&row.id)) else {
        let words = match (&picker.search, picker.explains) {
            (Some(_), _) => "No task matches.",
            (None, true) => "None.",
            (None, false) => "No task is ready. Press n to write one.",
        };
        return frame.render_widget(format!("  {words}"), area);
    };
    let rule = Block::new().border_style(Style::new().dim());
    let ([list, rest], rule) = if area.width >= WIDE {
        let halves = Layout::horizontal([Constraint::Fill(1); 2]).spacing(1);
        (halves.areas(area), rule.borders(Borders::LEFT).padding(Padding::left(1)))
    } else {
        let rows = u16::try_from(picker.list.len().max(4)).unwrap_or(u16::MAX).min(area.height.div_ceil(2));
        (
            Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)]).areas(area),
            rule.borders(Borders::TOP),
        )
    };
    picker.list.render(list, frame.buffer_mut());
    let paragraph = Paragraph::new(lines(&preview)).wrap(Wrap { trim: false }).block(rule);
    frame.render_widget(paragraph.scroll((picker.preview_scroll, 0)), rest);
}

fn lines(preview: &Preview) -> Vec<Line<'_>> {
    let mut lines = vec![Line::from(&*preview.title).bold()];
    lines.extend((!preview.facts.is_empty()).then(|| Line::from(&*preview.facts).dim()));
    lines.extend(preview.remarks.iter().map(|remark| Line::styled(remark, colour(Color::Yellow))));
    lines.push(Line::default());
    lines.extend(preview.body.lines().map(Line::from));
    lines
}

/// Only the keys that would do something.
fn keys(picker: &Picker) -> Line<'static> {
    let (has_row, is_searching) = (picker.list.current().is_some(), picker.search.is_some());
    let keys = [
        ("enter", "pick", has_row && !picker.explains),
        ("↑↓", "move", has_row && is_searching),
        ("esc", "end the search", is_searching),
        ("j/k", "move", has_row && !is_searching),
        ("/", "search", has_row && !is_searching),
        ("n", "new", !is_searching),
        ("e", "edit", has_row && !is_searching),
        ("w", "why not ready", !is_searching && !picker.explains && !picker.menu.withheld.is_empty()),
        ("w", "back", !is_searching && picker.explains),
        ("q", "quit", !is_searching && !picker.required),
    ];
    let shown = keys.into_iter().filter(|&(.., applies)| applies);
    shown.flat_map(|(key, does, _)| [key.bold(), format!(" {does}  ").dim()]).collect()
}
