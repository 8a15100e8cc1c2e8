//! `crank task list`: lists the tasks in queue order.

use anyhow::Result;

use crate::cli::Format;
use crate::cli::table::{self, plain};
use crate::project::{Project, Search};
use crate::queue::Board;
use crate::report::{gaps, tasks};
use crate::sys::console;
use crate::words::Supervision;

#[derive(clap::Args, Debug)]
pub struct ListArgs {
    /// Include closed and cancelled tasks
    #[arg(long)]
    all: bool,
    /// List only the tasks that can start now
    #[arg(long, conflicts_with = "all")]
    ready: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: ListArgs) -> Result<()> {
    let board = Board::load(project)?;
    let mut rows = if args.ready { tasks::ready(&board) } else { tasks::all(&board) };
    rows.retain(|row| args.all || !row.phase.is_over());
    // An empty list is the moment at which a person wonders where the tasks are.
    let search = if rows.is_empty() && !args.format.json { Search::Nearby } else { Search::Here };
    for folder in project.unread_folders(&board.list, search) {
        console::say(&folder.to_string());
    }
    if let Some(unseen) = gaps::unseen_tasks(&board) {
        console::say(&unseen);
    }
    if args.format.json {
        return console::print_json(&rows);
    }
    if rows.is_empty() && args.ready {
        console::say("no task is ready");
    } else if rows.is_empty() {
        console::say("there are no open tasks; run `crank add TITLE` to add one");
    }
    let cells = rows.iter().map(|row| {
        [
            plain(row.id),
            table::state(&board, row.id, row.phase),
            plain(row.priority.map_or_else(|| "-".to_owned(), |priority| priority.to_string())),
            plain(row.supervision.map_or("-", Supervision::word)),
            match (&row.owner, row.problem.as_deref().unwrap_or(row.title)) {
                (Some(owner), title) => plain(format!("[{owner}] {title}")),
                (None, title) => plain(title),
            },
        ]
    });
    table::print(["ID", "STATE", "PRIO", "MODE", "TITLE"], cells.collect())
}
