//! What home remembers of runners: which cannot be had, and which may still be running a task's job.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::run::RunnerWait;
use crate::sys::{clock::Time, files, text};

/// Stands for as long as a job of one task may be running on a runner. No other starts meanwhile, there or here.
pub struct Fence(PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    /// The job's owner renews its lease. Once that has died, the job lasts at most this long.
    Leased(Duration),
    Until(Time),
}

impl Fence {
    pub fn put_up(&self, longest: Duration) -> Result<()> {
        files::write_json(&self.0, &Record::Leased(longest))
    }

    pub fn end_at(&self, time: Time) -> Result<()> {
        files::write_json(&self.0, &Record::Until(time))
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.0).map(drop)
    }

    /// Returns when it ends, if it is in force. The caller has the task's run lock and no job, so no lease is being renewed.
    pub fn end(&self) -> Result<Option<Time>> {
        // Only a power cut damages one, and a restart outlasts a lease.
        let end = match files::read_json(&self.0).unwrap_or(Some(Record::Until(Time(0)))) {
            None => return Ok(None),
            Some(Record::Leased(longest)) => Time::now().plus(longest),
            Some(Record::Until(end)) => end,
        };
        if end <= Time::now() { self.remove().map(|()| None) } else { self.end_at(end).map(|()| Some(end)) }
    }
}

impl Store {
    pub fn fence(&self, task_id: &str) -> Fence {
        Fence(self.dir().join("fences").join(text::safe_name(task_id)))
    }

    fn runner_outage_path(&self, name: &str) -> PathBuf {
        self.signals_dir().join(format!("runner-{}", text::safe_name(name)))
    }

    /// Returns why the runner could not be had, until it is time to try again.
    pub fn runner_outage(&self, name: &str) -> Option<RunnerWait> {
        files::read_json(&self.runner_outage_path(name)).ok()?.filter(RunnerWait::is_pending)
    }

    pub fn record_runner_outage(&self, name: &str, outage: &RunnerWait) -> Result<()> {
        files::write_json(&self.runner_outage_path(name), outage)
    }

    pub fn end_runner_outage(&self, name: &str) -> Result<()> {
        files::remove(&self.runner_outage_path(name)).map(drop)
    }
}
