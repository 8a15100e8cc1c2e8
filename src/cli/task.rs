//! `crank task …`

use std::io::Read;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::table::{self, plain, styled};
use super::{Format, TaskId, require_person};
use crate::error::{refused, usage};
use crate::project::Project;
use crate::queue::{Board, control};
use crate::report::tasks::{self, TaskRow};
use crate::sys::{console, env, process, text};
use crate::task::Status;
use crate::task::{NewTask, Priority};
use crate::words::{Supervision, same_word};

#[derive(Subcommand, Debug)]
pub enum Command {
    /// Write a new task, and print its id
    Create(Create),
    /// List the tasks that are not closed or cancelled, in queue order
    List(List),
    /// Print a task
    Show {
        #[command(flatten)]
        task: TaskId,
        #[command(flatten)]
        format: Format,
    },
    /// Open a task in $VISUAL or $EDITOR
    Edit(TaskId),
    /// Set one key of a task's frontmatter
    Set {
        #[command(flatten)]
        task: TaskId,
        /// Such as priority, supervision or labels
        key: String,
        /// Lists take commas; an empty value removes the key
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Close a task without running it
    Close(TaskId),
    /// Make a closed, cancelled, held or failed task open again
    Reopen(TaskId),
    /// Draw the dependencies between tasks
    Graph(super::outlook::Graph),
    /// Add or remove a dependency
    #[command(subcommand)]
    Dep(Dep),
    /// Bring in the tasks of another tool, or a checklist, as supervised tasks
    Import(super::import::Import),
}

#[derive(Args, Debug)]
pub struct Create {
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

#[derive(Args, Debug)]
pub struct List {
    /// Also those that are closed or cancelled
    #[arg(long)]
    all: bool,
    /// Only those that can start now
    #[arg(long, conflicts_with = "all")]
    ready: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand, Debug)]
pub enum Dep {
    /// Make a task wait for another
    Add(Link),
    /// Stop a task from waiting for another
    Rm(Link),
}

#[derive(Args, Debug)]
pub struct Link {
    /// The task that waits
    id: String,
    /// The task that it waits for
    dep: String,
}

impl Command {
    pub fn run(self, project: &Project) -> Result<()> {
        match self {
            Command::Create(create) => create.run(project),
            Command::List(list) => list.run(project),
            Command::Show { task, format } => show(project, &task.id, format),
            Command::Edit(TaskId { id }) => {
                // An editor would wait for ever on a FIFO.
                project.tasks.bytes(&id)?;
                // An editor that the user has named may need no terminal, but the default one does.
                if !console::is_interactive() && env::get("VISUAL").or_else(|| env::get("EDITOR")).is_none() {
                    let hint = format!(
                        "`crank task set {} KEY VALUE` changes one key; or set VISUAL or EDITOR",
                        text::quoted(&id)
                    );
                    return Err(usage("the editor needs a terminal", hint));
                }
                process::edit(&project.tasks.require(&id)?)?;
                project.tasks.task(&id).map(drop)
            }
            Command::Set { task, key, value } if same_word(&key, "status") => {
                set_status(project, &task.id, value.parse().map_err(|cause: String| usage(cause, ""))?)
            }
            Command::Set { task, key, value } => {
                crate::task::Document::decode(b"")?
                    .set(&key, &value)
                    .map_err(|problem| usage(problem.cause, ""))?;
                project.tasks.edit(&task.id, |document| document.set(&key, &value)).map(drop)
            }
            Command::Import(import) => import.run(project),
            Command::Close(task) => set_status(project, &task.id, Status::Closed),
            Command::Reopen(task) => set_status(project, &task.id, Status::Open),
            Command::Graph(graph) => graph.run(project),
            Command::Dep(Dep::Add(link)) => link.add(project),
            Command::Dep(Dep::Rm(link)) => link.remove(project),
        }
    }
}

fn set_status(project: &Project, id: &str, status: Status) -> Result<()> {
    match status {
        Status::Closed => require_person("task close")?,
        Status::Cancelled => require_person("task set ID status cancelled")?,
        _ => {}
    }
    control::set_status(project, id, status)
}

impl Create {
    fn run(self, project: &Project) -> Result<()> {
        let mut body = self.body.unwrap_or_default();
        if body == "-" {
            body.clear();
            std::io::stdin().read_to_string(&mut body).context("cannot read the body from standard input")?;
        }
        for id in &self.depends_on {
            project.tasks.require(id)?;
        }
        let task = NewTask {
            title: self.title.clone().unwrap_or_default(),
            priority: self.priority,
            status: if self.draft { Status::Draft } else { Status::Open },
            supervision: self.supervision,
            depends_on: self.depends_on,
            labels: self.labels,
            run: self.run,
            body,
        };
        if self.title.is_some() {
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
}

impl List {
    fn run(self, project: &Project) -> Result<()> {
        let board = Board::load(project)?;
        let mut rows = if self.ready { tasks::ready(&board) } else { tasks::all(&board) };
        rows.retain(|row| self.all || !row.phase.is_over());
        if self.format.json {
            return console::print_json(&rows);
        }
        if rows.is_empty() {
            console::say(if self.ready {
                "no task is ready"
            } else {
                "no open tasks; `crank task create TITLE` adds one"
            });
        }
        let cells = rows.iter().map(|row| {
            [
                plain(row.id),
                styled(row.phase.word(), table::phase_style(row.phase)),
                plain(row.priority.map_or_else(|| "-".to_owned(), |priority| priority.to_string())),
                plain(row.supervision.map_or("-", Supervision::word)),
                plain(row.problem.as_deref().unwrap_or(row.title)),
            ]
        });
        table::print(["ID", "PHASE", "P", "MODE", "TITLE"], cells.collect())
    }
}

fn show(project: &Project, id: &str, format: Format) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Shown<'b> {
        #[serde(flatten)]
        row: TaskRow<'b>,
        body: Option<String>,
    }
    let board = Board::load(project)?;
    board.require(id)?;
    let row = TaskRow::by_id(&board, id).with_context(|| format!("{id} has just been removed"))?;
    let document = project.tasks.document(id).ok();
    if format.json {
        return console::print_json(&Shown { row, body: document.map(|document| document.body()) });
    }
    let problem = row.problem.map(|problem| format!(": {problem}")).unwrap_or_default();
    let text = document.map(|document| document.text()).unwrap_or_default();
    console::print(format!("{id} is {}{problem}\n{}\n\n{text}", row.phase, row.path.display()).trim_end())
}

impl Link {
    fn add(&self, project: &Project) -> Result<()> {
        let Link { id, dep } = self;
        project.tasks.require(dep)?;
        if project.tasks.task(id)?.depends_on.contains(dep) {
            return Ok(());
        }
        let list = project.tasks.list()?;
        let (mut frontier, mut seen) = (vec![dep], std::collections::HashSet::new());
        while let Some(next) = frontier.pop() {
            if next == id {
                return Err(refused(
                    format!("{id} cannot depend on {dep}: that would make a cycle"),
                    "neither could ever start",
                ));
            }
            frontier.extend(
                list.task(next).filter(|_| seen.insert(next)).into_iter().flat_map(|task| &task.depends_on),
            );
        }
        project.tasks.edit(id, |document| document.add_dependency(dep)).map(drop)
    }

    fn remove(&self, project: &Project) -> Result<()> {
        let Link { id, dep } = self;
        if !project.tasks.edit(id, |document| document.remove_dependency(dep))? {
            console::say(&format!(
                "{} did not depend on {}",
                text::sanitize_line(id),
                text::sanitize_line(dep)
            ));
        }
        Ok(())
    }
}
