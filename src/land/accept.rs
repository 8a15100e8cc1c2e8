//! The half of a task's `accept` that is not a check: it must fail on the base.

use anyhow::Result;

use crate::runner::RunContext;
use crate::sys::crash;
use crate::worktree::{commit, fork_point, isolation, rescue, setup, unseen};

/// Returns whether it has passed on the base, once it has been tried there.
fn result(ctx: &RunContext) -> Option<bool> {
    let (command, has_passed) = ctx.run.worktree.as_ref()?.accept_on_base.as_ref()?;
    (Some(command) == ctx.task.accept.as_ref()).then_some(*has_passed)
}

pub fn passes_on_base(ctx: &RunContext) -> bool {
    result(ctx) == Some(true)
}

/// Returns the command, if it has yet to be tried on the base.
fn pending(ctx: &RunContext) -> Option<String> {
    let command = ctx.task.accept.clone().filter(|_| result(ctx).is_none())?;
    // A watch continues a task whose work is on the base already.
    let is_continuation =
        !ctx.run.events.is_empty() && ctx.project.store.ledger_entry(&ctx.run.task_id).landed_run.is_some();
    (!is_continuation).then_some(command)
}

fn start(ctx: &RunContext) -> Result<String> {
    fork_point::require_start(ctx.project, &ctx.git()?, ctx.worktree()?, "HEAD")
}

fn run(ctx: &mut RunContext, command: String) -> Result<()> {
    rescue::begin_scratch(ctx)?;
    isolation::require(&ctx.path_map()?, &ctx.run.task_id)?;
    setup::start_services(ctx)?;
    ctx.info("running `accept` on the base branch, where it should fail");
    let has_passed = ctx.run_script("accept", &command)?.is_ok();
    crash::point("accept");
    ctx.update_worktree(|lease| lease.accept_on_base = Some((command, has_passed)))
}

/// Tries it while the worktree still holds the base, so that nothing has to be built twice.
pub fn try_before_work(ctx: &mut RunContext) -> Result<()> {
    let Some(command) = pending(ctx).filter(|_| ctx.run.attempts.is_empty()) else { return Ok(()) };
    let status = ctx.git()?.status()?;
    if !status.uncommitted.is_empty() || status.head != Some(start(ctx)?) {
        return Ok(());
    }
    run(ctx, command)?;
    rescue::restore(ctx)
}

/// Tries it on the commit that the work builds on, unless that has been done. All of the work is committed.
pub fn try_after_work(ctx: &mut RunContext) -> Result<()> {
    let Some(command) = pending(ctx) else { return Ok(()) };
    commit::check_out(ctx, &start(ctx)?)?;
    setup::follow_inputs(ctx)?.map_err(anyhow::Error::msg)?;
    unseen::hide(ctx)?;
    run(ctx, command)?;
    unseen::put_back(ctx, false)?;
    rescue::restore(ctx)
}
