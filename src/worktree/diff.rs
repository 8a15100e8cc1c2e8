//! What a task has changed, whether its work is still in a worktree or has landed.

use anyhow::Result;

use super::{fork_point, landed};
use crate::error::refused;
use crate::project::Project;
use crate::queue::{Board, Phase, drafts};
use crate::run::{Landed, Lease, WorktreeState};
use crate::runner::sidecar;
use crate::sys::git;
use crate::task::{Folder, Task};

/// Two objects for `git diff`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Change {
    pub from: String,
    pub to: String,
}

impl Change {
    pub fn of_landing(landed: &Landed) -> Option<Change> {
        let commit = landed.commit.clone().filter(|id| git::is_id(id))?;
        Some(Change { from: format!("{commit}^"), to: commit })
    }
}

/// Returns the change from the fork point to all that is in the worktree now. It touches no file and no index.
pub fn by(git: &git::Git, project: &Project, lease: &Lease) -> Result<Option<Change>> {
    let inside = sidecar::git_in(git, &lease.path);
    let is_live = !lease.scratch && lease.state != WorktreeState::Reused && project.is_worktree(&lease.path);
    let head = if is_live { inside.resolve("HEAD")? } else { git.branch_tip(&lease.branch)? };
    let Some(head) = head else { return Ok(None) };
    let Some(from) = fork_point::start(project, git, lease, &head)? else { return Ok(None) };
    Ok(Some(Change { from, to: if is_live { inside.snapshot()? } else { head } }))
}

/// A plan's change adds the files of its tasks.
fn of_plan(project: &Project, tasks: &[&Task]) -> Result<(git::Git<'static>, Change)> {
    let git = project.git().read_only()?;
    let texts = tasks
        .iter()
        .map(|task| Ok((Folder::path_in_git(&task.id), project.tasks.document(&task.id)?.text())));
    let to = git.tree_of_texts(&texts.collect::<Result<Vec<_>>>()?)?;
    let from = git.empty_tree()?;
    Ok((git, Change { from, to }))
}

/// With `sync`, the landing may be a teammate's. Work of this clone's comes first, unless the task has closed.
fn of_shared_landing(board: &Board, id: &str) -> Result<Option<Change>> {
    let project = board.project;
    let Some(base) = project.store.shared_base() else { return Ok(None) };
    if board.runs.has(id) || (board.history(id).worktree.is_some() && board.phase(id) != Some(Phase::Closed))
    {
        return Ok(None);
    }
    let commit = landed::of_task(&project.git(), id, &project.base_ref(&base))?;
    Ok(commit
        .and_then(|commit| Change::of_landing(&Landed { commit: Some(commit), closed_in_commit: false })))
}

/// Returns the task's change, with a read-only git that can show it.
pub fn of_task(board: &Board, id: &str) -> Result<(git::Git<'static>, Change)> {
    let Board { project, list, runs, .. } = board;
    if let Some(tasks) = drafts::of_plan(list, runs, id) {
        return of_plan(project, &tasks);
    }
    if let Some(change) = of_shared_landing(board, id)? {
        return Ok((project.git().read_only()?, change));
    }
    let history = project.store.ledger_entry(id);
    let lease = runs.of(id).map_or(history.worktree, |open| open.run.worktree.clone());
    // A worktree can have a config of its own.
    let worktree = lease.as_ref().map(|it| &it.path).filter(|path| project.is_worktree(path));
    let git = project.git().in_dir(worktree.unwrap_or(&project.home)).read_only()?;
    if let Some(lease) = &lease
        && let Some(change) = by(&git, project, lease)?
    {
        return Ok((git, change));
    }
    if let Some(run) = history.landed_run
        && let Some(run) = project.store.finished_run(&run)?
        && let Some(change) = run.landed().and_then(Change::of_landing)
    {
        return Ok((git, change));
    }
    project.tasks.require(id)?;
    Err(refused(
        format!("{id} has no worktree, and none of its work has landed"),
        format!("run `crank why {id}` to see its state"),
    ))
}
