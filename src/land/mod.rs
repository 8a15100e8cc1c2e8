//! Worktrees, checks and landing: every step of a run that needs no agent.

pub mod base;
mod check;
pub mod clean;
mod commit;
pub mod diff;
mod doubts;
mod fork;
mod inner;
mod journal;
mod merge;
pub mod pr;
pub mod removal;
pub mod repair;
pub mod rescue;
pub mod undo;
pub mod workspace;

use anyhow::{Result, bail};

use crate::{
    config::Config,
    error,
    queue::{Board, Held, Interrupt, Project, Tenure, Work, control::not_now, recover},
    run::{Gate, Hold, Outcome, Owner, Role, Run, Step},
    sys::{git::Setback, process::Identity, text, waker::Waker},
};

/// Takes the run through its steps until it is parked, queued or finished.
/// `start` takes the steps that need an agent. `before` is the hold that the run has just left, if any.
pub fn drive(work: &mut Work, before: Option<&Hold>, start: impl Fn(&mut Work) -> Result<()>) -> Result<()> {
    let mut setbacks = 0;
    while work.is_in_hand() {
        work.host.show(&work.run);
        let taken = match (work.go_on(), work.run.step.clone()) {
            (Err(Interrupt::Quit), Step::Close | Step::CleanUp) | (Ok(()), _) => {
                take_step(work, before, &start)
            }
            (Err(interrupt), _) => Err(interrupt.into()),
        };
        setbacks = match taken {
            // Every step can be taken again from its start, as it is after the death of a worker.
            Err(error) if work.is_in_hand() && Setback::allows_retry(&error, setbacks) => {
                work.log(&format!("{error:#}; trying again"));
                work.end_processes()?;
                setbacks + 1
            }
            Err(error) => meet_error(work, error, before).map(|()| 0)?,
            Ok(()) => 0,
        };
    }
    work.host.show(&work.run);
    work.tell(&summary(&work.run));
    Ok(())
}

fn take_step(work: &mut Work, before: Option<&Hold>, start: impl Fn(&mut Work) -> Result<()>) -> Result<()> {
    if !matches!(work.run.step, Step::Park | Step::Fail) || work.run.chore().is_some() {
        journal::settle_run(work)?;
    }
    match work.run.step.clone() {
        Step::Claimed => bail!("a claim from a shell has no steps to take"),
        Step::Start { .. } => start(work),
        Step::Running => work.take_stock(),
        Step::Park => work.park_for_person(),
        Step::Fail if work.run.chore().is_some() => repair::give_up(work),
        Step::Fail => work.finish(Outcome::Failed),
        Step::Check { no_changes } => check::check(work, no_changes),
        Step::Land | Step::PullRequest { .. } if pr::is_wanted(work) => pr::propose(work),
        Step::PullRequest { .. } => work.turn_to(Step::Land),
        Step::Land => merge::land(work, before),
        Step::MoveBase { from, to } => merge::resume_move(work, &from, &to),
        Step::Close => merge::close(work),
        Step::CleanUp => removal::clean_up(work),
    }
}

/// Whatever went wrong, the run ends up where a person can see it, with its work intact.
fn meet_error(work: &mut Work, error: anyhow::Error, before: Option<&Hold>) -> Result<()> {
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
        Step::Fail if work.run.chore().is_none() => Err(error),
        Step::Start { .. } | Step::Running => {
            work.run.turn_to_failure(reason);
            work.save()
        }
        Step::Check { .. } | Step::Land | Step::Fail => {
            // A person will look into the worktree, and must find the branch there and not a trial merge.
            if let Err(error) = rescue::restore(work) {
                work.log(&format!("the worktree is not back on its branch: {error:#}"));
            }
            work.park_at(Gate::Blocked, reason, error.is::<journal::Unsettled>(), before)
        }
        Step::MoveBase { .. } | Step::Close => work.park_at(Gate::Blocked, reason, true, before),
        Step::CleanUp if work.run.workspace.is_some() => removal::leave_behind(work, &reason),
        Step::CleanUp => Err(error),
    }
}

/// How a run was left, in a line.
pub fn summary(run: &Run) -> String {
    let first_line = |text: &str| text::fit(text.lines().next().unwrap_or_default(), 300);
    let note = first_line(run.note.as_deref().unwrap_or_default());
    match (run.ending.as_ref().map(|ending| ending.outcome), &run.hold) {
        (Some(Outcome::Closed), _) => "closed".to_owned(),
        (Some(Outcome::Cancelled), _) => note,
        (Some(_), _) => format!("failed: {note}"),
        (None, Some(Hold { gate: Some(gate), reason, .. })) => format!("{gate}: {}", first_line(reason)),
        (None, Some(hold)) => format!("needs a person: {}", first_line(&hold.reason)),
        (None, None) if run.chore().is_some() => "queued for a repair of its branch".to_owned(),
        (None, None) => "queued".to_owned(),
    }
}

/// Goes on with a parked or queued run in this process, as far as that needs no agent.
pub fn carry_on(mut held: Held, config: &Config, waker: &mut Waker) -> Result<Run> {
    let before = held.run.hold.clone();
    held.adopt(Owner::Worker { process: Identity::current()?, role: Role::Command })?;
    let mut work = Work::begin(held, config, &(), waker)?;
    drive(&mut work, before.as_ref(), |work| work.requeue())?;
    Ok(work.held.run)
}

/// `crank land`: a person's word that the work may land. It still has to pass the check.
pub fn approve(project: &Project, id: &str) -> Result<Run> {
    let config = project.config()?;
    recover::all(project)?;
    let can_land = |tenure, run: &Run| match tenure {
        Tenure::Parked => run.hold.as_ref().is_some_and(|hold| hold.gate.is_some()),
        Tenure::Queued => !run.step.needs_agent(),
        _ => false,
    };
    let Some(mut held) = Held::take(project, id, can_land)? else {
        return Err(not_now(id, Board::look(project)?.require(id)?, "land"));
    };
    held.run.approved = true;
    carry_on(held, &config, &mut Waker::with_signals()?)
}
