//! The periodic work, as one idempotent function. Nothing here starts an agent in its own process.

mod fleet;
mod landings;
mod polls;
mod reminders;
mod stale_alerts;
mod ticker;
mod turns;
mod watches;

use anyhow::Result;

pub use self::watches::{deliver_events, hold_stream};
pub use self::{polls::poll_pull_request, ticker::Ticker};
use crate::config::Config;
use crate::project::Project;
use crate::queue::{Merging, Ownership, budget::DailyOverrun, pause, recover, stalls};
use crate::store::LockName;
use crate::sys::{clock::Time, console, lock::Lock, waker::Waker};
use crate::team::{self, When};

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

/// Returns when a tick next has something to do.
fn next_due(project: &Project, config: &Config) -> Result<Option<Time>> {
    if watches::deliverable(project).next().is_some() {
        return Ok(Some(Time(0)));
    }
    let (merging, runs) = Merging::load(project)?;
    let mut times = polls::due_times(project, config, &runs);
    times.extend(team::due_time(project, config));
    // A shell holds the run's lock, so its reminder could not be fired.
    let unattended =
        runs.with(Ownership::Parked).filter(|run| project.store.shell_of(&run.task_id).is_none());
    times.extend(unattended.filter_map(|run| reminders::due(run, config)));
    times.extend(project.store.usage_limits().iter().map(|limit| limit.until));
    times.extend(project.store.outages().iter().map(|outage| outage.expires()));
    times.extend(landings::due_time(project, config, &runs, &merging));
    times.extend(turns::due_time(project, config, &runs, &merging)?);
    if stale_alerts::exist(project, &runs)
        || project.store.shells().iter().any(|shell| !shell.is_open())
        || DailyOverrun::is_alert_stale(project, &runs, &config.limits)
        || stalls::is_alert_due(project, &stalls::find(project, &runs, &merging, config.limits.wedge.0))
    {
        times.push(Time(0));
    }
    if runs.open.iter().any(|open| matches!(open.ownership, Ownership::Orphaned | Ownership::ClaimExpired)) {
        times.push(Time(0));
    }
    Ok(times.into_iter().min())
}

pub fn tick(project: &Project, scope: Scope) -> Result<()> {
    // Alerts are raised outside the tick's lock, which a landing holds for as long as its check takes.
    let reminded = reminders::fire(project, scope)
        .and_then(|()| alert_stalls(project))
        .and_then(|()| stale_alerts::remove(project));
    let mut waker = Waker::with_signals()?;
    let shared = poll_team(project, scope);
    let local = tick_local(project, scope, &mut waker)
        .and_then(|()| turns::take(project, &project.config()?, &mut waker));
    team::settle(project);
    deliver_events(project);
    local.and(polls::tick(project, scope)).and(reminded).and(shared)
}

/// It comes before the landings that wait for the remote, and holds no lock that they need.
fn poll_team(project: &Project, scope: Scope) -> Result<()> {
    let when = if scope == Scope::Everything { When::Now } else { When::Due };
    team::poll(project, &project.config()?, when)
}

fn alert_stalls(project: &Project) -> Result<()> {
    let (merging, runs) = Merging::load(project)?;
    stalls::update_alert(project, &stalls::find(project, &runs, &merging, project.config()?.limits.wedge.0))
}

fn tick_local(project: &Project, scope: Scope, waker: &mut Waker) -> Result<()> {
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
    DailyOverrun::end_stale_alert(project, &config.limits)?;
    if let Ok(base) = project.base(&config) {
        project.clear_resolved_notices(&base);
    }
    turns::retry_base(project, &config, scope, waker)?;
    landings::retry(project, &config, scope, waker)
}
