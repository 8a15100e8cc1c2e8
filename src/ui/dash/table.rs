//! Draws the list: a heading for each group, and columns as wide as their contents.

use ratatui::{Frame, layout::Rect, text::Line, widgets::Paragraph};

use super::row::Row;
use super::{loader::Scope, state::Dash};
use crate::queue::Phase;
use crate::sys::text;
use crate::ui::theme::{self, Tone};
use crate::words::Group;

/// Each column's title, its maximum width, and its place in the order of dropping on a narrow screen.
const COLUMNS: [(&str, usize, usize); 8] = [
    ("REPO", 12, 6),
    ("TASK", 16, 8),
    ("STATE", 16, 7),
    ("AGE", 6, 5),
    ("TRY", 3, 1),
    ("AGENT", 8, 2),
    ("DIFF", 13, 4),
    ("TOKENS", 6, 3),
];
const STATE: usize = 2;
const NARROWEST_TITLE: usize = 10;
/// In a longer list, only this many rows around the cursor set the widths.
const MEASURED_ROWS: usize = 200;

enum Entry<'d> {
    Heading(Group, usize),
    Row(usize, &'d Row),
}

fn entries(rows: &[Row]) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    let mut numbers = 0..;
    for group in rows.chunk_by(|one, other| one.group == other.group) {
        entries.push(Entry::Heading(group[0].group, group.len()));
        entries.extend(group.iter().zip(&mut numbers).map(|(row, at)| Entry::Row(at, row)));
    }
    entries
}

/// Returns how many lines the whole list takes.
pub fn height(rows: &[Row]) -> usize {
    1 + entries(rows).len()
}

fn cells(dash: &Dash, row: &Row) -> [String; COLUMNS.len()] {
    let repo = row.key.repo.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let size = dash.summary(row).and_then(|summary| summary.size).filter(|size| size.files > 0);
    [
        if dash.scope == Scope::All { repo.to_owned() } else { String::new() },
        row.name().to_owned(),
        row.queue_position.map_or(row.state.to_owned(), |position| format!("{} #{position}", row.state)),
        row.age(),
        if row.attempt > 0 { row.attempt.to_string() } else { String::new() },
        row.agent.clone(),
        size.map(|size| size.to_string()).unwrap_or_default(),
        row.tokens.map(|tokens| tokens.to_string()).unwrap_or_default(),
    ]
}

/// Returns each column's width, including the gap after it. A dropped column has zero.
fn widths(dash: &Dash, width: usize) -> [usize; COLUMNS.len()] {
    let mut widths = [0; COLUMNS.len()];
    let first =
        dash.cursor.saturating_sub(MEASURED_ROWS / 2).min(dash.rows().len().saturating_sub(MEASURED_ROWS));
    for row in dash.rows().iter().skip(first).take(MEASURED_ROWS) {
        for (at, cell) in cells(dash, row).iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let (name, widest, _) = COLUMNS[at];
            let wanted = text::width(&text::sanitize_line(cell)).clamp(name.len(), widest);
            widths[at] = widths[at].max(wanted + if width < 100 { 1 } else { 2 });
        }
    }
    let mut drop_order: Vec<usize> = (0..COLUMNS.len()).collect();
    drop_order.sort_by_key(|&at| COLUMNS[at].2);
    for &at in &drop_order[..COLUMNS.len() - 2] {
        if widths.iter().sum::<usize>() + NARROWEST_TITLE > width {
            widths[at] = 0;
        }
    }
    widths
}

fn line(mark: &str, cells: impl IntoIterator<Item = (String, Tone)>, widths: &[usize]) -> Line<'static> {
    let shown = cells.into_iter().zip(widths).filter(|(_, width)| **width > 0);
    let spans = shown.flat_map(|((words, tone), width)| [theme::cell(&words, width - 1, tone), " ".into()]);
    [theme::span(mark, Tone::Plain)].into_iter().chain(spans).collect()
}

fn row_line(dash: &Dash, row: &Row, is_chosen: bool, widths: &[usize], width: usize) -> Line<'static> {
    let tone = |tone| if is_chosen { Tone::Plain } else { tone };
    let toned = |(at, cell)| (cell, tone(if at == STATE { row.tone } else { Tone::Plain }));
    let mark = if is_chosen { "> " } else { "  " };
    let mut line = line(mark, cells(dash, row).into_iter().enumerate().map(toned), widths);
    if let Some(summary) = dash.summary(row).filter(|summary| !summary.conflicts_with.is_empty()) {
        let mark = format!("[≠ {}] ", text::truncate(&summary.conflicts_with.join(" "), 16));
        line.push_span(theme::span(&mark, tone(Tone::Bad)));
    }
    let is_explained = row.alert.is_none()
        && (row.phase == Some(Phase::Waiting) || row.filed_by.is_some() || row.is_teammates);
    let title = if is_explained { format!("{} ({})", row.title, row.note) } else { row.title.clone() };
    line.push_span(theme::cell(&title, width.saturating_sub(line.width()), Tone::Plain));
    if is_chosen { line.style(theme::selected()) } else { line }
}

pub fn draw(frame: &mut Frame, area: Rect, dash: &Dash) {
    let width = usize::from(area.width);
    let entries = entries(dash.rows());
    let widths = widths(dash, width.saturating_sub(2));
    let mut header = line("  ", COLUMNS.map(|(name, ..)| (name.to_owned(), Tone::Dim)), &widths);
    header.push_span(theme::span("TITLE", Tone::Dim));
    let mut lines = if area.height > 2 { vec![header] } else { Vec::new() };
    let mut room = usize::from(area.height) - lines.len();
    let is_long = entries.len() > room && room > 2;
    if is_long {
        room -= 1;
    }
    let is_chosen = |entry: &Entry| matches!(entry, Entry::Row(at, _) if *at == dash.cursor);
    let at = entries.iter().position(is_chosen).unwrap_or(0);
    let top = (at + 1 + room / 3).saturating_sub(room).min(entries.len().saturating_sub(room));
    lines.extend(entries.iter().skip(top).take(room).map(|entry| match *entry {
        Entry::Heading(group, count) => theme::span(&format!("{group} ({count})"), Tone::Bold).into(),
        Entry::Row(at, row) => row_line(dash, row, at == dash.cursor, &widths, width),
    }));
    if is_long {
        let count =
            |entries: &[Entry]| entries.iter().filter(|entry| matches!(entry, Entry::Row(..))).count();
        let hidden = [('↑', count(&entries[..top])), ('↓', count(&entries[top + room..]))];
        let more =
            hidden.iter().filter(|(_, count)| *count > 0).map(|(way, count)| format!("  {way} {count} more"));
        lines.push(theme::span(&more.collect::<String>(), Tone::Busy).into());
    }
    frame.render_widget(Paragraph::new(lines), area);
}
