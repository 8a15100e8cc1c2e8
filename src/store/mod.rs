//! The state directory, `<git common dir>/crank/`: its format number, its locks and its paths.

pub mod events;
pub mod flags;
pub mod inbox;
pub mod ledger;
pub mod polls;
pub mod reviews;
pub mod runners;
mod runs;
pub mod shared;
pub mod shells;
pub mod workers;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::runs::Damaged;
use crate::error::failure;
use crate::run::RunId;
use crate::sys::{clock::Time, files, lock::Lock, text};
use crate::words;

const FORMAT: u32 = 1;
const REPO_INFO: &str = "origin.json";

words! {
    /// The locks in the order in which they are taken. A run's lock comes before `Landing`. To take one out
    /// of order, use try-lock.
    LockName, "lock" {
        Tick = "tick",
        /// Held while counting workers and opening their windows.
        Launch = "launch",
        Landing = "landing",
        /// Held while a commit runs a hook that uses the stash.
        Stash = "stash",
        /// Held while fetching from the team's remote, or changing a claim there.
        Team = "team",
        Queue = "queue",
        Git = "git",
        TaskFile = "task-file",
        /// Held while removing the lock files of a killed git.
        Sweep = "sweep",
    }
}

/// What `crank init` or the first worker recorded about the repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepoInfo {
    /// It is set only if it is not the main worktree, so that a repository can be moved or copied.
    pub home: Option<PathBuf>,
    pub base: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
    /// The store whose locks and intents it uses: itself, unless it is a store aside.
    shared: PathBuf,
}

impl Store {
    /// Opens the store without writing to it, and refuses a newer format.
    pub fn open(dir: PathBuf) -> Result<Store> {
        let path = dir.join("format");
        let shared = dir.clone();
        let text = files::read_text(&path)?.unwrap_or_default();
        match text.trim().parse::<u32>() {
            Ok(..=FORMAT) => Ok(Store { dir, shared }),
            Err(_) if text.trim().is_empty() => Ok(Store { dir, shared }),
            Ok(newer) => Err(failure(
                format!("{} is in format {newer}, newer than this crank's format {FORMAT}", dir.display()),
                "update crank",
            )),
            Err(_) => Err(failure(
                format!("{} does not contain a format number", path.display()),
                format!("if no newer crank has been used here, write {FORMAT} into it"),
            )),
        }
    }

    /// Returns a store for a run that no list shows, such as that of `crank doctor --try`.
    pub fn aside(&self, name: &str) -> Store {
        Store { dir: self.dir.join(name), shared: self.shared.clone() }
    }

    /// Empties a store from [`Store::aside`], and leaves any other alone.
    pub fn clear_if_aside(&self) -> Result<()> {
        if self.dir != self.shared {
            files::remove_tree(&self.dir)?;
        }
        self.create()
    }

    /// Creates the store if it is missing. Call this before the first write.
    pub fn create(&self) -> Result<()> {
        let format = self.dir.join("format");
        if !self.exists() {
            files::make_dir(&self.signals_dir())?;
            files::write(&format, format!("{FORMAT}\n"))?;
        }
        // A store aside is emptied for each use.
        if self.dir == self.shared {
            files::never_create(&self.dir, &format);
        }
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.dir.join("format").exists()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn intents_dir(&self) -> PathBuf {
        self.shared.join("intents")
    }

    pub fn lock_path(&self, name: LockName) -> PathBuf {
        self.shared.join("locks").join(name.word())
    }

    pub fn lock(&self, name: LockName) -> Result<Lock> {
        self.create()?;
        Lock::take(&self.lock_path(name))
    }

    /// Tries the lock of a task's run. One lock serves all runs of a task, so it also guards their worktree.
    /// The caller holds the queue lock.
    pub fn try_run_lock(&self, task_id: &str) -> Result<Option<Lock>> {
        Lock::try_take(&self.shared.join("locks/runs").join(text::safe_name(task_id)))
    }

    /// Holds the files that must not move with a run: inboxes and requests. Its owner wakes when one changes.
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

    /// Returns the file whose modification time is that of the agent's last activity.
    pub fn activity_path(&self, run: &RunId) -> PathBuf {
        // It is not among the run's files: the worker watches those, and would wake itself.
        self.dir.join("activity").join(run.as_str())
    }

    /// Holds the small files whose change wakes idle workers.
    pub fn signals_dir(&self) -> PathBuf {
        self.dir.join("signals")
    }

    /// Holds the stop requests. A busy worker watches only these, so other workers' claims do not wake it.
    pub fn stops_dir(&self) -> PathBuf {
        self.dir.join("stops")
    }

    pub fn repo_info(&self) -> Result<RepoInfo> {
        let with_hint = |error| failure(format!("{error:#}"), "remove it and run `crank init`");
        Ok(files::read_json(&self.dir.join(REPO_INFO)).map_err(with_hint)?.unwrap_or_default())
    }

    pub fn set_repo_info(&self, info: &RepoInfo) -> Result<()> {
        self.create()?;
        files::write_json(&self.dir.join(REPO_INFO), info)
    }
}
