//! Taking a task. Looking, choosing and taking all happen under one queue lock.

use std::{cell::Cell, ops::Deref};

use anyhow::Result;

use super::{Board, Candidate, LockedRun, Ownership};
use crate::alert::Cause;
use crate::project::Project;
use crate::run::{Bucket, Owner, Run, RunId, StartReason, Step, WorktreeState};
use crate::store::{LockName, events::Kind, ledger::TaskHistory};
use crate::sys::{clock::Time, crash, lock::Lock, tmux::Pane};
use crate::task::Task;
use crate::words::Supervision;

/// A board that stays true for as long as it is kept. Drop it before calling any method of [`Held`].
pub struct LockedBoard<'p> {
    board: Board<'p>,
    outdated: Cell<bool>,
    _queue: Lock,
}

impl<'p> Deref for LockedBoard<'p> {
    type Target = Board<'p>;

    fn deref(&self) -> &Board<'p> {
        &self.board
    }
}

/// Who takes a task.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub owner: Owner,
    /// The mode of a new run. A queued one keeps its own.
    pub mode: Supervision,
    pub agent: Option<String>,
    pub pane: Option<Pane>,
}

/// A run for a worker, which takes over whatever the task's last run left.
pub(super) fn new_run(task: &Task, mode: Supervision, past: TaskHistory) -> Run {
    let mut workspace = past.worktree;
    if let Some(workspace) = workspace.as_mut().filter(|workspace| workspace.state == WorktreeState::Ready) {
        workspace.state = WorktreeState::Adopted;
    }
    let after_failure = past.failure.filter(|_| workspace.is_some());
    let brief =
        after_failure.map_or(StartReason::First, |failure| StartReason::Retry { after: failure.reason });
    Run {
        step: Step::Start { brief },
        worktree: workspace,
        answers: past.answers,
        events: past.events,
        ..new_claim(task, mode)
    }
}

fn new_claim(task: &Task, mode: Supervision) -> Run {
    Run {
        id: RunId::new(&task.id),
        task_id: task.id.clone(),
        title: task.title.clone(),
        mode,
        created: Time::now(),
        touches: task.touches.clone(),
        task_hashes: vec![task.fingerprint.clone()],
        ..Run::default()
    }
}

impl<'p> LockedBoard<'p> {
    pub fn lock(project: &'p Project) -> Result<LockedBoard<'p>> {
        let queue = project.store.lock(LockName::Queue)?;
        Ok(LockedBoard {
            board: Board::read(project, Some(&queue))?,
            outdated: Cell::new(false),
            _queue: queue,
        })
    }

    /// Whether [`LockedBoard::take`] has met a task that is not as listed, so that a new look would differ.
    pub fn is_outdated(&self) -> bool {
        self.outdated.get()
    }

    /// `None` if another process has its hands on the task just now, or must recover it first, or if its
    /// file does not say what was listed.
    pub fn take(&self, candidate: Candidate, claimant: &Claimant) -> Result<Option<LockedRun<'p>>> {
        let (project, id) = (self.board.project, candidate.task_id());
        // The listing may come from the cache, which an agent can write to.
        if matches!(candidate, Candidate::Fresh(task) if !project.tasks.confirm(task)) {
            self.outdated.set(true);
            return Ok(None);
        }
        let needs_recovery = self.runs.of(id).is_some_and(|open| open.ownership != Ownership::Queued);
        let Some(lock) = project.store.try_run_lock(id)?.filter(|_| !needs_recovery) else { return Ok(None) };
        let mut run = match (candidate, &claimant.owner) {
            (Candidate::Queued(run), _) => run.clone(),
            (Candidate::Fresh(task), Owner::Worker { .. }) => new_run(task, claimant.mode, self.history(id)),
            (Candidate::Fresh(task), _) => new_claim(task, claimant.mode),
        };
        run.owner = claimant.owner.clone();
        run.agent = claimant.agent.clone().or(run.agent);
        run.pane = claimant.pane.clone().or(run.pane);
        run.from_shell = !matches!(run.owner, Owner::Worker { .. });
        run.not_before = None;
        if let Candidate::Queued(_) = candidate {
            project.store.move_run(&mut run, Bucket::Active)?;
            project.store.save_run(&run)?;
        } else {
            run.bucket = Bucket::Active;
            project.store.add_run(&run)?;
        }
        crash::point("claim");
        project.register();
        if run.from_shell {
            project.store.log_event(Kind::TaskStarted, Some(&run), None);
        } else if run.step.needs_agent() {
            // Best effort: a claim must not fail over the alerts folder.
            let _ = project.clear_alert(Cause::Task(id));
        }
        project.store.notify_waiters();
        Ok(Some(LockedRun::new(project, run, lock)))
    }

    /// Leaves a new run for a worker to take.
    pub(super) fn enqueue(&self, run: &Run) -> Result<()> {
        self.project.store.add_run(run)?;
        self.project.store.notify_waiters();
        Ok(())
    }
}
