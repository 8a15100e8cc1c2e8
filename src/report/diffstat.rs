//! What a run has changed, and how large that is.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::project::Project;
use crate::run::{Run, WorktreeState};
use crate::sys::git::Git;
use crate::worktree::diff::{self, Change};

/// The commit that the run has landed, else its work so far. `git` is inert.
pub fn change_of(git: &Git, project: &Project, run: &Run) -> Result<Option<Change>> {
    if let Some(landed) = &run.landed() {
        return Ok(Change::of_landing(landed));
    }
    let has_work =
        |stage| !matches!(stage, WorktreeState::Planned | WorktreeState::Discard | WorktreeState::Saved);
    match run.worktree.as_ref().filter(|workspace| has_work(workspace.state)) {
        // A worktree can have a config of its own.
        Some(it) if project.is_worktree(&it.path) => {
            diff::by(&git.in_dir(&it.path).read_only()?, project, it)
        }
        Some(workspace) => diff::by(git, project, workspace),
        None => Ok(None),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DiffStat {
    pub files: usize,
    /// Lines; a binary file has none.
    pub added: usize,
    pub removed: usize,
}

impl DiffStat {
    /// Leaves out the file at `except`.
    pub fn of(git: &Git, change: &Change, except: &str) -> Result<DiffStat> {
        let except = format!(":(exclude,literal){except}");
        let args = ["diff-tree", "-r", "-M", "--numstat", &change.from, &change.to, "--", &except];
        let mut size = DiffStat::default();
        for line in git.run(&args)?.lines() {
            let mut counts = line.split('\t').map(|count| count.parse::<usize>().unwrap_or(0));
            size.files += 1;
            size.added += counts.next().unwrap_or(0);
            size.removed += counts.next().unwrap_or(0);
        }
        Ok(size)
    }
}

impl fmt::Display for DiffStat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}
