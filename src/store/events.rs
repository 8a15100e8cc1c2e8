//! The repository's event log, with one line for each event.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::run::{Run, RunId};
use crate::sys::clock::{self, Time};
use crate::sys::{files, json_lines};
use crate::words;

const LOG: &str = "events.jsonl";

words! {
    Kind, "event" {
        TaskStarted = "task_started",
        Retry = "retry",
        Flaked = "flaked",
        Restarted = "restarted",
        Nudged = "nudged",
        NeedsHelp = "needs_help",
        Answered = "answered",
        Continued = "continued",
        Filed = "filed",
        Reviewed = "reviewed",
        TaskCompleted = "task_completed",
        TaskFailed = "task_failed",
        Gated = "gated",
        ChoreQueued = "chore_queued",
        Landed = "landed",
        Undone = "undone",
        Requeued = "requeued",
        Released = "released",
        UsageLimit = "usage_limit",
        Outage = "outage",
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
    /// Appends an event. No decision depends on the log, so a failure to write it is ignored.
    pub fn log_event(&self, event: Kind, run: Option<&Run>, note: Option<&str>) {
        let event = Event {
            time: Time::now(),
            event,
            task_id: run.map(|run| run.task_id.clone()),
            run: run.map(|run| run.id.clone()),
            attempt: run.map(|run| run.attempts.len()).filter(|&number| number > 0),
            note: note.map(str::to_owned),
        };
        let _ = files::append_json(&self.dir().join(LOG), &event);
    }

    /// Appends an event for a task that has no unfinished run.
    pub fn log_task_event(&self, event: Kind, task_id: &str, run: Option<RunId>, note: &str) {
        let task_id = Some(task_id.to_owned());
        let event = Event { time: Time::now(), event, task_id, run, attempt: None, note: Some(note.into()) };
        let _ = files::append_json(&self.dir().join(LOG), &event);
    }

    /// Calls `each` with the events from `offset` on, and moves `offset` past them.
    pub fn for_events(&self, offset: &mut u64, mut each: impl FnMut(Event) -> Result<()>) -> Result<()> {
        json_lines::for_each(&self.dir().join(LOG), offset, |event| each(event).map(|()| true))
    }
}
