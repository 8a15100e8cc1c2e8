//! Small files by which one process signals the others: a pause, an agent's limit or a cancel.

mod agent_limits;

use std::{collections::BTreeMap, path::PathBuf, time::SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::agent_limits::{Outage, UsageLimit};
use super::Store;
use crate::run::RunId;
use crate::sys::files;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub reason: String,
}

impl Store {
    /// Wakes whoever waits for the queue to change. A lost wake-up costs only time.
    pub fn notify_waiters(&self) {
        let _ = files::touch(&self.signals_dir().join("bell"), SystemTime::now());
    }

    fn pause_path(&self) -> PathBuf {
        self.signals_dir().join("pause")
    }

    pub fn pause(&self) -> Option<Pause> {
        files::read_json(&self.pause_path()).unwrap_or_else(|it| Some(Pause { reason: format!("{it:#}") }))
    }

    pub fn set_pause(&self, reason: &str) -> Result<()> {
        self.create()?;
        files::write_json(&self.pause_path(), &Pause { reason: reason.to_owned() })
    }

    /// Ends the pause, and returns whether there was one.
    pub fn end_pause(&self) -> Result<bool> {
        files::remove(&self.pause_path())
    }

    fn streak_path(&self) -> PathBuf {
        self.dir().join("failures.json")
    }

    /// Returns the unsupervised runs that have failed in a row.
    pub fn failure_streak(&self) -> Vec<RunId> {
        files::read_json(&self.streak_path()).ok().flatten().unwrap_or_default()
    }

    /// Adds a run to the streak, idempotently. The caller holds the queue lock.
    pub fn extend_failure_streak(&self, run: &RunId) -> Result<()> {
        let mut streak = self.failure_streak();
        streak.retain(|earlier| earlier != run);
        streak.push(run.clone());
        files::write_json(&self.streak_path(), &streak)
    }

    pub fn end_failure_streak(&self) -> Result<()> {
        files::remove(&self.streak_path()).map(drop)
    }

    fn blocked_path(&self) -> PathBuf {
        self.dir().join("blocked.json")
    }

    /// Returns why each unsupervised run was blocked, of those that have been since the last landing.
    pub fn blocked_landings(&self) -> BTreeMap<RunId, String> {
        files::read_json(&self.blocked_path()).ok().flatten().unwrap_or_default()
    }

    /// The caller holds the queue lock.
    pub fn add_blocked_landing(&self, run: &RunId, cause: String) -> Result<()> {
        let mut blocked = self.blocked_landings();
        blocked.insert(run.clone(), cause);
        files::write_json(&self.blocked_path(), &blocked)
    }

    pub fn forget_blocked_landings(&self) -> Result<()> {
        files::remove(&self.blocked_path()).map(drop)
    }

    fn cancel_path(&self, run: &RunId) -> PathBuf {
        self.files_dir(run).join("cancel")
    }

    /// Asks the run to stop. The caller holds the queue lock, under which a landing last checks for a cancel.
    pub fn request_cancel(&self, run: &RunId) -> Result<()> {
        files::write(&self.cancel_path(run), "")
    }

    pub fn withdraw_cancel(&self, run: &RunId) -> Result<()> {
        files::remove(&self.cancel_path(run)).map(drop)
    }

    pub fn cancel_requested(&self, run: &RunId) -> bool {
        self.cancel_path(run).exists()
    }
}
