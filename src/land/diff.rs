//! What a task has changed, whether its work is still in a worktree or has landed.

use anyhow::Result;

use super::workspace::is_worktree;
use crate::{
    error::refused,
    queue::{Project, Runs},
    run::Workspace,
    sys::git,
};

/// Two objects for `git diff`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Change {
    pub from: String,
    pub to: String,
}

/// From where the branch left the base to all that is in the worktree now. It touches no file and no index.
pub fn of_workspace(project: &Project, workspace: &Workspace) -> Result<Option<Change>> {
    by(&project.git(), project, workspace)
}

/// [`of_workspace`] by a git of the caller's, such as an inert one.
pub fn by(git: &git::Git, project: &Project, workspace: &Workspace) -> Result<Option<Change>> {
    let inside = git.in_dir(&workspace.path);
    let is_live = !workspace.scratch && is_worktree(project, &workspace.path);
    let head = if is_live { inside.resolve("HEAD")? } else { git.branch_tip(&workspace.branch)? };
    let Some(head) = head else { return Ok(None) };
    let Some(from) = git.merge_base(&head, &git::branch_ref(&workspace.base))? else { return Ok(None) };
    Ok(Some(Change { from, to: if is_live { inside.snapshot()? } else { head } }))
}

pub fn of_task(project: &Project, id: &str) -> Result<Change> {
    let past = project.state.ledger_entry(id);
    let workspace = Runs::look(project)?.of(id).map_or(past.workspace, |open| open.run.workspace.clone());
    if let Some(change) = workspace.map(|workspace| of_workspace(project, &workspace)).transpose()?.flatten()
    {
        return Ok(change);
    }
    let landed = past.landed_run.map(|run| project.state.finished_run(&run)).transpose()?.flatten();
    if let Some(commit) = landed.and_then(|run| run.landed?.commit) {
        return Ok(Change { from: format!("{commit}^"), to: commit });
    }
    project.tasks.require(id)?;
    Err(refused(
        format!("{id} has no worktree, and nothing of it has landed"),
        format!("`crank why {id}` says where it stands"),
    ))
}
