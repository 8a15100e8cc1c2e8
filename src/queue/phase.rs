//! A task's phase: its state in one word, computed from its file, its run and its history.

use super::{OpenRun, Ownership};
use crate::run::RunStatus;
use crate::store::ledger::TaskHistory;
use crate::task::{Status, Task};
use crate::words;

words! {
    Phase, "phase" {
        Ready = "ready",
        Waiting = "waiting",
        Queued = "queued",
        Active = "active",
        Review = "review",
        NeedsHuman = "needs_human",
        Failed = "failed",
        Held = "held",
        Closed = "closed",
        Cancelled = "cancelled",
        Invalid = "invalid",
    }
}

impl Phase {
    pub fn is_over(self) -> bool {
        matches!(self, Phase::Closed | Phase::Cancelled)
    }

    pub fn needs_person(self) -> bool {
        matches!(self, Phase::Review | Phase::NeedsHuman | Phase::Failed)
    }

    /// The phase of a task that has a run. An expired claim says nothing about its task.
    pub fn of_run(open: &OpenRun) -> Option<Phase> {
        match (open.ownership, open.run.status()) {
            (Ownership::ClaimExpired, _) => None,
            (Ownership::Queued | Ownership::Orphaned, _) => Some(Phase::Queued),
            (Ownership::Owned | Ownership::Claimed, _) => Some(Phase::Active),
            (Ownership::Parked, RunStatus::AtGate(..)) => Some(Phase::Review),
            (Ownership::Parked, _) => Some(Phase::NeedsHuman),
        }
    }

    /// The phase of a task with no run, unless that depends only on its dependencies.
    pub(super) fn of_file(task: &Task, history: impl FnOnce() -> TaskHistory) -> Option<Phase> {
        if task.status == Status::Closed {
            return Some(Phase::Closed);
        }
        let history = history();
        if history.closed_texts.contains(&task.fingerprint) {
            return Some(Phase::Closed);
        }
        Phase::of_status(task.status).or(history.failure.map(|_| Phase::Failed))
    }

    /// The phase that a file's status gives, unless that is `open`.
    pub(super) fn of_status(status: Status) -> Option<Phase> {
        match status {
            Status::Closed => Some(Phase::Closed),
            Status::Cancelled => Some(Phase::Cancelled),
            Status::Draft | Status::InProgress => Some(Phase::Held),
            Status::NeedsHuman => Some(Phase::NeedsHuman),
            Status::Open => None,
        }
    }
}
