//! `crank why`: explains a task's phase, and suggests what to do.

use anyhow::Result;

use super::{TaskQuery, config_or_defaults};
use crate::project::Project;
use crate::queue::Board;
use crate::report::why::{self, Why};
use crate::sys::console;

pub fn run(project: &Project, args: TaskQuery) -> Result<()> {
    let (board, config) = (Board::load(project)?, config_or_defaults(project));
    let reports = args
        .tasks
        .list(project)
        .iter()
        .map(|id| why::why(&board, &config, id))
        .collect::<Result<Vec<_>>>()?;
    args.format.print_each(&reports, |why| print(&board, why))
}

fn print(board: &Board, why: &Why) -> Result<()> {
    let title = board.list.task(&why.id).map(|task| &task.title).filter(|title| **title != why.id);
    let title =
        title.filter(|_| console::is_terminal()).map(|title| format!(" ({title})")).unwrap_or_default();
    let mut lines = vec![format!("{}{title} {}", why.id, why.state.predicate())];
    lines.extend(why.reasons.iter().map(|reason| format!("  {}", reason.replace('\n', "\n    "))));
    let evidence = why.evidence.lines_beside(&why.reasons);
    if !evidence.is_empty() {
        lines.push("evidence:".to_owned());
    }
    lines.extend(evidence.iter().map(|line| format!("  {}", line.text.replace('\n', "\n    "))));
    let widest = why.next.iter().map(|next| next.command.len()).max().unwrap_or(0);
    if widest > 0 {
        lines.push("next:".to_owned());
    }
    lines.extend(why.next.iter().map(|next| format!("  {:widest$}  {}", next.command, next.does)));
    console::print(&lines.join("\n"))
}
