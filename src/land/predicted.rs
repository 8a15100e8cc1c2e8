//! The base as the merge queue will leave it, and a branch that was repaired against that.
//!
//! Such a branch holds the work of other tasks, which may never land, and must not land with it.

use anyhow::Result;

use super::candidate::{self, MergeCandidate};
use crate::queue::Merging;
use crate::run::{ReviewReason, Transition};
use crate::runner::RunContext;
use crate::sys::git::Commit;
use crate::worktree::rescue;

/// Returns the base as it will be once the work ahead of this run has landed: its tip, or a commit on top of that.
pub fn base(ctx: &RunContext) -> Result<Commit> {
    let (git, base) = (ctx.repo_git(), &ctx.worktree()?.base);
    // The queue is read first, since work that lands meanwhile may be applied twice, but must not be missed.
    let (merging, _) = Merging::load(ctx.project)?;
    let ahead = merging.queue(base).map(|queue| queue.work_ahead_of(&ctx.run.id)).unwrap_or_default();
    let tip = ctx.project.base_commit(base)?;
    let mut tree = tip.tree.clone();
    for work in &ahead {
        let merge = candidate::apply(&git, work, &tree)?;
        if merge.conflicts.is_empty() {
            tree = merge.tree;
        }
    }
    if tree == tip.tree {
        return Ok(tip);
    }
    Ok(Commit { id: git.commit_tree(&tree, &[&tip.id], &format!("{base} with the merge queue"))?, tree })
}

/// Takes back the last repair if it was against a predicted base, and the branch is as that left it. Returns whether
/// it has. A second conflict would otherwise offer the other tasks' lines as this one's own.
pub fn undo_repair(ctx: &mut RunContext, tip: &str) -> Result<bool> {
    let last = ctx.run.repairs.iter().rfind(|repair| !repair.is_undone).cloned();
    let Some(repair) = last.filter(|it| it.others_files.is_some() && it.after.as_deref() == Some(tip)) else {
        return Ok(false);
    };
    rescue::restore(ctx)?;
    let saved = rescue::keep(&ctx.git()?, &ctx.run.id, "undone-repair", tip)?;
    ctx.info(&format!(
        "the base branch is not what the repair expected, so the repair was discarded; it is saved in \
         {saved}"
    ));
    // These hold whether or not the branch has been reset yet.
    ctx.update_worktree(|lease| (lease.fork, lease.next_fork) = (repair.fork_before, Some(repair.base)))?;
    rescue::begin_scratch(ctx)?;
    rescue::reset_to(ctx, &repair.before)?;
    ctx.advance(Transition::UndoRepair)?;
    Ok(true)
}

/// Returns a reason for review if the first entry would change files of the tasks that it was repaired against.
/// Once someone has merged or rebased the branch again, crank cannot tell their work from its own.
pub fn others_work(ctx: &RunContext, candidate: &MergeCandidate) -> Option<ReviewReason> {
    let repairs = ctx.run.repairs.iter().filter(|it| !it.is_undone && it.base != candidate.work.start.id);
    let theirs: Vec<&String> = repairs.filter_map(|repair| repair.others_files.as_ref()).flatten().collect();
    let mut paths = candidate.changed.clone();
    paths.retain(|path| theirs.contains(&path));
    (!paths.is_empty()).then_some(ReviewReason::OthersWork(paths))
}
