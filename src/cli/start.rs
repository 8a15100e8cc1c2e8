//! `crank start`: runs a task, supervised, in a new window.

use anyhow::{Context, Result};

use super::TaskIds;
use crate::dispatch::StartOptions;
use crate::project::Project;
use crate::report::gaps;
use crate::sys::console;
use crate::worker::launch;

#[derive(clap::Args, Debug)]
pub struct StartArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Use this agent instead of the task's or the configured one
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Run its setup, agent and check on this runner
    #[arg(long, value_name = "NAME")]
    runner: Option<String>,
    /// Start it even if all `start_slots` are in use
    #[arg(long)]
    parallel: bool,
}

pub fn run(project: &Project, args: StartArgs) -> Result<()> {
    let StartArgs { tasks, agent, runner, parallel } = args;
    let options = StartOptions { agent, runner, parallel };
    tasks.each(project, |project, id| start(project, id, &options))
}

/// Starts a task that this command has just written. If that fails, the user must not write it again.
pub(super) fn new_task(project: &Project, id: &str, is_parallel: bool) -> Result<()> {
    start(project, id, &StartOptions { parallel: is_parallel, ..StartOptions::default() })
        .with_context(|| format!("{id} is saved, but has not started"))
}

fn start(project: &Project, id: &str, options: &StartOptions) -> Result<()> {
    let pane = launch::start(project, id, options)?;
    let window = pane.format("#{session_name}:#{window_index}").unwrap_or(pane.id);
    console::say(&format!("{id} is running in tmux window {window}"));
    if let Ok(config) = project.config()
        && let Ok(task) = project.tasks.task(id)
    {
        for warning in gaps::all(project, &config, [&task]) {
            console::say(&warning);
        }
    }
    Ok(())
}
