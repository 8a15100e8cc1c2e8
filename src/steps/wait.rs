//! Finished work that has to wait. An owner with other things to do puts the run down, and any other stays with it.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::land::slot;
use crate::merge_queue::Wait;
use crate::queue::{Merging, Ownership};
use crate::run::{Awaited, Next, Release, RunId, Transition};
use crate::runner::RunContext;
use crate::worktree::rescue;

/// A worker stays with its run while the queue moves at least this often. Putting a run down for a moment would
/// cost its services, and the next task a warm worktree.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) fn for_turn(ctx: &mut RunContext) -> Result<Next> {
    rescue::restore(ctx)?;
    let mut last = None;
    let mut moved = Instant::now();
    loop {
        let (merging, runs) = Merging::load(ctx.project)?;
        let Some(place) = merging.places().remove(&ctx.run.id).filter(|place| place.wait.is_some()) else {
            return Ok(Transition::Land.into());
        };
        let now = Some((place.number, place.wait.clone()));
        if last != now {
            ctx.info(&place.to_string());
            (last, moved) = (now, Instant::now());
        }
        let is_unowned = |run: &RunId| runs.by_id(run).is_some_and(|open| open.ownership != Ownership::Owned);
        let is_needed_elsewhere =
            || merging.turns().any(|(entry, turn)| turn.is_due() && is_unowned(&entry.run));
        let is_brief =
            matches!(place.wait, Some(Wait::Ahead | Wait::BaseLocked)) && moved.elapsed() < PATIENCE;
        if ctx.host.has_other_work() && (!is_brief || is_needed_elsewhere()) {
            return Ok(Release::Requeue.into());
        }
        ctx.wait(PATIENCE)?;
    }
}

pub(super) fn for_repair(ctx: &mut RunContext, other: RunId) -> Result<Next> {
    if ctx.host.has_other_work() {
        return Ok(Release::Await(Awaited::Repair(other)).into());
    }
    ctx.info("waiting for the repair of another task that changes the same file");
    loop {
        let (merging, runs) = Merging::load(ctx.project)?;
        if !runs.by_id(&other).is_some_and(|open| merging.is_repairing(open)) {
            return Ok(Transition::Land.into());
        }
        ctx.wait(PATIENCE)?;
    }
}

/// Returns `None` if a check slot is at hand. `again` repeats the step, since the worktree may change during a wait.
pub(super) fn for_slot(ctx: &mut RunContext, again: Transition) -> Result<Option<Next>> {
    if slot::try_take(ctx)? {
        return Ok(None);
    }
    if ctx.host.has_other_work() {
        return Ok(Some(Release::Await(Awaited::CheckSlot).into()));
    }
    slot::take(ctx)?;
    Ok(Some(again.into()))
}
