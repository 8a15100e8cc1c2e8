//! Draws the screen: the verdict, the list, the preview, and the keys that apply.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::{Block, Borders, Padding, Paragraph};
use ratatui::{Frame, style::Stylize, text::Line};

use super::loader::{Fleet, Repo, Scope};
use super::preview::{Content, View};
use super::row::{Group, Row};
use super::state::{Dash, Mode};
use super::{keys, table};
use crate::queue::Phase;
use crate::report::tend::Verdict;
use crate::sys::text;
use crate::ui::theme::{self, Tone};
use crate::ui::{action::Action, confirm};

/// From this width on, the preview is beside the list and not below it.
const WIDE: u16 = 130;
/// Lower than this, a preview would leave no list.
const LOWEST_SPLIT: u16 = 9;

pub fn draw(frame: &mut Frame, dash: &mut Dash) {
    let area = frame.area().inner(Margin::new(1, 0));
    let Some(fleet) = &dash.fleet else { return frame.render_widget(Line::from("Looking…"), area) };
    let (header, note, footer) =
        (header(fleet, dash.scope, area.width), note(dash, area.width), footer(dash, area.width));
    let draft = match &dash.mode {
        Mode::Write(_, row) => Some(dash.drafts.get(&row.key).cloned().unwrap_or_default()),
        _ => None,
    };
    let [top, body, notes, editor, keys] = Layout::vertical([
        Constraint::Length(header.len() as u16),
        Constraint::Fill(1),
        Constraint::Length(note.len().min(3) as u16),
        Constraint::Length(
            draft.as_ref().map_or(0, |draft| draft.height(area.width).min(area.height / 3 + 1)),
        ),
        Constraint::Length(1),
    ])
    .areas(area);
    frame.render_widget(Paragraph::new(header), top);
    draw_body(frame, body, dash);
    frame.render_widget(Paragraph::new(note), notes);
    if let Some(draft) = draft.filter(|_| !editor.is_empty()) {
        draft.draw(frame, editor);
    }
    frame.render_widget(footer, keys);
}

fn draw_body(frame: &mut Frame, area: Rect, dash: &mut Dash) {
    let (is_empty, list_height) = (dash.rows().is_empty(), table::height(dash.rows()));
    match &mut dash.mode {
        Mode::Help(help) => help.draw(frame, area.inner(Margin::new(1, 1))),
        Mode::Zoom | Mode::Write(..) => draw_preview(frame, area, dash),
        _ if is_empty => {
            let words = match dash.scope {
                Scope::Here => "No open tasks. `crank task create TITLE` adds one.",
                Scope::All => "No repository has a run or an alert.",
            };
            frame
                .render_widget(Line::from(words).centered(), area.centered_vertically(Constraint::Length(1)));
        }
        _ if area.width >= WIDE => {
            let list_width = (area.width * 3 / 5).min(110);
            let [list, side] = Layout::horizontal([Constraint::Length(list_width), Constraint::Fill(1)])
                .spacing(1)
                .areas(area);
            let edge = Block::new()
                .borders(Borders::LEFT)
                .border_style(theme::style(Tone::Dim))
                .padding(Padding::left(1));
            table::draw(frame, list, dash);
            draw_preview(frame, edge.inner(side), dash);
            frame.render_widget(edge, side);
        }
        _ if area.height < LOWEST_SPLIT => table::draw(frame, area, dash),
        _ => {
            let list_height = list_height.min(usize::from(area.height) * 2 / 3) as u16;
            let [list, below] =
                Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(area);
            table::draw(frame, list, dash);
            draw_preview(frame, below, dash);
        }
    }
}

fn verdict(repo: &Repo) -> (&'static str, Tone) {
    let tone = match repo.verdict {
        None | Some(Verdict::WorkersDown | Verdict::Stalled) => Tone::Bad,
        Some(Verdict::NeedsAttention) => Tone::Warn,
        Some(Verdict::Working) => Tone::Good,
        Some(Verdict::Idle) => Tone::Plain,
    };
    (repo.verdict.map_or("unknown", Verdict::word), tone)
}

fn header(fleet: &Fleet, scope: Scope, width: u16) -> Vec<Line<'static>> {
    let worst = fleet.repos.iter().min_by_key(|repo| repo.verdict);
    let (word, tone) = worst.map_or(("idle", Tone::Plain), verdict);
    let place = match (scope, worst) {
        (Scope::Here, Some(repo)) => text::truncate(&repo.name, 20),
        _ => "all repositories".to_owned(),
    };
    let groups = [(Group::NeedsYou, "for you"), (Group::Running, "running"), (Group::Ready, "ready")];
    let count = |(group, words)| {
        let count = fleet.rows.iter().filter(|row| row.group == group).count();
        (count > 0).then(|| format!("{count} {words}"))
    };
    let workers = text::pluralize(fleet.repos.iter().map(|repo| repo.workers).sum(), "worker");
    let counts: Vec<String> = groups.into_iter().filter_map(count).chain([workers]).collect();
    let rest = format!("  {place}: {}", counts.join(", "));
    let rest = text::truncate(&rest, usize::from(width).saturating_sub(word.len()));
    let mut lines = vec![Line::from(vec![theme::span(word, tone).bold(), rest.into()])];
    if scope == Scope::All && fleet.repos.len() > 1 {
        let each = fleet.repos.iter().flat_map(|repo| {
            let (word, tone) = verdict(repo);
            [theme::span(&format!("{} ", repo.name), Tone::Plain), theme::span(word, tone), "  ".into()]
        });
        lines.push(each.collect());
    }
    let trouble = |repo: &Repo| {
        let place = if scope == Scope::All { format!("{}: ", repo.name) } else { String::new() };
        repo.trouble
            .as_ref()
            .map(|trouble| theme::wrapped(&text::sanitize_line(&(place + trouble)), width, Tone::Warn))
    };
    lines.extend(fleet.repos.iter().filter_map(trouble).flatten().take(3));
    if fleet.elsewhere > 0 {
        lines.push(
            theme::span(
                &format!("{} elsewhere: A shows all", text::pluralize(fleet.elsewhere, "alert")),
                Tone::Warn,
            )
            .into(),
        );
    }
    lines
}

/// The rule above the preview, with the row's name and the three views.
fn tabs(row: &Row, shown: View, width: u16) -> Line<'static> {
    let tab = |view: View| match view == shown {
        true => theme::span(&format!("[{}]", view.name()), Tone::Bold),
        false => theme::span(&format!(" {} ", view.name()), Tone::Dim),
    };
    let name = theme::span(&format!(" {} ", text::truncate(row.name(), 24)), Tone::Bold);
    let mut line: Line = [theme::span("──", Tone::Dim), name].into_iter().chain(View::ALL.map(tab)).collect();
    line.push_span(theme::span(&format!(" {}", "─".repeat(width.into())), Tone::Dim));
    line
}

fn draw_preview(frame: &mut Frame, area: Rect, dash: &mut Dash) {
    let Some(row) = dash.chosen() else { return };
    let (view, width) = (dash.view(), usize::from(area.width));
    let mut head = vec![tabs(row, view, area.width)];
    let warnings = dash.measure(row).into_iter().flat_map(|measure| &measure.warnings);
    head.extend(warnings.take(2).map(|warning| theme::cell(warning, width, Tone::Bad).into()));
    if view != View::Text && row.project.is_some() && !row.note.is_empty() {
        head.push(theme::cell(&row.note.replace('\n', ": "), width, Tone::Busy).into());
    }
    let [top, body] =
        Layout::vertical([Constraint::Length(head.len() as u16), Constraint::Fill(1)]).areas(area);
    frame.render_widget(Paragraph::new(head), top);
    let Some(preview) = dash.preview() else { return };
    let Content::Screen(screen) = &preview.content else { return preview.pager.draw(frame, body) };
    let end = text::last_lines(screen, body.height.into());
    let lines: Vec<Line> =
        end.lines().map(|line| theme::cell(line.trim_end(), width, Tone::Plain).into()).collect();
    frame.render_widget(Paragraph::new(lines), body);
}

/// What is being written, else the latest news, else what is under way.
fn note(dash: &Dash, width: u16) -> Vec<Line<'static>> {
    let (words, tone) = match (&dash.mode, &dash.note, dash.jobs.last()) {
        (Mode::Write(Action::Nudge, row), ..) => {
            (format!("Nudge {}; empty for the usual words", row.name()), Tone::Warn)
        }
        (Mode::Write(_, row), ..) if row.phase == Some(Phase::Review) => {
            (format!("Ask for changes to {}", row.name()), Tone::Warn)
        }
        (Mode::Write(_, row), ..) => (format!("Answer {}", row.name()), Tone::Warn),
        (_, Some(note), _) => note.clone(),
        (_, None, Some(job)) => (format!("{} {}…", job.deed.under_way(), job.key.id), Tone::Busy),
        (_, None, None) => return Vec::new(),
    };
    theme::wrapped(&words, width, tone)
}

fn footer(dash: &Dash, width: u16) -> Line<'static> {
    let (first, last) = match &dash.mode {
        Mode::Help(_) => return theme::hints(&[("q", "back")]),
        Mode::Write(..) => {
            return theme::hints(&[("enter", "send"), ("alt-enter", "new line"), ("esc", "back")]);
        }
        Mode::Confirm(deed, row) => return confirm::line(&deed.question(row.name()), width),
        Mode::Zoom => (("j k space b", "scroll"), ("q", "back")),
        Mode::List => (("enter", "jump"), ("q", "quit")),
    };
    let mut hints = Vec::new();
    if let Some(row) = dash.chosen() {
        let is_new = |deed: &Action| *deed != Action::Diff || matches!(dash.mode, Mode::List);
        let deeds = Action::ALL.into_iter().filter(|deed| keys::offers(row, *deed)).filter(is_new);
        hints.extend(
            [first]
                .into_iter()
                .chain(deeds.map(|deed| (deed.key(), deed.command())))
                .chain([("tab", "view")]),
        );
    }
    if dash.has_here && matches!(dash.mode, Mode::List) {
        hints.push(("A", if dash.scope == Scope::All { "this repo" } else { "all repos" }));
    }
    // The way to the help and the way out are the last to go.
    loop {
        let line = theme::hints(&[&hints[..], &[("?", "help"), last]].concat());
        if line.width() <= usize::from(width) + 2 || hints.pop().is_none() {
            return line;
        }
    }
}
