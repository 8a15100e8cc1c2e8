//! A run's own copy of its task file, which outlasts an edit, a deletion or a switch of branch.

use std::path::PathBuf;

use anyhow::Result;

use crate::project::{BranchTrust, Project};
use crate::queue::close_task;
use crate::run::{Run, Step};
use crate::sys::files;

fn path(project: &Project, run: &Run) -> Result<PathBuf> {
    Ok(project.private_run_dir(&run.id)?.join("task.md"))
}

/// Reads the task's file, or the run's copy where that file is gone, broken or untrusted.
pub fn read(project: &Project, run: &Run) -> Result<Vec<u8>> {
    // A move of the base that was cut short may have left the file half-written.
    if matches!(run.step(), Step::MoveBase { .. })
        && let Some(bytes) = files::read(&path(project, run)?)?
    {
        return Ok(bytes);
    }
    read_trusted(project, run).or_else(|error| files::read(&path(project, run)?)?.ok_or(error))
}

fn read_trusted(project: &Project, run: &Run) -> Result<Vec<u8>> {
    let bytes = project.tasks.bytes(&run.task_id)?;
    // A text that the run has not seen yet may have come with a switch of branch.
    let is_new = !run.task_hashes.contains(&project.tasks.parsed(&run.task_id, &bytes)?.fingerprint);
    if is_new && let Some(untrusted) = BranchTrust::load(project)?.task_blocker(&run.task_id) {
        anyhow::bail!("{untrusted}");
    }
    Ok(bytes)
}

pub fn write(project: &Project, run: &mut Run, bytes: &[u8]) -> Result<()> {
    close_task::remember_text(run, bytes);
    files::write(&path(project, run)?, bytes)
}
