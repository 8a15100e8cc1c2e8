//! Draws the screen: the verdict, the list, the preview, and the keys that apply.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::{Line, Text};
use ratatui::{Frame, style::Stylize, widgets::Paragraph};

use super::loader::{Fleet, Repo, Scope};
use super::preview::{Content, View};
use super::row::Row;
use super::state::{Dash, Mode};
use super::{keys, table};
use crate::queue::Phase;
use crate::report::tend::Verdict;
use crate::sys::text;
use crate::ui::theme::{self, Tone};
use crate::ui::{action::Action, prompt};
use crate::words::Group;

/// From this width on, the preview is beside the list and not below it.
const WIDE: u16 = 130;
/// Below this height, a preview would leave no room for the list.
const LOWEST_SPLIT: u16 = 9;

pub fn draw(frame: &mut Frame, dash: &mut Dash) {
    let area = frame.area().inner(Margin::new(1, 0));
    let Some(fleet) = &dash.fleet else { return frame.render_widget(Line::from("Loading…"), area) };
    let header = header(fleet, dash.scope, area.width);
    let note = note(dash, area.width);
    let draft = match &dash.mode {
        Mode::Prompt(action, row) if action.takes_text() => {
            Some(dash.drafts.get(&row.key).cloned().unwrap_or_default())
        }
        _ => None,
    };
    let [top, body, notes, editor, keys] = Layout::vertical([
        Length(header.len() as u16),
        Fill(1),
        Length(note.len().min(3) as u16),
        Length(draft.as_ref().map_or(0, |draft| draft.height(area))),
        Length(1),
    ])
    .areas(area);
    frame.render_widget(Paragraph::new(header), top);
    draw_body(frame, body, dash);
    frame.render_widget(Paragraph::new(note), notes);
    if let Some(draft) = draft
        && !editor.is_empty()
    {
        draft.draw(frame, editor);
    }
    frame.render_widget(footer(dash, area.width), keys);
}

fn draw_body(frame: &mut Frame, area: Rect, dash: &mut Dash) {
    let is_empty = dash.rows().is_empty();
    match &mut dash.mode {
        Mode::Help(help) => help.draw(frame, area.inner(Margin::new(1, 1))),
        Mode::Zoom | Mode::Prompt(Action::Answer | Action::Nudge, _) => draw_preview(frame, area, dash),
        _ if is_empty => {
            let words = match dash.scope {
                Scope::Here => "No open tasks. Run `crank add TITLE` to add one.",
                Scope::All => "No repository has a run or an alert.",
            };
            theme::draw_placeholder(frame, area, words);
        }
        _ if area.width >= WIDE => {
            let widths = [Length((area.width * 3 / 5).min(110)), Fill(1)];
            let [list, side] = Layout::horizontal(widths).spacing(1).areas(area);
            let edge = theme::left_edge();
            table::draw(frame, list, dash);
            draw_preview(frame, edge.inner(side), dash);
            frame.render_widget(edge, side);
        }
        _ if area.height < LOWEST_SPLIT => table::draw(frame, area, dash),
        _ => {
            let list_height = table::height(dash.rows()).min(usize::from(area.height) * 2 / 3) as u16;
            let [list, below] = Layout::vertical([Length(list_height), Fill(1)]).areas(area);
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
    (repo.verdict.map_or("unknown", Verdict::label), tone)
}

fn header(fleet: &Fleet, scope: Scope, width: u16) -> Vec<Line<'static>> {
    let worst = fleet.repos.iter().min_by_key(|repo| repo.verdict);
    let (word, tone) = worst.map_or(("idle", Tone::Plain), verdict);
    let label = match (scope, worst) {
        (Scope::Here, Some(repo)) => text::truncate(&repo.name, 20),
        _ => "all repositories".to_owned(),
    };
    let mut counts = Group::tally(&Vec::from_iter(fleet.rows.iter().map(|row| row.group)));
    counts.push(text::pluralize(fleet.repos.iter().map(|repo| repo.workers).sum(), "worker"));
    let rest = format!("  {label}: {}", counts.join(", "));
    let rest = text::truncate(&rest, usize::from(width).saturating_sub(word.len()));
    let mut lines = vec![Line::from(vec![theme::span(word, tone).bold(), rest.into()])];
    if scope == Scope::All && fleet.repos.len() > 1 {
        let each = fleet.repos.iter().flat_map(|repo| {
            let (word, tone) = verdict(repo);
            [theme::span(&format!("{} ", repo.name), Tone::Plain), theme::span(word, tone), "  ".into()]
        });
        lines.push(each.collect());
    }
    let problem = |repo: &Repo| {
        let label = if scope == Scope::All { format!("{}: ", repo.name) } else { String::new() };
        Some(theme::wrapped(&text::sanitize_line(&(label + repo.problem.as_ref()?)), width, Tone::Warn))
    };
    lines.extend(fleet.repos.iter().filter_map(problem).flatten().take(3));
    if fleet.elsewhere > 0 {
        let alerts = text::pluralize(fleet.elsewhere, "alert");
        lines.push(
            theme::span(&format!("{alerts} in other repositories; press A to see all"), Tone::Warn).into(),
        );
    }
    lines
}

/// Returns the rule above the preview, with the row's name and the three views.
fn tabs(row: &Row, shown: View, width: u16) -> Line<'static> {
    let tab = |&view: &View| {
        if view == shown {
            theme::span(&format!("[{view}]"), Tone::Bold)
        } else {
            theme::span(&format!(" {view} "), Tone::Dim)
        }
    };
    let name = theme::span(&format!(" {} ", text::truncate(row.name(), 24)), Tone::Bold);
    let mut line = Line::from(vec![theme::span("──", Tone::Dim), name]);
    line.extend(View::ALL.iter().map(tab));
    line.push_span(theme::span(&format!(" {}", "─".repeat(width.into())), Tone::Dim));
    line
}

fn draw_preview(frame: &mut Frame, area: Rect, dash: &mut Dash) {
    let Some(row) = dash.chosen() else { return };
    let view = dash.view();
    let width = usize::from(area.width);
    let mut head = vec![tabs(row, view, area.width)];
    let warnings = dash.summary(row).into_iter().flat_map(|summary| &summary.warnings);
    head.extend(warnings.take(2).map(|warning| theme::cell(warning, width, Tone::Bad).into()));
    if view != View::Text && row.project.is_some() && !row.note.is_empty() {
        head.push(theme::cell(&row.note.replace('\n', ": "), width, Tone::Busy).into());
    }
    let [top, body] = Layout::vertical([Length(head.len() as u16), Fill(1)]).areas(area);
    frame.render_widget(Paragraph::new(head), top);
    match dash.preview() {
        Some(Content::Text(pager)) => pager.draw(frame, body),
        Some(Content::Screen(screen)) => {
            let end = text::last_lines(screen, body.height.into());
            let lines = end.lines().map(|line| theme::cell(line.trim_end(), width, Tone::Plain));
            frame.render_widget(Paragraph::new(Text::from_iter(lines)), body);
        }
        None => {}
    }
}

/// Returns the editor's prompt, or else the latest message, or else the action in progress.
fn note(dash: &Dash, width: u16) -> Vec<Line<'static>> {
    let (words, tone) = match (&dash.mode, &dash.note, dash.jobs.last()) {
        (Mode::Prompt(Action::Nudge, row), ..) => {
            (format!("Nudge {}; leave it empty for the default reminder", row.name()), Tone::Warn)
        }
        (Mode::Prompt(Action::Answer, row), ..) if row.phase == Some(Phase::Review) => {
            (format!("Ask for changes to {}", row.name()), Tone::Warn)
        }
        (Mode::Prompt(Action::Answer, row), ..) => (format!("Answer {}", row.name()), Tone::Warn),
        (_, Some(note), _) => note.clone(),
        (_, None, Some(job)) => (format!("{} {}…", job.action.progress_label(), job.subject.id), Tone::Busy),
        (_, None, None) => return Vec::new(),
    };
    theme::wrapped(&words, width, tone)
}

fn footer(dash: &Dash, width: u16) -> Line<'static> {
    let (first, last) = match &dash.mode {
        Mode::Help(_) => return theme::hints(&[("q", "back")]),
        Mode::Prompt(action, row) => return prompt::footer(*action, row.name(), width),
        Mode::Zoom => (("j k space b", "scroll"), ("q", "back")),
        Mode::List => (("enter", "jump"), ("q", "quit")),
    };
    let mut hints = Vec::new();
    if let Some(row) = dash.chosen() {
        let actions = Action::ALL.iter().copied().filter(|action| keys::offers(row, *action));
        hints.push(first);
        hints.extend(actions.map(Action::hint));
        hints.push(("tab", "view"));
    }
    if dash.has_here && matches!(dash.mode, Mode::List) {
        hints.push(("A", if dash.scope == Scope::All { "this repo" } else { "all repos" }));
    }
    theme::hints_within(width, hints, &[("?", "help"), last])
}
