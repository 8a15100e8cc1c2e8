//! The prompt before an action: an editor if the action takes text, and otherwise a yes-or-no question.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::theme::{self, Tone};
use super::{PromptResult, action::Action, editor::Editor, screen::Input};
use crate::sys::text;

pub fn handle(action: Action, draft: &mut Editor, input: &Input) -> PromptResult {
    if action.takes_text() {
        return match draft.handle(input) {
            PromptResult::Accepted if action == Action::Answer && draft.text().trim().is_empty() => {
                PromptResult::Pending
            }
            result => result,
        };
    }
    confirm(input)
}

/// Only `y` accepts, so a stray Enter confirms nothing.
pub fn confirm(input: &Input) -> PromptResult {
    match input.plain() {
        Some(KeyCode::Char('y' | 'Y')) => PromptResult::Accepted,
        Some(KeyCode::Enter) => PromptResult::Pending,
        _ => PromptResult::Cancelled,
    }
}

/// Returns the bottom line: the question about task `id`, or the editor's keys.
pub fn footer(action: Action, id: &str, width: u16) -> Line<'static> {
    let question = match action {
        Action::Land => format!("Land {id}?"),
        Action::Retry => format!("Run {id} again?"),
        Action::Cancel => format!("Cancel {id}? Its work so far is kept."),
        Action::Undo => format!("Revert the commit that landed {id}?"),
        // The others take text, or have no prompt.
        _ => return theme::hints(&[("enter", "send"), ("alt-enter", "new line"), ("esc", "back")]),
    };
    yes_or_no(&question, width)
}

pub fn yes_or_no(question: &str, width: u16) -> Line<'static> {
    let mut line = theme::hints(&[("y", "yes"), ("n", "no")]);
    let room = usize::from(width).saturating_sub(line.width());
    line.spans.insert(0, theme::span(&format!("{}  ", text::truncate(question, room)), Tone::Warn));
    line
}
