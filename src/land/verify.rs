//! Verifying a tree: running the check on it, unless this very tree has passed that check.

use anyhow::Result;

use super::candidate::MergeCandidate;
use crate::runner::RunContext;
use crate::sys::text::Fingerprint;
use crate::worktree::{commit, rescue};

/// `Err` says how the check failed, with the end of its output.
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

/// Checks `tree`, which the worktree holds.
pub fn tree(ctx: &mut RunContext, tree: &str) -> Result<CheckResult> {
    let Some(command) = pending_check(ctx, tree) else { return Ok(Ok(())) };
    rescue::begin_scratch(ctx)?;
    let result = ctx.run_script("check", &command)?;
    if result.is_ok() {
        ctx.run.checked_trees.insert(0, pass_of(tree, &command));
        ctx.run.checked_trees.truncate(PASSES_KEPT);
        ctx.run.save()?;
    }
    Ok(result)
}

/// Like [`tree`], after a merge with the base, which may have changed what `setup` installs.
/// `setup` is slow, so it runs again only if the check fails without it.
pub fn merged_tree(ctx: &mut RunContext, merged: &str) -> Result<CheckResult> {
    let result = tree(ctx, merged)?;
    let (Err(output), Some(setup)) = (&result, &ctx.config.setup) else { return Ok(result) };
    if let Err(setup_output) = ctx.run_script("setup", setup)? {
        return Ok(Err(format!("{output}\nAfter that, {setup_output}")));
    }
    // Only what git ignores may stay, or the check would prove another tree than the one that lands.
    rescue::clear_for_scratch(ctx)?;
    tree(ctx, merged)
}

/// Checks the candidate out in the run's worktree, and checks it there.
pub fn candidate(ctx: &mut RunContext, candidate: &MergeCandidate) -> Result<CheckResult> {
    if pending_check(ctx, &candidate.tree).is_none() {
        return Ok(Ok(()));
    }
    commit::check_out_merge(ctx, &candidate.tree, &[&candidate.tip, &candidate.onto])?;
    merged_tree(ctx, &candidate.tree)
}
