//! Checking out someone's branch must not run what it brings.
//!
//! While the home checkout is off the recorded base, the task files and config that its commits add
//! or change are foreign, and nothing acts on them unasked.

use std::collections::HashSet;

use anyhow::Result;

use super::Project;
use crate::task::FOLDER_NAME;

#[derive(Debug, Default)]
pub struct Foreign {
    base: String,
    tasks: HashSet<String>,
    config: bool,
}

impl Foreign {
    /// Starts no git while the base is checked out.
    pub fn look(project: &Project) -> Result<Foreign> {
        let git = project.git();
        let Some(base) = project.state.origin()?.base else { return Ok(Foreign::default()) };
        if git.current_branch()?.as_ref() == Some(&base) {
            return Ok(Foreign::default());
        }
        let Some(head) = git.resolve("HEAD")? else { return Ok(Foreign::default()) };
        let fork = git.branch_tip(&base)?.map(|tip| git.merge_base(&tip, &head)).transpose()?.flatten();
        // A folder whose name differs only in case is the same folder on macOS.
        let folder = format!(":(icase){FOLDER_NAME}");
        let changed = match fork {
            Some(fork) => git.list(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--no-renames",
                &fork,
                &head,
                "--",
                &folder,
            ])?,
            None => git.list(&["ls-files", "-z", "--", &folder])?,
        };
        let mut foreign = Foreign { base, ..Foreign::default() };
        for path in changed.iter().map(|path| path.to_lowercase()) {
            match path.split('/').collect::<Vec<_>>()[1..] {
                [] | [crate::config::FILE_NAME] | ["prompts", ..] => foreign.config = true,
                [name] => foreign.tasks.extend(name.strip_suffix(".md").map(str::to_owned)),
                _ => {}
            }
        }
        Ok(foreign)
    }

    /// Why nothing at all is claimed, if that is so.
    pub fn config_objection(&self) -> Option<String> {
        self.config.then(|| self.objection("changes crank's config"))
    }

    /// Why this task is not claimed, if that is so.
    pub fn task_objection(&self, id: &str) -> Option<String> {
        let is_foreign = !self.tasks.is_empty() && self.tasks.contains(&id.to_lowercase());
        self.config_objection().or_else(|| is_foreign.then(|| self.objection("adds or changes its file")))
    }

    fn objection(&self, what: &str) -> String {
        format!(
            "the checked-out branch {what}; switch back to `{}`, or make this branch the `base` and run `crank init`",
            self.base
        )
    }
}
