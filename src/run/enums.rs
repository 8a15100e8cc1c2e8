//! The closed word sets that describe a run.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words;
pub use crate::words::Verb;

words! {
    #[derive(Default)]
    Lane, "lane" {
        #[default]
        Work = "work",
        Chore = "chore",
    }
}

words! {
    #[derive(Default)]
    Bucket, "bucket" {
        #[default]
        Queued = "queued",
        Active = "active",
        Done = "done",
    }
}

/// A run's verbs, reconciled with its activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportedState {
    Known(Verb),
    Unknown,
}

impl ReportedState {
    pub fn word(self) -> &'static str {
        match self {
            ReportedState::Known(verb) => verb.word(),
            ReportedState::Unknown => "unknown",
        }
    }
}

impl Serialize for ReportedState {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.word())
    }
}

words! {
    Liveness, "liveness" {
        Unclaimed = "unclaimed",
        Busy = "busy",
        Terminal = "terminal",
        Dead = "dead",
        Wedged = "wedged",
        Unknown = "unknown",
    }
}

words! {
    /// What became of a branch that waited at a gate.
    Disposition, "disposition" {
        Merged = "merged",
        Closed = "closed",
    }
}

/// What a finished branch waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    WaitingApproval,
    BehindUpdated,
    ConflictChore(String),
    RebaseFailed,
    Blocked,
    Draft,
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Gate::WaitingApproval => f.write_str("waiting-approval"),
            Gate::BehindUpdated => f.write_str("behind-updated"),
            Gate::Draft => f.write_str("draft"),
            Gate::ConflictChore(id) => write!(f, "conflict-chore:{id}"),
            Gate::RebaseFailed => f.write_str("rebase-failed"),
            Gate::Blocked => f.write_str("blocked"),
        }
    }
}

impl Lane {
    pub fn of(role: Role) -> Lane {
        match role {
            Role::Author | Role::Review | Role::Plan => Lane::Work,
            Role::Repair => Lane::Chore,
        }
    }
}

/// What an attempt is for. The first two are stored as the name of the lane in which they run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    #[serde(rename = "work")]
    Author,
    #[serde(rename = "chore")]
    Repair,
    #[serde(rename = "review")]
    Review,
    #[serde(rename = "plan")]
    Plan,
}

impl Role {
    /// The value of `CRANK_ROLE`.
    pub fn word(self) -> &'static str {
        match self {
            Role::Author => "author",
            Role::Repair => "repair",
            Role::Review => "review",
            Role::Plan => "plan",
        }
    }

    /// Whether it does the task itself. The others follow work that is finished.
    pub fn does_task(self) -> bool {
        matches!(self, Role::Author | Role::Plan)
    }
}
