//! What a task has changed, whether its work is still in a worktree or has landed.

use anyhow::Result;

use super::fork_point;
use crate::error::refused;
use crate::project::Project;
use crate::queue::Runs;
use crate::run::{Landed, Lease};
use crate::sys::git;

/// Two objects for `git diff`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Change {
    pub from: String,
    pub to: String,
}

impl Change {
    pub fn of_landing(landed: &Landed) -> Option<Change> {
        // The record is within an agent's reach, so what it holds must not pass for an option.
        let commit = landed.commit.clone().filter(|id| id.chars().all(|c| c.is_ascii_hexdigit()))?;
        Some(Change { from: format!("{commit}^"), to: commit })
    }
}

/// From where the branch left the base to all that is in the worktree now. It touches no file and no index.
pub fn by(git: &git::Git, project: &Project, workspace: &Lease) -> Result<Option<Change>> {
    let inside = git.in_dir(&workspace.path);
    let is_live = !workspace.scratch && project.is_worktree(&workspace.path);
    let head = if is_live { inside.resolve("HEAD")? } else { git.branch_tip(&workspace.branch)? };
    let Some(head) = head else { return Ok(None) };
    let Some(from) = fork_point::start(git, workspace, &head)? else { return Ok(None) };
    Ok(Some(Change { from, to: if is_live { inside.snapshot()? } else { head } }))
}

/// With the inert git that can read it.
pub fn of_task(project: &Project, id: &str) -> Result<(git::Git<'static>, Change)> {
    let past = project.store.ledger_entry(id);
    let workspace = Runs::load(project)?.of(id).map_or(past.worktree, |open| open.run.worktree.clone());
    // A worktree can have a config of its own.
    let worktree = workspace.as_ref().map(|it| &it.path).filter(|path| project.is_worktree(path));
    let git = project.git().in_dir(worktree.unwrap_or(&project.home)).read_only()?;
    if let Some(change) = workspace.map(|workspace| by(&git, project, &workspace)).transpose()?.flatten() {
        return Ok((git, change));
    }
    let landed = past.landed_run.map(|run| project.store.finished_run(&run)).transpose()?.flatten();
    if let Some(change) = landed.and_then(|run| Change::of_landing(run.landed()?)) {
        return Ok((git, change));
    }
    project.tasks.require(id)?;
    Err(refused(
        format!("{id} has no worktree, and nothing of it has landed"),
        format!("`crank why {id}` says where it stands"),
    ))
}
