//! What can be done to a task from a screen, and when.

use crate::queue::Phase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    Answer,
    Diff,
    Land,
    Retry,
    Start,
    Nudge,
    Cancel,
    Undo,
}

impl Deed {
    pub const ALL: [Deed; 8] = [
        Deed::Answer,
        Deed::Land,
        Deed::Retry,
        Deed::Start,
        Deed::Nudge,
        Deed::Undo,
        Deed::Diff,
        Deed::Cancel,
    ];
    pub const ON_ALERTS: [Deed; 4] = [Deed::Answer, Deed::Diff, Deed::Land, Deed::Retry];

    pub fn of_key(key: char, among: &[Deed]) -> Option<Deed> {
        among.iter().copied().find(|deed| deed.key().starts_with(key))
    }

    pub fn key(self) -> &'static str {
        match self {
            Deed::Answer => "a",
            Deed::Diff => "v",
            Deed::Land => "l",
            Deed::Retry => "r",
            Deed::Start => "s",
            Deed::Nudge => "n",
            Deed::Cancel => "c",
            Deed::Undo => "u",
        }
    }

    /// The subcommand of `crank` that does it.
    pub fn command(self) -> &'static str {
        match self {
            Deed::Answer => "answer",
            Deed::Diff => "diff",
            Deed::Land => "land",
            Deed::Retry => "retry",
            Deed::Start => "start",
            Deed::Nudge => "nudge",
            Deed::Cancel => "cancel",
            Deed::Undo => "undo",
        }
    }

    pub fn under_way(self) -> &'static str {
        match self {
            Deed::Answer => "Answering",
            Deed::Diff => "Reading the changes of",
            Deed::Land => "Landing",
            Deed::Retry => "Retrying",
            Deed::Start => "Starting",
            Deed::Nudge => "Nudging",
            Deed::Cancel => "Cancelling",
            Deed::Undo => "Undoing",
        }
    }

    pub fn takes_text(self) -> bool {
        matches!(self, Deed::Answer | Deed::Nudge)
    }

    /// What to ask before it is done.
    pub fn question(self, id: &str) -> String {
        match self {
            Deed::Land => format!("Land {id}?"),
            Deed::Retry => format!("Run {id} again?"),
            Deed::Cancel => format!("Cancel {id}? Any work of its run is kept."),
            Deed::Undo => format!("Revert the commit that landed {id}?"),
            Deed::Answer | Deed::Diff | Deed::Start | Deed::Nudge => format!("{} {id}?", self.command()),
        }
    }

    /// Whether it is worth offering. The command has the last word.
    pub fn suits(self, phase: Phase) -> bool {
        match self {
            Deed::Answer | Deed::Retry => phase.needs_person(),
            Deed::Land => phase == Phase::Review,
            Deed::Start => matches!(phase, Phase::Ready | Phase::Queued | Phase::Failed),
            Deed::Nudge => phase == Phase::Active,
            Deed::Cancel => {
                matches!(phase, Phase::Active | Phase::Queued | Phase::Review | Phase::NeedsHuman)
            }
            Deed::Undo => phase == Phase::Closed,
            Deed::Diff => {
                phase.needs_person() || matches!(phase, Phase::Active | Phase::Queued | Phase::Closed)
            }
        }
    }
}
