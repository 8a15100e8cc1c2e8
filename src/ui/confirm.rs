//! A yes-or-no question on one line. Only `y` is a yes, so that no stray Enter agrees to anything.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::theme::{self, Tone};
use super::{Reply, screen::Input};
use crate::sys::text;

pub fn reply(input: &Input) -> Reply {
    match input.plain() {
        Some(KeyCode::Char('y' | 'Y')) => Reply::Accepted,
        Some(KeyCode::Enter) => Reply::Pending,
        _ => Reply::Cancelled,
    }
}

pub fn line(question: &str, width: u16) -> Line<'static> {
    let mut line = theme::hints(&[("y", "yes"), ("n", "no")]);
    let room = usize::from(width).saturating_sub(line.width());
    line.spans.insert(0, theme::span(&format!("{}  ", text::truncate(question, room)), Tone::Warn));
    line
}
