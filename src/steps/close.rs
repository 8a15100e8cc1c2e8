//! The steps after a landing: close the task's file, then remove the worktree.

use anyhow::Result;

use super::plan;
use crate::queue::close_task;
use crate::run::{Next, Outcome, Release, Transition};
use crate::runner::RunContext;
use crate::sys::{git, text};
use crate::worktree::{diff::Change, lease, remove, rescue};

pub(super) fn close(ctx: &mut RunContext) -> Result<Next> {
    if ctx.run.is_plan {
        plan::open_drafts(ctx)?;
    }
    if let Some(lease) = &ctx.run.worktree {
        ctx.run.landed_notes = lease.description.notes.clone();
    }
    if !ctx.run.landed().is_some_and(|landed| landed.closed_in_commit) {
        close_task::close_file(&mut ctx.run)?;
    }
    if let Some(Change { from, to }) = ctx.run.landed().and_then(Change::of_landing) {
        ctx.run.evidence.size = ctx.repo_git().diffstat(&from, &to, &ctx.run.task_path()).ok();
    }
    Ok(Transition::CleanUp.into())
}

pub(super) fn clean_up(ctx: &mut RunContext) -> Result<Next> {
    lease::release(ctx, &rescue::landed_ref(&ctx.run.id))?;
    Ok(Release::Finish(Outcome::Closed).into())
}

/// Gives up on removing the worktree. The work has landed, so the task closes, with an alert about what is left.
pub(super) fn leave_worktree(ctx: &RunContext, reason: &str) -> Result<Next> {
    let id = &ctx.run.task_id;
    let lease = ctx.worktree()?;
    // This tells `crank clean` that the branch's commits have landed. Without it, it only keeps more.
    let _ = ctx.repo_git().set_ref(&rescue::landed_ref(&ctx.run.id), &git::branch_ref(&lease.branch));
    let message = format!(
        "{id} has landed, but {} or its branch could not be removed: {reason}\nRun `crank clean {}` to try \
         again.",
        lease.path.display(),
        text::quoted(id)
    );
    ctx.info(&message);
    let _ = ctx.project.notice(&remove::kept_alert(id), "a worktree was not removed", &message);
    Ok(Release::Finish(Outcome::Closed).into())
}
