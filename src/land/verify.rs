//! Verifying a tree: running the check and the task's `accept` on it, unless this very tree has passed them.

use anyhow::Result;

use super::{accept, candidate::MergeCandidate};
use crate::run::{Proof, ProofResult, Step};
use crate::runner::RunContext;
use crate::sys::text::Fingerprint;
use crate::words::FindingKind;
use crate::worktree::{commit, isolation, rescue, setup, unseen};

/// `Err` says how the check failed, with an excerpt of its output.
pub type CheckResult = Result<(), String>;

/// Only the last few passes are worth remembering: the branch's own, and the latest merges.
const PASSES_KEPT: usize = 8;

fn pass_of(tree: &str, command: &str) -> Fingerprint {
    Fingerprint::of(format!("{tree} {command}").as_bytes())
}

#[derive(Clone, Copy)]
enum Kind {
    Check,
    Accept,
}

fn commands(ctx: &RunContext) -> Vec<(Kind, String)> {
    let both = [(Kind::Check, ctx.check_command()), (Kind::Accept, ctx.task.accept.as_deref())];
    both.into_iter().filter_map(|(kind, command)| Some((kind, command?.to_owned()))).collect()
}

pub fn has_proof(ctx: &RunContext) -> bool {
    !commands(ctx).is_empty()
}

/// Returns the commands that `tree` has yet to pass.
fn pending(ctx: &RunContext, tree: &str) -> Vec<(Kind, String)> {
    let mut commands = commands(ctx);
    commands.retain(|(_, command)| !ctx.run.checked_trees.contains(&pass_of(tree, command)));
    commands
}

fn record(ctx: &mut RunContext, kind: Kind, command: String, has_passed: bool) {
    let result = match kind {
        _ if !has_passed => ProofResult::Failed,
        Kind::Accept if accept::passes_on_base(ctx) => ProofResult::PassesOnBase,
        _ => ProofResult::Passed,
    };
    let evidence = &mut ctx.run.evidence;
    let proof = if matches!(kind, Kind::Check) { &mut evidence.check } else { &mut evidence.accept };
    *proof = Some(Proof { command, result });
}

/// Returns whether `tree` has passed everything already, and makes the evidence say what it has passed.
fn has_passed(ctx: &mut RunContext, tree: &str) -> bool {
    (ctx.run.evidence.check, ctx.run.evidence.accept) = (None, None);
    for (kind, command) in commands(ctx) {
        if ctx.run.checked_trees.contains(&pass_of(tree, &command)) {
            record(ctx, kind, command, true);
        }
    }
    pending(ctx, tree).is_empty()
}

fn run_pending(ctx: &mut RunContext, tree: &str) -> Result<CheckResult> {
    for (kind, command) in pending(ctx, tree) {
        let outcome =
            ctx.run_script(if matches!(kind, Kind::Check) { "check" } else { "accept" }, &command)?;
        if outcome.is_ok() {
            ctx.run.checked_trees.insert(0, pass_of(tree, &command));
            ctx.run.checked_trees.truncate(PASSES_KEPT);
        }
        record(ctx, kind, command, outcome.is_ok());
        ctx.run.save()?;
        if outcome.is_err() {
            return Ok(outcome);
        }
    }
    Ok(Ok(()))
}

/// Runs the commands without the work that git does not see. If they pass only with that, it is a finding.
fn run_check(ctx: &mut RunContext, tree: &str) -> Result<CheckResult> {
    rescue::begin_scratch(ctx)?;
    if let Err(output) = setup::follow_inputs(ctx)? {
        return Ok(Err(output));
    }
    isolation::require(&ctx.path_map()?, &ctx.run.task_id)?;
    setup::start_services(ctx)?;
    let is_hidden = !ctx.run.evidence.unseen.is_needed && unseen::hide(ctx)?;
    let result = run_pending(ctx, tree);
    unseen::put_back(ctx, matches!(result, Ok(Ok(()))))?;
    let (Ok(Err(output)), true) = (&result, is_hidden) else { return result };
    // Where no finding would hold the work, it must not pass with them.
    if !matches!(ctx.run.step(), Step::Check { .. }) || ctx.run.evidence.allowed.contains(&FindingKind::Files)
    {
        return Ok(Err(format!(
            "{output}\nIt ran without the files and edits that git does not see, since they would not land."
        )));
    }
    ctx.info("trying once more, with the files that git does not see");
    // Set beforehand, so that it is saved with the pass.
    ctx.run.evidence.unseen.is_needed = true;
    let result = run_pending(ctx, tree);
    ctx.run.evidence.unseen.is_needed = false;
    if matches!(result, Ok(Ok(()))) {
        unseen::mark_needed(ctx)?;
    }
    result
}

/// Checks `tree`. If that fails and the worktree may be at fault, it is set up again for a second try.
fn check(ctx: &mut RunContext, tree: &str, may_need_setup: bool) -> Result<CheckResult> {
    if has_passed(ctx, tree) {
        return Ok(Ok(()));
    }
    let Err(output) = run_check(ctx, tree)? else { return Ok(Ok(())) };
    let is_warm = ctx.worktree()?.warm;
    if !is_warm && !may_need_setup {
        return Ok(Err(output));
    }
    // What the check has left must not help it to pass.
    rescue::clear_for_scratch(ctx)?;
    let set_up = if is_warm { setup::start_afresh(ctx)? } else { setup::run(ctx)? };
    if let Err(setup_output) = set_up {
        return Ok(Err(format!("{output}\nAfter that, {setup_output}")));
    }
    run_check(ctx, tree)
}

/// Checks `tree`, which the worktree holds.
pub fn tree(ctx: &mut RunContext, tree: &str) -> Result<CheckResult> {
    check(ctx, tree, false)
}

/// Like [`tree`], after a merge with the base, which may have changed what `setup` installs.
/// `setup` is slow, so it runs again only if its inputs have changed, or the check fails without it.
pub fn merged_tree(ctx: &mut RunContext, merged: &str) -> Result<CheckResult> {
    check(ctx, merged, ctx.config.setup.is_some())
}

/// Checks the candidate out in the run's worktree, and checks it there.
pub fn candidate(ctx: &mut RunContext, candidate: &MergeCandidate) -> Result<CheckResult> {
    if has_passed(ctx, &candidate.tree) {
        return Ok(Ok(()));
    }
    commit::check_out_merge(ctx, &candidate.tree, &[&candidate.tip, &candidate.onto])?;
    merged_tree(ctx, &candidate.tree)
}
