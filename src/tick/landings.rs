//! Tries blocked landings again, and continues finished work that nobody has taken.

use std::time::SystemTime;

use anyhow::Result;

use super::{Scope, fleet::Fleet};
use crate::config::Config;
use crate::dispatch::{self, eligibility};
use crate::land;
use crate::project::{BranchTrust, Project};
use crate::queue::{LockedRun, Merging, Ownership, RedBase, Runs};
use crate::run::Run;
use crate::runner::Host;
use crate::steps;
use crate::sys::{clock::Time, console, files, waker::Waker};

/// Its modification time says when landings were last retried.
const STAMP_FILE: &str = "ticked";

pub(super) struct TickHost;

impl Host for TickHost {
    fn has_other_work(&self) -> bool {
        true
    }
}

fn is_blocked_for_now(ownership: Ownership, run: &Run) -> bool {
    ownership == Ownership::Parked && run.parked().is_some_and(|parked| parked.retry)
}

pub(super) fn is_finished_work(ownership: Ownership, run: &Run) -> bool {
    ownership == Ownership::Queued && !run.needs_agent()
}

/// Returns the queued runs that can advance now, with neither an agent nor a person, in the order of the merge queue.
pub(super) fn ready<'r>(project: &Project, runs: &'r Runs, merging: &Merging) -> Vec<&'r Run> {
    let (red_base, places) = (RedBase::read(project), merging.places());
    let waits = |run: &Run| {
        places.get(&run.id).is_some_and(|place| place.wait.is_some())
            || eligibility::landing_wait_reason(runs, merging, red_base.as_ref(), run).is_some()
    };
    let mut ready: Vec<&Run> =
        runs.with(Ownership::Queued).filter(|run| !run.needs_agent() && !waits(run)).collect();
    ready.sort_by_key(|run| places.get(&run.id).map(|place| place.number));
    ready
}

fn retry_due(project: &Project, config: &Config) -> Time {
    let last = files::modified(&project.store.dir().join(STAMP_FILE));
    last.map_or(Time(0), |last| last.due_after(config.limits.poll.0))
}

pub(super) fn due_time(project: &Project, config: &Config, runs: &Runs, merging: &Merging) -> Option<Time> {
    let is_blocked = runs.open.iter().any(|open| is_blocked_for_now(open.ownership, &open.run));
    (is_blocked || !ready(project, runs, merging).is_empty()).then(|| retry_due(project, config))
}

pub(super) fn retry(project: &Project, config: &Config, scope: Scope, waker: &mut Waker) -> Result<()> {
    if !scope.includes(retry_due(project, config)) {
        return Ok(());
    }
    if let Err(error) = land::lock::try_recover(project, config.limits.check.0) {
        console::say(&crate::error::describe(&error));
    }
    files::touch(&project.store.dir().join(STAMP_FILE), SystemTime::now())?;
    for open in Runs::load(project)?.open.iter().filter(|open| is_blocked_for_now(open.ownership, &open.run))
    {
        resume(project, config, &open.run, is_blocked_for_now, waker)?;
    }
    // Each landing may give the next run its turn.
    'turns: loop {
        let ((merging, runs), fleet) = (Merging::load(project)?, Fleet::load(project)?);
        for run in ready(project, &runs, &merging) {
            let is_allowed = fleet.allows(run.mode) || !merging.has(&run.id);
            if is_allowed && resume(project, config, run, is_finished_work, waker)? {
                continue 'turns;
            }
        }
        return Ok(());
    }
}

/// Takes the run as far as it goes, and returns whether it got it.
pub(super) fn resume(
    project: &Project,
    config: &Config,
    run: &Run,
    wanted: fn(Ownership, &Run) -> bool,
    waker: &mut Waker,
) -> Result<bool> {
    if waker.should_quit() {
        return Ok(false);
    }
    if BranchTrust::load(project)?.task_blocker(&run.task_id).is_some() {
        // Nobody will take it, so it must not keep others waiting.
        Merging::update(project, |merging, _| merging.leave(&run.id))?;
        return Ok(false);
    }
    let Some(locked) = LockedRun::take(project, &run.task_id, wanted)? else { return Ok(false) };
    let run = steps::resume(locked, config, &TickHost, waker)?;
    if !waker.should_quit() && run.needs_agent() {
        dispatch::dispatch_if_supervised(project, &run)?;
    }
    Ok(true)
}
