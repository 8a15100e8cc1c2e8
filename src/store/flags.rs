//! Small files by which one process signals the others: a pause, a usage limit or a cancel.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::run::RunId;
use crate::sys::{clock::Time, files, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pause {
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    pub agent: String,
    pub until: Time,
}

impl fmt::Display for UsageLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is at its usage limit until {}", self.agent, self.until.local("%F %H:%M"))
    }
}

const LIMIT_PREFIX: &str = "limit-";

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

    fn limit_path(&self, agent: &str) -> PathBuf {
        self.signals_dir().join(format!("{LIMIT_PREFIX}{}", text::safe_name(agent)))
    }

    /// Returns all recorded usage limits, including the expired ones.
    pub fn usage_limits(&self) -> Vec<UsageLimit> {
        let names = files::names_in(&self.signals_dir()).unwrap_or_default();
        let read = |name: &String| files::read_json(&self.signals_dir().join(name)).ok()?;
        names.iter().filter(|name| name.starts_with(LIMIT_PREFIX)).filter_map(read).collect()
    }

    pub fn active_usage_limits(&self) -> Vec<UsageLimit> {
        self.usage_limits().into_iter().filter(|limit| limit.until > Time::now()).collect()
    }

    pub fn set_usage_limit(&self, limit: &UsageLimit) -> Result<()> {
        files::write_json(&self.limit_path(&limit.agent), limit)
    }

    pub fn end_usage_limit(&self, agent: &str) -> Result<()> {
        files::remove(&self.limit_path(agent)).map(drop)
    }

    fn cancel_path(&self, run: &RunId) -> PathBuf {
        self.files_dir(run).join("cancel")
    }

    /// Asks the run to stop. The caller holds the queue lock, under which a landing last checks for a cancel.
    pub fn request_cancel(&self, run: &RunId) -> Result<()> {
        files::write(&self.cancel_path(run), "")
    }

    pub fn cancel_requested(&self, run: &RunId) -> bool {
        self.cancel_path(run).exists()
    }
}
