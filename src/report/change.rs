//! Finds what a run has changed.

use anyhow::Result;

use crate::project::Project;
use crate::run::{Run, WorktreeState};
use crate::sys::git::Git;
use crate::worktree::diff::{self, Change};

/// Returns the commit that the run has landed, or else its work so far. `git` must be read-only.
pub fn of(git: &Git, project: &Project, run: &Run) -> Result<Option<Change>> {
    if let Some(landed) = run.landed() {
        return Ok(Change::of_landing(landed));
    }
    let Some(lease) = run.worktree.as_ref().filter(|_| !run.is_plan) else { return Ok(None) };
    match lease.state {
        WorktreeState::Planned | WorktreeState::Discard | WorktreeState::Saved => Ok(None),
        // A worktree can have a config of its own.
        _ if project.is_worktree(&lease.path) => {
            diff::by(&git.in_dir(&lease.path).read_only()?, project, lease)
        }
        _ => diff::by(git, project, lease),
    }
}
