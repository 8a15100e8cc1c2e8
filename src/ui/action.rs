//! Defines the actions that a screen offers on a task, and the phases in which they apply.

use crate::queue::Phase;
use crate::words;

words! {
    /// The dashboard offers them in this order.
    Action, "action" {
        Answer = "answer",
        Land = "land",
        Retry = "retry",
        Start = "start",
        Nudge = "nudge",
        Undo = "undo",
        Open = "open",
        Review = "review",
        Cancel = "cancel",
    }
}

impl Action {
    pub const ON_ALERTS: [Action; 4] = [Action::Answer, Action::Review, Action::Land, Action::Retry];

    pub fn of_key(key: char, among: &[Action]) -> Option<Action> {
        among.iter().copied().find(|action| action.key().starts_with(key))
    }

    /// Returns the word's first letter, except for `review`, since `r` retries.
    pub fn key(self) -> &'static str {
        if self == Action::Review { "v" } else { &self.word()[..1] }
    }

    /// Returns the subcommand of `crank` that does it.
    pub fn command(self) -> Vec<&'static str> {
        if self == Action::Open { vec!["task", "reopen"] } else { vec![self.word()] }
    }

    /// Returns its key and its name, for the bottom line.
    pub fn hint(self) -> (&'static str, &'static str) {
        (self.key(), self.word())
    }

    pub fn progress_label(self) -> &'static str {
        match self {
            Action::Answer => "Answering",
            Action::Review | Action::Open => "Opening",
            Action::Land => "Landing",
            Action::Retry => "Retrying",
            Action::Start => "Starting",
            Action::Nudge => "Nudging",
            Action::Cancel => "Cancelling",
            Action::Undo => "Undoing",
        }
    }

    pub fn takes_text(self) -> bool {
        matches!(self, Action::Answer | Action::Nudge)
    }

    /// Returns whether to offer it in this phase. The command itself may still refuse.
    pub fn applies_to(self, phase: Phase) -> bool {
        match self {
            Action::Answer | Action::Retry => phase.needs_person(),
            Action::Land => phase == Phase::Review,
            Action::Start => matches!(phase, Phase::Ready | Phase::Queued | Phase::Failed),
            Action::Nudge => phase == Phase::Active,
            Action::Cancel => {
                matches!(phase, Phase::Active | Phase::Queued | Phase::Review | Phase::NeedsHuman)
            }
            Action::Open => phase == Phase::Held,
            Action::Undo => phase == Phase::Closed,
            Action::Review => {
                phase.needs_person() || matches!(phase, Phase::Active | Phase::Queued | Phase::Closed)
            }
        }
    }
}
