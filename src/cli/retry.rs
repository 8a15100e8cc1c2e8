//! `crank retry`: runs a task again.

use anyhow::Result;

use super::TaskIds;
use crate::dispatch;
use crate::project::Project;
use crate::queue::control::{self, Requeued};
use crate::queue::open_shell;
use crate::sys::console;
use crate::team;

#[derive(clap::Args, Debug)]
pub struct RetryArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Start over from the base branch; the earlier work is saved under refs/crank/rescue/
    #[arg(long)]
    fresh: bool,
}

pub fn run(project: &Project, args: RetryArgs) -> Result<()> {
    team::catch_up(project);
    args.tasks.each(project, |project, id| {
        open_shell::require_none(project, id)?;
        dispatch_requeued(project, id, control::retry(project, id, args.fresh)?)
    })
}

pub fn dispatch_requeued(project: &Project, id: &str, requeued: Requeued) -> Result<()> {
    console::say(&match requeued {
        Requeued::Queued(run) => dispatch::dispatch(project, &run)?,
        Requeued::Ready => format!("{id} is open again"),
    });
    Ok(())
}
