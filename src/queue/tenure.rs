//! Who has each unfinished run, judged by locks and processes and not by the record's word.

use std::time::Duration;

use anyhow::Result;

use super::Project;
use crate::{
    run::{Bucket, Damaged, LockName, Owner, Run},
    sys::{
        lock::Lock,
        process::{Seen, tree::Tree},
    },
};

const WAKE_FOR_THE_DEAD: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    Queued,
    /// It waits for a person or for landing.
    Parked,
    /// A live crank process works on it.
    Owned,
    /// Its worker has died.
    Orphaned,
    /// A claim from a shell that still stands.
    Claimed,
    /// A claim from a shell whose process is gone.
    Lapsed,
}

#[derive(Clone, Debug)]
pub struct OpenRun {
    pub run: Run,
    pub tenure: Tenure,
}

#[derive(Debug, Default)]
pub struct Runs {
    /// Oldest first, and at most one for a task.
    pub open: Vec<OpenRun>,
    pub damaged: Vec<Damaged>,
}

fn tenure(project: &Project, run: &Run) -> Result<Tenure> {
    let is_locked = || project.state.try_run_lock(&run.task_id).map(|lock| lock.is_none());
    let claim = |gone: bool| if gone { Tenure::Lapsed } else { Tenure::Claimed };
    Ok(match &run.owner {
        _ if run.ending.is_some() => Tenure::Orphaned,
        _ if run.bucket == Bucket::Queued => Tenure::Queued,
        Owner::Shell => Tenure::Claimed,
        Owner::Pid { process } => claim(process.alive() == Seen::No),
        Owner::Command { .. } if is_locked()? => Tenure::Claimed,
        Owner::Command { .. } => claim(match &run.child {
            Some(command) => command.alive() == Seen::No,
            None => Tree { mark: Some(run.mark()), ..Tree::default() }.is_gone()?,
        }),
        Owner::Nobody if run.hold.is_some() => Tenure::Parked,
        Owner::Nobody | Owner::Worker { .. } if is_locked()? => Tenure::Owned,
        Owner::Nobody | Owner::Worker { .. } => Tenure::Orphaned,
    })
}

impl Runs {
    /// A look that leaves no trace where crank has stored nothing yet.
    pub fn look(project: &Project) -> Result<Runs> {
        if !project.state.exists() {
            return Ok(Runs::default());
        }
        Runs::under(project, &project.state.lock(LockName::Queue)?)
    }

    pub(super) fn under(project: &Project, _queue: &Lock) -> Result<Runs> {
        let found = project.state.unfinished()?;
        let judge = |run| Ok(OpenRun { tenure: tenure(project, &run)?, run });
        Ok(Runs { open: found.runs.into_iter().map(judge).collect::<Result<_>>()?, damaged: found.damaged })
    }

    pub fn of(&self, task_id: &str) -> Option<&OpenRun> {
        self.open.iter().find(|open| open.run.task_id == task_id)
    }

    pub fn damage_of(&self, task_id: &str) -> Option<&Damaged> {
        self.damaged.iter().find(|damaged| damaged.id.is_of(task_id))
    }

    pub fn with(&self, tenure: Tenure) -> impl Iterator<Item = &Run> {
        self.open.iter().filter(move |open| open.tenure == tenure).map(|open| &open.run)
    }

    /// At most `wanted`. An owner's death changes no file, so whoever waits on these runs has to look for it.
    pub fn longest_nap(&self, wanted: Duration) -> Duration {
        let may_die = |open: &OpenRun| !matches!(open.run.owner, Owner::Nobody | Owner::Shell);
        if self.open.iter().any(may_die) { wanted.min(WAKE_FOR_THE_DEAD) } else { wanted }
    }
}
