//! Prints aligned columns. Every cell is sanitized for the terminal.

use std::borrow::Cow;

use anyhow::Result;

use crate::queue::{Board, Phase};
use crate::sys::console::{self, Style};
use crate::sys::text;
use crate::ui::theme;

const NARROWEST_LAST: usize = 16;

pub struct Cell<'a>(Cow<'a, str>, Style);

pub fn styled<'a>(text: impl Into<Cow<'a, str>>, style: Style) -> Cell<'a> {
    let text = text.into();
    let safe = if let Cow::Owned(safe) = text::sanitize_line(&text) { Some(safe) } else { None };
    Cell(safe.map_or(text, Cow::Owned), style)
}

pub fn plain<'a>(text: impl Into<Cow<'a, str>>) -> Cell<'a> {
    styled(text, Style::Plain)
}

/// Returns the task's state for a terminal, and its phase for a script.
pub fn state<'a>(board: &Board, id: &str, phase: Phase) -> Cell<'a> {
    if !console::is_terminal() {
        return plain(phase.word());
    }
    let state = board.state_in(id, phase);
    styled(state.word(), theme::of_state(state))
}

/// Prints a table. A terminal gets a header and a last column truncated to fit; a pipe gets only whole rows.
pub fn print<const N: usize>(header: [&str; N], mut rows: Vec<[Cell; N]>) -> Result<()> {
    let columns = console::columns();
    let colour = console::wants_colour(&std::io::stdout());
    if columns.is_some() && !rows.is_empty() {
        rows.insert(0, header.map(|title| styled(title.to_owned(), Style::Bold)));
    }
    let widths: Vec<usize> =
        (0..N - 1).map(|at| rows.iter().map(|row| text::width(&row[at].0)).max().unwrap_or(0)).collect();
    let used = widths.iter().map(|width| width + 2).sum();
    let room = columns.map(|columns| columns.saturating_sub(used).max(NARROWEST_LAST));
    let mut output = String::new();
    for row in &rows {
        for (Cell(cell, style), width) in row.iter().zip(&widths) {
            output += &style.apply(cell, colour);
            output.extend(std::iter::repeat_n(' ', width + 2 - text::width(cell)));
        }
        let Cell(last, style) = &row[N - 1];
        let truncated = room.map(|room| text::truncate(last, room));
        output += &style.apply(truncated.as_deref().unwrap_or(last), colour);
        output.truncate(output.trim_end_matches(' ').len());
        output.push('\n');
    }
    console::write(output)
}
