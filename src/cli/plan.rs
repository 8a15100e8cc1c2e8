//! `crank plan`: starts a run whose product is draft tasks.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::start;
use crate::agent;
use crate::error::{failure, usage};
use crate::project::Project;
use crate::sys::{console, encoding::Encoding, files};
use crate::task::NewTask;

#[derive(clap::Args, Debug)]
pub struct PlanArgs {
    /// What you want, in your own words
    #[arg(required_unless_present = "file")]
    goal: Vec<String>,
    /// A spec to plan from; `-` reads it from standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Plan with this agent instead of the configured one
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Start it even if all `start_slots` are in use
    #[arg(long)]
    parallel: bool,
}

fn read_spec(path: &Path) -> Result<String> {
    let bytes =
        files::read(path)?.ok_or_else(|| failure(format!("there is no file {}", path.display()), ""))?;
    Ok(Encoding::decode(&bytes).map_err(|error| error.in_file(path))?.1)
}

pub fn run(project: &Project, args: PlanArgs) -> Result<()> {
    let spec = match &args.file {
        Some(path) if path.as_os_str() == "-" => console::read_stdin("the spec")?,
        Some(path) => read_spec(path)?,
        None => String::new(),
    };
    let goal = format!("{}\n\n{spec}", args.goal.join(" "));
    if goal.trim().is_empty() {
        return Err(usage("the goal is empty", "say what you want: crank plan \"GOAL\""));
    }
    agent::choose(&project.config()?, &project.home, args.agent.as_deref())?;
    let id =
        project.tasks.create(None, &NewTask { coding_agent: args.agent, ..NewTask::plan(goal.trim()) })?;
    console::print(&id)?;
    start::new_task(project, &id, args.parallel)
}
