//! Draws screens for their snapshot tests.

use ratatui::buffer::{Buffer, Cell};
use ratatui::{Frame, Terminal, backend::TestBackend};

use crate::sys::text;

pub fn draw(columns: u16, rows: u16, draw: impl FnOnce(&mut Frame)) -> Buffer {
    Terminal::new(TestBackend::new(columns, rows)).unwrap().draw(draw).unwrap().buffer.clone()
}

pub fn text_of(buffer: &Buffer) -> String {
    let line = |cells: &[Cell]| {
        let mut line = String::new();
        for (at, cell) in cells.iter().enumerate() {
            // A wide character covers the next cell.
            if text::width(&line) <= at {
                line += cell.symbol();
            }
        }
        format!("|{line}|\n")
    };
    buffer.content.chunks(buffer.area.width.into()).map(line).collect()
}
