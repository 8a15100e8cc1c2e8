//! A continuation: a task's agent is started again, to deal with the events of a watch.

use anyhow::Result;

use super::{Board, LockedBoard, LockedRun, Ownership, Phase, Runs, claim::new_run};
use crate::project::{BranchTrust, Project};
use crate::run::{Attempt, Gate, Run, StartReason, Step, Verb, WatchEvent, WorktreeState};
use crate::store::{events::Kind, ledger::TaskHistory};
use crate::sys::text;
use crate::task::Task;

/// A question stays until a person has answered it, and a landing that is under way or stuck is left alone.
fn can_be_woken(tenure: Ownership, run: &Run) -> bool {
    let is_idle = run.parked.as_ref().is_some_and(|hold| match &hold.gate {
        None => run.verb != Some(Verb::NeedsDecision),
        Some(gate) => matches!(gate, Gate::WaitingApproval | Gate::Draft) && !hold.retry,
    });
    tenure == Ownership::Parked && is_idle && !run.from_shell && !run.step.is_committed()
}

/// The task, if it has no run and can have a new one; else why not.
fn free_task<'b>(board: &'b Board, id: &str) -> Result<&'b Task, String> {
    let Some(phase) = board.phase(id) else { return Err(format!("there is no task {id}")) };
    let task =
        board.list.task(id).filter(|_| board.runs.of(id).is_none() && board.runs.damage_of(id).is_none());
    match (phase, task) {
        (Phase::Failed, _) if board.history(id).failure.is_some_and(|failure| failure.cancelled) => {
            Err(format!("the run of {id} was cancelled"))
        }
        (Phase::Failed, Some(task)) if board.blockers(task).next().is_none() => Ok(task),
        (Phase::Ready | Phase::Closed, Some(task)) => Ok(task),
        _ => Err(format!("{id} is {phase}")),
    }
}

/// Why the task cannot be continued just now.
pub fn obstacle(project: &Project, id: &str) -> Result<Option<String>> {
    let own = match Runs::load(project)?.of(id) {
        Some(open) if can_be_woken(open.ownership, &open.run) => None,
        Some(open) => Some(format!("{id} is {}", Phase::of_run(open).unwrap_or(Phase::Active))),
        None => free_task(&Board::load(project)?, id).err(),
    };
    Ok(if own.is_some() { own } else { BranchTrust::load(project)?.task_blocker(id) })
}

/// The attempt that had the task's latest conversation.
fn latest_conversation(project: &Project, past: &TaskHistory) -> Option<Attempt> {
    let run = project.store.finished_run(past.last_run.as_ref()?).ok()??;
    let last = run.forked_from.into_iter().chain(run.attempts).rfind(|it| it.conversation.is_some())?;
    Some(Attempt { agent: last.agent, conversation: last.conversation, ..Attempt::default() })
}

/// Queues a run that has the events for good. `None` if the task cannot be continued just now.
pub fn queue(project: &Project, id: &str, events: Vec<WatchEvent>) -> Result<Option<Run>> {
    if obstacle(project, id)?.is_some() {
        return Ok(None);
    }
    let watch = events.first().map_or("", |event| &event.watch);
    let note = format!("{} of the watch {watch}", text::pluralize(events.len(), "event"));
    let queued = match LockedRun::take(project, id, can_be_woken)? {
        Some(parked) => Some(wake(parked, events)?),
        None => start_anew(project, id, events)?,
    };
    Ok(queued.inspect(|run| project.store.log_event(Kind::Continued, Some(run), Some(&note))))
}

fn add_events(run: &mut Run, events: Vec<WatchEvent>, keeps_old: bool) {
    run.events.retain(|old| keeps_old && !events.contains(old));
    run.events.extend(events);
}

fn wake(mut parked: LockedRun, events: Vec<WatchEvent>) -> Result<Run> {
    let run = &mut parked.run;
    // Work that has reached a gate has dealt with its events. An agent that stopped short of one has not.
    let is_unfinished = run.parked.as_ref().is_some_and(|hold| hold.gate.is_none());
    add_events(run, events, is_unfinished);
    run.step = Step::Start { brief: StartReason::Events };
    (run.verb, run.note, run.approved, run.check_failures, run.restarts) = (None, None, false, 0, 0);
    parked.clear_alert();
    parked.requeue()?;
    Ok(parked.run)
}

fn start_anew(project: &Project, id: &str, events: Vec<WatchEvent>) -> Result<Option<Run>> {
    let board = LockedBoard::lock(project)?;
    let Ok(task) = free_task(&board, id) else { return Ok(None) };
    let past = board.history(id);
    let keeps_old = past.owes_events();
    let mut run = Run {
        agent: past.agent.clone(),
        forked_from: latest_conversation(project, &past),
        step: Step::Start { brief: StartReason::Events },
        ..new_run(task, past.mode.unwrap_or(task.supervision), past)
    };
    add_events(&mut run, events, keeps_old);
    if let Some(workspace) = run.worktree.as_mut().filter(|_| board.phase_of(task) == Phase::Closed) {
        workspace.state = WorktreeState::Discard;
    }
    board.enqueue(&run)?;
    Ok(Some(run))
}
