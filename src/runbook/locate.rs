//! Finds loops: the directories in `TASKS/` that have a prompt and a run log.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::{failure, usage};
use crate::sys::{files, text};

const TASKS: &str = "TASKS";
pub const PROMPT: &str = "PROMPT.md";
pub const RUN_LOG: &str = "run-log.md";
pub const RUNBOOK: &str = "SUPERVISOR.md";
/// The default directory of the runbook for crank's own workers.
pub const FLEET: &str = "fleet";

/// `TASKS/<name>/` in one checkout. It need not exist.
#[derive(Clone, Debug)]
pub struct Folder {
    pub top: PathBuf,
    pub name: String,
}

impl Folder {
    /// Validates a loop's name. Also accepts `TASKS/name/`, as a shell completes it.
    pub fn named(top: &Path, typed: &str) -> Result<Folder> {
        let path = typed.trim_start_matches("./").trim_end_matches('/');
        let name = path.strip_prefix("TASKS/").unwrap_or(path);
        let is_one_name = !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '`']);
        if !is_one_name || text::sanitize_line(name) != name {
            let message = format!("`{}` cannot name a loop", text::sanitize_line(typed));
            return Err(usage(message, "give the name of one folder in TASKS/, such as `parser`"));
        }
        Ok(Folder { top: top.to_owned(), name: name.to_owned() })
    }

    /// Returns the path of one of its files from the top of the repository.
    pub fn relative(&self, file: &str) -> String {
        format!("{TASKS}/{}/{file}", self.name)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.top.join(self.relative(file))
    }

    fn missing(&self) -> Vec<&'static str> {
        [PROMPT, RUN_LOG].into_iter().filter(|file| !self.path(file).is_file()).collect()
    }

    pub fn is_loop(&self) -> bool {
        self.missing().is_empty()
    }

    pub fn require_loop(&self) -> Result<()> {
        if self.is_loop() {
            return Ok(());
        }
        let cause = if self.path("").is_dir() {
            format!("it has no {}", self.missing().join(" and no "))
        } else {
            "there is no such folder".to_owned()
        };
        let mut hint = format!("`crank supervisor new-loop {}` makes one", text::quoted(&self.name));
        let others = loops(&self.top)?;
        if !others.is_empty() {
            hint = format!("the loops here are {}; {hint}", others.join(", "));
        }
        Err(failure(format!("{} is not a loop: {cause}", self.relative("")), hint))
    }
}

/// Lists the directories in `TASKS/` that pass `wanted`.
pub fn folders(top: &Path, wanted: impl Fn(&Folder) -> bool) -> Result<Vec<String>> {
    let tasks = top.join(TASKS);
    let mut names = if tasks.is_dir() { files::names_in(&tasks)? } else { Vec::new() };
    names.retain(|name| Folder::named(top, name).is_ok_and(|folder| wanted(&folder)));
    Ok(names)
}

pub fn loops(top: &Path) -> Result<Vec<String>> {
    folders(top, Folder::is_loop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_inside_the_tasks_folder() {
        let name = |typed| Folder::named(Path::new("/r"), typed).ok().map(|folder| folder.name);
        assert_eq!(name("./TASKS/port it/").as_deref(), Some("port it"));
        for typed in ["", "..", "../x", "/etc", "a/b", "a\nb"] {
            assert_eq!(name(typed), None, "{typed:?}");
        }
    }
}
