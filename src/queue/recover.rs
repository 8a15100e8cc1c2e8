//! Recovery: runs whose owner has died go back to the queue, or are finished. It runs no command of the repository's.

use anyhow::Result;

use super::{LockedRun, Ownership, Runs};
use crate::project::Project;
use crate::run::{Outcome, Step};
use crate::store::events::Kind;

/// Recovers every run that needs it, and gives their task ids. One that cannot be recovered holds up no other.
pub fn all(project: &Project) -> Result<Vec<String>> {
    some(project, |tenure| matches!(tenure, Ownership::Orphaned | Ownership::ClaimExpired))
}

/// Only frees shell claims whose process is gone, which never has to wait for anything to die.
pub fn expired_claims(project: &Project) -> Result<Vec<String>> {
    some(project, |tenure| tenure == Ownership::ClaimExpired)
}

fn some(project: &Project, wanted: impl Fn(Ownership) -> bool) -> Result<Vec<String>> {
    let mut recovered = Vec::new();
    for open in Runs::load(project)?.open.into_iter().filter(|open| wanted(open.ownership)) {
        let Some(mut held) = LockedRun::take(project, &open.run.task_id, |tenure, _| wanted(tenure))? else {
            continue;
        };
        match recover(&mut held) {
            Ok(()) => recovered.push(open.run.task_id),
            Err(error) => held.log(&format!("cannot recover this run: {}", crate::error::describe(&error))),
        }
    }
    Ok(recovered)
}

fn recover(held: &mut LockedRun) -> Result<()> {
    if let Some(outcome) = held.run.ending.as_ref().map(|ending| ending.outcome) {
        return held.finish(outcome);
    }
    if held.run.from_shell {
        return if held.run.step == Step::Close {
            held.close_claim()
        } else {
            held.finish(Outcome::Released)
        };
    }
    held.end_processes()?;
    held.put_down("its worker died")
}

impl LockedRun<'_> {
    /// Gives up a run whose processes are gone, losing nothing and costing no restart.
    pub fn put_down(&mut self, why: &str) -> Result<()> {
        self.take_stock()?;
        let is_cancelled = self.project.store.cancel_requested(&self.run.id) && !self.run.step.is_committed();
        match self.run.step {
            _ if is_cancelled => self.cancel(),
            Step::Park => self.park_for_person(),
            Step::Fail if self.run.repair().is_none() => self.finish(Outcome::Failed),
            _ => {
                self.log(&format!("queued again: {why}"));
                self.event(Kind::Requeued, Some(why));
                self.requeue()
            }
        }
    }
}
