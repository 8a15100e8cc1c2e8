//! A look's short holds on a run. Each makes sure that the run is still as the look saw it.

use anyhow::Result;

use super::decide::Wait;
use crate::config::Config;
use crate::error;
use crate::project::Project;
use crate::queue::{LockedRun, Ownership};
use crate::run::{Gate, Owner, Parked, Run, WorkerKind};
use crate::runner::RunContext;
use crate::steps;
use crate::store::events::Kind;
use crate::sys::{clock::Time, console, process::ProcessId, waker::Waker};
use crate::worktree::prepare;

/// `None` if a person or a worker has got to it first.
pub fn take<'p>(project: &'p Project, seen: &Run) -> Result<Option<LockedRun<'p>>> {
    LockedRun::take(project, &seen.task_id, |tenure, run| {
        matches!(tenure, Ownership::Parked | Ownership::Queued)
            && (&run.id, run.bucket, &run.step) == (&seen.id, seen.bucket, &seen.step)
            && run.attempts.len() == seen.attempts.len()
            && !project.store.cancel_requested(&run.id)
    })
}

/// Parks the run with no alert, and takes away the one that stood.
pub fn park_quietly(held: &mut LockedRun, gate: Gate, reason: String) -> Result<()> {
    let as_known =
        Parked { gate: Some(gate.clone()), reason: reason.clone(), retry: false, alerted: Time::now() };
    held.clear_alert();
    held.park_at(gate, reason, false, Some(&as_known))
}

/// Stores the gate, unless that is how it stands already.
pub fn wait(project: &Project, seen: &Run, wait: &Wait, url: Option<&str>) -> Result<()> {
    let reason = match (url, wait.reason.split_once('\n')) {
        (Some(url), Some((first, rest))) => format!("{first} ({url})\n{rest}"),
        (Some(url), None) => format!("{} ({url})", wait.reason),
        (None, _) => wait.reason.clone(),
    };
    let stands = |run: &Run| {
        run.parked
            .as_ref()
            .is_some_and(|hold| hold.gate.as_ref() == Some(&wait.gate) && hold.reason == reason)
    };
    if stands(seen) {
        return Ok(());
    }
    let Some(mut held) = take(project, seen)?.filter(|held| !stands(&held.run)) else { return Ok(()) };
    if wait.calls {
        held.park_at(wait.gate.clone(), reason, false, None)?;
    } else {
        held.event(Kind::Gated, Some(&format!("{}: {reason}", wait.gate)));
        park_quietly(&mut held, wait.gate.clone(), reason)?;
    }
    console::say(&format!("{}: {}", seen.task_id, steps::summary(&held.run)));
    Ok(())
}

/// Works on the run as its owner. `None` if it could not be had. Unless `act` lets go of it, it waits as before.
/// `act` must start no check and no agent: their supervision would collect the children of other threads.
pub fn work_on<T>(
    project: &Project,
    config: &Config,
    seen: &Run,
    act: impl FnOnce(&mut RunContext) -> Result<T>,
) -> Result<Option<T>> {
    let Some(mut held) = take(project, seen)? else { return Ok(None) };
    let (before, mut waker) = (held.run.parked.clone(), Waker::default());
    held.adopt(Owner::Worker { process: ProcessId::current()?, role: WorkerKind::Command })?;
    let mut work = RunContext::begin(held, config, &(), &mut waker)?;
    let acted = act(&mut work);
    if work.is_in_hand() {
        match (&acted, &before) {
            (Err(error), _) => work.park_at(Gate::Blocked, error::describe(error), false, before.as_ref())?,
            (Ok(_), Some(Parked { gate: Some(gate), reason, retry, .. })) => {
                work.park_at(gate.clone(), reason.clone(), *retry, before.as_ref())?;
            }
            (Ok(_), _) => work.requeue()?,
        }
    }
    acted.map(Some)
}

/// Making it anew would run `setup`, which is a worker's job.
pub fn require_worktree(work: &RunContext) -> Result<()> {
    if prepare::is_worktree(work.project, &work.workspace()?.path) {
        return Ok(());
    }
    Err(error::failure("its worktree is gone", format!("`crank land {}` makes it again", work.run.task_id)))
}
