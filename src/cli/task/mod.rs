//! `crank task`: dispatches its subcommands.

mod create;
mod dep;
mod edit;
mod graph;
mod import;
mod list;
mod set;
mod show;

use anyhow::Result;
use clap::Subcommand;

use super::{RepoArg, TaskId, TaskQuery, powers};
use crate::task::Status;

#[derive(Subcommand, Debug)]
#[command(defer = true)]
pub enum Command {
    /// Write a new task, and print its id
    Create(create::CreateArgs),
    /// List the tasks that are not closed or cancelled, in queue order
    List(list::ListArgs),
    /// Print a task
    Show(TaskQuery),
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
    Graph(graph::GraphArgs),
    /// Add or remove a dependency
    #[command(subcommand)]
    Dep(dep::Dep),
    /// Bring in the tasks of another tool, or a checklist, as supervised tasks
    Import(import::ImportArgs),
}

pub fn run(repo: &RepoArg, command: Command) -> Result<()> {
    let project = &repo.project()?;
    match command {
        Command::Create(args) => {
            create::run(project, args, powers::calling_agent(repo).map(|run| run.task_id))
        }
        Command::List(args) => list::run(project, args),
        Command::Show(args) => show::run(project, &args.id, args.format),
        Command::Edit(task) => edit::run(project, &task.id),
        Command::Set { task, key, value } => set::run(project, &task.id, &key, &value),
        Command::Import(args) => import::run(project, args),
        Command::Close(task) => set::set_status(project, &task.id, Status::Closed),
        Command::Reopen(task) => set::set_status(project, &task.id, Status::Open),
        Command::Graph(args) => graph::run(project, args),
        Command::Dep(dep::Dep::Add(link)) => dep::add(project, &link.id, &link.dep),
        Command::Dep(dep::Dep::Rm(link)) => dep::remove(project, &link.id, &link.dep),
    }
}
