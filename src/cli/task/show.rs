//! `crank task show`: prints one task.

use anyhow::{Context, Result};

use crate::cli::Format;
use crate::project::Project;
use crate::queue::Board;
use crate::report::tasks::TaskRow;
use crate::sys::console;

pub fn run(project: &Project, id: &str, format: Format) -> Result<()> {
    #[derive(serde::Serialize)]
    struct TaskDetail<'b> {
        #[serde(flatten)]
        row: TaskRow<'b>,
        body: Option<String>,
    }
    let board = Board::load(project)?;
    board.require(id)?;
    let row = TaskRow::by_id(&board, id).with_context(|| format!("{id} has just been removed"))?;
    let document = project.tasks.document(id).ok();
    let problem = row.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    let text = document.as_ref().map(|document| document.text()).unwrap_or_default();
    let page = format!("{id} is {}{problem}\n{}\n\n{text}", row.phase, row.path.display());
    let body = document.map(|document| document.body());
    format.print(&TaskDetail { row, body }, || console::print(page.trim_end()))
}
