//! Verifying a tree: running the check on it, unless this very tree has passed that check.

use anyhow::Result;

use super::candidate::MergeCandidate;
use crate::runner::{RunContext, services};
use crate::sys::text::Fingerprint;
use crate::worktree::{commit, isolation, rescue, setup};

/// `Err` says how the check failed, with an excerpt of its output.
pub type CheckResult = Result<(), String>;

/// Only the last few passes are worth remembering: the branch's own, and the latest merges.
const PASSES_KEPT: usize = 4;

fn pass_of(tree: &str, command: &str) -> Fingerprint {
    Fingerprint::of(format!("{tree} {command}").as_bytes())
}

/// Returns the check that `tree` has yet to pass.
fn pending_check(ctx: &RunContext, tree: &str) -> Option<String> {
    let command = ctx.check_command()?;
    (!ctx.run.checked_trees.contains(&pass_of(tree, command))).then(|| command.to_owned())
}

fn run_check(ctx: &mut RunContext, tree: &str, command: &str) -> Result<CheckResult> {
    rescue::begin_scratch(ctx)?;
    if let Err(output) = setup::follow_inputs(ctx)? {
        return Ok(Err(output));
    }
    isolation::require(&ctx.path_map()?, &ctx.run.task_id)?;
    services::start(ctx)?;
    let result = ctx.run_script("check", command)?;
    if result.is_ok() {
        ctx.run.checked_trees.insert(0, pass_of(tree, command));
        ctx.run.checked_trees.truncate(PASSES_KEPT);
        ctx.run.save()?;
    }
    Ok(result)
}

/// Checks `tree`. If that fails and the worktree may be at fault, it is set up again for a second try.
fn check(ctx: &mut RunContext, tree: &str, may_need_setup: bool) -> Result<CheckResult> {
    let Some(command) = pending_check(ctx, tree) else { return Ok(Ok(())) };
    let Err(output) = run_check(ctx, tree, &command)? else { return Ok(Ok(())) };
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
    run_check(ctx, tree, &command)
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
    if pending_check(ctx, &candidate.tree).is_none() {
        return Ok(Ok(()));
    }
    commit::check_out_merge(ctx, &candidate.tree, &[&candidate.tip, &candidate.onto])?;
    merged_tree(ctx, &candidate.tree)
}
