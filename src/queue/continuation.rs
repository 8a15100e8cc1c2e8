//! A continuation: a task's agent is started again, to handle the events of a watch.

use anyhow::Result;

use super::{Board, LockedBoard, LockedRun, Ownership, Phase, Runs, claim};
use crate::project::{BranchTrust, Project};
use crate::run::{Attempt, Gate, Release, Role, Run, RunStatus, StartReason, Verb, WatchEvent};
use crate::store::{events::Kind, ledger::TaskHistory};
use crate::sys::text;
use crate::task::Task;

/// A question stays until a person has answered it, and a landing that is under way or stuck is left alone.
fn can_be_woken(ownership: Ownership, run: &Run) -> bool {
    let is_idle = match run.status() {
        RunStatus::NeedsAnswer(_) => run.verb() != Some(Verb::NeedsDecision),
        RunStatus::AtGate(Gate::WaitingApproval | Gate::Draft, parked) => !parked.retry,
        _ => false,
    };
    ownership == Ownership::Parked && is_idle && !run.is_from_shell() && !run.is_committed()
}

/// Returns the task if it can have a new run, and otherwise the reason why not.
fn free_task<'b>(board: &'b Board, id: &str) -> Result<&'b Task, String> {
    let Some(phase) = board.phase(id) else { return Err(format!("there is no task {id}")) };
    if let Some(obstacle) = board.team.obstacle(id, None, true) {
        return Err(format!("{id} belongs to a teammate: {obstacle}"));
    }
    match (phase, board.list.task(id)) {
        (Phase::Failed, _) if board.history(id).failure.is_some_and(|failure| failure.cancelled) => {
            Err(format!("the run of {id} was cancelled"))
        }
        _ if board.runs.has(id) => Err(board.describe(id)),
        (Phase::Failed, Some(task)) if board.blockers(task).next().is_none() => Ok(task),
        (Phase::Ready | Phase::Closed, Some(task)) => Ok(task),
        _ => Err(board.describe(id)),
    }
}

/// Says why the task cannot be continued just now, if that is so.
pub fn obstacle(project: &Project, id: &str) -> Result<Option<String>> {
    let own = match Runs::load(project)?.of(id) {
        Some(open) if can_be_woken(open.ownership, &open.run) => None,
        Some(open) => Some(format!("{id} {}", open.run.state().predicate())),
        None => free_task(&Board::load(project)?, id).err(),
    };
    let operation = project.unfinished_operation().map(|it| it.to_string());
    if let Some(obstacle) = own.or(operation) {
        return Ok(Some(obstacle));
    }
    Ok(BranchTrust::load(project)?.task_blocker(id).map(|blocker| blocker.to_string()))
}

/// The attempt that had the task's latest conversation.
fn latest_conversation(project: &Project, history: &TaskHistory) -> Option<Attempt> {
    let run = project.store.finished_run(history.last_run.as_ref()?).ok()??;
    let last = run
        .forked_from
        .into_iter()
        .chain(run.attempts)
        .rfind(|it| it.role != Role::Review && it.conversation.is_some())?;
    Some(Attempt { agent: last.agent, conversation: last.conversation, ..Attempt::default() })
}

/// Queues a run that stores the events. Returns `None` if the task cannot be continued just now.
pub fn queue(project: &Project, id: &str, events: Vec<WatchEvent>) -> Result<Option<Run>> {
    if obstacle(project, id)?.is_some() {
        return Ok(None);
    }
    let watch = events.first().map_or("", |event| &event.watch);
    let note = format!("{} of the watch {watch}", text::pluralize(events.len(), "event"));
    let queued = match LockedRun::take(project, id, can_be_woken)? {
        Some(parked) => Some(wake(parked, events)?),
        None => start_new_run(project, id, events)?,
    };
    if let Some(run) = &queued {
        project.store.log_event(Kind::Continued, Some(run), Some(&note));
    }
    Ok(queued)
}

fn add_events(run: &mut Run, events: Vec<WatchEvent>) {
    run.events.retain(|old| !events.contains(old));
    run.events.extend(events);
}

fn wake(mut run: LockedRun, events: Vec<WatchEvent>) -> Result<Run> {
    // Work that has reached a gate has handled its events. An agent that stopped before one has not.
    if matches!(run.status(), RunStatus::AtGate(..)) {
        run.events.clear();
    }
    add_events(&mut run, events);
    run.release(Release::SendBack { reason: StartReason::Events, note: None })
}

fn start_new_run(project: &Project, id: &str, events: Vec<WatchEvent>) -> Result<Option<Run>> {
    let board = LockedBoard::lock(project)?;
    let Ok(task) = free_task(&board, id) else { return Ok(None) };
    let mut history = board.history(id);
    if !history.owes_events() {
        history.events.clear();
    }
    if board.phase_of(task) == Phase::Closed {
        history.discard_worktree();
    }
    let forked_from = latest_conversation(project, &history);
    let mut run = claim::follow_up(task, history, StartReason::Events);
    run.forked_from = forked_from;
    add_events(&mut run, events);
    board.enqueue(&run)?;
    Ok(Some(run))
}
