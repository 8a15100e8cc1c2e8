//! Draws the list: the rows, the focused alert in full, and the keys that apply to it.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::{Frame, text::Line, widgets::Paragraph};

use super::list::{AlertList, Focus};
use crate::alert::{Alert, Kind, summary};
use crate::queue::Phase;
use crate::sys::{clock, text};
use crate::ui::theme::{self, Tone};
use crate::ui::{action::Action, prompt};

pub fn draw(frame: &mut Frame, list: &mut AlertList) {
    let area = frame.area().inner(Margin::new(1, 0));
    let note = note(list, area.width);
    let answered = list.focus.as_ref().filter(|focus| focus.prompt == Some(Action::Answer));
    let draft = answered.map(|focus| list.drafts.get(&focus.alert.id).cloned().unwrap_or_default());
    let editor_height = draft.as_ref().map_or(0, |draft| draft.height(area));
    let shows_rows = draft.is_none() && list.focus.is_some();
    let row_count = if shows_rows { list.alerts.len().min(usize::from(area.height / 3).max(1)) } else { 0 };
    let [top, rows, rule, body, low_rule, editor, notes, keys] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(row_count as u16),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(editor_height),
        Constraint::Length(note.len().min(4) as u16),
        Constraint::Length(1),
    ])
    .areas(area);
    frame.render_widget(header(list), top);
    if let Some(row) = list.cursor()
        && (1..list.alerts.len()).contains(&row_count)
    {
        let position = format!("  {} of {}", row + 1, list.alerts.len());
        frame.render_widget(theme::span(&position, Tone::Dim).into_right_aligned_line(), top);
    }
    draw_rows(frame, rows, list);
    frame.render_widget(theme::rule(area.width), rule);
    match &mut list.focus {
        Some(focus) => focus.message.draw(frame, body),
        None if list.jobs.is_empty() => theme::draw_placeholder(frame, body, "No pending alerts."),
        None => {}
    }
    frame.render_widget(theme::rule(area.width), low_rule);
    if let Some(draft) = draft {
        draft.draw(frame, editor);
    }
    frame.render_widget(Paragraph::new(note), notes);
    frame.render_widget(footer(list, area.width), keys);
}

fn task_of(alert: &Alert) -> &str {
    alert.task_id.as_deref().unwrap_or_default()
}

fn repo_of(alert: &Alert) -> &str {
    alert.repo.as_ref().and_then(|repo| repo.file_name()?.to_str()).unwrap_or_default()
}

fn header(list: &AlertList) -> Line<'static> {
    let about = |focus: &Focus| format!("{} in {}", task_of(&focus.alert), repo_of(&focus.alert));
    let (title, rest) = match &list.focus {
        Some(focus @ Focus { prompt: Some(Action::Answer), phase: Some(Phase::Review), .. }) => {
            ("Ask for changes to ", about(focus))
        }
        Some(focus @ Focus { prompt: Some(Action::Answer), .. }) => ("Answer ", about(focus)),
        _ => ("crank alerts  ", summary::counts(&list.alerts)),
    };
    Line::from(vec![theme::span(title, Tone::Bold), theme::span(&rest, Tone::Plain)])
}

fn sign(kind: Kind) -> char {
    match kind {
        Kind::Completed => '✓',
        Kind::NeedsHelp => '?',
        Kind::Blocked => '!',
        Kind::Failed => '✗',
        Kind::Notice => '•',
    }
}

fn draw_rows(frame: &mut Frame, area: Rect, list: &AlertList) {
    const KIND: usize = 16;
    const AGE: usize = 6;
    let width = usize::from(area.width);
    let column = |of: fn(&Alert) -> &str| {
        let widest = list.alerts.iter().map(|alert| text::width(&text::sanitize_line(of(alert)))).max();
        widest.unwrap_or(0).min(width / 6)
    };
    let task_width = column(task_of);
    let repo_width = column(repo_of);
    let title_width = width.saturating_sub(2 + KIND + task_width + 2 + 2 + repo_width + AGE + 1);
    let cursor = list.cursor();
    let row = |(at, alert): (usize, &Alert)| {
        let is_selected = cursor == Some(at);
        let tone = |tone| if is_selected { Tone::Plain } else { tone };
        let age = alert.created_at.age();
        let age = if age.as_secs() < 60 { "now".to_owned() } else { clock::brief(age) };
        let kind = format!("{} {}", sign(alert.kind), alert.label());
        let line = Line::from(vec![
            if is_selected { "> " } else { "  " }.into(),
            theme::cell(&kind, KIND, tone(theme::of_kind(alert.kind))),
            theme::cell(task_of(alert), task_width, Tone::Plain),
            "  ".into(),
            theme::cell(alert.heading(), title_width, Tone::Plain),
            "  ".into(),
            theme::cell(repo_of(alert), repo_width, tone(Tone::Dim)),
            theme::span(&format!(" {age:>AGE$}"), tone(Tone::Dim)),
        ]);
        if is_selected { line.style(theme::selected()) } else { line }
    };
    let height = usize::from(area.height);
    let top = cursor.unwrap_or(0).saturating_sub(height / 2).min(list.alerts.len().saturating_sub(height));
    let lines: Vec<Line> = list.alerts.iter().enumerate().skip(top).take(height).map(row).collect();
    frame.render_widget(Paragraph::new(lines), area);
}

/// Returns the latest message, or else the action in progress.
fn note(list: &AlertList, width: u16) -> Vec<Line<'static>> {
    if let Some((note, tone)) = &list.note {
        return theme::wrapped(note, width, *tone);
    }
    let Some(job) = list.jobs.last() else { return Vec::new() };
    let reassurance = if job.action == Action::Land { " It continues if you close this." } else { "" };
    let words = format!("{} {}…{reassurance}", job.action.progress_label(), task_of(&job.subject));
    theme::wrapped(&words, width, Tone::Busy)
}

fn footer(list: &AlertList, width: u16) -> Line<'static> {
    if let Some(guard) = list.guard.as_ref().filter(|guard| guard.takes_all_keys()) {
        let words = if guard.is_typing() {
            "Your keys still go to your pane. Stop typing for a moment to use this list."
        } else {
            ""
        };
        return theme::span(words, Tone::Warn).into();
    }
    let Some(focus) = &list.focus else { return theme::hints(&[("q", "quit")]) };
    let applies = |action: &Action| focus.phase.is_some_and(|phase| action.applies_to(phase));
    let offered = Action::ON_ALERTS.into_iter().filter(applies);
    let keys: Vec<(&str, &str)> = match focus.prompt {
        Some(action) => return prompt::footer(action, task_of(&focus.alert), width),
        None if list.jobs.iter().any(|job| job.subject.id == focus.alert.id) => {
            vec![("enter", "jump"), ("q", "quit")]
        }
        None => {
            let actions = offered.map(Action::hint);
            [("enter", "jump")].into_iter().chain(actions).chain([("d", "dismiss"), ("q", "quit")]).collect()
        }
    };
    theme::hints(&keys)
}
