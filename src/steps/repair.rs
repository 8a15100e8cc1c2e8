//! The repair of a branch that no longer fits the base, from queueing it to its result.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};

use crate::land::review;
use crate::land::verify::{self, CheckResult};
use crate::run::{Next, Release, Repair, ReviewReason, Verb};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::files;
use crate::sys::git::{self, Git};
use crate::sys::text::{self, Fingerprint};
use crate::worktree::{byproducts, commit, fork_point, rescue, submodules};

/// A repaired branch can meet a new conflict, since other work keeps landing. This bounds the chase.
const MAX_REPAIRS: usize = 10;

/// Returns a repair of the branch at `tip`, unless one has been tried against this very base.
pub fn request(
    ctx: &mut RunContext,
    cause: String,
    conflicts: Vec<String>,
    tip: &str,
    base: &str,
) -> Result<Release> {
    rescue::restore(ctx)?;
    // A failed repair parks the run, so after one it is here because a person has asked again.
    let in_a_row: Vec<&Repair> =
        ctx.run.repairs.iter().rev().take_while(|repair| repair.result == Some(Verb::Done)).collect();
    if in_a_row.len() >= MAX_REPAIRS || in_a_row.first().is_some_and(|last| last.base == base) {
        return leave_to_person(ctx, format!("even after a repair, {cause}"), tip);
    }
    ctx.info(cause.lines().next().unwrap_or_default());
    ctx.run.event(Kind::ChoreQueued, cause.lines().next());
    Ok(Release::Repair(Repair {
        cause,
        conflicts,
        before: tip.to_owned(),
        base: base.to_owned(),
        ..Repair::default()
    }))
}

fn repair_mut<'c>(ctx: &'c mut RunContext) -> Result<&'c mut Repair> {
    ctx.run.repairs.last_mut().context("the run has no repair")
}

/// Returns the conflicts that git has left without markers, as it does for binary and deleted files, with their content.
fn unmarked(worktree: &Path, conflicts: &[String], own_file: &str) -> BTreeMap<String, Option<Fingerprint>> {
    let has_markers = |file: &Path| {
        let bytes = files::read(file).ok().flatten().unwrap_or_default();
        bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<<"))
    };
    // A directory is a submodule, whose commit has no content here.
    let is_unmarked = |path: &&String| {
        *path != own_file && !worktree.join(path).is_dir() && !has_markers(&worktree.join(path))
    };
    conflicts
        .iter()
        .filter(is_unmarked)
        .map(|path| (path.clone(), byproducts::content_of(&worktree.join(path))))
        .collect()
}

/// Prepares the worktree for a queued repair: in mid-merge for an agent, on the new base for a task's own command.
pub fn begin(ctx: &mut RunContext) -> Result<()> {
    let Some(mut repair) = ctx.run.repair().filter(|repair| !repair.begun).cloned() else { return Ok(()) };
    let git = ctx.git()?;
    let base = ctx.project.require_base(&ctx.worktree()?.base)?;
    let tip = commit::commit_all(ctx)?;
    // An earlier try may have died after it had moved the branch to the base.
    if !git.is_ancestor(&tip, &base)? {
        review::pin_approval(ctx, &tip)?;
        repair.before = tip;
        repair_mut(ctx)?.before.clone_from(&repair.before);
    }
    // A repair may rebase or reset the branch.
    rescue::keep(&git, &ctx.run.id, "before-repair", &repair.before)?;
    rescue::begin_scratch(ctx)?;
    let mut merged = base.clone();
    if !ctx.is_agents_work() {
        rescue::reset_to(ctx, &base)?;
    } else {
        merged = fork_point::to_merge(&git, ctx.worktree()?, &base, "HEAD")?;
        let args = ["merge", "--no-commit", "--no-ff", "--no-squash", "--no-autostash", &merged];
        let merge = git.output(&args, b"")?;
        if !merge.succeeded() && git.unfinished_operation().is_none() {
            return Err(Git::failed(&args, &merge));
        }
        let conflicts = git.run_z(&["diff", "-z", "--name-only", "--diff-filter=U"])?;
        repair.unmarked = unmarked(git.dir(), &conflicts, &ctx.run.task_path());
        if !conflicts.is_empty() {
            repair.conflicts = conflicts;
        }
        submodules::update_all(ctx)?;
    }
    *repair_mut(ctx)? = Repair { base, merged: Some(merged), begun: true, ..repair };
    ctx.update_worktree(|lease| lease.scratch = false)
}

/// Checks a repaired branch: it must no longer conflict, have no new markers, and pass the check.
pub(super) fn verify(ctx: &mut RunContext, repair: &Repair, tip: &str, tree: &str) -> Result<CheckResult> {
    let git = ctx.git()?;
    let conflicts = git.merge(repair.merged.as_ref().unwrap_or(&repair.base), tip)?.conflicts;
    if !conflicts.is_empty() {
        let base = &ctx.worktree()?.base;
        let conflicts = text::abbreviate_list(&conflicts);
        return Ok(Err(format!("the branch still conflicts with `{base}` in {conflicts}; merge it in")));
    }
    let new_to_branch = review::new_conflict_markers(&git, &repair.before, tip)?;
    let mut marked = review::new_conflict_markers(&git, &repair.base, tip)?;
    marked.retain(|path| new_to_branch.contains(path));
    if !marked.is_empty() {
        return Ok(Err(format!("conflict markers are left in {}", text::abbreviate_list(&marked))));
    }
    // One side may be the right one, so the agent is asked once, and then a person.
    let untouched = review::untouched_conflicts(ctx, repair)?;
    if !untouched.is_empty() && ctx.run.check_failures() == 0 {
        return Ok(Err(format!(
            "the conflict in {} has no markers, and is still as git left it, with one side alone. Bring in the other \
             side's change; if one side is right, say why in your note, and a person decides",
            text::abbreviate_list(&untouched)
        )));
    }
    verify::merged_tree(ctx, tree)
}

/// Records that the repair has passed, and returns the reasons to review it.
pub(super) fn complete(ctx: &mut RunContext, repair: &Repair, tip: &str) -> Result<Vec<ReviewReason>> {
    ctx.info("the branch is repaired");
    if ctx.git()?.contains(tip, repair.merged.as_ref().unwrap_or(&repair.base))? {
        ctx.update_worktree(|lease| lease.fork = Some(repair.base.clone()))?;
    }
    review::of_repair(ctx, repair, tip)
}

/// The step after a failed repair: save what it did, put the branch back as it was, and call a person.
pub(super) fn give_up(ctx: &mut RunContext) -> Result<Next> {
    let repair = repair_mut(ctx)?.clone();
    let mut reason =
        format!("{}\nThe repair failed: {}", repair.cause, ctx.run.note().unwrap_or("it gave no reason"));
    if repair.begun && ctx.project.is_worktree(&ctx.worktree()?.path) {
        let git = ctx.git()?;
        if let Some(tip) = git.branch_tip(&ctx.worktree()?.branch)?.filter(|tip| *tip != repair.before) {
            rescue::keep(&git, &ctx.run.id, "failed-repair", &tip)?;
        }
        let saved = rescue::keep(&git, &ctx.run.id, "failed-repair", &rescue::snapshot(&git)?)?;
        rescue::reset_to(ctx, &repair.before)?;
        reason += &format!("\nWhat it did is saved in {saved}");
    }
    Ok(leave_to_person(ctx, reason, &repair.before)?.into())
}

fn leave_to_person(ctx: &RunContext, mut reason: String, tip: &str) -> Result<Release> {
    let lease = ctx.worktree()?;
    // A plain merge would not fix a rewritten base. This is only a hint, so an error must not keep the run from parking.
    if let Ok(Some(hint)) =
        fork_point::rewritten_base(&ctx.repo_git(), lease, &git::branch_ref(&lease.base), tip)
    {
        reason += &format!("\nAlso, {hint}");
    }
    Ok(Release::RepairFailed(reason))
}
