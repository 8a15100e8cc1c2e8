//! Removes alerts whose cause has gone without this user's crank: by another user's, or by an edit of the task's file.

use anyhow::Result;

use crate::alert::{Alert, Alerts, Cause};
use crate::project::Project;
use crate::queue::{RedBase, Runs, pause, stalls};
use crate::store::LockName;
use crate::task::Status;

fn is_stale(project: &Project, runs: &Runs, alert: &Alert) -> bool {
    let (Some(id), Some(run)) = (&alert.task_id, &alert.run) else {
        let is = |cause| alert.has_cause(Cause::Other(cause));
        return (is(pause::PAUSE_ALERT) && project.store.pause().is_none())
            || [RedBase::ALERT, stalls::ALERT]
                .into_iter()
                .any(|it| is(it) && !project.has_notice_marker(it));
    };
    if let Some(open) = runs.of(id) {
        // A landing that is being tried again keeps its alert.
        return open.run.id != *run || (open.run.needs_agent() && open.run.parked().is_none());
    }
    let history = project.store.ledger_entry(id);
    let is_given_up = || match project.tasks.read(id) {
        Some(Ok(task)) if task.status == Status::Closed => history.failed_continuation().is_none(),
        Some(Ok(task)) => task.status == Status::Cancelled,
        Some(Err(_)) => false,
        None => true,
    };
    let has_failed =
        history.last_run.as_ref() == Some(run) && history.failure.as_ref().is_some_and(|it| !it.cancelled);
    // A rebase or another branch may hide the file for a while.
    let is_at_base = || {
        project.unfinished_operation().is_none()
            && project.git().current_branch().ok() == project.store.repo_info().ok().map(|info| info.base)
    };
    runs.damage_of(id).is_none() && (!has_failed || (is_given_up() && is_at_base()))
}

/// An alert from before the repository was moved names the old path, and is known by its run.
fn is_ours(project: &Project, runs: &Runs, alert: &Alert) -> bool {
    match (&alert.repo, &alert.task_id, &alert.run) {
        (Some(repo), ..) if *repo == project.home => true,
        (Some(repo), Some(id), Some(run)) if !repo.exists() => {
            runs.by_id(run).is_some() || project.store.ledger_entry(id).last_run.as_ref() == Some(run)
        }
        _ => false,
    }
}

fn stale(project: &Project, runs: &Runs, mut alerts: Vec<Alert>) -> Vec<Alert> {
    alerts.retain(|alert| is_ours(project, runs, alert));
    let is_here = |alert: &Alert| alert.repo.as_ref() == Some(&project.home);
    let renewed: Vec<_> = alerts.iter().filter(|it| is_here(it)).map(|it| it.run.clone()).collect();
    alerts
        .retain(|alert| (!is_here(alert) && renewed.contains(&alert.run)) || is_stale(project, runs, alert));
    alerts
}

/// It may be wrong just as an alert is raised, which costs only a tick.
pub(super) fn exist(project: &Project, runs: &Runs) -> bool {
    Alerts::open()
        .and_then(|alerts| alerts.list())
        .is_ok_and(|alerts| !stale(project, runs, alerts).is_empty())
}

pub(super) fn remove(project: &Project) -> Result<()> {
    let alerts = Alerts::open()?;
    // These alerts and their causes change together under this lock.
    let queue = project.store.lock(LockName::Queue)?;
    let stale = stale(project, &Runs::under(project, &queue)?, alerts.list()?);
    stale.iter().try_for_each(|alert| alerts.dismiss_firing(&alert.firing()))
}
