//! The write-ahead record of an undo, by which its task is reopened even if the process dies.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::alert::Cause;
use crate::project::Project;
use crate::queue::{Runs, TeamView, control};
use crate::remote::Remote;
use crate::store::{LockName, events::Kind};
use crate::sys::{files, git};
use crate::task::Status;
use crate::worktree::journal;

pub(super) const UNFINISHED_ALERT: &str = "undo";

#[derive(Serialize, Deserialize)]
pub(super) struct Intent {
    pub task_id: String,
    pub base: String,
    pub commit: String,
}

pub(super) fn path(project: &Project) -> PathBuf {
    journal::intent_path(project, "undo")
}

pub(super) fn is_pending(project: &Project) -> bool {
    path(project).exists()
}

/// Reopens the task if the undo's commit has reached the base, and returns whether it has.
/// The caller holds the landing lock.
pub(super) fn finish(project: &Project) -> Result<bool> {
    let mut is_done = false;
    if let Ok(Some(Intent { task_id, base, commit })) = files::read_json(&path(project)) {
        // With `sync`, the push may have arrived unseen.
        Remote::refresh(project)?;
        is_done = project.git().contains(&project.require_base(&base)?, &commit)?;
        // A person may have started it again since this undo was cut short.
        if is_done && !Runs::load(project)?.has(&task_id) {
            reopen(project, &task_id, &format!("reverted on `{base}` by {}", git::short(&commit)))?;
        }
    }
    if files::remove(&path(project))? {
        let _ = project.clear_alert(Cause::Other(UNFINISHED_ALERT));
    }
    Ok(is_done)
}

pub(super) fn reopen(project: &Project, id: &str, note: &str) -> Result<()> {
    let queue = project.store.lock(LockName::Queue)?;
    project.store.update_ledger(id, |history| history.undone_texts.append(&mut history.closed_texts))?;
    drop(queue);
    // A file that is gone or broken cannot be started again either.
    let is_readable = project.tasks.read(id).is_some_and(|task| task.is_ok());
    // An edit would stand in the way of the pull that brings the same status.
    let is_incoming =
        TeamView::read(project).incoming(id).is_some_and(|it| it.status == Some(Status::NeedsHuman));
    if is_readable && !is_incoming {
        control::set_status(project, id, Status::NeedsHuman)?;
    }
    let _queue = project.store.lock(LockName::Queue)?;
    project.store.update_ledger(id, |history| {
        history.undone_runs.extend(history.landed_run.clone());
        history.undone_runs.dedup();
        // A worktree that could not be removed still holds the work that was just reverted.
        history.discard_worktree();
    })?;
    project.store.log_task_event(Kind::Undone, id, project.store.ledger_entry(id).landed_run, note);
    Ok(())
}
