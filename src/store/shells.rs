//! The record of each `crank shell`, by which recovery cleans up after one that was killed.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::run::{Run, RunId};
use crate::sys::process::{Probe, ProcessId};
use crate::sys::{files, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shell {
    pub task_id: String,
    pub run: RunId,
    /// The `crank shell` itself, which holds the run's lock.
    pub process: ProcessId,
    /// The shell or the command that it has started.
    pub child: Option<ProcessId>,
}

impl Shell {
    pub fn is_open(&self) -> bool {
        self.process.alive() != Probe::No
    }

    /// The value of `CRANK_MARK` in all that the person starts there.
    pub fn mark(&self) -> String {
        format!("{}/shell", self.run)
    }
}

impl Store {
    fn shells_dir(&self) -> PathBuf {
        self.dir.join("shells")
    }

    fn shell_path(&self, task_id: &str) -> PathBuf {
        self.shells_dir().join(text::safe_name(task_id) + ".json")
    }

    pub fn shells(&self) -> Vec<Shell> {
        let dir = self.shells_dir();
        let names = files::names_in(&dir).unwrap_or_default();
        let records = names.iter().filter(|name| name.ends_with(".json"));
        records.filter_map(|name| files::read_json(&dir.join(name)).ok()?).collect()
    }

    pub fn shell_of(&self, task_id: &str) -> Option<Shell> {
        files::read_json(&self.shell_path(task_id)).ok()?
    }

    /// Returns the failed and cancelled runs that have a shell, and so need their slot again.
    pub fn finished_runs_with_shell(&self) -> Vec<Run> {
        self.shells().iter().filter_map(|shell| self.finished_run(&shell.run).ok()?).collect()
    }

    pub fn save_shell(&self, shell: &Shell) -> Result<()> {
        files::write_json(&self.shell_path(&shell.task_id), shell)
    }

    pub fn remove_shell(&self, task_id: &str) -> Result<()> {
        files::remove(&self.shell_path(task_id)).map(drop)
    }
}
