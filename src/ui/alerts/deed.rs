//! What can be done about an alert's task, and when.

use crate::queue::Phase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    Answer,
    Diff,
    Land,
    Retry,
}

impl Deed {
    pub const ALL: [Deed; 4] = [Deed::Answer, Deed::Diff, Deed::Land, Deed::Retry];

    pub fn of_key(key: char) -> Option<Deed> {
        Deed::ALL.into_iter().find(|deed| deed.key().starts_with(key))
    }

    pub fn key(self) -> &'static str {
        match self {
            Deed::Answer => "a",
            Deed::Diff => "v",
            Deed::Land => "l",
            Deed::Retry => "r",
        }
    }

    /// The subcommand of `crank` that does it.
    pub fn command(self) -> &'static str {
        match self {
            Deed::Answer => "answer",
            Deed::Diff => "diff",
            Deed::Land => "land",
            Deed::Retry => "retry",
        }
    }

    pub fn under_way(self) -> &'static str {
        match self {
            Deed::Answer => "Answering",
            Deed::Diff => "Reading the changes of",
            Deed::Land => "Landing",
            Deed::Retry => "Retrying",
        }
    }

    /// Whether it is worth offering. The command has the last word.
    pub fn suits(self, phase: Phase) -> bool {
        match self {
            Deed::Answer | Deed::Retry => phase.needs_person(),
            Deed::Land => phase == Phase::Review,
            Deed::Diff => {
                phase.needs_person() || matches!(phase, Phase::Active | Phase::Queued | Phase::Closed)
            }
        }
    }
}
