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
        Some(commit) => format!("{id}: {reverted} is reverted on `{base}` by {}", git::short(commit)),
        None => format!("{id}: nothing of {reverted} is left on `{base}` to revert"),
    })?;
    if !undone.dependants.is_empty() {
        let ids = undone.dependants.join(", ");
        console::say(&format!("warning: what depends on {id} has landed or begun, and may need it: {ids}"));
    }
    if project.tasks.locate(id).is_some() {
        let id = text::quoted(id);
        let commands = format!("`crank answer {id} TEXT` or `crank retry {id}`");
        console::say(&format!("it now needs a person: {commands} runs it again"));
    }
    Ok(())
}
