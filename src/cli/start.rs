//! `crank start`: runs one task, supervised, in a new window.

use anyhow::Result;

use super::TaskId;
use crate::project::Project;
use crate::report::gaps;
use crate::sys::console;
use crate::worker::launch;

#[derive(clap::Args, Debug)]
pub struct StartArgs {
    #[command(flatten)]
    task: TaskId,
    /// Use this agent, not the task's or the config's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub fn run(project: &Project, args: StartArgs) -> Result<()> {
    let pane = launch::start(project, &args.task.id, args.agent.as_deref())?;
    let window = pane.format("#{session_name}:#{window_index}").unwrap_or(pane.id);
    console::say(&format!("{} is running in tmux window {window}", args.task.id));
    if let Ok(config) = project.config()
        && let Ok(task) = project.tasks.task(&args.task.id)
    {
        for warning in gaps::all(project, &config, [&task]) {
            console::say(&warning);
        }
    }
    Ok(())
}
