//! The state folder, `<git common dir>/crank/`: its format number, its locks and where things are.

pub mod events;
pub mod flags;
pub mod inbox;
pub mod ledger;
pub mod polls;
mod runs;
pub mod workers;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::runs::{Damaged, Unfinished};
use crate::error::failure;
use crate::run::RunId;
use crate::sys::{clock::Time, files, lock::Lock, text};

const FORMAT: u32 = 1;

/// In the order in which they are taken, with a run's lock before `Landing`. Against that order, only try.
#[derive(Clone, Copy, Debug)]
pub enum LockName {
    Tick,
    /// Counting workers and opening their windows.
    Launch,
    Landing,
    Queue,
    Git,
    TaskFile,
    /// Removing the lock files of a killed git.
    Sweep,
}

/// What `crank init` or the first worker recorded about the repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepoInfo {
    /// Only where it is not the main worktree, so that a repository can be moved or copied.
    pub home: Option<PathBuf>,
    pub base: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
}

impl Store {
    /// Refuses a newer format, and touches nothing.
    pub fn open(dir: PathBuf) -> Result<Store> {
        let path = dir.join("format");
        match files::read_text(&path)?
            .filter(|text| !text.trim().is_empty())
            .map(|text| text.trim().parse::<u32>())
        {
            None | Some(Ok(..=FORMAT)) => Ok(Store { dir }),
            Some(Ok(newer)) => Err(failure(
                format!("{} is in format {newer}, newer than this crank's format {FORMAT}", dir.display()),
                "update crank",
            )),
            Some(Err(_)) => Err(failure(
                format!("{} does not hold a format number", path.display()),
                format!("if no newer crank has been used here, write {FORMAT} into it"),
            )),
        }
    }

    /// Call before the first write.
    pub fn create(&self) -> Result<()> {
        let path = self.dir.join("format");
        if path.exists() {
            return Ok(());
        }
        files::make_dir(&self.signals_dir())?;
        files::write(&path, format!("{FORMAT}\n"))
    }

    pub fn exists(&self) -> bool {
        self.dir.join("format").exists()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn lock_path(&self, name: LockName) -> PathBuf {
        let name = match name {
            LockName::Launch => "launch",
            LockName::Tick => "tick",
            LockName::Landing => "landing",
            LockName::Queue => "queue",
            LockName::Git => "git",
            LockName::TaskFile => "task-file",
            LockName::Sweep => "sweep",
        };
        self.dir.join("locks").join(name)
    }

    pub fn lock(&self, name: LockName) -> Result<Lock> {
        self.create()?;
        Lock::take(&self.lock_path(name))
    }

    /// Tries the lock of a task's run. One lock serves all runs of a task, so it also guards their worktree.
    /// The caller holds the queue lock.
    pub fn try_run_lock(&self, task_id: &str) -> Result<Option<Lock>> {
        Lock::try_take(&self.dir.join("locks/runs").join(text::safe_name(task_id)))
    }

    /// A run's files that must not move with it: inboxes and requests. Its owner wakes when one changes.
    pub fn files_dir(&self, run: &RunId) -> PathBuf {
        self.dir.join("files").join(run.as_str())
    }

    pub fn output_path(&self, run: &RunId) -> PathBuf {
        self.dir.join("logs").join(format!("{run}.log"))
    }

    /// Adds a line of crank's own to a run's output.
    pub fn log_line(&self, run: &RunId, message: &str) {
        if let Ok(mut log) = files::open_for_append(&self.output_path(run)) {
            let _ = writeln!(log, "[crank {}] {}", Time::now().rfc3339(), text::sanitize(message));
        }
    }

    /// Its modification time is that of the agent's last activity.
    pub fn activity_path(&self, run: &RunId) -> PathBuf {
        // Not among the run's files: the worker watches those, and would wake itself.
        self.dir.join("activity").join(run.as_str())
    }

    /// Small files whose change wakes idle workers.
    pub fn signals_dir(&self) -> PathBuf {
        self.dir.join("signals")
    }

    /// Requests to stop. A busy worker watches these alone, so that other workers' claims do not wake it.
    pub fn stops_dir(&self) -> PathBuf {
        self.dir.join("stops")
    }

    fn repo_info_path(&self) -> PathBuf {
        self.dir.join("origin.json")
    }

    pub fn repo_info(&self) -> Result<RepoInfo> {
        let read = files::read_json(&self.repo_info_path());
        Ok(read
            .map_err(|error| failure(format!("{error:#}"), "remove it and run `crank init`"))?
            .unwrap_or_default())
    }

    pub fn set_repo_info(&self, origin: &RepoInfo) -> Result<()> {
        self.create()?;
        files::write_json(&self.repo_info_path(), origin)
    }
}
