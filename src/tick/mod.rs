//! The periodic work, as one idempotent function. Nothing here starts an agent in its own process.

mod polls;
mod reminders;
mod ticker;
mod watches;

use std::time::SystemTime;

use anyhow::Result;

pub use self::watches::{deliver_events, hold_stream};
pub use self::{polls::poll_pull_request, ticker::Ticker};
use crate::config::Config;
use crate::dispatch;
use crate::land;
use crate::project::{BranchTrust, Project};
use crate::queue::{LockedRun, Ownership, Runs, pause, recover};
use crate::run::Run;
use crate::steps;
use crate::store::LockName;
use crate::sys::{clock::Time, console, files, lock::Lock, waker::Waker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Does all the work, due or not.
    Everything,
    /// Does what is due, and skips what another tick is doing.
    Due,
}

impl Scope {
    fn includes(self, due: Time) -> bool {
        self == Scope::Everything || due <= Time::now()
    }
}

/// Its modification time says when landings were last retried.
const STAMP_FILE: &str = "ticked";

/// Returns whether a run can advance with neither an agent nor a person.
fn can_advance(ownership: Ownership, run: &Run) -> bool {
    match ownership {
        Ownership::Parked => run.parked().is_some_and(|parked| parked.retry),
        Ownership::Queued => !run.needs_agent(),
        _ => false,
    }
}

fn landings_due(project: &Project, config: &Config) -> Time {
    let last = files::modified(&project.store.dir().join(STAMP_FILE));
    last.map_or(Time(0), |last| last.plus(config.limits.poll.0))
}

/// Returns when a tick next has something to do.
fn next_due(project: &Project, config: &Config) -> Result<Option<Time>> {
    if watches::deliverable(project).next().is_some() {
        return Ok(Some(Time(0)));
    }
    let runs = Runs::load(project)?;
    let mut times = polls::due_times(project, config, &runs);
    times.extend(runs.with(Ownership::Parked).filter_map(|run| reminders::due(run, config)));
    times.extend(project.store.usage_limits().iter().map(|limit| limit.until));
    if runs.open.iter().any(|open| can_advance(open.ownership, &open.run)) {
        times.push(landings_due(project, config));
    }
    if runs.open.iter().any(|open| matches!(open.ownership, Ownership::Orphaned | Ownership::ClaimExpired)) {
        times.push(Time(0));
    }
    Ok(times.into_iter().min())
}

pub fn tick(project: &Project, scope: Scope) -> Result<()> {
    // Reminders fire outside the tick's lock, which a landing holds for as long as its check takes.
    let reminded = reminders::fire(project, scope);
    let local = tick_local(project, scope);
    deliver_events(project);
    local.and(polls::tick(project, scope)).and(reminded)
}

fn tick_local(project: &Project, scope: Scope) -> Result<()> {
    let lock = match scope {
        Scope::Everything => Some(project.store.lock(LockName::Tick)?),
        Scope::Due => Lock::try_take(&project.store.lock_path(LockName::Tick))?,
    };
    let Some(_lock) = lock else { return Ok(()) };
    for id in recover::all(project)? {
        console::say(&format!("{id}: recovered"));
    }
    pause::end_usage_limits(project, Time::now())?;
    let config = project.config()?;
    if let Ok(base) = project.base(&config) {
        project.clear_resolved_notices(&base);
    }
    if scope.includes(landings_due(project, &config)) {
        if let Err(error) = land::lock::try_recover(project, config.limits.check.0) {
            console::say(&crate::error::describe(&error));
        }
        files::touch(&project.store.dir().join(STAMP_FILE), SystemTime::now())?;
        retry_landings(project, &config)?;
    }
    Ok(())
}

fn retry_landings(project: &Project, config: &Config) -> Result<()> {
    let trust = BranchTrust::load(project)?;
    let mut waker = Waker::with_signals()?;
    for open in Runs::load(project)?.open.iter().filter(|open| can_advance(open.ownership, &open.run)) {
        let id = &open.run.task_id;
        if waker.should_quit() || trust.task_blocker(id).is_some() {
            continue;
        }
        let Some(locked) = LockedRun::take(project, id, can_advance)? else { continue };
        let run = steps::resume(locked, config, &mut waker)?;
        if !waker.should_quit() {
            dispatch::dispatch_if_supervised(project, &run)?;
        }
    }
    Ok(())
}
