//! The step after `done`: examine and commit the work, and choose between another attempt, review and landing.
//!
//! Work that would land by itself is checked in the merge queue alone. Any other is checked here first.

use anyhow::Result;

use super::blame::{self, retry_or_fail};
use super::reviewer::{self, Due};
use super::{repair, wait};
use crate::config::LandMode;
use crate::land::verify::{self, CheckResult, Subject, What};
use crate::land::{accept, examine, mode, review};
use crate::run::{CheckFailure, Next, ReviewReason, Role, Transition};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::git::Commit;
use crate::worktree::hooks::{CommitHook, Refusal};
use crate::worktree::{commit, lease, rescue, setup, unseen};

pub(super) fn check(ctx: &mut RunContext, no_changes: bool) -> Result<Next> {
    let again = Transition::Check { no_changes };
    lease::renew(ctx)?;
    unseen::collect(ctx)?;
    // The findings must not take what the repair has merged for the task's work.
    repair::note_merge(ctx)?;
    if let Some(attempt) = examine_uncommitted(ctx)? {
        return Ok(attempt.into());
    }
    setup::start_services(ctx)?;
    let Commit { id: tip, tree } = match commit::commit_all_for_check(ctx) {
        Ok(commit) => commit,
        Err(error) => return after_refusal(ctx, error, again),
    };
    repair::note_merge(ctx)?;
    examine::tree(ctx, &tip, &tree)?;
    if let Some(attempt) = examine::send_back(ctx) {
        return Ok(attempt.into());
    }
    accept::try_after_work(ctx)?;
    if let Some(fault) = repair::fault(ctx, &tip)? {
        return Ok(retry_or_fail(ctx, fault).into());
    }

    let has_passed = verify::has_passed(ctx, &tree);
    let in_queue = ctx.run.failure_in_queue().cloned();
    if in_queue.is_none() {
        verify::set_evidence(ctx, has_passed);
    }
    if !has_passed && may_defer(ctx, &tree) && reasons_for_review(ctx, &tip, no_changes)?.is_empty() {
        return Ok(Transition::DeferCheck { no_changes }.into());
    }
    let mut is_proven = true;
    if !has_passed {
        if let Some(next) = wait::for_slot(ctx, again.clone())? {
            return Ok(next);
        }
        let result = check_branch(ctx, &tree, in_queue.as_ref())?;
        rescue::restore(ctx)?;
        if let Err(failure) = result {
            match blame::on_branch(ctx, failure, in_queue.clone(), &tip, again)? {
                Some(next) => return Ok(next),
                None => is_proven = false,
            }
        }
    }
    // Only the check shows whether it needs what git does not see.
    if let Some(attempt) = examine::send_back(ctx) {
        return Ok(attempt.into());
    }
    let mut reasons = Vec::new();
    match review_due(ctx, &tree) {
        Due::Review => return Ok(reviewer::request(&tip, &tree, no_changes).into()),
        Due::Person(reason) => reasons.push(reason),
        Due::Nothing => {}
    }
    reasons.extend(reasons_for_review(ctx, &tip, no_changes)?);
    if is_proven && (ctx.run.role() == Role::Author || ctx.run.is_completion_untold()) {
        ctx.run.event(Kind::TaskCompleted, ctx.run.work_note());
    }
    if !reasons.is_empty() {
        return Ok(review::request(ctx, &tip, reasons)?.into());
    }
    match in_queue.filter(|failure| failure.tree != tree && ctx.run.evidence.holds().is_empty()) {
        Some(failure) => {
            ctx.advance(Transition::CheckPassed)?;
            Ok(repair::request_after_failure(ctx, failure, &tip)?.into())
        }
        None => Ok(Transition::CheckPassed.into()),
    }
}

fn review_due(ctx: &RunContext, tree: &str) -> Due {
    if ctx.run.role() == Role::Repair { Due::Nothing } else { reviewer::due(ctx, tree) }
}

/// Work that has failed twice proves itself first, since a failure in the queue costs all behind it their checks.
fn may_defer(ctx: &RunContext, tree: &str) -> bool {
    let lands_by_itself = match mode::of_run(ctx) {
        LandMode::Merge => true,
        LandMode::Review => ctx.run.role() == Role::Repair,
        LandMode::Pr => false,
    };
    lands_by_itself
        && ctx.run.check_failures() < 2
        && !ctx.run.is_check_deferred()
 // Checking out a merge would overwrite these.
 && ctx.run.evidence.unseen.flagged.is_empty()
        && review_due(ctx, tree) == Due::Nothing
}

fn reasons_for_review(ctx: &RunContext, tip: &str, no_changes: bool) -> Result<Vec<ReviewReason>> {
    match ctx.run.repair() {
        Some(repair) => review::of_repair(ctx, repair, tip),
        None => review::of_report(ctx, tip, no_changes),
    }
}

fn check_branch(ctx: &mut RunContext, tree: &str, in_queue: Option<&CheckFailure>) -> Result<CheckResult> {
    let subject = Subject::new(tree, if ctx.run.role() == Role::Repair { What::Merge } else { What::Branch });
    let result = match in_queue {
        Some(failure) if failure.tree == tree => Err(failure.clone()),
        // It has had its reruns, and this only asks whether it fails without the others' work too.
        Some(_) => subject.try_once(ctx, 0)?,
        None => subject.verify(ctx)?,
    };
    if result.is_err() && subject.passes_with_unseen(ctx)? {
        return Ok(Ok(()));
    }

    Ok(result)
}

/// Records that work has passed the check that was left to the merge queue.
pub(super) fn end_deferral(ctx: &mut RunContext) -> Result<()> {
    if !ctx.run.is_check_deferred() {
        return Ok(());
    }
    let is_untold = ctx.run.is_completion_untold();
    ctx.advance(Transition::CheckPassed)?;
    if is_untold {
        ctx.run.event(Kind::TaskCompleted, ctx.run.note());
    }
    Ok(())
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
