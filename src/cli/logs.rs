//! `crank logs`: prints the output of a task's latest run.

use anyhow::Result;

use super::TaskQuery;
use crate::error::failure;
use crate::project::Project;
use crate::queue::Runs;
use crate::sys::{console, files, text};

pub fn run(project: &Project, args: TaskQuery) -> Result<()> {
    let id = &args.id;
    let open = Runs::load(project)?.of(id).map(|open| open.run.id.clone());
    let Some(run) = open.or_else(|| project.store.ledger_entry(id).last_run) else {
        project.tasks.require(id)?;
        let hint = format!("`crank why {id}` says what it waits for");
        return Err(failure(format!("{id} has not run yet"), hint));
    };
    let path = project.store.output_path(&run);
    let output = text::from_terminal(&files::read(&path)?.unwrap_or_default());
    let json = serde_json::json!({ "task_id": id, "run": run, "path": path, "output": output });
    args.format.print(&json, || console::write(output))
}
