//! Finding the reasons why a person must look at work before it lands.

use std::path::Path;

use anyhow::Result;

use super::candidate::{MergeCandidate, Push};
use super::{accept, mode};
use crate::config::{Config, LandMode};
use crate::project::copied_paths;
use crate::run::{Release, Repair, ReviewReason, Transition};
use crate::runner::RunContext;
use crate::sys::git::Git;
use crate::task::Status;
use crate::worktree::{byproducts, fork_point, submodules};

/// The reasons found so far.
#[derive(Default)]
struct Reasons(Vec<ReviewReason>);

impl Reasons {
    /// Begins with the findings that hold, as `examine` has last recorded them.
    fn of_findings(ctx: &RunContext) -> Reasons {
        let holds = ctx.run.evidence.holds();
        Reasons(Vec::from_iter((!holds.is_empty()).then_some(ReviewReason::Findings(holds))))
    }

    fn add(&mut self, reason: fn(Vec<String>) -> ReviewReason, paths: Vec<String>) {
        if !paths.is_empty() {
            self.0.push(reason(paths));
        }
    }

    fn add_protected(&mut self, config: &Config, changed: &[String]) {
        self.add(
            ReviewReason::ProtectedFiles,
            changed.iter().filter(|path| config.protects(path)).cloned().collect(),
        );
    }
}

/// Ties an approval to the branch's tree at `tip`, or voids it if it was given for another.
pub fn pin_approval(ctx: &mut RunContext, tip: &str) -> Result<()> {
    if ctx.run.is_approved() {
        ctx.advance(Transition::PinApproval(ctx.git()?.tree_of(tip)?))?;
    }
    Ok(())
}

/// Returns a review, unless an approval covers every reason. `found` are those of the candidate or the push.
pub fn required(ctx: &RunContext, mut found: Vec<ReviewReason>) -> Result<Option<Release>> {
    if ctx.run.has_waited() {
        found.extend(of_worktree(ctx)?);
    } else if is_cancelled_in_file(ctx) {
        found.push(ReviewReason::CancelledInFile);
    }
    Ok(ctx.run.needs_review(&found).then_some(Release::Review(found)))
}

/// Returns a review for these reasons and for all that the landing would find, so that a person sees them at once.
pub fn request(ctx: &mut RunContext, tip: &str, mut reasons: Vec<ReviewReason>) -> Result<Release> {
    let (found, changed) = match mode::of_run(ctx) {
        LandMode::Pr => Push::build(ctx, tip).and_then(|push| Ok((of_push(ctx, &push)?, push.changed)))?,
        _ => MergeCandidate::on_base(ctx, ctx.git()?.commit(tip)?)
            .and_then(|it| Ok((of_candidate(ctx, &it)?, it.changed)))?,
    };
    ctx.run.evidence.set_files(&changed);
    reasons.retain(|reason| !found.iter().any(|other| other.covers(reason)));
    reasons.extend(found);
    Ok(Release::Review(reasons))
}

/// Judges the branch at `tip` when its author has reported it done.
pub fn of_report(ctx: &RunContext, tip: &str, no_changes: bool) -> Result<Vec<ReviewReason>> {
    let mut reasons = of_worktree(ctx)?;
    if ctx.is_agents_work() && !no_changes && changes_nothing(ctx, tip)? {
        reasons.push(ReviewReason::NoChanges);
    }
    reasons.extend(ctx.worktree()?.damage.map(ReviewReason::Damaged));
    reasons.extend(accept::passes_on_base(ctx).then_some(ReviewReason::AcceptPassesOnBase));
    if mode::of_run(ctx) == LandMode::Review {
        let is_unchecked = mode::is_unchecked(ctx.config, &ctx.task);
        reasons.push(if is_unchecked { ReviewReason::NoCheck } else { ReviewReason::ReviewMode });
    }
    Ok(reasons)
}

/// Judges what a repair has made of the branch, which whoever approved the work has not seen.
pub fn of_repair(ctx: &RunContext, repair: &Repair, tip: &str) -> Result<Vec<ReviewReason>> {
    let mut reasons = Reasons(of_worktree(ctx)?);
    let git = ctx.git()?;
    let unlike_base = git.changed_paths(&repair.base, tip)?;
    let mut by_repair = git.changed_paths(&repair.before, tip)?;
    by_repair.retain(|path| unlike_base.contains(path));
    reasons.add_protected(ctx.config, &by_repair);
    reasons.add(ReviewReason::OneSidedConflicts, untouched_conflicts(ctx, repair)?);
    reasons.0.extend(ctx.worktree()?.damage.map(ReviewReason::Damaged));
    if ctx.is_agents_work() && changes_nothing(ctx, tip)? {
        reasons.0.push(ReviewReason::RepairLeftNothing(ctx.run.id.clone()));
    }
    if mode::is_unchecked(ctx.config, &ctx.task) {
        reasons.0.push(ReviewReason::RepairUnchecked);
    }
    Ok(reasons.0)
}

/// Returns the conflicts without markers that are still as git left them, with one side alone.
pub fn untouched_conflicts(ctx: &RunContext, repair: &Repair) -> Result<Vec<String>> {
    let dir = &ctx.worktree()?.path;
    let untouched =
        repair.unmarked.iter().filter(|(path, left)| byproducts::content_of(&dir.join(path)) == **left);
    Ok(untouched.map(|(path, _)| path.clone()).collect())
}

/// Judges what the base would get.
pub fn of_candidate(ctx: &RunContext, candidate: &MergeCandidate) -> Result<Vec<ReviewReason>> {
    let mut reasons = Reasons::of_findings(ctx);
    reasons.add_protected(ctx.config, &candidate.changed);
    let mut marked = new_conflict_markers(&ctx.git()?, &candidate.onto.id, &candidate.tree)?;
    // The merge itself has put markers into the files that conflict.
    marked.retain(|path| !candidate.conflicts.contains(path));
    reasons.add(ReviewReason::ConflictMarkers, marked);
    Ok(reasons.0)
}

/// Judges what a push would add to the pull request. It can start the repository's workflows.
pub fn of_push(ctx: &RunContext, push: &Push) -> Result<Vec<ReviewReason>> {
    let git = ctx.git()?;
    let mut reasons = Reasons::of_findings(ctx);
    let mut changed = push.changed.clone();
    if let Some(pushed) = push.remote_head() {
        let unpushed = git.changed_paths(pushed, &push.tip)?;
        changed.retain(|path| unpushed.contains(path));
    } else {
        let base = ctx.project.require_base(&ctx.worktree()?.base)?;
        reasons.0.extend(fork_point::rewritten_base(&git, ctx.worktree()?, &base, &push.tip)?);
    }
    reasons.add_protected(ctx.config, &changed);
    let from = push.remote_head().unwrap_or(&push.fork);
    reasons.add(ReviewReason::ConflictMarkers, new_conflict_markers(&git, from, &push.tip)?);
    Ok(reasons.0)
}

fn is_cancelled_in_file(ctx: &RunContext) -> bool {
    matches!(ctx.project.tasks.read(&ctx.run.task_id), Some(Ok(task)) if task.status == Status::Cancelled)
}

/// Whether the task's file has been set to `cancelled` since the work was judged, as during its check.
pub fn is_newly_cancelled(ctx: &RunContext) -> bool {
    is_cancelled_in_file(ctx) && ctx.run.needs_review(&[ReviewReason::CancelledInFile])
}

/// Judges what lies in the worktree, and the task's status.
fn of_worktree(ctx: &RunContext) -> Result<Vec<ReviewReason>> {
    let git = ctx.git()?;
    let base = ctx.project.base_ref(&ctx.worktree()?.base);
    let mut reasons = Reasons::default();
    if is_cancelled_in_file(ctx) {
        reasons.0.push(ReviewReason::CancelledInFile);
    }
    // Uncommitted work in one would not land. Committed, it would point the base at a commit that nobody else has.
    let mut inner = submodules::repositories(&git)?;
    reasons.add(ReviewReason::UnpushedInnerWork, submodules::with_own_work(&git, &inner)?);
    if !inner.is_empty() {
        let known = submodules::known_to(&git, &base, &inner)?;
        inner.retain(|name| !known.contains(name));
    }
    reasons.add(ReviewReason::NestedRepositories, inner);
    reasons.add(ReviewReason::CopiedFiles, committed_copies(ctx, &git, &base)?);
    Ok(reasons.0)
}

/// Returns the files from `copy` that the branch has stopped ignoring. They may be secrets.
fn committed_copies(ctx: &RunContext, git: &Git, base: &str) -> Result<Vec<String>> {
    let named = copied_paths(&ctx.project.home, &ctx.config.copy)?;
    let copied = ctx.repo_git().ignored_among(&named)?;
    if copied.is_empty() {
        return Ok(Vec::new());
    }
    let mut added = git.run_z(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", base, "HEAD"])?;
    added.retain(|path| Path::new(path).ancestors().any(|it| copied.contains(it)));
    Ok(added)
}

/// Whether the branch holds nothing beyond the base, its own task file and what the first release's `setup` wrote.
fn changes_nothing(ctx: &RunContext, tip: &str) -> Result<bool> {
    let git = ctx.git()?;
    let lease = ctx.worktree()?;
    let mut starts = Vec::from_iter(fork_point::start(ctx.project, &git, lease, tip)?);
    if let Some(tree) = &lease.setup_tree {
        // Nothing refers to that tree, so git may have pruned it.
        starts.extend(git.resolve(&format!("{tree}^{{tree}}"))?);
    }
    for start in starts {
        if git.changed_paths(&start, tip)?.iter().all(|path| *path == ctx.run.task_path()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the files in which `to` has conflict markers that `from` had not.
pub fn new_conflict_markers(git: &Git, from: &str, to: &str) -> Result<Vec<String>> {
    const MARKER: &str = "^(<<<<<<<|>>>>>>>) ";
    let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-textconv", "--diff-filter=d"];
    let mut found = Vec::new();
    for path in git.run_z(&[&diff[..], &["-G", MARKER, from, to]].concat())? {
        let pathspec = format!(":(literal){path}");
        if git.run_optional(&["grep", "--quiet", "-E", MARKER, to, "--", &pathspec])?.is_some() {
            found.push(path);
        }
    }
    Ok(found)
}
