//! The step that lands a branch locally: join the merge queue, and take each turn that it gives.

use anyhow::Result;

use super::{blame, check, repair, wait};
use crate::land::candidate::MergeCandidate;
use crate::land::publish::{self, Published};
use crate::land::queued::{self, Joined};
use crate::land::{base, examine, lock::LandingLock, predicted, review, verify};
use crate::merge_queue::{MergeQueue, Overtaken, Turn, Wait};
use crate::queue::{Board, Setback};
use crate::run::{Next, Release, Transition};
use crate::runner::RunContext;
use crate::team;
use crate::worktree::{commit, fast_forward::Obstacle, hooks::Refusal, lease, rescue};

/// It starts over after any wait, since a person may type a fix meanwhile. Unchanged work keeps its place.
pub(super) fn land(ctx: &mut RunContext) -> Result<Next> {
    lease::renew(ctx)?;
    let tip = commit::commit_all_for_check(ctx)?;
    review::pin_approval(ctx, &tip.id)?;
    let candidate = MergeCandidate::on_base(ctx, tip)?;
    examine::change(ctx, &candidate.work.start.id, &candidate.tip.id, &candidate.tip.tree)?;
    if let Some(next) = hold_back(ctx, &candidate)? {
        return Ok(next);
    }
    match go_through_queue(ctx, &candidate) {
        Err(_) if ctx.check_interrupt().is_ok() && queued::recover_from_pruning(ctx).unwrap_or(false) => {
            Ok(Transition::Land.into())
        }
        result => result,
    }
}

/// Returns what keeps the work out of the queue, if anything does.
fn hold_back(ctx: &mut RunContext, candidate: &MergeCandidate) -> Result<Option<Next>> {
    if let Some(id) = dropped_dependency(ctx)? {
        let reason = format!("it depends on {id}, whose commit is no longer on the base branch");
        return park(ctx, Release::blocked_for_now(reason)).map(Some);
    }
    if let Some(wait) = team::needs_unpushed(ctx, candidate)? {
        return park(ctx, wait).map(Some);
    }
    // It is judged after its repair, or once the work that it was repaired against has landed.
    if !candidate.conflicts.is_empty() && !review::is_newly_cancelled(ctx) {
        return Ok(None);
    }
    ctx.run.evidence.set_files(&candidate.changed);
    if let Some(review) = review::required(ctx, review::of_candidate(ctx, candidate)?)? {
        if ctx.run.is_check_deferred() {
            // A person is asked to look only at work that has passed.
            queued::leave(ctx)?;
            return Ok(Some(Transition::CheckBranch(None).into()));
        }
        return park(ctx, review).map(Some);
    }
    // A run can be blocked for hours, and this spares it the check and the hooks on every tick.
    if ctx.run.is_retrying()
        && !ctx.project.is_shared(&ctx.worktree()?.base)
        && let Some(Obstacle(why)) =
            base::obstacle(ctx.project, &ctx.repo_git(), &ctx.worktree()?.base, &candidate.changed)?
    {
        return park(ctx, Release::blocked_for_now(why)).map(Some);
    }
    Ok(None)
}

fn go_through_queue(ctx: &mut RunContext, candidate: &MergeCandidate) -> Result<Next> {
    let joined = queued::join(ctx, candidate)?;
    if !matches!(joined, Joined::Yes)
        && let Some(repair) = repair::request_if_conflicting(ctx, candidate)?
    {
        return Ok(repair);
    }
    if let Joined::AfterRepair(other) = joined {
        return wait::for_repair(ctx, other);
    }
    loop {
        ctx.check_interrupt()?;
        let Some((turn, queue)) = queued::take_turn(ctx)? else { return Ok(Transition::Land.into()) };
        match turn {
            Turn::Check(check) => queued::check(ctx, candidate, &check)?,
            Turn::Repair => match repair::request_if_conflicting(ctx, candidate)? {
                Some(repair) => return Ok(repair),
                None => drop(queued::with_queue(ctx, |queue| queue.postpone(&ctx.run.id))?),
            },
            Turn::Blame => return blame::in_queue(ctx, candidate, &queue),
            Turn::Publish => return take_base(ctx, candidate, &queue),
            Turn::Wait(Wait::BaseLocked) => {
                check::end_deferral(ctx)?;
                return wait::for_turn(ctx);
            }
            Turn::Merge | Turn::Checking | Turn::Wait(_) => return wait::for_turn(ctx),
        }
    }
}

/// Whether the commits that the checked tree lacks touch a file of the work's.
fn shares_files(ctx: &RunContext, candidate: &MergeCandidate, queue: &MergeQueue) -> Result<bool> {
    if queue.root() == candidate.onto.tree {
        return Ok(!candidate.conflicts.is_empty());
    }
    let lacking = ctx.repo_git().changed_paths(queue.root(), &candidate.onto.id)?;
    Ok(!candidate.conflicts.is_empty() || lacking.iter().any(|path| candidate.changed.contains(path)))
}

/// Lands the first entry, which has passed.
fn take_base(ctx: &mut RunContext, candidate: &MergeCandidate, queue: &MergeQueue) -> Result<Next> {
    if candidate.onto != *queue.base() || review::is_newly_cancelled(ctx) {
        return Ok(Transition::Land.into());
    }
    let base = ctx.worktree()?.base.clone();
    let shares_files = shares_files(ctx, candidate, queue)?;
    let is_overtaken = queue.is_stale() || shares_files;
    if is_overtaken {
        // Only a person's commits may go unchecked. Two tasks that break together must never both land.
        let is_race = team::has_landings_since(ctx, &candidate.work.start.id)?;
        let overtake = |queue: &mut MergeQueue| {
            queue.may_land(&ctx.run.id).then(|| queue.overtake(shares_files || is_race))
        };
        match queued::with_queue(ctx, overtake)?.flatten() {
            Some(Overtaken::Lands) => {}
            // A race with teammates ends when they run out of tasks.
            Some(Overtaken::GivesUp) if !is_race => {
                return park(ctx, Release::blocked_for_now(format!("`{base}` keeps getting new commits")));
            }
            Some(Overtaken::IsCheckedAgain | Overtaken::GivesUp) | None => {
                ctx.info(&format!("`{base}` has new commits; merging again"));
                return Ok(Transition::Land.into());
            }
        }
    }
    verify::set_evidence(ctx, true);
    ctx.run.evidence.checked_with = queue.proven_by(0).map(str::to_owned);
    ctx.run.evidence.is_overtaken = is_overtaken && verify::has_proof(ctx);
    check::end_deferral(ctx)?;
    if let Some(reason) = predicted::others_work(ctx, candidate)
        && let Some(review) = review::required(ctx, vec![reason])?
    {
        return park(ctx, review);
    }
    if !team::before_push(ctx, &candidate.onto.id)? {
        return start_over(ctx, candidate);
    }
    match publish::publish(ctx, candidate) {
        Ok(Published::Commit(commit)) => Ok(Transition::Landed(commit).into()),
        Ok(Published::NothingToCommit) => queued::leave(ctx).map(|()| Transition::NothingToLand.into()),
        Ok(Published::Stale) => start_over(ctx, candidate),
        Ok(Published::Blocked(why)) => park(ctx, Release::blocked_for_now(why)),
        Ok(Published::Refused(why)) => park(ctx, Release::blocked(why)),
        Err(error) if error.is::<Refusal>() => {
            queued::leave(ctx)?;
            check::after_refusal(ctx, error, Transition::Land)
        }
        Err(error) => Err(error),
    }
}

fn start_over(ctx: &mut RunContext, candidate: &MergeCandidate) -> Result<Next> {
    team::yield_to_teammates(ctx, &candidate.onto.id)?;
    Ok(Transition::Land.into())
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

/// Leaves the queue, and puts the worktree back on its branch for the person who will open it.
fn park(ctx: &mut RunContext, release: Release) -> Result<Next> {
    queued::leave(ctx)?;
    rescue::restore(ctx)?;
    Ok(release.into())
}

/// The step after a process died while it moved the base. The base's history says whether the move happened.
pub(super) fn resume_move(ctx: &mut RunContext, from: &str, to: &str) -> Result<Next> {
    let landing = LandingLock::for_run(ctx)?;
    let commit = publish::find_published(ctx, &landing, from, to)?;
    Ok(commit.map_or(Transition::Land, Transition::Landed).into())
}
