//! `crank add` and `crank task create`: write a new task file.

use anyhow::Result;

use crate::agent;
use crate::cli::{config_or_defaults, ids, powers::Caller, start};
use crate::error::{refused, usage};
use crate::project::Project;
use crate::queue::{TeamView, drafts};
use crate::sys::console;
use crate::task::{self, NewTask, Priority, Status};
use crate::words::Supervision;

#[derive(clap::Args, Debug)]
pub struct CreateArgs {
    /// What should be done, in a few words; without a title, your editor opens
    title: Option<String>,
    /// The task's description; `-` reads it from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Run it now, as `crank start` does
    #[arg(long, conflicts_with = "draft")]
    start: bool,
    /// Start it even if all `start_slots` are in use
    #[arg(long, requires = "start")]
    parallel: bool,
    /// Save it as a draft, which does not run until `crank task reopen`
    #[arg(long)]
    draft: bool,
    /// Use this id instead of a random one
    #[arg(long = "id", value_name = "ID")]
    new_id: Option<String>,
    /// 1 to 5; 5 is the most urgent
    #[arg(long, value_name = "N", default_value = "3")]
    priority: Priority,
    /// Workers start and land unsupervised tasks without you; the config can change the default [default: supervised]
    #[arg(long, value_name = "MODE")]
    supervision: Option<Supervision>,
    /// The tasks that must finish first, separated by commas; may be repeated
    #[arg(long, value_name = "IDS")]
    depends_on: Vec<String>,
    /// Globs for the files that it will change, separated by commas; may be repeated
    #[arg(long, value_name = "GLOBS")]
    touches: Vec<String>,
    /// A label, for `crank-claim --label`; may be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// A command that must fail before the change and pass after it
    #[arg(long, value_name = "CMD")]
    accept: Option<String>,
    /// The command that must pass, instead of the configured check
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Use this agent instead of the configured one
    #[arg(long, value_name = "NAME", conflicts_with = "run")]
    agent: Option<String>,
    /// Run this shell command instead of an agent
    #[arg(long, value_name = "CMD")]
    run: Option<String>,
}

impl CreateArgs {
    fn task(&self, project: &Project) -> Result<NewTask> {
        if let Some(name) = &self.agent {
            agent::require_known(&project.config()?, name)?;
        }
        let mut touches = Vec::new();
        for list in &self.touches {
            touches.extend(
                task::split_list(list).map_err(|problem| usage(format!("--touches: {problem}"), ""))?,
            );
        }
        // No worker may take from under `--start` what is meant for a window of its own.
        let default =
            || if self.start { Supervision::Supervised } else { config_or_defaults(project).supervision };
        Ok(NewTask {
            title: self.title.clone().unwrap_or_default(),
            priority: self.priority,
            status: if self.draft { Status::Draft } else { Status::Open },
            supervision: self.supervision.unwrap_or_else(default),
            depends_on: ids::split(project, &self.depends_on),
            labels: self.labels.clone(),
            touches,
            coding_agent: self.agent.clone(),
            check: self.check.clone(),
            accept: self.accept.clone(),
            run: self.run.clone(),
            body: match self.body.as_deref() {
                Some("-") => console::read_stdin("the body")?,
                body => body.unwrap_or_default().to_owned(),
            },
            ..NewTask::default()
        })
    }
}

pub fn run(project: &Project, args: CreateArgs, caller: Option<Caller>) -> Result<()> {
    let task = args.task(project)?;
    if let Some(caller) = caller {
        return file_draft(project, &args, task, &caller);
    }
    project.tasks.require_all(&task.depends_on)?;
    let wanted_id = args.new_id.as_deref();
    wanted_id.map(|id| TeamView::require_free_id(project, id)).transpose()?;
    let id = if args.title.is_some() {
        project.tasks.create(wanted_id, &task)?
    } else if !console::is_interactive() {
        return Err(usage("the task has no title", "give one: crank add \"TITLE\""));
    } else if let Some(id) = project.tasks.create_in_editor(wanted_id, &task)? {
        id
    } else {
        console::say("you wrote nothing, so no task was created");
        return Ok(());
    };
    console::print(&id)?;
    project.tasks.task(&id)?;
    if args.start { start::new_task(project, &id, args.parallel) } else { Ok(()) }
}

fn file_draft(project: &Project, args: &CreateArgs, task: NewTask, caller: &Caller) -> Result<()> {
    if args.start || args.title.is_none() {
        return Err(refused(
            "a task that an agent files needs a title, and cannot use --start",
            "describe the work with --body",
        ));
    }
    let draft = drafts::confine(&caller.run, task)?;
    draft.valid_text()?;
    let id = args.new_id.clone().unwrap_or_else(|| project.tasks.unused_id());
    if caller.is_in(project) {
        caller.request_draft(&id, Some(draft))?;
    } else {
        project.tasks.create(Some(&id), &draft)?;
    }
    console::say("filed as a draft; a person decides whether it runs");
    console::print(&id)
}
