//! What a person does to a task: cancel, retry, answer, close, reopen; and to the queue: pause, resume.

use std::time::Duration;

use anyhow::Result;

use super::{Board, LockedBoard, LockedRun, Ownership, Phase, Runs, claim::new_run, recover};
use crate::alert::Cause;
use crate::error::{failure, refused, usage};
use crate::project::Project;
use crate::run::{Answer, Bucket, Gate, Outcome, Run, StartReason, Step, WorktreeState};
use crate::store::{LockName, events::Kind};
use crate::sys::clock::{self, Time};
use crate::sys::{console, files};
use crate::task::Status;

/// Long enough for an agent's grace period and a git command.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(60);
const PAUSE_ALERT: &str = "pause";

/// The refusal for a task in the wrong phase.
pub fn wrong_phase(id: &str, phase: Phase, what: &str) -> anyhow::Error {
    refused(format!("cannot {what} {id}: it is {phase}"), format!("`crank why {id}` says what can be done"))
}

fn is_unowned(tenure: Ownership, _: &Run) -> bool {
    matches!(tenure, Ownership::Parked | Ownership::Queued | Ownership::Claimed | Ownership::ClaimExpired)
}

fn can_be_taken_up(tenure: Ownership, run: &Run) -> bool {
    tenure == Ownership::Parked && !run.step.is_committed()
}

/// Returns once the run has ended and its processes are gone. Its worktree and branch stay.
pub fn cancel(project: &Project, id: &str) -> Result<()> {
    let run = {
        let board = LockedBoard::lock(project)?;
        let Some(open) = board.runs.of(id) else { return Err(wrong_phase(id, board.require(id)?, "cancel")) };
        if open.run.step.is_committed() {
            let hint = format!("`crank undo {id}` reverts it");
            return Err(refused(
                format!("cannot cancel {id}: its work is on the base already, or on its way there"),
                hint,
            ));
        }
        project.store.request_cancel(&open.run.id)?;
        open.run.id.clone()
    };
    let is_over = || -> Result<bool> {
        recover::all(project)?;
        if let Some(mut held) =
            LockedRun::take(project, id, |tenure, it| it.id == run && is_unowned(tenure, it))?
        {
            held.end_processes()?;
            held.cancel()?;
        }
        Ok(Runs::load(project)?.of(id).is_none_or(|open| open.run.id != run))
    };
    clock::poll_until(CANCEL_TIMEOUT, || is_over().map(|over| over.then_some(())).transpose()).unwrap_or_else(
        || {
            Err(failure(
                format!("{id} has not stopped yet"),
                "the cancel stands, and takes effect as soon as its owner looks",
            ))
        },
    )
}

/// What `retry` or `answer` has left behind.
pub enum Requeued {
    /// For a worker to take.
    Queued(Box<Run>),
    /// It was last claimed from a shell, and can be claimed again.
    Ready,
}

pub fn retry(project: &Project, id: &str, fresh: bool) -> Result<Requeued> {
    recover::all(project)?;
    if let Some(mut parked) = LockedRun::take(project, id, can_be_taken_up)? {
        // It ends as a failure, so that a crash before the new run exists leaves it waiting for a person.
        let reason = parked.run.parked.as_ref().map(|hold| hold.reason.clone());
        parked.run.turn_to_failure(reason.unwrap_or_default());
        parked.finish(Outcome::Superseded)?;
    }
    run_again(project, id, "retry", |run| {
        if let Some(workspace) = run.worktree.as_mut().filter(|_| fresh) {
            workspace.state = WorktreeState::Discard;
            run.step = Step::Start { brief: StartReason::First };
        }
    })
}

pub fn answer(project: &Project, id: &str, text: &str) -> Result<Requeued> {
    if text.trim().is_empty() {
        return Err(usage(
            "the answer is empty",
            format!("to run it again without one, use `crank retry {id}`"),
        ));
    }
    recover::all(project)?;
    let add_answer = |run: &mut Run, question: Option<String>| {
        run.answers.push(Answer { question, text: text.to_owned(), time: Time::now() });
        run.step = Step::Start { brief: StartReason::Answered };
    };
    let again = match LockedRun::take(project, id, can_be_taken_up)? {
        // Nobody but another shell claim can take it up, and that one finds the answer in the file.
        Some(mut held) if held.run.from_shell => {
            let question = held.run.parked.take().map(|hold| hold.reason);
            add_answer(&mut held.run, question);
            let section = Answer::section(&held.run.answers);
            project.tasks.edit(id, |document| {
                document.append(&section);
                Ok(())
            })?;
            held.finish(Outcome::Released)?;
            Requeued::Ready
        }
        Some(mut held) => {
            let hold = held.run.parked.clone().filter(|hold| hold.gate != Some(Gate::WaitingApproval));
            add_answer(&mut held.run, hold.map(|hold| hold.reason));
            let run = &mut held.run;
            (run.verb, run.note, run.approved, run.check_failures, run.restarts) = (None, None, false, 0, 0);
            held.clear_alert();
            held.requeue()?;
            Requeued::Queued(Box::new(held.run))
        }
        None => run_again(project, id, "answer", |run| add_answer(run, None))?,
    };
    if let Requeued::Queued(run) = &again {
        project.store.log_event(Kind::Answered, Some(run), Some(text));
    }
    Ok(again)
}

/// Starts over with a task that has failed or needs a person, in a new run.
fn run_again(project: &Project, id: &str, what: &str, adjust: impl FnOnce(&mut Run)) -> Result<Requeued> {
    let board = LockedBoard::lock(project)?;
    let (phase, past) = (board.require(id)?, board.history(id));
    let is_old_copy =
        phase == Phase::Closed && board.list.task(id).is_some_and(|task| task.status != Status::Closed);
    // A closed task's continuation has failed. It runs again, and the task stays closed.
    let is_continuation = phase == Phase::Closed && past.failed_continuation().is_some();
    let is_stuck = matches!(phase, Phase::Failed | Phase::NeedsHuman) || is_continuation;
    if board.runs.of(id).is_some() || !(is_stuck || is_old_copy) {
        return Err(wrong_phase(id, phase, what));
    }
    let is_not_open =
        project.tasks.read(id).is_some_and(|task| task.is_ok_and(|it| it.status != Status::Open));
    if is_not_open && !is_continuation {
        let Some(files) = project.tasks.try_lock()? else {
            await_task_files(board)?;
            return run_again(project, id, what, adjust);
        };
        project.tasks.edit_under(&files, id, |document| document.set_status(Status::Open))?;
    }
    set_aside_damaged(&board, id)?;
    let task = project.tasks.task(id)?;
    let is_for_workers = past.mode.is_some() || past.last_run.is_none();
    let mut run =
        Run { agent: past.agent.clone(), ..new_run(&task, past.mode.unwrap_or(task.supervision), past) };
    adjust(&mut run);
    let is_blocked = board.blockers(&task).next().is_some() && !is_continuation;
    let again = if is_for_workers && !is_blocked {
        board.enqueue(&run)?;
        Requeued::Queued(Box::new(run.clone()))
    } else {
        Requeued::Ready
    };
    project.store.update_ledger(id, |entry| {
        (entry.failure, entry.answers) = (None, run.answers);
        entry.closed_texts.retain(|_| is_continuation);
        if matches!(again, Requeued::Ready) {
            entry.worktree = run.worktree;
        }
    })?;
    project.store.notify_waiters();
    project.clear_alert(Cause::Task(id))?;
    Ok(again)
}

/// Not under the queue lock: a landing keeps the task files for as long as the user's hooks take, and every
/// look and claim would wait too.
fn await_task_files(board: LockedBoard) -> Result<()> {
    let project = board.project;
    drop(board);
    console::say("waiting for a landing or an edit to be done with the task files");
    project.tasks.lock().map(drop)
}

/// Moves an unreadable run out of the way, once nothing of it is left running. Its worktree stays.
fn set_aside_damaged(board: &LockedBoard, id: &str) -> Result<()> {
    let state = &board.project.store;
    let Some(damaged) = board.runs.damage_of(id) else { return Ok(()) };
    let lock = state.try_run_lock(id)?.ok_or_else(|| wrong_phase(id, Phase::Active, "replace the run of"))?;
    LockedRun::new(board.project, Run { id: damaged.id.clone(), ..Run::default() }, lock).end_processes()?;
    let done = state.run_dir(damaged.lane, Bucket::Done, &damaged.id);
    files::rename(&state.run_dir(damaged.lane, damaged.bucket, &damaged.id), &done)
}

fn require_no_run(board: &Board, id: &str, what: &str) -> Result<()> {
    match board.runs.of(id).and_then(Phase::of_run) {
        Some(phase) => Err(wrong_phase(id, phase, what)),
        None => board.require(id).map(drop),
    }
}

/// Sets the status in the file of a task that has no run, and makes crank's memory of it agree.
pub fn set_status(project: &Project, id: &str, status: Status) -> Result<()> {
    let board = LockedBoard::lock(project)?;
    require_no_run(&board, id, "change the status of")?;
    let Some(files) = project.tasks.try_lock()? else {
        await_task_files(board)?;
        return set_status(project, id, status);
    };
    set_aside_damaged(&board, id)?;
    if status != Status::Closed {
        project.tasks.unarchive(&files, id)?;
    }
    let before = project.tasks.read(id).and_then(Result::ok);
    if before.as_ref().is_none_or(|task| task.status != status) {
        project.tasks.edit_under(&files, id, |document| document.set_status(status))?;
    }
    project.store.update_ledger(id, |entry| {
        entry.failure = None;
        match before {
            _ if status != Status::Closed => entry.closed_texts.clear(),
            Some(task) if task.status != Status::Closed => entry.remember_closed(&[task.fingerprint]),
            _ => {}
        }
    })?;
    project.store.notify_waiters();
    project.clear_alert(Cause::Task(id))
}

pub fn pause(project: &Project, reason: &str) -> Result<()> {
    project.store.set_pause(reason)?;
    project.store.log_event(Kind::Paused, None, Some(reason));
    Ok(())
}

/// Pauses after too many failures in a row, so that an expired login cannot burn the queue.
pub fn pause_if_failing(project: &Project, max_failures: u32) -> Result<()> {
    let is_failing = || max_failures > 0 && project.store.failure_streak().len() >= max_failures as usize;
    if !is_failing() {
        return Ok(());
    }
    let _queue = project.store.lock(LockName::Queue)?;
    if !is_failing() || project.store.pause().is_some() {
        return Ok(());
    }
    let reason = format!("{max_failures} runs failed in a row");
    pause(project, &reason)?;
    project.notice(
        PAUSE_ALERT,
        "claiming is paused",
        &format!("{reason}. See `crank status`, then run `crank resume`."),
    )
}

/// Whether there was a pause to end.
pub fn resume(project: &Project) -> Result<bool> {
    let _queue = project.store.lock(LockName::Queue)?;
    project.store.end_failure_streak()?;
    let was_paused = project.store.end_pause()?;
    if was_paused {
        project.store.log_event(Kind::Resumed, None, None);
    }
    project.clear_alert(Cause::Other(PAUSE_ALERT))?;
    Ok(was_paused)
}
