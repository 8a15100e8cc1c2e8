//! Claiming a task. Listing, choosing and claiming all happen under one queue lock.

use std::{cell::Cell, ops::Deref};

use anyhow::Result;

use super::{Board, Candidate, LockedRun, Ownership, announce};
use crate::project::Project;
use crate::run::{Owner, Run, StartReason, Step};
use crate::store::{LockName, events::Kind, ledger::TaskHistory};
use crate::sys::{crash, lock::Lock, tmux::Pane};
use crate::task::Task;
use crate::words::Supervision;

/// A board that stays true for as long as it is kept. Drop it before calling any method of [`LockedRun`].
pub struct LockedBoard<'p> {
    board: Board<'p>,
    outdated: Cell<bool>,
    queue: Lock,
}

impl<'p> Deref for LockedBoard<'p> {
    type Target = Board<'p>;

    fn deref(&self) -> &Board<'p> {
        &self.board
    }
}

/// Who claims a task.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub owner: Owner,
    /// The mode of a new run. A queued one keeps its own.
    pub mode: Supervision,
    pub agent: Option<String>,
    /// Without one, a queued run keeps its own.
    pub runner: Option<String>,
    pub pane: Option<Pane>,
}

/// Returns why a task's next run starts, where nobody has given another reason.
pub(super) fn start_reason(history: &TaskHistory) -> StartReason {
    match (&history.failure, &history.worktree) {
        (Some(failure), Some(_)) => StartReason::Retry { after: failure.reason.clone() },
        _ => StartReason::First,
    }
}

/// Builds a run for a worker, which takes over whatever the task's last run left.
pub(super) fn new_run(task: &Task, mode: Supervision, history: TaskHistory, reason: StartReason) -> Run {
    let mut run = Run::new(task, mode, Step::Start { reason });
    run.worktree = history.worktree;
    run.answers = history.answers;
    run.events = history.events;
    if let Some(lease) = &mut run.worktree {
        lease.inherited = true;
    }
    run
}

/// Like [`new_run`], in the mode and with the agent and the runner of the task's last run.
pub(super) fn follow_up(task: &Task, history: TaskHistory, reason: StartReason) -> Run {
    let (agent, runner) = (history.agent.clone(), history.runner.clone());
    let mut run = new_run(task, history.mode.unwrap_or(task.supervision), history, reason);
    (run.agent, run.runner) = (agent, runner);
    run
}

impl<'p> LockedBoard<'p> {
    pub fn lock(project: &'p Project) -> Result<LockedBoard<'p>> {
        let queue = project.store.lock(LockName::Queue)?;
        Ok(LockedBoard { board: Board::read(project, Some(&queue))?, outdated: Cell::new(false), queue })
    }

    /// Whether [`LockedBoard::take`] has met a task that is not as listed, so that a new board would differ.
    pub fn is_outdated(&self) -> bool {
        self.outdated.get()
    }

    /// Claims the candidate. Returns `None` if another process has its lock or must recover it first, or
    /// if its file does not say what was listed.
    pub fn take(&self, candidate: Candidate, claimant: &Claimant) -> Result<Option<LockedRun<'p>>> {
        let project = self.board.project;
        let id = candidate.task_id();
        // The listing may come from the cache, which an agent can write to.
        if matches!(candidate, Candidate::Fresh(task) if !project.tasks.confirm(task)) {
            self.outdated.set(true);
            return Ok(None);
        }
        if self.runs.of(id).is_some_and(|open| open.ownership != Ownership::Queued) {
            return Ok(None);
        }
        let Some(lock) = project.store.try_run_lock(id)? else { return Ok(None) };
        let mut run = match (candidate, &claimant.owner) {
            (Candidate::Queued(run), _) => run.clone(),
            (Candidate::Fresh(task), Owner::Worker { .. }) => {
                let history = self.history(id);
                let reason = start_reason(&history);
                new_run(task, claimant.mode, history, reason)
            }
            (Candidate::Fresh(task), _) => Run::new(task, claimant.mode, Step::Claimed),
        };
        run.agent = claimant.agent.clone().or(run.agent);
        run.runner = claimant.runner.clone().or(run.runner);
        run.pane = claimant.pane.clone().or(run.pane);
        let mut run = LockedRun::new(project, run, lock);
        run.claim(&self.queue, claimant.owner.clone(), matches!(candidate, Candidate::Fresh(_)))?;
        crash::point("claim");
        project.register();
        // With `sync`, it starts only once it has won the claim.
        if run.is_from_shell() && self.team.shared.is_none() {
            run.event(Kind::TaskStarted, None);
        } else if run.needs_agent() {
            announce::clear_alert(project, &run);
        }
        project.store.notify_waiters();
        Ok(Some(run))
    }

    /// Returns the candidate's queued run. A task that has none gets a supervised one.
    pub fn queue_supervised(&self, candidate: Candidate) -> Result<Run> {
        let task = match candidate {
            Candidate::Queued(run) => return Ok(run.clone()),
            Candidate::Fresh(task) => task,
        };
        let history = self.history(&task.id);
        let reason = start_reason(&history);
        let run = new_run(task, Supervision::Supervised, history, reason);
        self.enqueue(&run).map(|()| run)
    }

    /// Leaves a new run for a worker to claim.
    pub(super) fn enqueue(&self, run: &Run) -> Result<()> {
        self.project.store.add_run(run)?;
        self.project.store.notify_waiters();
        Ok(())
    }
}
