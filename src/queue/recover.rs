//! Recovery: runs whose owner has died are queued again, or finished.
//!
//! Of the repository's commands it runs only the `teardown` that the owner had saved.

use anyhow::Result;

use super::{LockedRun, OpenRun, Ownership, Runs, open_shell, shell_claim};
use crate::error::describe;
use crate::project::Project;
use crate::run::{Outcome, Release};

/// Recovers every run that needs it, and returns their task ids. A run that cannot be recovered blocks no other.
pub fn all(project: &Project) -> Result<Vec<String>> {
    open_shell::recover(project)?;
    recover_where(project, Ownership::is_dead)
}

/// Only frees shell claims whose process is gone, which never waits for anything to die.
pub fn expired_claims(project: &Project) -> Result<Vec<String>> {
    recover_where(project, |ownership| ownership == Ownership::ClaimExpired)
}

fn recover_where(project: &Project, wanted: impl Fn(Ownership) -> bool) -> Result<Vec<String>> {
    let mut recovered = Vec::new();
    for OpenRun { run, .. } in Runs::load(project)?.open.into_iter().filter(|open| wanted(open.ownership)) {
        let Some(locked) = LockedRun::take(project, &run.task_id, |ownership, _| wanted(ownership))? else {
            continue;
        };
        match recover(locked) {
            Ok(()) => recovered.push(run.task_id),
            Err(error) => {
                project.store.log_line(&run.id, &format!("cannot recover this run: {}", describe(&error)))
            }
        }
    }
    Ok(recovered)
}

fn recover(mut run: LockedRun) -> Result<()> {
    let release = match run.outcome() {
        Some(outcome) => Release::Finish(outcome),
        None if run.is_from_shell() => {
            shell_claim::due_release(&mut run)?.unwrap_or(Release::Finish(Outcome::Released))
        }
        None => {
            run.stop_processes()?;
            run.abandon("its worker died")?
        }
    };
    run.release(release).map(drop)
}
