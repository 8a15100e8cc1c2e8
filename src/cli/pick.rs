//! `crank-pick`, without its screen. The screen is in bin/crank-pick/, so that only that binary links skim.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Parser;

use super::{Format, RepoArg, powers};
use crate::error::{Exit, usage};
use crate::project::Project;
use crate::queue::Board;
use crate::report::tasks;
use crate::sys::{console, text};
use crate::ui::picker::Choice;

/// Lets you choose a ready task, and prints its id. Exits 130 if you choose none
///
/// Keys: j and k move, enter picks, / searches, n adds a task, p adds a plan, e edits, w shows why the
/// other tasks are not ready, q quits. It does not claim the task: id=$(crank-pick) && crank-claim "$id"
#[derive(Parser, Debug)]
#[command(name = "crank-pick", version = crate::sys::env::VERSION)]
pub struct Pick {
    #[command(flatten)]
    repo: RepoArg,
    /// Print the ready tasks in queue order, as tab-separated id, priority and title
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    format: Format,
    /// No key leaves the picker
    #[arg(long, hide = true)]
    pub required: bool,
    /// The pick is for a new window, so ask what to do if all `start_slots` are in use
    #[arg(long, hide = true)]
    pub to_start: bool,
    /// A line to show until the first key
    #[arg(long, hide = true)]
    pub message: Option<String>,
}

/// Runs `crank-pick`. `choose` shows the picker.
pub fn crank_pick(choose: impl FnOnce(&Project, &Pick) -> Result<Option<Choice>>) -> Result<()> {
    let pick = Pick::parse();
    if pick.format.json && !pick.list {
        return Err(usage("--json works only with --list", "run `crank task show ID --json` for one task"));
    }
    let project = pick.repo.project()?;
    if pick.list {
        return list(&Board::load(&project)?, pick.format);
    }
    powers::refuse_agent(&pick.repo)?;
    if !io::stderr().is_terminal() {
        return Err(usage("the picker needs a terminal", "run `crank-pick --list` to print the ready tasks"));
    }
    let choice = choose(&project, &pick)?.ok_or_else(|| Exit::Cancelled.quietly())?.to_string();
    // A program gets the exact id, and a terminal gets it sanitized.
    if io::stdout().is_terminal() { console::print(&choice) } else { console::write(choice + "\n") }
}

fn list(board: &Board, format: Format) -> Result<()> {
    if format.json {
        return console::print_json(&tasks::ready(board));
    }
    let rows = board.ready().map(|task| {
        let title = text::sanitize_line(&task.title);
        format!("{}\t{}\t{title}\n", text::sanitize_line(&task.id), task.priority)
    });
    console::write(rows.collect::<String>())
}
