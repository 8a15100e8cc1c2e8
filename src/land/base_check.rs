//! Finding out whether the project's check fails without a task's work too.

use anyhow::Result;

use super::verify::{self, Subject, What};
use crate::queue::{Merging, RedBase};
use crate::run::{CheckFailure, WorktreeState};
use crate::runner::RunContext;
use crate::worktree::{commit, rescue, unseen};

/// What a failed check is due to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The tree that it was built on passes.
    Work,
    /// That tree fails, and the base has been fixed since.
    OldBase,
    RedBase,
}

/// Returns how `tree` fails the check, running that in the run's worktree unless the answer is known.
fn failure_of(ctx: &mut RunContext, tree: &str, check: &str) -> Result<Option<String>> {
    let pass = verify::shared_pass_of(&ctx.run, tree, check);
    if let Some(red) = RedBase::read(ctx.project).filter(|red| red.is_about(tree, ctx.config)) {
        return Ok(Some(red.output));
    }
    if Merging::load(ctx.project)?.0.has_passed(&pass) {
        return Ok(None);
    }
    ctx.info("running the check without this work, to find the cause of the failure");
    let base = ctx.project.require_base(&ctx.worktree()?.base)?;
    commit::check_out(ctx, &ctx.git()?.commit_tree(tree, &[&base], "The base")?)?;
    let result = Subject::new(tree, What::Base).verify(ctx)?;
    rescue::restore(ctx)?;
    unseen::restore_flagged(ctx)?;
    if ctx.config.setup.is_some() {
        // It may have run for the base, and removed what the work needs.
        ctx.update_worktree(|lease| lease.state = WorktreeState::Created)?;
    }
    if result.is_ok() {
        Merging::update(ctx.project, |merging, _| merging.remember_pass(pass))?;
    }
    Ok(result.err().map(|failure| failure.output))
}

/// Finds the cause of a failure of work that was built on the tree `built_on`. The caller has a check slot.
pub fn fault(ctx: &mut RunContext, failure: &CheckFailure, built_on: &str) -> Result<Fault> {
    // A task's own `check` and `accept` are expected to fail without it.
    let Some(check) = ctx.config.check.clone().filter(|_| failure.is_shared) else { return Ok(Fault::Work) };
    let Some(mut output) = failure_of(ctx, built_on, &check)? else { return Ok(Fault::Work) };
    let base = ctx.worktree()?.base.clone();
    let tip = ctx.project.base_commit(&base)?;
    if tip.tree != built_on {
        let Some(on_tip) = failure_of(ctx, &tip.tree, &check)? else {
            RedBase::end(ctx.project)?;
            return Ok(Fault::OldBase);
        };
        output = on_tip;
    }
    if !RedBase::read(ctx.project).is_some_and(|red| red.is_about(&tip.tree, ctx.config)) {
        RedBase::record(ctx.project, ctx.config, &base, tip, &output, ctx.run.runner.clone())?;
    }
    Ok(Fault::RedBase)
}
