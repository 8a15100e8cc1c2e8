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
    /// Add a task and print its id
    Create(create::CreateArgs),
    /// List the open tasks in queue order
    List(list::ListArgs),
    /// Print a task
    Show(TaskQuery),
    /// Open a task in $VISUAL or $EDITOR
    Edit(TaskIds),
    /// Set one key of a task's frontmatter
    Set {
        #[command(flatten)]
        tasks: CommaIds,
        /// The key, such as priority, supervision or labels
        key: String,
        /// The value; separate list items with commas, or leave it empty to remove the key
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Close a task without running it
    Close(TaskIds),
    /// Open a closed, cancelled, failed or draft task again
    Reopen(TaskIds),
    /// Draw the dependencies between tasks
    Graph(graph::GraphArgs),
    /// Add or remove a dependency
    #[command(subcommand)]
    Dep(dep::Dep),
    /// Import another tool's tasks, or a checklist, as supervised tasks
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
