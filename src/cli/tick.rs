//! `crank tick`: does the periodic work once.

use anyhow::Result;

use crate::project::Project;
use crate::tick::{self, Scope};

#[derive(clap::Args, Debug)]
pub struct TickArgs {
    /// Only what is due
    #[arg(long, hide = true)]
    due: bool,
}

pub fn run(project: &Project, args: TickArgs) -> Result<()> {
    tick::tick(project, if args.due { Scope::Due } else { Scope::Everything })
}
