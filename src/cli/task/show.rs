//! `crank task show`: prints tasks.

use anyhow::{Context, Result};

use crate::cli::TaskQuery;
use crate::project::Project;
use crate::queue::Board;
use crate::report::tasks::TaskRow;
use crate::sys::console;

#[derive(serde::Serialize)]
struct TaskDetail<'b> {
    #[serde(flatten)]
    row: TaskRow<'b>,
    body: Option<String>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    headline: String,
}

fn detail<'b>(board: &'b Board, id: &'b str) -> Result<TaskDetail<'b>> {
    board.require(id)?;
    let row = TaskRow::by_id(board, id).with_context(|| format!("{id} has just been removed"))?;
    let document = board.project.tasks.document(id).ok();
    let text = document.as_ref().map(|document| document.text()).unwrap_or_default();
    Ok(TaskDetail { row, body: document.map(|document| document.body()), text, headline: board.describe(id) })
}

fn print(TaskDetail { row, text, headline, .. }: &TaskDetail) -> Result<()> {
    let problem = row.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    let owner = row.owner.as_ref().map(|owner| format!(", claimed by {owner}")).unwrap_or_default();
    console::print(format!("{headline}{owner}{problem}\n{}\n\n{text}", row.path.display()).trim_end())
}

pub fn run(project: &Project, args: TaskQuery) -> Result<()> {
    let (board, ids) = (Board::load(project)?, args.tasks.list(project));
    args.format.print_each(&ids.iter().map(|id| detail(&board, id)).collect::<Result<Vec<_>>>()?, print)
}
