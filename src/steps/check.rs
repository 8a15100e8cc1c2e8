//! The step after `done`: examine the work, commit and check it, and choose between another attempt, review and landing.

use anyhow::Result;

use super::{repair, reviewer};
use crate::land::{accept, examine, review, verify};
use crate::run::{Next, ReviewReason, Transition};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::{git::Commit, text};

use crate::worktree::hooks::{CommitHook, Refusal};
use crate::worktree::{commit, lease, rescue, setup, unseen};

pub(super) fn check(ctx: &mut RunContext, no_changes: bool) -> Result<Next> {
    lease::renew(ctx)?;
    unseen::collect(ctx)?;
    if let Some(again) = examine_uncommitted(ctx)? {
        return Ok(again.into());
    }
    setup::start_services(ctx)?;
    let Commit { id: tip, tree } = match commit::commit_all_for_check(ctx) {
        Ok(commit) => commit,
        Err(error) => return after_refusal(ctx, error, Transition::Check { no_changes }),
    };

    examine::tree(ctx, &tip, &tree)?;
    if let Some(again) = examine::send_back(ctx) {
        return Ok(again.into());
    }
    accept::try_after_work(ctx)?;
    let repair = ctx.run.repair().cloned();
    let result = match &repair {
        Some(repair) => repair::verify(ctx, repair, &tip, &tree)?,
        None => verify::tree(ctx, &tree)?,
    };
    rescue::restore(ctx)?;
    if let Err(output) = result {
        return Ok(retry_or_fail(ctx, output).into());
    }
    // Only the check shows whether it needs what git does not see.
    if let Some(again) = examine::send_back(ctx) {
        return Ok(again.into());
    }
    let reasons = match &repair {
        Some(repair) => repair::complete(ctx, repair, &tip)?,
        None => match reviewer::due(ctx, &tree) {
            reviewer::Due::Review => return Ok(reviewer::request(&tip, &tree, no_changes).into()),
            reviewer::Due::Nothing => complete(ctx, &tip, no_changes)?,
            reviewer::Due::Person(reason) => [complete(ctx, &tip, no_changes)?, vec![reason]].concat(),
        },
    };
    if reasons.is_empty() {
        return Ok(Transition::CheckPassed.into());
    }
    Ok(review::request(ctx, &tip, reasons)?.into())
}

/// Examines what the agent has left before crank commits it, so that a secret which it then removes is in no commit.
fn examine_uncommitted(ctx: &mut RunContext) -> Result<Option<Transition>> {
    if !ctx.is_agents_work() || ctx.git()?.unfinished_operation().is_some() {
        return Ok(None);
    }
    examine::tree(ctx, "HEAD", &ctx.git()?.snapshot()?)?;
    Ok(examine::send_back(ctx))
}

/// Treats a hook's refusal of the agent's work like a failed check. Any other error is passed on.
/// `again` repeats the step, for a warm worktree that may be at fault.
pub(super) fn after_refusal(ctx: &mut RunContext, error: anyhow::Error, again: Transition) -> Result<Next> {
    let Refusal { hook, mut explanation } = error.downcast()?;
    rescue::restore(ctx)?;
    if ctx.worktree()?.warm {
        match setup::start_afresh(ctx)? {
            Ok(()) => return Ok(again.into()),
            Err(output) => explanation += &format!("\nAfter that, {output}"),
        }
        rescue::restore(ctx)?;
    }
    // A task's own command would only do the same again.
    if !ctx.is_agents_work() {
        anyhow::bail!(explanation);
    }
    if hook != CommitHook::PreCommit {
        explanation += "\nGive a message that it accepts with `crank done --message`.";
    }
    Ok(retry_or_fail(ctx, explanation).into())
}

fn retry_or_fail(ctx: &RunContext, output: String) -> Transition {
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

/// Records that the author's work has passed, and returns the reasons to review it.
fn complete(ctx: &RunContext, tip: &str, no_changes: bool) -> Result<Vec<ReviewReason>> {
    let reasons = review::of_report(ctx, tip, no_changes)?;
    ctx.run.event(Kind::TaskCompleted, ctx.run.note());
    Ok(reasons)
}
