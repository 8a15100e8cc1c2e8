//! The repository's history, one line an event.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::run::{Run, RunId};
use crate::sys::clock::{self, Time};
use crate::sys::files;
use crate::words;

words! {
    Kind, "event" {
        TaskStarted = "task_started",
        Retry = "retry",
        Restarted = "restarted",
        Nudged = "nudged",
        NeedsHelp = "needs_help",
        Answered = "answered",
        Continued = "continued",
        TaskCompleted = "task_completed",
        TaskFailed = "task_failed",
        Gated = "gated",
        ChoreQueued = "chore_queued",
        Landed = "landed",
        Undone = "undone",
        Requeued = "requeued",
        Released = "released",
        UsageLimit = "usage_limit",
        Paused = "paused",
        Resumed = "resumed",
        Idle = "idle",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    #[serde(with = "clock::as_text")]
    pub time: Time,
    pub event: Kind,
    pub task_id: Option<String>,
    pub run: Option<RunId>,
    pub attempt: Option<usize>,
    pub note: Option<String>,
}

impl Store {
    pub fn events_path(&self) -> PathBuf {
        self.dir().join("events.jsonl")
    }

    /// History is no part of the truth, so a failure to write it stops nothing.
    pub fn log_event(&self, event: Kind, run: Option<&Run>, note: Option<&str>) {
        let event = Event {
            time: Time::now(),
            event,
            task_id: run.map(|run| run.task_id.clone()),
            run: run.map(|run| run.id.clone()),
            attempt: run.map(|run| run.attempts.len()).filter(|&number| number > 0),
            note: note.map(str::to_owned),
        };
        let _ = files::append_json(&self.events_path(), &event);
    }

    /// For what happens to a task that has no unfinished run.
    pub fn log_task_event(&self, event: Kind, task_id: &str, run: Option<RunId>, note: &str) {
        let (task_id, note) = (Some(task_id.to_owned()), Some(note.to_owned()));
        let event = Event { time: Time::now(), event, task_id, run, attempt: None, note };
        let _ = files::append_json(&self.events_path(), &event);
    }

    /// The events from `offset` on, which then moves past them.
    pub fn events(&self, offset: &mut u64) -> Result<Vec<Event>> {
        files::read_json_lines(&self.events_path(), offset)
    }
}
