//! Draws the list: a heading for each group, and columns as wide as their contents.

use ratatui::{Frame, layout::Rect, text::Line, widgets::Paragraph};

use super::row::{Group, Row};
use super::{loader::Scope, state::Dash};
use crate::queue::Phase;
use crate::sys::text;
use crate::ui::theme::{self, Tone};

/// Each with its greatest width, and its turn to go where the screen is narrow.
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
/// Of a longer list, only the rows around the cursor set the widths.
const MEASURED_ROWS: usize = 200;

enum Item<'d> {
    Heading(Group, usize),
    Row(usize, &'d Row),
}

fn items(rows: &[Row]) -> Vec<Item<'_>> {
    let (mut items, mut numbers) = (Vec::new(), 0..);
    for group in rows.chunk_by(|one, other| one.group == other.group) {
        items.push(Item::Heading(group[0].group, group.len()));
        items.extend(group.iter().zip(&mut numbers).map(|(row, at)| Item::Row(at, row)));
    }
    items
}

/// How many lines it takes to show all of it.
pub fn height(rows: &[Row]) -> usize {
    1 + items(rows).len()
}

fn cells(dash: &Dash, row: &Row) -> [String; COLUMNS.len()] {
    let size = dash.measure(row).and_then(|measure| measure.size).filter(|size| size.files > 0);
    [
        if dash.scope == Scope::All { row.key.repo_name().to_owned() } else { String::new() },
        row.name().to_owned(),
        row.state.clone(),
        row.age(),
        if row.attempt > 0 { row.attempt.to_string() } else { String::new() },
        row.agent.clone(),
        size.map(|size| size.to_string()).unwrap_or_default(),
        row.tokens.map(|tokens| tokens.to_string()).unwrap_or_default(),
    ]
}

/// With the gap after it; zero for a column that is left out.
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
    let mut by_turn: Vec<usize> = (0..COLUMNS.len()).collect();
    by_turn.sort_by_key(|&at| COLUMNS[at].2);
    for &at in &by_turn[..COLUMNS.len() - 2] {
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
    let mut line = line(
        if is_chosen { "> " } else { "  " },
        cells(dash, row).into_iter().enumerate().map(toned),
        widths,
    );
    if let Some(measure) = dash.measure(row).filter(|measure| !measure.rivals.is_empty()) {
        let mark = format!("[≠ {}] ", text::truncate(&measure.rivals.join(" "), 16));
        line.push_span(theme::span(&mark, tone(Tone::Bad)));
    }
    let title = match row.phase {
        Some(Phase::Waiting) if row.alert.is_none() => format!("{} ({})", row.title, row.note),
        _ => row.title.clone(),
    };
    line.push_span(theme::cell(&title, width.saturating_sub(line.width()), Tone::Plain));
    if is_chosen { line.style(theme::selected()) } else { line }
}

pub fn draw(frame: &mut Frame, area: Rect, dash: &Dash) {
    let (width, items) = (usize::from(area.width), items(dash.rows()));
    let widths = widths(dash, width.saturating_sub(2));
    let mut header = line("  ", COLUMNS.map(|(name, ..)| (name.to_owned(), Tone::Dim)), &widths);
    header.push_span(theme::span("TITLE", Tone::Dim));
    let mut lines = Vec::from_iter((area.height > 2).then_some(header));
    let mut room = usize::from(area.height) - lines.len();
    let is_long = items.len() > room && room > 2;
    room -= usize::from(is_long);
    let at =
        items.iter().position(|item| matches!(item, Item::Row(at, _) if *at == dash.cursor)).unwrap_or(0);
    let top = (at + 1 + room / 3).saturating_sub(room).min(items.len().saturating_sub(room));
    lines.extend(items.iter().skip(top).take(room).map(|item| match *item {
        Item::Heading(group, count) => {
            theme::span(&format!("{} ({count})", group.heading()), Tone::Bold).into()
        }
        Item::Row(at, row) => row_line(dash, row, at == dash.cursor, &widths, width),
    }));
    if is_long {
        let count = |items: &[Item]| items.iter().filter(|item| matches!(item, Item::Row(..))).count();
        let hidden = [('↑', count(&items[..top])), ('↓', count(&items[top + room..]))];
        let more =
            hidden.iter().filter(|(_, count)| *count > 0).map(|(way, count)| format!("  {way} {count} more"));
        lines.push(theme::span(&more.collect::<String>(), Tone::Busy).into());
    }
    frame.render_widget(Paragraph::new(lines), area);
}
