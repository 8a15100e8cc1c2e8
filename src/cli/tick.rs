//! `crank tick`: does the periodic work once.

use anyhow::Result;

use crate::project::Project;
use crate::tick::{self, Scope};

#[derive(clap::Args, Debug)]
pub struct TickArgs {
    /// Do only what is due, so that reminders and polls keep their intervals. Use this from cron
    #[arg(long)]
    due: bool,
}

pub fn run(project: &Project, args: TickArgs) -> Result<()> {
    tick::tick(project, if args.due { Scope::Due } else { Scope::Everything })
}
