//! Who has each unfinished run, judged by locks and processes and not by what its record says.

use std::time::Duration;

use anyhow::Result;

use super::renamed;
use crate::project::Project;
use crate::run::{Bucket, Owner, Run, RunId, WorkerKind};
use crate::store::{Damaged, LockName, workers::Worker};
use crate::sys::lock::Lock;
use crate::sys::process::{Probe, ProcessId, tree::Tree};

const LIVENESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    Queued,
    /// It waits for a person or for landing.
    Parked,
    /// A live crank process works on it.
    Owned,
    /// Its worker has died.
    Orphaned,
    /// A claim from a shell that is still valid.
    Claimed,
    /// A claim from a shell whose process is gone.
    ClaimExpired,
}

impl Ownership {
    pub fn is_dead(self) -> bool {
        matches!(self, Ownership::Orphaned | Ownership::ClaimExpired)
    }
}

#[derive(Clone, Debug)]
pub struct OpenRun {
    pub run: Run,
    pub ownership: Ownership,
    /// The id that its task has now, if the file has been renamed. The run keeps the old one.
    pub new_id: Option<String>,
}

impl OpenRun {
    /// The live crank process that works on it.
    pub fn owner(&self) -> Option<&ProcessId> {
        match (self.ownership, self.run.owner()) {
            (Ownership::Owned, Owner::Worker { process, .. }) => Some(process),
            _ => None,
        }
    }

    pub fn is_owned_by(&self, wanted: WorkerKind) -> bool {
        self.owner().is_some() && matches!(self.run.owner(), Owner::Worker { kind, .. } if *kind == wanted)
    }

    pub fn is_stopped(&self) -> bool {
        self.owner().is_some_and(ProcessId::is_stopped)
    }
}

#[derive(Debug, Default)]
pub struct Runs {
    /// Oldest first, and at most one for a task.
    pub open: Vec<OpenRun>,
    pub damaged: Vec<Damaged>,
}

fn ownership(project: &Project, run: &Run) -> Result<Ownership> {
    let is_locked = || project.store.try_run_lock(&run.task_id).map(|lock| lock.is_none());
    let claim = |gone: bool| if gone { Ownership::ClaimExpired } else { Ownership::Claimed };
    Ok(match run.owner() {
        _ if run.outcome().is_some() => Ownership::Orphaned,
        _ if run.bucket == Bucket::Queued => Ownership::Queued,
        Owner::Shell => Ownership::Claimed,
        Owner::Pid { process } => claim(process.alive() == Probe::No),
        Owner::Command { .. } if is_locked()? => Ownership::Claimed,
        Owner::Command { .. } => claim(match &run.child {
            Some(command) => command.alive() == Probe::No,
            None => Tree { mark: Some(run.mark()), ..Tree::default() }.is_gone()?,
        }),
        Owner::Nobody if run.parked().is_some() => Ownership::Parked,
        Owner::Nobody | Owner::Worker { .. } if is_locked()? => Ownership::Owned,
        Owner::Nobody | Owner::Worker { .. } => Ownership::Orphaned,
    })
}

impl Runs {
    /// Creates no file where crank has stored nothing yet.
    pub fn load(project: &Project) -> Result<Runs> {
        if !project.store.exists() {
            return Ok(Runs::default());
        }
        Runs::under(project, &project.store.lock(LockName::Queue)?)
    }

    pub fn under(project: &Project, _queue: &Lock) -> Result<Runs> {
        let found = project.store.unfinished()?;
        let judge = |run| {
            Ok(OpenRun { ownership: ownership(project, &run)?, new_id: renamed::new_id(project, &run), run })
        };
        Ok(Runs { open: found.runs.into_iter().map(judge).collect::<Result<_>>()?, damaged: found.damaged })
    }

    /// Finds a task's run, by its present id or by the one that it had when the run began.
    pub fn of(&self, task_id: &str) -> Option<&OpenRun> {
        let renamed = || self.open.iter().find(|open| open.new_id.as_deref() == Some(task_id));
        self.open.iter().find(|open| open.run.task_id == task_id).or_else(renamed)
    }

    /// Like [`Runs::of`], without a claim that has expired, since that no longer holds the task.
    pub fn unexpired(&self, task_id: &str) -> Option<&OpenRun> {
        self.of(task_id).filter(|open| open.ownership != Ownership::ClaimExpired)
    }

    pub fn by_id(&self, id: &RunId) -> Option<&OpenRun> {
        self.open.iter().find(|open| open.run.id == *id)
    }

    pub fn damage_of(&self, task_id: &str) -> Option<&Damaged> {
        self.damaged.iter().find(|damaged| damaged.id.is_of(task_id))
    }

    /// Whether the task has an unfinished run, readable or not.
    pub fn has(&self, task_id: &str) -> bool {
        self.of(task_id).is_some() || self.damage_of(task_id).is_some()
    }

    pub fn with(&self, ownership: Ownership) -> impl Iterator<Item = &Run> {
        self.open.iter().filter(move |open| open.ownership == ownership).map(|open| &open.run)
    }

    /// Whether this is a worker that claims tasks, has none, and is not stopping.
    pub fn is_free(&self, project: &Project, worker: &Worker) -> bool {
        worker.claims_tasks()
            && project.store.stop_for(worker).is_none()
            && !self.open.iter().any(|open| open.owner() == Some(&worker.process))
    }

    /// Shortens a sleep while a run has an owner that may die, since a death changes no file.
    pub fn max_sleep(&self, wanted: Duration) -> Duration {
        let may_die = |open: &OpenRun| !matches!(open.run.owner(), Owner::Nobody | Owner::Shell);
        if self.open.iter().any(may_die) { wanted.min(LIVENESS_INTERVAL) } else { wanted }
    }
}
