//! What can be done to a task from a screen, and when.

use crate::queue::Phase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Answer,
    Diff,
    Land,
    Retry,
    Start,
    Nudge,
    Cancel,
    Undo,
}

impl Action {
    pub const ALL: [Action; 8] = [
        Action::Answer,
        Action::Land,
        Action::Retry,
        Action::Start,
        Action::Nudge,
        Action::Undo,
        Action::Diff,
        Action::Cancel,
    ];
    pub const ON_ALERTS: [Action; 4] = [Action::Answer, Action::Diff, Action::Land, Action::Retry];

    pub fn of_key(key: char, among: &[Action]) -> Option<Action> {
        among.iter().copied().find(|deed| deed.key().starts_with(key))
    }

    pub fn key(self) -> &'static str {
        match self {
            Action::Answer => "a",
            Action::Diff => "v",
            Action::Land => "l",
            Action::Retry => "r",
            Action::Start => "s",
            Action::Nudge => "n",
            Action::Cancel => "c",
            Action::Undo => "u",
        }
    }

    /// The subcommand of `crank` that does it.
    pub fn command(self) -> &'static str {
        match self {
            Action::Answer => "answer",
            Action::Diff => "diff",
            Action::Land => "land",
            Action::Retry => "retry",
            Action::Start => "start",
            Action::Nudge => "nudge",
            Action::Cancel => "cancel",
            Action::Undo => "undo",
        }
    }

    pub fn under_way(self) -> &'static str {
        match self {
            Action::Answer => "Answering",
            Action::Diff => "Reading the changes of",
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

    /// What to ask before it is done.
    pub fn question(self, id: &str) -> String {
        match self {
            Action::Land => format!("Land {id}?"),
            Action::Retry => format!("Run {id} again?"),
            Action::Cancel => format!("Cancel {id}? Any work of its run is kept."),
            Action::Undo => format!("Revert the commit that landed {id}?"),
            Action::Answer | Action::Diff | Action::Start | Action::Nudge => {
                format!("{} {id}?", self.command())
            }
        }
    }

    /// Whether it is worth offering. The command has the last word.
    pub fn suits(self, phase: Phase) -> bool {
        match self {
            Action::Answer | Action::Retry => phase.needs_person(),
            Action::Land => phase == Phase::Review,
            Action::Start => matches!(phase, Phase::Ready | Phase::Queued | Phase::Failed),
            Action::Nudge => phase == Phase::Active,
            Action::Cancel => {
                matches!(phase, Phase::Active | Phase::Queued | Phase::Review | Phase::NeedsHuman)
            }
            Action::Undo => phase == Phase::Closed,
            Action::Diff => {
                phase.needs_person() || matches!(phase, Phase::Active | Phase::Queued | Phase::Closed)
            }
        }
    }
}
