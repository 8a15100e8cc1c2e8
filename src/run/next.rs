//! What a step asks for: the changes that `transitions.rs` applies to a run.

use super::{
    Attempt, Awaited, CheckFailure, Gate, Outcome, Owner, Parked, Repair, Report, Review, ReviewReason,
    StartReason,
};
use crate::sys::clock::Time;

/// What a step asks the driver to do.
#[derive(Debug)]
pub enum Next {
    Continue(Transition),
    Release(Release),
}

/// A change after which the run's owner continues with it.
#[derive(Clone, Debug)]
pub enum Transition {
    Adopt(Owner),
    /// Another attempt, which counts against no limit.
    Start(StartReason),
    /// Another attempt, which counts against `max_restarts`.
    Restart(StartReason),
    BeginAttempt(Attempt),
    Report(Report),
    Fail(String),
    /// Another attempt with the output of the check or a hook, which counts against `max_iterations`.
    CheckFailed(String),
    /// Another attempt at work that was reported done, for findings or a reviewer's notes.
    Revise(StartReason),
    BeginReview(Review),
    CheckPassed,
    /// On to the landing, and the merge queue does the check.
    DeferCheck {
        no_changes: bool,
    },
    /// Back from a deferral to check the branch after all, since it has failed in the queue or needs a person.
    CheckBranch(Option<CheckFailure>),
    /// The conflict has gone before its repair began.
    DropRepair,
    /// The branch is back where it was before the last repair.
    UndoRepair,
    /// Back to the start of the check.
    Check {
        no_changes: bool,
    },
    Approve,
    /// The approved branch now has this tree.
    PinApproval(String),
    /// Back to the start of a landing.
    Land,
    /// Back to waiting at the pull request, with this commit.
    FollowPullRequest(String),
    MoveBase {
        from: String,
        to: String,
        closed_in_commit: bool,
    },
    /// The base has this commit, which holds the work.
    Landed(String),
    NothingToLand,
    /// Its pull request was merged as this commit.
    Merged(String),
    CleanUp,
}

/// A change with which the owner gives the run up: it is queued, parked or finished.
#[derive(Clone, Debug)]
pub enum Release {
    /// A worker is to continue from the present step.
    Requeue,
    /// Like `Requeue`, once this has come about.
    Await(Awaited),
    /// A person, a watch or a pull request has more for the agent to do.
    SendBack {
        reason: StartReason,
        note: Option<String>,
    },
    Repair(Repair),
    WaitForLimit {
        note: String,
        until: Time,
    },
    /// Wait for an answer to what the agent reported.
    Ask,
    Review(Vec<ReviewReason>),
    Wait(Wait),
    /// Wait for a poll to push the commit `tip` to its pull request.
    Propose {
        tip: String,
        tree: String,
        reason: String,
    },
    RepairFailed(String),
    /// Back to where it waited before this process adopted it.
    Restore,
    Finish(Outcome),
    /// Finish at someone's request, for this reason.
    Abort(Outcome, String),
}

/// Finished work waits at a gate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub gate: Gate,
    pub reason: String,
    pub(super) retry: bool,
    /// What resolves by itself, or was a person's own choice, raises no alert.
    pub alert: bool,
}

/// What becomes of the task's alert when its run is queued or parked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlertAction {
    Raise,
    Keep,
    Clear,
}

impl From<Transition> for Next {
    fn from(transition: Transition) -> Next {
        Next::Continue(transition)
    }
}

impl From<Release> for Next {
    fn from(release: Release) -> Next {
        Next::Release(release)
    }
}

impl Wait {
    pub fn with_alert(gate: Gate, reason: impl Into<String>) -> Wait {
        Wait { gate, reason: reason.into(), retry: false, alert: true }
    }

    pub fn quiet(gate: Gate, reason: impl Into<String>) -> Wait {
        Wait { alert: false, ..Wait::with_alert(gate, reason) }
    }

    pub fn matches(&self, parked: &Parked) -> bool {
        parked.gate.as_ref() == Some(&self.gate) && parked.reason == self.reason
    }
}

impl Release {
    pub fn cancel() -> Release {
        Release::Abort(Outcome::Cancelled, "cancelled by request".to_owned())
    }

    /// Blocked until a person fixes the cause and runs `crank land`.
    pub fn blocked(reason: String) -> Release {
        Release::Wait(Wait::with_alert(Gate::Blocked, reason))
    }

    /// Like [`Release::blocked_for_now`], for a cause that has an alert of its own.
    pub fn blocked_quietly(reason: String) -> Release {
        Release::Wait(Wait { retry: true, ..Wait::quiet(Gate::Blocked, reason) })
    }

    /// Blocked, and each tick tries again.
    pub fn blocked_for_now(reason: String) -> Release {
        Release::Wait(Wait { retry: true, ..Wait::with_alert(Gate::Blocked, reason) })
    }
}
