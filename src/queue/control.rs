//! What a person does to a task: cancel, retry, answer, close and reopen.

use std::time::Duration;

use anyhow::Result;

use super::{LockedBoard, LockedRun, Ownership, Phase, Runs, claim, drafts, recover, teardown, wrong_state};
use crate::alert::Cause;
use crate::error::{failure, refused, usage};
use crate::project::Project;
use crate::run::{Answer, Bucket, Gate, Outcome, Release, Run, StartReason};
use crate::store::events::Kind;
use crate::sys::{clock, console, files};
use crate::task::Status;
use crate::words::State;

/// Long enough for an agent's grace period and a git command.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(60);

fn can_be_sent_back(ownership: Ownership, run: &Run) -> bool {
    ownership == Ownership::Parked && !run.is_committed()
}

/// Returns once the run has ended and its processes are gone. Its worktree and branch stay.
pub fn cancel(project: &Project, id: &str) -> Result<()> {
    let board = LockedBoard::lock(project)?;
    board.refuse_teammates(id, "cancel")?;
    let Some(open) = board.runs.of(id) else { return Err(board.refusal(id, "cancel")) };
    if open.run.is_committed() {
        let message = format!("cannot cancel {id}: its commit is already on the base branch, or about to be");
        return Err(refused(message, format!("run `crank undo {id}` to revert it")));
    }
    project.store.request_cancel(&open.run.id)?;
    let run = open.run.clone();
    drop(board);
    let hint = "cancellation was requested; the worker will act on it shortly";
    clock::poll_until(CANCEL_TIMEOUT, || finish_cancelled(project, &run).transpose())
        .unwrap_or_else(|| Err(failure(format!("{id} has not stopped yet"), hint)))
}

/// Ends a cancelled run that has no owner to do so. Returns `None` while the run is unfinished.
fn finish_cancelled(project: &Project, cancelled: &Run) -> Result<Option<()>> {
    recover::all(project)?;
    let is_unowned = |ownership, run: &Run| {
        run.id == cancelled.id && !matches!(ownership, Ownership::Owned | Ownership::Orphaned)
    };
    if let Some(run) = LockedRun::take(project, &cancelled.task_id, is_unowned)? {
        run.stop_processes()?;
        run.release(Release::cancel())?;
    }
    let is_over = Runs::load(project)?.of(&cancelled.task_id).is_none_or(|open| open.run.id != cancelled.id);
    Ok(is_over.then_some(()))
}

/// What `retry` or `answer` has made of a task.
pub enum Requeued {
    /// A run waits for a worker.
    Queued(Box<Run>),
    /// It has no run, and can be claimed again.
    Ready,
}

#[derive(Clone, Copy)]
enum Rerun<'a> {
    Retry,
    Fresh,
    Answer(&'a str),
}

pub fn retry(project: &Project, id: &str, fresh: bool) -> Result<Requeued> {
    recover::all(project)?;
    let rerun = if fresh { Rerun::Fresh } else { Rerun::Retry };
    let Some(run) = LockedRun::take(project, id, can_be_sent_back)? else {
        return run_again(project, id, rerun);
    };
    // It ends as a failure, so that a crash before the new run exists leaves it waiting for a person.
    let reason = run.parked().map(|parked| parked.reason.clone()).unwrap_or_default();
    run_again(project, &run.release(Release::Abort(Outcome::Superseded, reason))?.task_id, rerun)
}

pub fn answer(project: &Project, id: &str, text: &str) -> Result<Requeued> {
    if text.trim().is_empty() {
        return Err(usage(
            "the answer is empty",
            format!("to run it again without one, use `crank retry {id}`"),
        ));
    }
    crate::sys::text::require_short("answer", text)?;
    recover::all(project)?;
    let requeued = match LockedRun::take(project, id, can_be_sent_back)? {
        Some(run) => answer_parked(run, id, text)?,
        None => run_again(project, id, Rerun::Answer(text))?,
    };
    if let Requeued::Queued(run) = &requeued {
        project.store.log_event(Kind::Answered, Some(run), Some(text));
    }
    Ok(requeued)
}

fn answer_parked(mut run: LockedRun, id: &str, text: &str) -> Result<Requeued> {
    let question = run.parked().filter(|parked| parked.gate != Some(Gate::WaitingApproval));
    let answer = Answer::new(question.map(|parked| parked.reason.clone()), text);
    run.answers.push(answer);
    if !run.is_from_shell() {
        let queued = run.release(Release::SendBack { reason: StartReason::Answered, note: None })?;
        return Ok(Requeued::Queued(Box::new(queued)));
    }
    // Only another shell claim can continue it, and that one finds the answer in the file.
    run.project.tasks.edit(id, |document| {
        document.append(&Answer::section(&run.answers));
        Ok(())
    })?;
    run.release(Release::Finish(Outcome::Released))?;
    Ok(Requeued::Ready)
}

/// Gives a task that has failed or needs a person a new run.
fn run_again(project: &Project, id: &str, rerun: Rerun) -> Result<Requeued> {
    let board = LockedBoard::lock(project)?;
    let phase = board.require(id)?;
    let mut history = board.history(id);
    let is_old_copy =
        phase == Phase::Closed && board.list.task(id).is_some_and(|task| task.status != Status::Closed);
    // A closed task's continuation has failed. It runs again, and the task stays closed.
    let is_continuation = phase == Phase::Closed && history.failed_continuation().is_some();
    let is_stuck = matches!(phase, Phase::Failed | Phase::NeedsHuman) || is_continuation;
    if !is_continuation {
        board.refuse_teammates(id, "run")?;
    }
    if board.runs.of(id).is_some() || !(is_stuck || is_old_copy) {
        return Err(board.refusal(id, if matches!(rerun, Rerun::Answer(_)) { "answer" } else { "retry" }));
    }
    if let Some(obstacle) = board.team.obstacle(id, board.list.task(id), is_continuation) {
        let hint = format!("run `crank why {id}` to see what you can do");
        return Err(refused(format!("cannot run {id} again: {obstacle}"), hint));
    }
    let is_not_open =
        project.tasks.read(id).is_some_and(|task| task.is_ok_and(|it| it.status != Status::Open));
    if is_not_open && !is_continuation {
        let Some(files) = project.tasks.try_lock()? else {
            await_task_files(board)?;
            return run_again(project, id, rerun);
        };
        project.tasks.edit_under(&files, id, |document| document.set_status(Status::Open))?;
    }
    set_aside_damaged(&board, id)?;
    let task = project.tasks.task(id)?;
    if task.is_plan && matches!(rerun, Rerun::Fresh) {
        drafts::drop_all(project, id)?;
    }
    let reason = match rerun {
        Rerun::Retry => claim::start_reason(&history),
        Rerun::Fresh => {
            history.discard_worktree();
            StartReason::First
        }
        Rerun::Answer(text) => {
            history.answers.push(Answer::new(None, text));
            StartReason::Answered
        }
    };
    let is_for_workers = history.mode.is_some() || history.last_run.is_none();
    let is_blocked = board.blockers(&task).next().is_some() && !is_continuation;
    let is_queued = is_for_workers && !is_blocked;
    let run = claim::follow_up(&task, history, reason);
    if is_queued {
        board.enqueue(&run)?;
    }
    project.store.update_ledger(id, |history| {
        board.settle(id, history);
        history.failure = None;
        history.answers.clone_from(&run.answers);
        if !is_continuation {
            history.closed_texts.clear();
        }
        if !is_queued {
            history.worktree.clone_from(&run.worktree);
        }
    })?;
    project.store.notify_waiters();
    project.clear_alert(Cause::Task(id))?;
    Ok(if is_queued { Requeued::Queued(Box::new(run)) } else { Requeued::Ready })
}

/// Waits without the queue lock. A landing holds the task files for as long as the user's hooks take,
/// and every listing and claim would wait too.
fn await_task_files(board: LockedBoard) -> Result<()> {
    let project = board.project;
    drop(board);
    console::say("waiting for a landing or an edit to release the task files");
    project.tasks.lock().map(drop)
}

/// Moves an unreadable run out of the way, once its processes are gone. Its worktree stays.
fn set_aside_damaged(board: &LockedBoard, id: &str) -> Result<()> {
    let store = &board.project.store;
    let Some(damaged) = board.runs.damage_of(id) else { return Ok(()) };
    let lock =
        store.try_run_lock(id)?.ok_or_else(|| wrong_state(id, State::Working, "replace the run of"))?;
    let mut run = LockedRun::new(board.project, Run::default(), lock);
    run.id = damaged.id.clone();
    run.stop_processes()?;
    teardown::run(board.project, &run);
    let done = store.run_dir(damaged.lane, Bucket::Done, &damaged.id);
    files::rename(&store.run_dir(damaged.lane, damaged.bucket, &damaged.id), &done)
}

/// Sets the status in the file of a task that has no run, and makes the ledger agree.
pub fn set_status(project: &Project, id: &str, status: Status) -> Result<()> {
    let board = LockedBoard::lock(project)?;
    board.require(id)?;
    if board.runs.of(id).and_then(Phase::of_run).is_some() {
        return Err(board.refusal(id, "change the status of"));
    }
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
    project.store.update_ledger(id, |history| {
        history.failure = None;
        if status != Status::NeedsHuman {
            board.settle(id, history);
        }
        if status != Status::Closed {
            history.closed_texts.clear();
        } else if let Some(task) = before.filter(|task| task.status != Status::Closed) {
            history.remember_closed(&[task.fingerprint]);
        }
    })?;
    project.store.notify_waiters();
    project.clear_alert(Cause::Task(id))
}
