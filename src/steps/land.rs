//! The step that lands a branch locally: build it onto the base as that is now, verify it, and publish it.

use anyhow::Result;

use super::{check, repair};
use crate::land::publish::{self, Published};
use crate::land::{base, candidate::MergeCandidate, examine, lock::LandingLock, review, verify};
use crate::queue::{Board, Setback};
use crate::run::{Next, Release, Transition};
use crate::runner::RunContext;
use crate::sys::text;
use crate::worktree::{commit, fast_forward::Obstacle, fork_point, lease, rescue};

pub(super) fn land(ctx: &mut RunContext) -> Result<Next> {
    lease::renew(ctx)?;
    let landing = LandingLock::for_run(ctx)?;
    // This comes after the lock: the wait can be long, and a reviewer may type a fix meanwhile.
    let tip = commit::commit_all(ctx)?;
    examine::commit(ctx, &tip)?;
    review::pin_approval(ctx, &tip)?;
    if let Some(id) = dropped_dependency(ctx)? {
        return park(
            ctx,
            Release::blocked_for_now(format!("it depends on {id}, whose commit is no longer on the base")),
        );
    }
    let base = ctx.worktree()?.base.clone();
    for _ in 0..base::MAX_ROUNDS {
        ctx.check_interrupt()?;
        let candidate = MergeCandidate::on_base(ctx, &tip)?;
        if !candidate.conflicts.is_empty() {
            let cause =
                format!("it conflicts with `{base}` in {}", text::abbreviate_list(&candidate.conflicts));
            return Ok(repair::request(ctx, cause, candidate.conflicts, &tip, &candidate.onto)?.into());
        }
        ctx.run.evidence.set_files(&candidate.changed);
        if let Some(review) = review::required(ctx, review::of_candidate(ctx, &candidate)?)? {
            return park(ctx, review);
        }
        // A run can be blocked for hours, and this spares it the check and the hooks on every tick.
        if ctx.run.is_retrying()
            && let Some(Obstacle(why)) =
                base::obstacle(ctx.project, &ctx.repo_git(), &base, &candidate.changed)?
        {
            return park(ctx, Release::blocked_for_now(why));
        }
        if let Err(output) = verify::candidate(ctx, &candidate)? {
            return after_failed_check(ctx, &candidate, output);
        }
        let published = match publish::publish(ctx, &landing, &candidate) {
            Ok(published) => published,
            Err(error) => {
                drop(landing);
                return check::after_refusal(ctx, error, Transition::Land);
            }
        };
        match published {
            Published::Commit(commit) => return Ok(Transition::Landed(commit).into()),
            Published::NothingToCommit => return Ok(Transition::NothingToLand.into()),
            Published::Stale => ctx.info(&format!("`{base}` has moved; merging again")),
            Published::Blocked(why) => return park(ctx, Release::blocked_for_now(why)),
        }
    }
    park(ctx, Release::blocked_for_now(format!("`{base}` keeps moving")))
}

fn dropped_dependency(ctx: &RunContext) -> Result<Option<String>> {
    if ctx.task.depends_on.is_empty() {
        return Ok(None);
    }
    let board = Board::load(ctx.project)?;
    let is_dropped = |id: &&String| {
        matches!(board.list.task(id).and_then(|task| board.setback(task)), Some(Setback::Dropped(_)))
    };
    Ok(ctx.task.depends_on.iter().find(is_dropped).cloned())
}

/// Puts the worktree back on its branch, for the person who will open it.
fn park(ctx: &mut RunContext, release: Release) -> Result<Next> {
    rescue::restore(ctx)?;
    Ok(release.into())
}

fn after_failed_check(ctx: &mut RunContext, candidate: &MergeCandidate, output: String) -> Result<Next> {
    let MergeCandidate { onto, tip, .. } = candidate;
    let git = ctx.git()?;
    if git.is_ancestor(&fork_point::to_merge(&git, ctx.worktree()?, onto, tip)?, tip)? {
        // The base has brought nothing new, so the fault is in an edit made during review.
        return park(ctx, Release::blocked(output));
    }
    Ok(repair::request(ctx, output, Vec::new(), tip, onto)?.into())
}

/// The step after a process died while it moved the base. The base's history says whether the move happened.
pub(super) fn resume_move(ctx: &mut RunContext, from: &str, to: &str) -> Result<Next> {
    let landing = LandingLock::for_run(ctx)?;
    let commit = publish::find_published(ctx, &landing, from, to)?;
    Ok(commit.map_or(Transition::Land, Transition::Landed).into())
}
