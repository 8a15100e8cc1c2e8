//! What follows a check that has failed every try. Only a fault in the task's own work costs it an attempt.

use anyhow::Result;

use super::repair;
use crate::config::LandMode;
use crate::land::base_check::{self, Fault};
use crate::land::{candidate::MergeCandidate, mode, queued};
use crate::merge_queue::MergeQueue;
use crate::queue::RedBase;
use crate::run::{Awaited, CheckFailure, Next, Release, Role, StartReason, Step, Transition};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::text;
use crate::worktree::{fork_point, lease, rescue, unseen};

/// Judges the first entry of the queue, which leaves it.
pub(super) fn in_queue(ctx: &mut RunContext, candidate: &MergeCandidate, queue: &MergeQueue) -> Result<Next> {
    queued::leave(ctx)?;
    let tree = queue.entry(&ctx.run.id).and_then(|entry| entry.tree());
    let Some(failure) = ctx.run.failed_check.clone().filter(|it| Some(it.tree.as_str()) == tree) else {
        return Ok(Transition::Land.into());
    };
    let fault = base_check::fault(ctx, &failure, queue.root())?;
    rescue::restore(ctx)?;
    let is_deferred = ctx.run.is_check_deferred();
    Ok(match fault {
        Fault::OldBase => Transition::Land.into(),
        // What git does not see may be the fix, which only a check of the branch shows.
        Fault::RedBase if is_deferred && unseen::exists(ctx)? => Transition::CheckBranch(None).into(),
        // Work that has passed before, or that a person has approved, is no fix in the making.
        Fault::RedBase => on_red_base(ctx, failure, is_deferred && !ctx.run.is_approved())?,
        Fault::Work if is_deferred => Transition::CheckBranch(Some(failure)).into(),
        // The base has brought nothing new, so the fault is in an edit made during review.
        Fault::Work if failure.tree == candidate.work.end.tree => Release::blocked(failure.output).into(),
        Fault::Work => repair::request_after_failure(ctx, failure, &candidate.tip.id)?.into(),
    })
}

/// Judges a failure of the branch at `tip` alone. `in_queue` is how it had failed there, if it had.
/// Returns `None` if only the merge queue can tell.
pub(super) fn on_branch(
    ctx: &mut RunContext,
    failure: CheckFailure,
    in_queue: Option<CheckFailure>,
    tip: &str,
    again: Transition,
) -> Result<Option<Next>> {
    let git = ctx.git()?;
    let built_on = git.tree_of(&fork_point::require_start(ctx.project, &git, ctx.worktree()?, tip)?)?;
    let is_same_failure = in_queue.as_ref().is_some_and(|it| it.tree == failure.tree);
    let fault = if is_same_failure { Fault::Work } else { base_check::fault(ctx, &failure, &built_on)? };
    let is_queues_to_judge = ctx.run.role() == Role::Repair && mode::of_run(ctx) != LandMode::Pr;
    Ok(Some(match (fault, in_queue) {
        (Fault::RedBase, _) => on_red_base(ctx, failure, true)?,
        // The branch alone shows nothing then, and a repair brings the base in.
        (Fault::OldBase, Some(in_queue)) => repair::request_after_failure(ctx, in_queue, tip)?.into(),
        // It may hold broken work that was ahead of it, which is left out there.
        (Fault::OldBase, None) if is_queues_to_judge => return Ok(None),
        (Fault::OldBase, None) if lease::update_from_base(ctx)? => again.into(),
        (Fault::OldBase, None) => ask_for_merge(ctx, failure)?.into(),
        (Fault::Work, _) => retry_or_fail(ctx, failure.output).into(),
    }))
}

/// Has the agent merge a fix that conflicts with its work. Only ignoring that request costs an attempt.
fn ask_for_merge(ctx: &RunContext, failure: CheckFailure) -> Result<Transition> {
    let request = format!(
        "The check also fails on the commit that your branch builds on, and `{0}` has the fix. Run `git merge {0}`, and \
         resolve the conflicts.",
        ctx.worktree()?.base
    );
    let was_asked = matches!(ctx.run.last_start_reason(), Some(StartReason::CheckFailed { output }) if output.ends_with(&request));
    let output = format!("{}\n{request}", failure.output);
    Ok(if was_asked {
        retry_or_fail(ctx, output)
    } else {
        Transition::Revise(StartReason::CheckFailed { output })
    })
}

fn on_red_base(ctx: &mut RunContext, failure: CheckFailure, may_be_fix: bool) -> Result<Next> {
    if !(may_be_fix && RedBase::admits(ctx.project, &ctx.run)?) {
        if *ctx.run.step() != Step::Land {
            // The branch is checked alone, so it will need the fix.
            ctx.update_worktree(|lease| lease.inherited = true)?;
        }
        return Ok(Release::Await(Awaited::GreenBase).into());
    }
    // The agent can only fix what its branch has.
    lease::update_from_base(ctx)?;
    let base = &ctx.worktree()?.base;
    let output = format!(
        "{}\nThe check also fails on the base branch `{base}`, without this work. Nothing lands until that is \
         fixed, which may be part of this task.",
        failure.output
    );
    Ok(retry_or_fail(ctx, output).into())
}

/// Costs the run an attempt.
pub(super) fn retry_or_fail(ctx: &RunContext, output: String) -> Transition {
    let failures = ctx.run.check_failures() + 1;
    let limit = ctx.config.limits.max_iterations.get();
    if failures >= limit {
        return Transition::Fail(format!(
            "after {}, {output}",
            text::pluralize(failures as usize, "attempt")
        ));
    }
    let first_line = output.lines().next().unwrap_or_default();
    ctx.info(&format!("{first_line} ({failures} of {limit}); trying again"));
    ctx.run.event(Kind::Retry, Some(first_line));
    Transition::CheckFailed(output)
}
