//! A check that has failed, or that is left to the merge queue, and what finished work waits for.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::RunId;
use crate::sys::clock::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    pub tree: String,
    /// How it failed, with an excerpt of what it printed.
    pub output: String,
    /// It is the project's check that failed, which the base has to pass too.
    pub is_shared: bool,
}

/// The branch has gone to the merge queue without a check of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DeferredCheck {
    /// It holds for the work as this many attempts have left it.
    pub after_attempts: usize,
    pub no_changes: bool,
    /// No check has passed since the author's report, so no `task_completed` has been logged.
    pub is_first: bool,
    /// How it has failed in the queue.
    pub failure: Option<CheckFailure>,
}

/// What a queued run waits for, outside the merge queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaited {
    CheckSlot,
    GreenBase,
    /// The repair of this run, in a file that both change.
    Repair(RunId),
    Runner(RunnerWait),
}

/// A runner cannot be had, or may still be running a job whose link was lost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunnerWait {
    pub why: String,
    pub until: Time,
}

impl RunnerWait {
    pub fn is_pending(&self) -> bool {
        self.until > Time::now()
    }
}

impl fmt::Display for RunnerWait {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}; crank tries again at {}", self.why.replace('\n', ": "), self.until.local("%H:%M:%S"))
    }
}
