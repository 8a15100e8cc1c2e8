//! `crank task dep`: adds or removes a dependency.

use anyhow::Result;
use clap::Subcommand;

use crate::error::refused;
use crate::project::Project;
use crate::queue::dependency_cycles::{self, Order};
use crate::sys::{console, text};

#[derive(Subcommand, Debug)]
pub enum Dep {
    /// Make a task depend on others
    Add(Link),
    /// Remove dependencies from a task
    Rm(Link),
}

#[derive(clap::Args, Debug)]
pub struct Link {
    /// The dependent task
    pub id: String,
    /// The tasks that it depends on
    #[arg(required = true)]
    pub dep: Vec<String>,
}

pub fn add(project: &Project, id: &str, dep: &str) -> Result<()> {
    project.tasks.require(dep)?;
    if project.tasks.task(id)?.depends_on.iter().any(|known| known == dep) {
        return Ok(());
    }
    let list = project.tasks.list()?;
    let dependencies =
        |id: &str| list.task(id).iter().flat_map(|task| &task.depends_on).map(String::as_str).collect();
    if dependency_cycles::search(&[dep], Order::DepthFirst, dependencies).positions.contains_key(id) {
        let problem = format!("{id} cannot depend on {dep}, because that would create a cycle");
        return Err(refused(problem, "neither task could ever start"));
    }
    project.tasks.edit(id, |document| document.add_dependency(dep)).map(drop)
}

pub fn remove(project: &Project, id: &str, dep: &str) -> Result<()> {
    if !project.tasks.edit(id, |document| document.remove_dependency(dep))? {
        console::say(&format!("{} did not depend on {}", text::sanitize_line(id), text::sanitize_line(dep)));
    }
    Ok(())
}
