//! Each task's history between runs, so that no command has to read its finished runs.

use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::run::{Answer, Lease, Outcome, Run, RunId, WatchEvent, WorktreeState};
use crate::sys::files;
use crate::sys::text::{self, Fingerprint};
use crate::words::Supervision;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskHistory {
    pub last_run: Option<RunId>,
    /// The mode of the last run. It is `None` after a shell claim.
    pub mode: Option<Supervision>,
    pub agent: Option<String>,
    pub runner: Option<String>,
    pub failure: Option<Failure>,
    /// The versions of the task file that crank has closed. A reset or a branch switch can restore one.
    pub closed_texts: Vec<Fingerprint>,
    /// The worktree that the last run left for the next.
    #[serde(rename = "workspace")]
    pub worktree: Option<Lease>,
    pub answers: Vec<Answer>,
    pub events: Vec<WatchEvent>,
    /// The task has closed, and `events` are still pending.
    pub events_wait: bool,
    /// The last run that put a commit on the base.
    pub landed_run: Option<RunId>,
    /// The runs whose commit `crank undo` has reverted.
    pub undone_runs: Vec<RunId>,
    /// The versions of the task file from before an undo that nobody has followed up. git can restore one.
    pub undone_texts: Vec<Fingerprint>,
    /// The runs whose commit has left the base, and for whose task a person has since said what is to happen.
    pub dropped_runs: Vec<RunId>,
    /// What its finished runs have used of `task_tokens`, since it last closed.
    pub tokens: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub reason: String,
    pub cancelled: bool,
}

impl TaskHistory {
    /// Records a run that has ended. It is idempotent.
    pub fn record(&mut self, run: &Run, outcome: Outcome) {
        if self.last_run.replace(run.id.clone()).as_ref() != Some(&run.id) {
            self.tokens = self.tokens.saturating_add(run.budgeted_tokens());
        }
        self.undone_texts.clear();
        self.mode = (!run.is_from_shell()).then_some(run.mode);
        self.agent.clone_from(&run.agent);
        self.runner.clone_from(&run.runner);
        let reason = run.note().unwrap_or("it gave no reason").to_owned();
        let cancelled = matches!(outcome, Outcome::Cancelled | Outcome::Superseded);
        self.failure = (cancelled || outcome == Outcome::Failed).then_some(Failure { reason, cancelled });
        if !run.is_from_shell() {
            self.worktree.clone_from(&run.worktree);
            self.answers.clone_from(&run.answers);
            self.events.clone_from(&run.events);
            self.events_wait = run.leaves_events;
        }
        if outcome == Outcome::Closed {
            self.tokens = 0;
            self.answers.clear();
            if !self.events_wait {
                self.events.clear();
            }
            self.remember_closed(&run.task_hashes);
        }
        if run.landed_commit().is_some() {
            self.landed_run = Some(run.id.clone());
        }
    }

    /// Returns the run on whose commit the task's being closed rests.
    pub fn standing_landing(&self) -> Option<&RunId> {
        self.landed_run
            .as_ref()
            .filter(|run| !self.undone_runs.contains(run) && !self.dropped_runs.contains(run))
    }

    /// Returns the last run's failure, if that run had a watch's events to handle.
    pub fn failed_continuation(&self) -> Option<&Failure> {
        if self.events.is_empty() { None } else { self.failure.as_ref() }
    }

    /// Returns whether a continuation has failed, and not because it was cancelled.
    pub fn continuation_needs_retry(&self) -> bool {
        self.failed_continuation().is_some_and(|failure| !failure.cancelled)
    }

    /// Returns whether events are pending. Those of a failed continuation are, unless it was cancelled.
    pub fn owes_events(&self) -> bool {
        (self.events_wait && !self.events.is_empty()) || self.continuation_needs_retry()
    }

    /// Makes the next run start from the base, once the worktree that was left for it is saved.
    pub fn discard_worktree(&mut self) {
        if let Some(lease) = self.worktree.as_mut().filter(|lease| lease.state != WorktreeState::Saved) {
            lease.state = WorktreeState::Discard;
        }
    }

    pub fn remember_closed(&mut self, texts: &[Fingerprint]) {
        for text in texts {
            if !self.closed_texts.contains(text) {
                self.closed_texts.push(text.clone());
            }
        }
    }
}

impl Store {
    fn ledger_path(&self, task_id: &str) -> PathBuf {
        self.dir().join("ledger").join(text::safe_name(task_id) + ".json")
    }

    /// Reads a task's history. A damaged entry reads as a failure, so that the task does not run twice.
    pub fn ledger_entry(&self, task_id: &str) -> TaskHistory {
        let damaged = |error| {
            let failure = Some(Failure { reason: format!("{error:#}"), cancelled: false });
            Some(TaskHistory { failure, ..TaskHistory::default() })
        };
        files::read_json(&self.ledger_path(task_id)).unwrap_or_else(damaged).unwrap_or_default()
    }

    /// Returns the safe names of all tasks that have an entry. One listing is cheaper than a lookup for each.
    pub fn ledger_names(&self) -> Result<HashSet<String>> {
        let names = files::names_in(&self.dir().join("ledger"))?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect())
    }

    pub fn has_ledger(&self) -> bool {
        self.dir().join("ledger").exists()
    }

    fn failed_continuations_dir(&self) -> PathBuf {
        self.dir().join("failed-continuations")
    }

    fn undone_dir(&self) -> PathBuf {
        self.dir().join("undone")
    }

    /// Returns the safe names of the tasks that may have `undone_texts`.
    pub fn undone_names(&self) -> Vec<String> {
        files::names_in(&self.undone_dir()).unwrap_or_default()
    }

    /// Returns the safe names of the tasks that may have one, which saves reading every closed task's entry.
    pub fn failed_continuation_names(&self) -> Vec<String> {
        files::names_in(&self.failed_continuations_dir()).unwrap_or_default()
    }

    /// Returns the error of each entry that cannot be read.
    pub fn damaged_ledger_entries(&self) -> Result<Vec<String>> {
        let read_error = |name: &String| files::read_json::<TaskHistory>(&self.ledger_path(name)).err();
        let explain =
            |error| format!("{error:#}; run `crank retry ID` or `crank task close ID` to rewrite it");
        Ok(self.ledger_names()?.iter().filter_map(read_error).map(explain).collect())
    }

    /// Changes a task's history. The caller holds the queue lock.
    pub fn update_ledger(&self, task_id: &str, change: impl FnOnce(&mut TaskHistory)) -> Result<()> {
        let mut entry = self.ledger_entry(task_id);
        change(&mut entry);
        // In this order a crash may leave a stale marker, but never lose one.
        let name = text::safe_name(task_id);
        let markers = [
            (self.failed_continuations_dir().join(&name), entry.failed_continuation().is_some()),
            (self.undone_dir().join(&name), !entry.undone_texts.is_empty()),
        ];
        markers.iter().filter(|(_, is_due)| *is_due).try_for_each(|(marker, _)| files::write(marker, ""))?;
        files::write_json(&self.ledger_path(task_id), &entry)?;
        markers
            .iter()
            .filter(|(_, is_due)| !is_due)
            .try_for_each(|(marker, _)| files::remove(marker).map(drop))
    }
}
