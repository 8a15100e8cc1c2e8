//! Worktrees, checks and landing: every step of a run that needs no agent.

pub mod check;
pub mod land;
pub mod propose;
pub mod repair;

use anyhow::{Result, bail};

use crate::config::Config;
use crate::error;
use crate::pr;
use crate::project::Project;
use crate::queue::{Board, LockedRun, Ownership, control::wrong_phase, recover};
use crate::run::{Gate, Outcome, Owner, Parked, Run, Step, WorkerKind};
use crate::runner::{Interrupt, RunContext};
use crate::sys::{git::TransientError, process::ProcessId, text, waker::Waker};
use crate::worktree::{journal, remove, rescue};

/// Takes the run through its steps until it is parked, queued or finished.
/// `start` takes the steps that need an agent. `before` is the hold that the run has just left, if any.
pub fn drive(
    work: &mut RunContext,
    before: Option<&Parked>,
    start: impl Fn(&mut RunContext) -> Result<()>,
) -> Result<()> {
    let mut setbacks = 0;
    while work.is_in_hand() {
        work.host.show(&work.run);
        let taken = match (work.check_interrupt(), work.run.step.clone()) {
            (Err(Interrupt::Quit), Step::Close | Step::CleanUp) | (Ok(()), _) => {
                take_step(work, before, &start)
            }
            (Err(interrupt), _) => Err(interrupt.into()),
        };
        setbacks = match taken {
            // Every step can be taken again from its start, as it is after the death of a worker.
            Err(error) if work.is_in_hand() && TransientError::allows_retry(&error, setbacks) => {
                work.log(&format!("{error:#}; trying again"));
                work.end_processes()?;
                setbacks + 1
            }
            Err(error) => meet_error(work, error, before).map(|()| 0)?,
            Ok(()) => 0,
        };
    }
    work.host.show(&work.run);
    work.info(&summary(&work.run));
    Ok(())
}

fn take_step(
    work: &mut RunContext,
    before: Option<&Parked>,
    start: impl Fn(&mut RunContext) -> Result<()>,
) -> Result<()> {
    if !matches!(work.run.step, Step::Park | Step::Fail) || work.run.repair().is_some() {
        journal::remove_stale_locks(work)?;
    }
    match work.run.step.clone() {
        Step::Claimed => bail!("a claim from a shell has no steps to take"),
        Step::Start { .. } => start(work),
        Step::Running => work.take_stock(),
        Step::Park => work.park_for_person(),
        Step::Fail if work.run.repair().is_some() => repair::give_up(work),
        Step::Fail => work.finish(Outcome::Failed),
        Step::Check { no_changes } => check::check(work, no_changes),
        Step::Land | Step::PullRequest { .. } if pr::is_wanted(work) => propose::propose(work),
        Step::PullRequest { .. } => work.turn_to(Step::Land),
        Step::Land => land::land(work, before),
        Step::MoveBase { from, to } => land::resume_move(work, &from, &to),
        Step::Close => land::close(work),
        Step::CleanUp => remove::clean_up(work),
    }
}

/// Whatever went wrong, the run ends up where a person can see it, with its work intact.
fn meet_error(work: &mut RunContext, error: anyhow::Error, before: Option<&Parked>) -> Result<()> {
    if !work.is_in_hand() || work.run.ending.is_some() {
        return Err(error);
    }
    work.end_processes()?;
    // A git command that was ended for an interrupt fails like any other.
    if work.interruption().is_some() {
        return work.put_down("its worker was stopped");
    }
    let reason = error::describe(&error);
    match work.run.step {
        Step::Claimed | Step::Park => Err(error),
        Step::PullRequest { .. } => work.park_at(Gate::Blocked, reason, false, before),
        Step::Fail if work.run.repair().is_none() => Err(error),
        Step::Start { .. } | Step::Running => {
            work.run.turn_to_failure(reason);
            work.save()
        }
        Step::Check { .. } | Step::Land | Step::Fail => {
            // A person will look into the worktree, and must find the branch there and not a trial merge.
            if let Err(error) = rescue::restore(work) {
                work.log(&format!("the worktree is not back on its branch: {error:#}"));
            }
            work.park_at(Gate::Blocked, reason, error.is::<journal::RecoveryPending>(), before)
        }
        Step::MoveBase { .. } | Step::Close => work.park_at(Gate::Blocked, reason, true, before),
        Step::CleanUp if work.run.worktree.is_some() => remove::leave_behind(work, &reason),
        Step::CleanUp => Err(error),
    }
}

/// How a run was left, in a line.
pub fn summary(run: &Run) -> String {
    let first_line = |text: &str| text::truncate(text.lines().next().unwrap_or_default(), 300);
    let note = first_line(run.note.as_deref().unwrap_or_default());
    match (run.ending.as_ref().map(|ending| ending.outcome), &run.parked) {
        (Some(Outcome::Closed), _) => "closed".to_owned(),
        (Some(Outcome::Cancelled), _) => note,
        (Some(_), _) => format!("failed: {note}"),
        (None, Some(Parked { gate: Some(gate), reason, .. })) => format!("{gate}: {}", first_line(reason)),
        (None, Some(hold)) => format!("needs a person: {}", first_line(&hold.reason)),
        (None, None) if run.repair().is_some() => "queued for a repair of its branch".to_owned(),
        (None, None) => "queued".to_owned(),
    }
}

/// Goes on with a parked or queued run in this process, as far as that needs no agent.
pub fn carry_on(mut held: LockedRun, config: &Config, waker: &mut Waker) -> Result<Run> {
    let before = held.run.parked.clone();
    held.adopt(Owner::Worker { process: ProcessId::current()?, role: WorkerKind::Command })?;
    let mut work = RunContext::begin(held, config, &(), waker)?;
    drive(&mut work, before.as_ref(), |work| work.requeue())?;
    Ok(work.held.run)
}

/// `crank land`: a person's word that the work may land. It still has to pass the check.
pub fn approve(project: &Project, id: &str) -> Result<Run> {
    let config = project.config()?;
    recover::all(project)?;
    let can_land = |tenure, run: &Run| match tenure {
        Ownership::Parked => run.parked.as_ref().is_some_and(|hold| hold.gate.is_some()),
        Ownership::Queued => !run.step.needs_agent(),
        _ => false,
    };
    let Some(mut held) = LockedRun::take(project, id, can_land)? else {
        return Err(wrong_phase(id, Board::load(project)?.require(id)?, "land"));
    };
    held.run.approved = true;
    carry_on(held, &config, &mut Waker::with_signals()?)
}
