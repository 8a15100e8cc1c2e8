//! The step after `done`: commit the work, check it, and choose between another attempt, review and landing.

use anyhow::Result;

use super::repair;
use crate::land::{review, verify};
use crate::run::{Next, ReviewReason, Transition};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::text;
use crate::words::Supervision;
use crate::worktree::{commit, lease, rescue};

pub(super) fn check(ctx: &mut RunContext, no_changes: bool) -> Result<Next> {
    lease::renew(ctx)?;
    let tip = commit::commit_all(ctx)?;
    let tree = ctx.git()?.tree_of(&tip)?;
    let repair = ctx.run.repair().cloned();
    let result = match &repair {
        Some(repair) => repair::verify(ctx, repair, &tip, &tree)?,
        None => verify::tree(ctx, &tree)?,
    };
    rescue::restore(ctx)?;
    if let Err(output) = result {
        return Ok(retry_or_fail(ctx, output).into());
    }
    let reasons = match &repair {
        Some(repair) => repair::complete(ctx, repair, &tip)?,
        None => complete(ctx, &tip, no_changes)?,
    };
    if reasons.is_empty() {
        return Ok(Transition::CheckPassed.into());
    }
    Ok(review::request(ctx, &tip, reasons)?.into())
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
    if ctx.run.mode == Supervision::Unsupervised {
        ctx.project.store.end_failure_streak()?;
    }
    let reasons = review::of_report(ctx, tip, no_changes)?;
    ctx.run.event(Kind::TaskCompleted, ctx.run.note());
    Ok(reasons)
}
