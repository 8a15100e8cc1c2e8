//! `crank task set`: sets one key of a task. `close` and `reopen` set its status.

use anyhow::Result;

use crate::cli::require_person;
use crate::error::usage;
use crate::project::Project;
use crate::queue::{Runs, control, task_copy};
use crate::task::{Document, Status};
use crate::team;
use crate::words::same_word;

pub fn run(project: &Project, id: &str, key: &str, value: &str) -> Result<()> {
    if same_word(key, "status") {
        return set_status(project, id, value.parse().map_err(|cause: String| usage(cause, ""))?);
    }
    Document::decode(b"")?.set(key, value).map_err(|problem| usage(problem.cause, ""))?;
    project.tasks.edit(id, |document| document.set(key, value))?;
    match Runs::load(project)?.of(id) {
        Some(open) => task_copy::edit(project, &open.run, |document| document.set(key, value)),
        None => Ok(()),
    }
}

pub fn set_status(project: &Project, id: &str, status: Status) -> Result<()> {
    match status {
        Status::Closed => require_person("task close")?,
        Status::Cancelled => require_person("task set ID status cancelled")?,
        _ => {}
    }
    control::set_status(project, id, status)?;
    team::settle(project);
    Ok(())
}
