//! `crank done`: reports that a task is complete.

use anyhow::Result;

use super::{RepoArg, report::deliver};
use crate::run::{self, Verb};

#[derive(clap::Args, Debug)]
pub struct DoneArgs {
    /// A task claimed with crank-claim; an agent needs no id
    id: Option<String>,
    /// What was done; without --message, it becomes the body of the commit message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// The commit message [default: the task's title]
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Confirm that the task needed no changes
    #[arg(long)]
    no_changes: bool,
}

pub fn run(repo: &RepoArg, args: DoneArgs) -> Result<()> {
    let message = args.message.filter(|message| !message.trim().is_empty());
    let report =
        run::Report { no_changes: args.no_changes, message, ..run::Report::new(Verb::Done, args.note) };
    deliver(repo, args.id, report)
}
