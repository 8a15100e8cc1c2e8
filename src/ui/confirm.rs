//! Asks a yes-or-no question on one line. Only `y` accepts, so a stray Enter confirms nothing.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::theme::{self, Tone};
use super::{PromptResult, screen::Input};
use crate::sys::text;

pub fn reply(input: &Input) -> PromptResult {
    match input.plain() {
        Some(KeyCode::Char('y' | 'Y')) => PromptResult::Accepted,
        Some(KeyCode::Enter) => PromptResult::Pending,
        _ => PromptResult::Cancelled,
    }
}

pub fn line(question: &str, width: u16) -> Line<'static> {
    let mut line = theme::hints(&[("y", "yes"), ("n", "no")]);
    let room = usize::from(width).saturating_sub(line.width());
    line.spans.insert(0, theme::span(&format!("{}  ", text::truncate(question, room)), Tone::Warn));
    line
}
