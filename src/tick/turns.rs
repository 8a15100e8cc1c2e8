//! Takes the merge queue's turns, and tries a red base again, when every worker is busy with an agent.

use anyhow::Result;

use super::landings::{self, TickHost};
use super::{Scope, fleet::Fleet};
use crate::config::Config;
use crate::project::{BranchTrust, Project};
use crate::queue::{Merging, RedBase, Runs};
use crate::run::{Run, WorkerKind};
use crate::steps;
use crate::sys::{clock::Time, waker::Waker};
use crate::words::Supervision;

/// Returns the runs that this process should take now, in the order of the queue. Ticks take no more at once than
/// there are workers. With no worker, they take only what somebody waits behind.
fn due<'r>(project: &Project, fleet: &Fleet, runs: &'r Runs, merging: &Merging) -> Vec<&'r Run> {
    let ticks = runs.open.iter().filter(|open| open.is_owned_by(WorkerKind::Tick)).count();
    let is_awaited =
        merging.entries().any(|it| runs.by_id(&it.run).is_some_and(|open| open.owner().is_some()));
    if ticks >= fleet.size().max(1) || (fleet.size() == 0 && !is_awaited) {
        return Vec::new();
    }
    let mut ready = landings::ready(project, runs, merging);
    // What a free worker will take is left to it, for its pane to show.
    let has_free_worker = fleet.has_free_worker(project, runs);
    ready.retain(|run| {
        (merging.has(&run.id) || run.awaited().is_some())
            && fleet.allows(run.mode)
            && (run.mode == Supervision::Supervised || !has_free_worker)
    });
    ready
}

pub(super) fn due_time(
    project: &Project,
    config: &Config,
    runs: &Runs,
    merging: &Merging,
) -> Result<Option<Time>> {
    let red_base = RedBase::read(project);
    if red_base.is_none() && landings::ready(project, runs, merging).is_empty() {
        return Ok(None);
    }
    let fleet = Fleet::load(project)?;
    if !due(project, &fleet, runs, merging).is_empty() {
        return Ok(Some(Time(0)));
    }
    let is_ours = fleet.allows(Supervision::Unsupervised) && !fleet.has_free_worker(project, runs);
    Ok(red_base.filter(|_| is_ours).map(|red| red.due(project, config)))
}

pub(super) fn retry_base(project: &Project, config: &Config, scope: Scope, waker: &mut Waker) -> Result<()> {
    if RedBase::read(project).is_some_and(|red| scope.includes(red.due(project, config)))
        && BranchTrust::load(project)?.config_blocker().is_none()
        && (scope == Scope::Everything || Fleet::load(project)?.allows(Supervision::Unsupervised))
    {
        steps::base_retry::retry(project, config, &TickHost, waker)?;
    }
    Ok(())
}

/// It holds no lock of its own, so that several ticks check side by side. Each landing may give the next its turn.
pub(super) fn take(project: &Project, config: &Config, waker: &mut Waker) -> Result<()> {
    'turns: loop {
        let (merging, runs) = Merging::load(project)?;
        for run in due(project, &Fleet::load(project)?, &runs, &merging) {
            if landings::resume(project, config, run, landings::is_finished_work, waker)? {
                continue 'turns;
            }
        }
        return Ok(());
    }
}
