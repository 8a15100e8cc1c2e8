//! Lands finished work that no worker is free to take, and tries blocked landings and a red base again.

use std::time::SystemTime;

use anyhow::Result;

use super::Scope;
use crate::config::Config;
use crate::dispatch::{self, eligibility};
use crate::land;
use crate::project::{BranchTrust, Project};
use crate::queue::{LockedRun, Merging, Ownership, RedBase, Runs};
use crate::run::Run;
use crate::runner::Host;
use crate::steps;
use crate::sys::{clock::Time, console, files, waker::Waker};
use crate::words::Supervision;

/// Its modification time says when landings were last retried.
const STAMP_FILE: &str = "ticked";

struct TickHost;

impl Host for TickHost {
    fn has_other_work(&self) -> bool {
        true
    }
}

fn is_blocked_for_now(ownership: Ownership, run: &Run) -> bool {
    ownership == Ownership::Parked && run.parked().is_some_and(|parked| parked.retry)
}

fn is_finished_work(ownership: Ownership, run: &Run) -> bool {
    ownership == Ownership::Queued && !run.needs_agent()
}

/// Returns the queued runs that can advance now, with neither an agent nor a person.
fn ready<'r>(project: &Project, runs: &'r Runs, merging: &Merging) -> Vec<&'r Run> {
    let (red_base, places) = (RedBase::read(project), merging.places());
    let waits = |run: &Run| {
        places.get(&run.id).is_some_and(|place| place.wait.is_some())
            || eligibility::landing_wait_reason(runs, merging, red_base.as_ref(), run).is_some()
    };
    runs.with(Ownership::Queued).filter(|run| !run.needs_agent() && !waits(run)).collect()
}

fn retry_due(project: &Project, config: &Config) -> Time {
    let last = files::modified(&project.store.dir().join(STAMP_FILE));
    last.map_or(Time(0), |last| last.due_after(config.limits.poll.0))
}

/// Returns when there is something to do. What a free worker will take is left to it, for its pane to show.
pub(super) fn due_times(
    project: &Project,
    config: &Config,
    runs: &Runs,
    merging: &Merging,
) -> Result<Vec<Time>> {
    let ready = ready(project, runs, merging);
    let base_due = RedBase::read(project).map(|red| red.due(project, config));
    let mut times = Vec::new();
    if !ready.is_empty() || runs.open.iter().any(|open| is_blocked_for_now(open.ownership, &open.run)) {
        times.push(retry_due(project, config));
    }
    // Others may be waiting behind these.
    let pressing: Vec<&Run> =
        ready.into_iter().filter(|run| merging.has(&run.id) || run.awaited().is_some()).collect();
    if pressing.is_empty() && base_due.is_none() {
        return Ok(times);
    }
    let is_free = |worker| runs.is_free(project, worker) && worker.process.is_running();
    let workers = project.store.live_workers()?;
    let has_free_worker = workers.iter().any(is_free);
    if pressing.iter().any(|run| !has_free_worker || run.mode == Supervision::Supervised) {
        times.push(Time(0));
    }
    times.extend(base_due.filter(|_| !has_free_worker));
    Ok(times)
}

pub(super) fn advance(project: &Project, config: &Config, scope: Scope) -> Result<()> {
    let trust = BranchTrust::load(project)?;
    let mut waker = Waker::with_signals()?;
    if RedBase::read(project).is_some_and(|red| scope.includes(red.due(project, config)))
        && trust.config_blocker().is_none()
    {
        steps::base_retry::retry(project, config, &TickHost, &mut waker)?;
    }
    let is_retry_due = scope.includes(retry_due(project, config));
    if is_retry_due {
        if let Err(error) = land::lock::try_recover(project, config.limits.check.0) {
            console::say(&crate::error::describe(&error));
        }
        files::touch(&project.store.dir().join(STAMP_FILE), SystemTime::now())?;
        for open in
            Runs::load(project)?.open.iter().filter(|open| is_blocked_for_now(open.ownership, &open.run))
        {
            resume(project, config, &open.run, is_blocked_for_now, &mut waker)?;
        }
    }
    // Each landing may give the next run its turn.
    'turns: loop {
        let (merging, runs) = Merging::load(project)?;
        for run in ready(project, &runs, &merging) {
            let is_due = is_retry_due || merging.has(&run.id) || run.awaited().is_some();
            if is_due && resume(project, config, run, is_finished_work, &mut waker)? {
                continue 'turns;
            }
        }
        return Ok(());
    }
}

/// Takes the run as far as it goes, and returns whether it got it.
fn resume(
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
