//! Several task ids in one command, between spaces or commas.

use anyhow::Result;

use super::Format;
use crate::error::{Exit, usage};
use crate::project::Project;
use crate::sys::{console, waker::Waker};

#[derive(clap::Args, Debug)]
pub struct TaskIds {
    /// The ids of one or more tasks
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
}

impl TaskIds {
    pub fn list(&self, project: &Project) -> Vec<String> {
        split(project, &self.ids)
    }

    pub fn each(
        &self,
        project: &Project,
        mut action: impl FnMut(&Project, &str) -> Result<()>,
    ) -> Result<()> {
        each(&self.list(project), |id| action(project, id))
    }
}

// For a command in which other arguments follow the ids. A doc comment here would replace its help.
#[derive(clap::Args, Debug)]
pub struct CommaIds {
    /// The task's id, or several separated by commas
    id: String,
}

impl CommaIds {
    pub fn each(&self, project: &Project, action: impl FnMut(&Project, &str) -> Result<()>) -> Result<()> {
        TaskIds { ids: vec![self.id.clone()] }.each(project, action)
    }
}

/// Splits each word at its commas, unless a task has that very id. A repeated id counts once.
pub fn split(project: &Project, words: &[String]) -> Vec<String> {
    let mut ids: Vec<String> = Vec::new();
    for word in words {
        let mut parts: Vec<&str> = word.split(',').map(str::trim).filter(|part| !part.is_empty()).collect();
        if !word.contains(',') || parts.is_empty() || project.tasks.locate(word).is_some() {
            parts = vec![word];
        }
        for part in parts {
            if !ids.iter().any(|id| id == part) {
                ids.push(part.to_owned());
            }
        }
    }
    ids
}

/// Acts on each id, also after a failure. The first failure gives the exit code.
pub fn each(ids: &[String], mut action: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut first_failure = None;
    for id in ids {
        let Err(error) = action(id) else { continue };
        if ids.len() == 1 || error.is::<console::ReaderGone>() || Waker::was_signalled() {
            return Err(error);
        }
        first_failure.get_or_insert(Exit::of(&error));
        console::report(Err(error));
    }
    first_failure.map_or(Ok(()), |exit| Err(exit.quietly()))
}

/// Fails if `flag`, which describes one task, is given with several.
pub fn require_one(ids: &[String], flag: &str) -> Result<()> {
    if ids.len() > 1 { Err(usage(format!("{flag} works with only one task at a time"), "")) } else { Ok(()) }
}

impl Format {
    /// Acts on each id in turn, for a command whose JSON describes one task.
    pub fn each(self, ids: &[String], action: impl FnMut(&str) -> Result<()>) -> Result<()> {
        if self.json {
            require_one(ids, "--json")?;
        }
        each(ids, action)
    }

    /// Prints a report on each task. In JSON that is the report itself for one, and an array for several.
    pub fn print_each<T: serde::Serialize>(
        self,
        reports: &[T],
        mut print_text: impl FnMut(&T) -> Result<()>,
    ) -> Result<()> {
        match reports {
            [only] if self.json => console::print_json(only),
            _ if self.json => console::print_json(&reports),
            _ => reports.iter().enumerate().try_for_each(|(at, report)| {
                console::write(if at == 0 { "" } else { "\n" })?;
                print_text(report)
            }),
        }
    }
}
