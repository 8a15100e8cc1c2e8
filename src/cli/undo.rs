//! `crank undo`: reverts the commit that landed a task.

use anyhow::Result;

use super::require_person;
use crate::project::Project;
use crate::sys::{console, git, text, waker::Waker};

pub fn run(project: &Project, id: &str) -> Result<()> {
    require_person("undo")?;
    let undone = crate::land::undo::undo(project, id, &mut Waker::with_signals()?)?;
    let reverted = git::short(&undone.reverted);
    let base = &undone.base;
    console::print(&match &undone.commit {
        Some(commit) => format!("{id}: reverted {reverted} on `{base}` with commit {}", git::short(commit)),
        None => format!(
            "{id}: there is nothing to revert, because `{base}` no longer has the changes of {reverted}"
        ),
    })?;
    if !undone.dependants.is_empty() {
        let ids = undone.dependants.join(", ");
        console::say(&format!(
            "warning: these tasks depend on {id} and have already started or landed: {ids}"
        ));
    }
    if project.tasks.locate(id).is_some() {
        let id = text::quoted(id);
        let commands = format!("`crank answer {id} TEXT` or `crank retry {id}`");
        console::say(&format!("the task is now blocked; use {commands} to run it again"));
    }
    Ok(())
}
