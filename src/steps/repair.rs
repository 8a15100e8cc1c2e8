//! The repair of a branch that no longer fits the base, from queueing it to its result.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result};

use crate::config::LandMode;
use crate::land::candidate::{self, MergeCandidate};
use crate::land::{mode, predicted, queued, review};
use crate::run::{CheckFailure, Next, Release, Repair, Transition, Verb};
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

/// Returns a repair of work that passes alone, and fails with the base.
pub(super) fn request_after_failure(
    ctx: &mut RunContext,
    failure: CheckFailure,
    tip: &str,
) -> Result<Release> {
    let base = ctx.project.require_base(&ctx.worktree()?.base)?;
    request(ctx, failure.output, Vec::new(), tip, &base)
}

/// Returns a repair if the work conflicts with the base as that will be at its turn. It then leaves the merge queue.
pub(super) fn request_if_conflicting(
    ctx: &mut RunContext,
    candidate: &MergeCandidate,
) -> Result<Option<Next>> {
    let predicted = predicted::base(ctx)?;
    let conflicts = candidate::apply(&ctx.repo_git(), &candidate.work, &predicted.tree)?.conflicts;
    if conflicts.is_empty() {
        return Ok(None);
    }
    queued::leave(ctx)?;
    if predicted::undo_repair(ctx, &candidate.tip.id)? {
        return Ok(Some(Transition::Land.into()));
    }
    let (base, paths) = (&ctx.worktree()?.base, text::abbreviate_list(&conflicts));
    let cause = if candidate.conflicts.is_empty() {
        format!("it conflicts with work that is about to land on `{base}`, in {paths}")
    } else {
        format!("it conflicts with `{}` in {paths}", ctx.project.base_name(base))
    };
    request(ctx, cause, conflicts, &candidate.tip.id, &predicted.id).map(|repair| Some(repair.into()))
}

/// Whether the conflict of a queued repair has gone, as when the other task has left the merge queue.
pub(super) fn is_needless(ctx: &RunContext) -> bool {
    let has_gone = |repair: &Repair| -> Result<bool> {
        let git = ctx.repo_git();
        let work = MergeCandidate::on_base(ctx, git.commit(&repair.before)?)?.work;
        Ok(candidate::apply(&git, &work, &predicted::base(ctx)?.tree)?.conflicts.is_empty())
    };
    let is_due = |repair: &&Repair| !repair.begun && repair.merged.is_none() && !repair.conflicts.is_empty();
    let repair = ctx.run.repair().filter(is_due).filter(|_| mode::of_run(ctx) != LandMode::Pr);
    // After an error, the repair itself meets it.
    repair.is_some_and(|repair| has_gone(repair).unwrap_or(false))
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
    let base_tip = ctx.project.require_base(&ctx.worktree()?.base)?;
    // With the work that is about to land, or the branch would need another repair at its turn.
    let base = if mode::of_run(ctx) == LandMode::Pr { base_tip.clone() } else { predicted::base(ctx)?.id };
    let tip = commit::commit_all(ctx)?;
    // An earlier try may have died after it had moved the branch to the base.
    if repair.merged.as_ref() != Some(&tip) && !git.is_ancestor(&tip, &base_tip)? {
        review::pin_approval(ctx, &tip)?;
        repair.fork_before = fork_point::fork(&git, ctx.worktree()?, &tip)?.cloned();
        repair.before = tip;
    }
    repair.others_files = None;
    if base != base_tip {
        let own = git.changed_paths(
            &fork_point::require_start(ctx.project, &git, ctx.worktree()?, &repair.before)?,
            &repair.before,
        )?;
        let ahead = git.changed_paths(&base_tip, &base)?;
        repair.others_files = Some(ahead.into_iter().filter(|path| !own.contains(path)).collect());
    }
    // A repair may rebase or reset the branch.
    rescue::keep(&git, &ctx.run.id, "before-repair", &repair.before)?;
    *repair_mut(ctx)? = Repair { merged: Some(base.clone()), ..repair.clone() };
    ctx.update_worktree(|lease| {
        lease.fork = repair.fork_before.clone().or(lease.fork.take());
        lease.next_fork = (base != base_tip).then(|| base.clone());
    })?;
    rescue::begin_scratch(ctx)?;
    let mut merged = base.clone();
    if !ctx.is_agents_work() {
        rescue::reset_to(ctx, &base)?;
    } else {
        merged = fork_point::to_merge(&git, ctx.worktree()?, &base, "HEAD")?;
        if merged != base && mode::of_run(ctx) == LandMode::Pr {
            merged = git.sign_if_configured(&merged)?;
        }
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

/// Records the repaired branch's tip, and that it builds on what the repair has merged, if it does.
pub(super) fn note_merge(ctx: &mut RunContext) -> Result<()> {
    let Some(repair) = ctx.run.repair().cloned() else { return Ok(()) };
    let git = ctx.git()?;
    let tip = git.head()?.id;
    let has_merged = git.contains(&tip, repair.merged.as_ref().unwrap_or(&repair.base))?;
    repair_mut(ctx)?.after = Some(tip);
    ctx.update_worktree(|lease| {
        if has_merged {
            (lease.fork, lease.next_fork) = (Some(repair.base), None);
        }
    })
}

/// Returns what is wrong with a repaired branch, short of its check: it must not conflict, or have new markers.
pub(super) fn fault(ctx: &RunContext, tip: &str) -> Result<Option<String>> {
    let Some(repair) = ctx.run.repair() else { return Ok(None) };
    let git = ctx.git()?;
    let merged = repair.merged.as_ref().unwrap_or(&repair.base);
    let conflicts = git.merge(merged, tip)?.conflicts;
    if !conflicts.is_empty() {
        let (base, merged) = (&ctx.worktree()?.base, git::short(merged));
        let conflicts = text::abbreviate_list(&conflicts);
        return Ok(Some(format!(
            "the branch still conflicts with `{base}` in {conflicts}; run `git merge {merged}`"
        )));
    }
    let new_to_branch = review::new_conflict_markers(&git, &repair.before, tip)?;
    let mut marked = review::new_conflict_markers(&git, &repair.base, tip)?;
    marked.retain(|path| new_to_branch.contains(path));
    if !marked.is_empty() {
        return Ok(Some(format!("conflict markers are left in {}", text::abbreviate_list(&marked))));
    }
    // One side may be the right one, so the agent is asked once, and then a person.
    let untouched = review::untouched_conflicts(ctx, repair)?;
    Ok((!untouched.is_empty() && ctx.run.check_failures() == 0).then(|| {
        format!(
            "the conflict in {} has no markers, and the file still has only one side's changes. Add the \
             other side's changes; if one side is right, say why in your note, and a person decides",
            text::abbreviate_list(&untouched)
        )
    }))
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
        ctx.update_worktree(|lease| {
            (lease.fork, lease.next_fork) = (repair.fork_before.clone().or(lease.fork.take()), None);
        })?;
        reason += &format!("\nWhat it did is saved in {saved}");
    }
    Ok(leave_to_person(ctx, reason, &repair.before)?.into())
}

fn leave_to_person(ctx: &RunContext, mut reason: String, tip: &str) -> Result<Release> {
    let lease = ctx.worktree()?;
    // A plain merge would not fix a rewritten base. This is only a hint, so an error must not keep the run from parking.
    if let Ok(Some(hint)) =
        fork_point::rewritten_base(&ctx.repo_git(), lease, &ctx.project.base_ref(&lease.base), tip)
    {
        reason += &format!("\nAlso, {hint}");
    }
    Ok(Release::RepairFailed(reason))
}
