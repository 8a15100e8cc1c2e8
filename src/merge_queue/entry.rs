//! One task's finished work in the merge queue. These are stored: add keys with defaults.

use serde::{Deserialize, Serialize};

use crate::run::RunId;
use crate::sys::{clock::Time, git::Commit, text::Fingerprint};

/// A task's own change, which can be applied to any tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub start: Commit,
    pub end: Commit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub run: RunId,
    pub task_id: String,
    pub work: Work,
    /// Hashes of the commands that it has to pass. The commands themselves never come from the store.
    pub check: Option<Fingerprint>,
    pub accept: Option<Fingerprint>,
    pub(super) merged: Option<Merged>,
    pub(super) checked: Option<Checked>,
    /// It may build on commits that the queue's root lacks, so it waits for a new root.
    pub(super) is_late: bool,
    /// How often the base has moved under a check that it had passed.
    pub overtaken: usize,
    pub publishing: Option<Publishing>,
}

/// The result of applying an entry's work to the tree `onto`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub onto: String,
    /// `None` after a conflict.
    pub tree: Option<String>,
}

/// What one run of the commands is to prove.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The entry itself, and these entries ahead of it.
    Batch(Vec<RunId>),
    /// Only its `accept`, since a batch has passed the check for it.
    Accept,
}

/// A check that is due, under way or over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub tree: String,
    pub scope: Scope,
    /// How often this tree has failed so far.
    pub failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Running,
    Passed,
    /// It gets another try.
    Failed,
    FailedEveryTry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Checked {
    pub check: Check,
    pub state: CheckState,
}

/// Its commit is being made, or the base is being moved to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publishing {
    pub since: Time,
    pub commit: Option<String>,
}

impl Entry {
    pub fn new(
        run: RunId,
        task_id: String,
        work: Work,
        check: Option<Fingerprint>,
        accept: Option<Fingerprint>,
    ) -> Entry {
        Entry {
            run,
            task_id,
            work,
            check,
            accept,
            merged: None,
            checked: None,
            is_late: false,
            overtaken: 0,
            publishing: None,
        }
    }

    /// Notes a tree that has passed before the work joined, so that it is not checked again.
    pub fn having_passed(self, tree: String) -> Entry {
        let check = Check { tree, scope: Scope::Batch(Vec::new()), failures: 0 };
        Entry { checked: Some(Checked { check, state: CheckState::Passed }), ..self }
    }

    /// Whether both stand for the same work and the same commands.
    pub(super) fn is_same(&self, other: &Entry) -> bool {
        (&self.run, &self.check, &self.accept) == (&other.run, &other.check, &other.accept)
            && (&self.work.start, &self.work.end.tree) == (&other.work.start, &other.work.end.tree)
    }

    /// The base plus the entries ahead of it plus its own work, once that is known.
    pub fn tree(&self) -> Option<&str> {
        self.merged.as_ref()?.tree.as_deref()
    }

    /// Its check, if that is of the tree which it has now.
    pub(super) fn result(&self) -> Option<&Checked> {
        self.checked.as_ref().filter(|checked| Some(checked.check.tree.as_str()) == self.tree())
    }

    pub(super) fn state(&self) -> Option<CheckState> {
        self.result().map(|checked| checked.state)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.result().is_some_and(|it| it.check.failures > 0 && it.state != CheckState::Passed)
    }

    /// Whether its check also stands for `other`.
    pub(super) fn covers(&self, other: &Entry) -> bool {
        matches!(self.result().map(|it| &it.check.scope), Some(Scope::Batch(runs)) if runs.contains(&other.run))
    }
}
