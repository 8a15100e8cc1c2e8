//! `crank release`: gives a claim back, or takes over a teammate's.

use anyhow::Result;

use super::{TaskIds, require_person};
use crate::project::Project;
use crate::team;

#[derive(clap::Args, Debug)]
pub struct ReleaseArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Take over a teammate's claim, so that their run can no longer land
    #[arg(long)]
    force: bool,
}

pub fn run(project: &Project, args: ReleaseArgs) -> Result<()> {
    if args.force {
        require_person("release --force")?;
    }
    args.tasks.each(project, |project, id| team::release(project, id, args.force))
}
