//! `crank done`: reports that a task is complete.

use anyhow::Result;

use super::{RepoArg, report::deliver};
use crate::run::{self, Verb};

#[derive(clap::Args, Debug)]
pub struct DoneArgs {
    /// A task claimed with crank-claim; inside a run it is not needed
    id: Option<String>,
    /// What was done; it becomes the body of the commit message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Nothing had to change
    #[arg(long)]
    no_changes: bool,
}

pub fn run(repo: &RepoArg, args: DoneArgs) -> Result<()> {
    let report = run::Report { no_changes: args.no_changes, ..run::Report::new(Verb::Done, args.note) };
    deliver(repo, args.id, report)
}
