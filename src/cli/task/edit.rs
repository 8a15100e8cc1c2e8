//! `crank task edit`: opens a task in the user's editor.

use anyhow::Result;

use crate::error::usage;
use crate::project::Project;
use crate::queue::{Runs, task_copy};
use crate::sys::{console, env, process, text};

pub fn run(project: &Project, id: &str) -> Result<()> {
    // Read the file first: an editor would block for ever on a FIFO.
    project.tasks.bytes(id)?;
    // An editor that the user has named may need no terminal, but the default one does.
    if !console::is_interactive() && env::get("VISUAL").or_else(|| env::get("EDITOR")).is_none() {
        let id = text::quoted(id);
        let hint = format!("use `crank task set {id} KEY VALUE` to change one key, or set VISUAL or EDITOR");
        return Err(usage("the editor needs a terminal", hint));
    }
    process::edit(&project.tasks.require(id)?)?;
    project.tasks.task(id)?;
    let (runs, edited) = (Runs::load(project)?, project.tasks.document(id)?);
    let Some(open) = runs.of(id) else { return Ok(()) };
    task_copy::edit(project, &open.run, |document| {
        *document = edited;
        Ok(())
    })
}
