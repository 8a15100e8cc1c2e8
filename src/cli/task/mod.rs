//! `crank task`: dispatches its subcommands.

pub mod create;
mod dep;
mod edit;
mod graph;
mod import;
pub mod list;
mod set;
mod show;

use anyhow::Result;
use clap::Subcommand;

use super::{CommaIds, RepoArg, TaskIds, TaskQuery, ids, powers};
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
    Edit(TaskIds),
    /// Set one key of a task's frontmatter
    Set {
        #[command(flatten)]
        tasks: CommaIds,
        /// Such as priority, supervision or labels
        key: String,
        /// Lists take commas; an empty value removes the key
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Close a task without running it
    Close(TaskIds),
    /// Make a closed, cancelled, held or failed task open again
    Reopen(TaskIds),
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
        Command::Create(args) => create::run(project, args, powers::calling_agent(repo)),
        Command::List(args) => list::run(project, args),
        Command::Show(args) => show::run(project, args),
        Command::Edit(tasks) => tasks.each(project, edit::run),
        Command::Set { tasks, key, value } => {
            tasks.each(project, |project, id| set::run(project, id, &key, &value))
        }
        Command::Import(args) => import::run(project, args),
        Command::Close(tasks) => {
            tasks.each(project, |project, id| set::set_status(project, id, Status::Closed))
        }
        Command::Reopen(tasks) => {
            tasks.each(project, |project, id| set::set_status(project, id, Status::Open))
        }
        Command::Graph(args) => graph::run(project, args),
        Command::Dep(dep::Dep::Add(link)) => {
            ids::each(&ids::split(project, &link.dep), |dep| dep::add(project, &link.id, dep))
        }
        Command::Dep(dep::Dep::Rm(link)) => {
            ids::each(&ids::split(project, &link.dep), |dep| dep::remove(project, &link.id, dep))
        }
    }
}
