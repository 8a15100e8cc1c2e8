//! Creating a worktree, setting it up and updating it from the base.

use anyhow::Result;

use super::fast_forward::{self, CommitRange};
use super::journal::{self, Action, Journal};
use super::{copy, fork_point, remove, rescue, submodules};
use crate::error::failure;
use crate::run::{Lease, WorktreeState};
use crate::runner::RunContext;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{crash, text};

pub(super) fn create(ctx: &RunContext, lease: &Lease) -> Result<WorktreeState> {
    let git = ctx.repo_git();
    let path = lease.path.to_string_lossy();
    // An empty branch in its place would land as if it were the work.
    if !ctx.run.needs_agent() && git.branch_tip(&lease.branch)?.is_none() {
        let id = text::quoted(&ctx.run.task_id);
        return Err(failure(
            format!("its worktree and its branch {} are gone", lease.branch),
            format!("restore the branch and run `crank land {id}`, or start over with `crank retry {id}`"),
        ));
    }
    let _git = journal::lock_git(ctx.project)?;
    let add = |args: &[&str]| {
        let action = Action::AddWorktree { path: lease.path.clone() };
        ctx.interruptible(git.clone(), |git| Journal::of_worktrees(ctx.project).run(git, action, args))
    };
    let base = git::branch_ref(&lease.base);
    let from_base = ["worktree", "add", "--quiet", "--no-track", "-b", &lease.branch, &path, &base];
    if !add(&from_base)?.succeeded() {
        // An earlier try was cut short, or the directory was deleted and its branch is left.
        remove::delete_worktree(ctx.project, &lease.path)?;
        ctx.check_interrupt()?;
        let output = if git.branch_tip(&lease.branch)?.is_some() {
            add(&["worktree", "add", "--quiet", &path, &lease.branch])?
        } else {
            ctx.project.require_base(&lease.base)?;
            add(&from_base)?
        };
        if !output.succeeded() {
            remove::delete_worktree(ctx.project, &lease.path)?;
            return Err(Git::failed(&from_base, &output));
        }
    }
    crash::point("worktree");
    ctx.run.log(&format!("worktree {path} on {}", lease.branch));
    Ok(WorktreeState::Created)
}

/// Reconnects a worktree after it or its repository was moved, and plans a deleted one again.
pub(super) fn repair_worktree(ctx: &RunContext, lease: &Lease) -> Result<WorktreeState> {
    if lease.path.symlink_metadata().is_err() {
        return Ok(WorktreeState::Planned);
    }
    let path = lease.path.to_string_lossy();
    // In a copy of a repository, the path is still the original's worktree, which a repair would steal.
    if RepoPaths::at(&lease.path).is_none() {
        ctx.repo_git().output(&["worktree", "repair", &path], b"")?;
    }
    if ctx.project.is_worktree(&lease.path) {
        return Ok(lease.state);
    }
    Err(failure(
        format!("{path} is no longer a worktree of this repository"),
        "move that folder away, then retry",
    ))
}

/// Does the config's `copy` and `setup`.
pub(super) fn run_setup(ctx: &mut RunContext) -> Result<WorktreeState> {
    rescue::restore(ctx)?;
    let git = ctx.git()?;
    for warning in copy::copy_ignored(&ctx.project.home, &ctx.config.copy, &git)? {
        ctx.info(&warning);
    }
    let Some(setup) = &ctx.config.setup else { return Ok(WorktreeState::Ready) };
    let is_new = git.resolve("HEAD")? == ctx.worktree()?.fork && git.uncommitted_paths()?.is_empty();
    // What a failed `setup` leaves in a new worktree is no work, and must not get in the way of a retry.
    if is_new {
        rescue::begin_scratch(ctx)?;
    }
    ctx.run_script("setup", setup)?.map_err(anyhow::Error::msg)?;
    if is_new {
        let tree = if git.uncommitted_paths()?.is_empty() { None } else { Some(git.snapshot()?) };
        ctx.update_worktree(|lease| {
            lease.setup_tree = tree;
            lease.scratch = false;
        })?;
    }
    Ok(WorktreeState::Ready)
}

/// Merges the base into an earlier run's worktree if that gives no conflict, since the base may hold the fix.
/// Returns whether the branch has moved.
pub(super) fn update_from_base(ctx: &mut RunContext, lease: &Lease) -> Result<bool> {
    rescue::restore(ctx)?;
    let git = ctx.git()?;
    let (Some(head), Some(base)) = (git.resolve("HEAD")?, git.branch_tip(&lease.base)?) else {
        return Ok(false);
    };
    let theirs = fork_point::to_merge(&git, lease, &base, &head)?;
    if !rescue::is_on_branch(&git, lease)? || git.is_ancestor(&theirs, &head)? {
        return Ok(false);
    }
    let merge = git.merge(&head, &theirs)?;
    let target = if git.is_ancestor(&head, &base)? {
        base.clone()
    } else if merge.conflicts.is_empty() {
        git.commit_tree(&merge.tree, &[&head, &theirs], &format!("Merge {}", lease.base))?
    } else {
        return Ok(false);
    };
    let journal = Journal::of_task(ctx.project, &ctx.run.task_id);
    let range = CommitRange::between(&git, &head, &target)?;
    if fast_forward::fast_forward(&journal, &git, &lease.branch, &range)?.is_err() {
        return Ok(false);
    }
    submodules::update_all(ctx)?;
    ctx.update_worktree(|lease| lease.fork = Some(base))?;
    Ok(true)
}
