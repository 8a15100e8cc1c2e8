//! Keeps a run from continuing, and above all from landing, without its claim.

use std::time::Duration;

use anyhow::{Result, bail};

use super::claim::{self, Denial, Origin};
use super::loss::{give_up, late_landing, loss};
use crate::project::Project;
use crate::queue::Merging;
use crate::remote::Remote;
use crate::run::{Next, Run, Step, Transition};
use crate::runner::RunContext;
use crate::worktree::rescue;

/// Work joins the merge queue without another fetch if the last one is this recent.
const FRESH: Duration = Duration::from_secs(2);

/// Returns what the run does in place of its next step, if it must not take that.
pub fn before_step(ctx: &mut RunContext) -> Result<Option<Next>> {
    let is_landing = *ctx.run.step() == Step::Land;
    if ctx.run.is_committed() || Remote::configure(ctx.project, ctx.config)?.is_none() {
        return Ok(None);
    }
    if is_landing && !ctx.run.has_team_claim {
        // It began before `sync` was turned on.
        match claim::win(&mut ctx.run, ctx.config, Origin::Queue)? {
            Some(Denial::Gone(reason)) => return Ok(Some(end(ctx, reason))),
            Some(Denial::Unavailable(problem)) => bail!(problem),
            None => {}
        }
    } else if is_landing {
        fetch_before_queue(ctx)?;
    }
    let lost = ctx.project.store.shared().and_then(|shared| loss(&shared, &ctx.run));
    Ok(lost.map(|reason| end(ctx, reason)))
}

/// A check on an old base would only have to be repeated.
fn fetch_before_queue(ctx: &RunContext) -> Result<()> {
    let store = &ctx.project.store;
    let is_fresh = store.last_fetch().is_some_and(|time| time.age() < FRESH);
    let is_out_of_reach = store.shared().is_some_and(|shared| shared.outage.is_some());
    if ctx.run.is_retrying() {
        // If this fails, the run waits again at no cost.
        Remote::refresh(ctx.project)?;
    } else if !is_fresh && !is_out_of_reach && !Merging::load(ctx.project)?.0.has(&ctx.run.id) {
        // The check does not need the remote.
        let _ = Remote::refresh(ctx.project);
    }
    Ok(())
}

fn end(ctx: &mut RunContext, reason: String) -> Next {
    if let Some(commit) = late_landing(ctx.project, &ctx.run) {
        return Transition::Landed(commit).into();
    }
    if ctx.run.worktree.is_some()
        && let Err(error) = rescue::restore(ctx)
    {
        ctx.run.log(&format!("could not switch the worktree back to its branch: {error:#}"));
    }
    give_up(ctx.project, &ctx.run, reason).into()
}

/// Fetches, and returns whether the run may still land on the commit `onto`. This spares a doomed commit its hooks,
/// and lets a run wait out an outage while it can still be cancelled.
pub fn before_push(ctx: &RunContext, onto: &str) -> Result<bool> {
    let Some(remote) = Remote::fetched(ctx.project)? else { return Ok(true) };
    let has_moved = remote.shared.base == ctx.worktree()?.base && remote.shared.tip.as_deref() != Some(onto);
    Ok(!has_moved && loss(&remote.shared, &ctx.run).is_none())
}

/// Fetches, and fails if the run has lost its claim. A pull request cannot change the claim in the same push.
pub fn require_claim(project: &Project, run: &Run) -> Result<()> {
    match Remote::fetched(project)?.and_then(|remote| loss(&remote.shared, run)) {
        Some(reason) => bail!(reason),
        None => Ok(()),
    }
}
