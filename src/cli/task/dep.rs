//! `crank task dep`: adds or removes a dependency.

use anyhow::Result;
use clap::Subcommand;

use crate::error::refused;
use crate::project::Project;
use crate::sys::{console, text};

#[derive(Subcommand, Debug)]
pub enum Dep {
    /// Make a task wait for another
    Add(Link),
    /// Stop a task from waiting for another
    Rm(Link),
}

#[derive(clap::Args, Debug)]
pub struct Link {
    /// The task that waits
    pub id: String,
    /// The task that it waits for
    pub dep: String,
}

pub fn add(project: &Project, id: &str, dep: &str) -> Result<()> {
    project.tasks.require(dep)?;
    if project.tasks.task(id)?.depends_on.iter().any(|known| known == dep) {
        return Ok(());
    }
    let list = project.tasks.list()?;
    let mut frontier = vec![dep];
    let mut seen = std::collections::HashSet::new();
    while let Some(next) = frontier.pop() {
        if next == id {
            let problem = format!("{id} cannot depend on {dep}: that would make a cycle");
            return Err(refused(problem, "neither could ever start"));
        }
        if let Some(task) = list.task(next)
            && seen.insert(next)
        {
            frontier.extend(task.depends_on.iter().map(String::as_str));
        }
    }
    project.tasks.edit(id, |document| document.add_dependency(dep)).map(drop)
}

pub fn remove(project: &Project, id: &str, dep: &str) -> Result<()> {
    if !project.tasks.edit(id, |document| document.remove_dependency(dep))? {
        console::say(&format!("{} did not depend on {}", text::sanitize_line(id), text::sanitize_line(dep)));
    }
    Ok(())
}
