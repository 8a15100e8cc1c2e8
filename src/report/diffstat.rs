//! Finds what a run has changed, and counts its files and lines.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::project::Project;
use crate::run::{Run, WorktreeState};
use crate::sys::git::Git;
use crate::worktree::diff::{self, Change};

/// Returns the commit that the run has landed, or else its work so far. `git` must be read-only.
pub fn change_of(git: &Git, project: &Project, run: &Run) -> Result<Option<Change>> {
    if let Some(landed) = run.landed() {
        return Ok(Change::of_landing(landed));
    }
    let Some(lease) = &run.worktree else { return Ok(None) };
    match lease.state {
        WorktreeState::Planned | WorktreeState::Discard | WorktreeState::Saved => Ok(None),
        // A worktree can have a config of its own.
        _ if project.is_worktree(&lease.path) => {
            diff::by(&git.in_dir(&lease.path).read_only()?, project, lease)
        }
        _ => diff::by(git, project, lease),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DiffStat {
    pub files: usize,
    /// A count of lines. A binary file has none.
    pub added: usize,
    pub removed: usize,
}

impl DiffStat {
    /// Measures a change, without the file at `except`.
    pub fn of(git: &Git, change: &Change, except: &str) -> Result<DiffStat> {
        let except = format!(":(exclude,literal){except}");
        let args = ["diff-tree", "-r", "-M", "--numstat", &change.from, &change.to, "--", &except];
        let mut stat = DiffStat::default();
        for line in git.run(&args)?.lines() {
            let mut counts = line.split('\t').map(|count| count.parse::<usize>().unwrap_or(0));
            stat.files += 1;
            stat.added += counts.next().unwrap_or(0);
            stat.removed += counts.next().unwrap_or(0);
        }
        Ok(stat)
    }
}

impl fmt::Display for DiffStat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}
