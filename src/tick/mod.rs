//! The periodic work, as one repeatable function. Nothing here starts an agent in its own process.

mod polls;
mod reminders;
mod ticker;
mod watches;

use std::{path::PathBuf, time::SystemTime};

use anyhow::Result;

pub use self::{
    polls::poll_pull_request,
    ticker::Ticker,
    watches::{deliver_events, hold_stream},
};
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
    /// Due or not.
    Everything,
    /// Leaves at once if another tick is under way.
    Due,
}

/// Its modification time is when landings were last tried again.
fn stamp_path(project: &Project) -> PathBuf {
    project.store.dir().join("ticked")
}

/// Whether a run can get further with neither an agent nor a person.
fn can_go_on(tenure: Ownership, run: &Run) -> bool {
    match tenure {
        Ownership::Parked => run.parked().is_some_and(|hold| hold.retry),
        Ownership::Queued => !run.needs_agent(),
        _ => false,
    }
}

fn landings_due(project: &Project, config: &Config) -> Time {
    files::modified(&stamp_path(project)).map_or(Time(0), |last| last.plus(config.limits.poll.0))
}

/// When a tick next has something to do.
fn next_due(project: &Project, config: &Config) -> Result<Option<Time>> {
    if watches::is_delivery_due(project) {
        return Ok(Some(Time(0)));
    }
    let runs = Runs::load(project)?;
    let reminders = runs.with(Ownership::Parked).filter_map(|run| reminders::due(run, config));
    let landings = runs
        .open
        .iter()
        .any(|open| can_go_on(open.ownership, &open.run))
        .then(|| landings_due(project, config));
    let recovery = runs
        .open
        .iter()
        .any(|open| matches!(open.ownership, Ownership::Orphaned | Ownership::ClaimExpired))
        .then_some(Time(0));
    let limits = project.store.usage_limits().into_iter().map(|limit| limit.until);
    Ok(reminders
        .chain(landings)
        .chain(recovery)
        .chain(limits)
        .chain(polls::next_due(project, config, &runs))
        .min())
}

pub fn tick(project: &Project, scope: Scope) -> Result<()> {
    // Not under the tick's lock, which a landing holds for as long as its check takes.
    let reminded = reminders::fire(project, scope);
    let at_home = tick_at_home(project, scope);
    deliver_events(project);
    at_home.and(polls::tick(project, scope)).and(reminded)
}

fn tick_at_home(project: &Project, scope: Scope) -> Result<()> {
    let _tick = match scope {
        Scope::Everything => project.store.lock(LockName::Tick)?,
        Scope::Due => match Lock::try_take(&project.store.lock_path(LockName::Tick))? {
            Some(lock) => lock,
            None => return Ok(()),
        },
    };
    let is_due = |time: Time| scope == Scope::Everything || time <= Time::now();
    for id in recover::all(project)? {
        console::say(&format!("{id}: recovered"));
    }
    pause::end_usage_limits(project, Time::now())?;
    let config = project.config()?;
    if is_due(landings_due(project, &config)) {
        if let Err(error) = land::lock::try_recover(project, config.limits.check.0) {
            console::say(&crate::error::describe(&error));
        }
        files::touch(&stamp_path(project), SystemTime::now())?;
        retry_landings(project, &config)?;
    }
    Ok(())
}

fn retry_landings(project: &Project, config: &Config) -> Result<()> {
    let (foreign, mut waker) = (BranchTrust::load(project)?, Waker::with_signals()?);
    for open in Runs::load(project)?.open.iter().filter(|open| can_go_on(open.ownership, &open.run)) {
        let id = &open.run.task_id;
        if waker.told_to_quit() || foreign.task_blocker(id).is_some() {
            continue;
        }
        let Some(held) = LockedRun::take(project, id, can_go_on)? else { continue };
        let run = steps::resume(held, config, &mut waker)?;
        if !waker.told_to_quit() {
            dispatch::dispatch_if_supervised(project, &run)?;
        }
    }
    Ok(())
}
