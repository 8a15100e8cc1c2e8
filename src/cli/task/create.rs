//! `crank task create`: writes a new task file.

use std::io::Read;

use anyhow::{Context, Result};

use crate::error::{refused, usage};
use crate::project::Project;
use crate::sys::console;
use crate::task::{NewTask, Priority, Status};
use crate::words::Supervision;

#[derive(clap::Args, Debug)]
pub struct CreateArgs {
    /// What is to be done, in a few words; without it, your editor opens
    title: Option<String>,
    /// 1 to 5; 5 is the most urgent
    #[arg(long, value_name = "N", default_value = "3")]
    priority: Priority,
    /// Whether workers may take it by themselves
    #[arg(long, value_name = "MODE", default_value = "supervised")]
    supervision: Supervision,
    /// A task that must close first; may be repeated
    #[arg(long, value_name = "ID")]
    depends_on: Vec<String>,
    /// A label, for `crank-claim --label`; may be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// A shell command to run in place of an agent
    #[arg(long, value_name = "CMD")]
    run: Option<String>,
    /// Hold it back until `crank task reopen`
    #[arg(long)]
    draft: bool,
    /// The task's text; `-` reads it from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
}

/// `discovered_from` is the task whose agent gives the command. It can only file a draft.
pub fn run(project: &Project, args: CreateArgs, discovered_from: Option<String>) -> Result<()> {
    let is_agents = discovered_from.is_some();
    if is_agents && (args.run.is_some() || args.title.is_none()) {
        return Err(refused(
            "an agent's task needs a title, and cannot have a command of its own",
            "describe the work with --body",
        ));
    }
    let mut body = args.body.unwrap_or_default();
    if body == "-" {
        body.clear();
        std::io::stdin().read_to_string(&mut body).context("cannot read the body from standard input")?;
    }
    for id in &args.depends_on {
        project.tasks.require(id)?;
    }
    let task = NewTask {
        title: args.title.clone().unwrap_or_default(),
        priority: args.priority,
        status: if args.draft || is_agents { Status::Draft } else { Status::Open },
        supervision: args.supervision,
        depends_on: args.depends_on,
        labels: args.labels,
        run: args.run,
        discovered_from,
        body,
    };
    if is_agents {
        console::say("it is filed as a draft, for a person to open");
    }
    if args.title.is_some() {
        return console::print(&project.tasks.create(&task)?);
    }
    if !console::is_interactive() {
        return Err(usage("the task has no title", "give one: crank task create \"TITLE\""));
    }
    let Some(id) = project.tasks.create_in_editor(&task)? else {
        console::say("nothing was written, so no task was created");
        return Ok(());
    };
    console::print(&id)?;
    project.tasks.task(&id).map(drop)
}
