//! Locks a run briefly during a poll, if it has not changed since the poll read it.

use anyhow::Result;

use crate::config::Config;
use crate::error;
use crate::project::Project;
use crate::queue::{LockedRun, Ownership, announce};
use crate::run::{Release, Run, Wait};
use crate::runner::RunContext;
use crate::steps;
use crate::sys::{console, waker::Waker};

pub fn is_unowned(ownership: Ownership) -> bool {
    matches!(ownership, Ownership::Parked | Ownership::Queued)
}

/// Locks the run. Returns `None` if a user or a worker has changed or taken it since it was `seen`.
pub fn take<'p>(project: &'p Project, seen: &Run) -> Result<Option<LockedRun<'p>>> {
    LockedRun::take(project, &seen.task_id, |ownership, run| {
        is_unowned(ownership)
            && (&run.id, run.bucket, run.step()) == (&seen.id, seen.bucket, seen.step())
            && run.attempts.len() == seen.attempts.len()
            && !project.store.cancel_requested(&run.id)
    })
}

/// Parks the run at the gate, unless it waits there for this reason already.
pub fn wait(project: &Project, seen: &Run, mut wait: Wait, url: Option<&str>) -> Result<()> {
    if let Some(url) = url {
        let end_of_line = wait.reason.find('\n').unwrap_or(wait.reason.len());
        wait.reason.insert_str(end_of_line, &format!(" ({url})"));
    }
    let is_there = |run: &Run| run.parked().is_some_and(|parked| wait.matches(parked));
    if is_there(seen) {
        return Ok(());
    }
    let Some(run) = take(project, seen)?.filter(|run| !is_there(run)) else { return Ok(()) };
    if !wait.alert {
        announce::gated(project, &run, &wait.gate, &wait.reason);
    }
    console::say(&format!("{}: {}", seen.task_id, run.release(Release::Wait(wait))?.summary()));
    Ok(())
}

/// Owns the run while `act` works on it, and returns it as `act` has it released, or `None` if it had changed.
/// `act` must start no check and no agent, since waiting for one would reap the children of other threads.
pub fn work_on(
    project: &Project,
    config: &Config,
    seen: &Run,
    act: impl FnOnce(&mut RunContext) -> Result<Release>,
) -> Result<Option<Run>> {
    let Some(run) = take(project, seen)? else { return Ok(None) };
    let mut waker = Waker::default();
    let mut ctx = steps::adopt(run, config, &mut waker)?;
    match act(&mut ctx) {
        Ok(release) => ctx.run.release(release).map(Some),
        Err(error) => ctx.run.release(Release::blocked(error::describe(&error))).and(Err(error)),
    }
}

/// Fails if the worktree is gone. Creating it again would run `setup`, which is a worker's job.
pub fn require_worktree(ctx: &RunContext) -> Result<()> {
    if ctx.project.is_worktree(&ctx.worktree()?.path) {
        return Ok(());
    }
    Err(error::failure(
        "its worktree is gone",
        format!("run `crank land {}` to recreate it", ctx.run.task_id),
    ))
}
