//! Finds a loop by the path of its prompt, or by the name of its directory in `TASKS/`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::{failure, usage};
use crate::sys::{files, text};

const TASKS: &str = "TASKS";
pub const PROMPT: &str = "PROMPT.md";
pub const RUN_LOG: &str = "run-log.md";
pub const RUNBOOK: &str = "SUPERVISOR.md";
pub const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// The default directory of the runbook for crank's own workers.
pub const FLEET: &str = "fleet";
pub const PATH_HINT: &str = "give the path of the loop's prompt, such as `.ralph/PROMPT.md`";

/// Where a loop's prompt and runbook are in one checkout. Neither needs to exist.
#[derive(Clone, Debug)]
pub struct Location {
    pub top: PathBuf,
    /// Relative to `top`. It is empty, or ends in a slash.
    pub dir: String,
    /// The prompt's file name.
    pub prompt: String,
    /// Whether the user gave the prompt itself, and not only its directory.
    pub is_prompt_named: bool,
    pub name: String,
}

/// Splits a path into its directory, with the final slash, and its file name.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Returns whether a file is named like a prompt, as `PROMPT_build.md` is.
pub fn is_prompt_name(path: &str) -> bool {
    pattern!(r"(?i)(^|/)[\w.-]*prompt[\w.-]*\.(md|txt)$").is_match(path)
}

/// A runbook shows paths in backticks, on one line.
fn is_printable(path: &str) -> bool {
    !path.contains('`') && text::sanitize_line(path) == path
}

impl Location {
    /// Returns `TASKS/<name>/`. Also accepts `TASKS/name/`, as a shell completes it.
    pub fn named(top: &Path, typed: &str) -> Result<Location> {
        let path = typed.trim_start_matches("./").trim_end_matches('/');
        let name = path.strip_prefix("TASKS/").unwrap_or(path);
        if name.is_empty() || name.starts_with('.') || name.contains('/') || !is_printable(name) {
            let message = format!("`{}` is not a valid name", text::sanitize_line(typed));
            return Err(usage(message, "give the name of one directory in TASKS/, such as `parser`"));
        }
        Ok(Location::of(top, &format!("{TASKS}/{name}/{PROMPT}")))
    }

    /// Returns the location of the prompt at `path`, which is relative to `top`.
    pub fn of(top: &Path, path: &str) -> Location {
        let (dir, prompt) = split(path);
        let (parent, last) = split(dir.trim_end_matches('/'));
        let repository = top.file_name().unwrap_or_default().to_string_lossy();
        let repository = text::sanitize_line(&repository).replace('`', "");
        let name = match (parent, last) {
            ("TASKS/", name) => name.to_owned(),
            (_, "") => repository,
            // Many repositories have a `ralph/`, and their tmux sessions must differ.
            _ => format!("{repository}-{}", last.trim_start_matches('.')),
        };
        Location { top: top.to_owned(), dir: dir.into(), prompt: prompt.into(), is_prompt_named: false, name }
    }

    /// Resolves a name in `TASKS/`, or the path of a prompt, a runbook or their directory.
    pub fn find(top: &Path, typed: &str) -> Result<Location> {
        let named = Location::named(top, typed);
        if named.as_ref().is_ok_and(|location| location.path("").is_dir() && !typed.starts_with("./")) {
            return named;
        }
        let is_inside = std::env::current_dir().is_ok_and(|current| current.starts_with(top));
        let from_here = Some(PathBuf::from(typed)).filter(|_| is_inside);
        let path = from_here.into_iter().chain([top.join(typed)]).find(|path| path.exists());
        match path {
            Some(path) if !typed.is_empty() => Location::at(top, &std::path::absolute(path)?),
            _ => named
                .map_err(|_| usage(format!("there is no file `{}`", text::sanitize_line(typed)), PATH_HINT)),
        }
    }

    fn at(top: &Path, path: &Path) -> Result<Location> {
        let refuse = |cause: &str, hint| usage(format!("{} {cause}", path.display()), hint);
        // Only the directory is resolved, so that the runbook goes beside a prompt that is a link.
        let (dir, file) = match (path.parent(), path.file_name()) {
            (Some(dir), Some(file)) if !path.is_dir() => (dir, file.to_string_lossy()),
            _ => (path, "".into()),
        };
        let dir = dir.canonicalize()?;
        let Ok(inside) = dir.strip_prefix(top) else {
            return Err(refuse("is outside this repository", "name its repository with -C DIR"));
        };
        let is_prompt_named = !file.is_empty() && !file.eq_ignore_ascii_case(RUNBOOK);
        let prompt = if is_prompt_named {
            file.into_owned()
        } else {
            let mut names = files::names_in(&dir)?.into_iter();
            names.find(|name| name.eq_ignore_ascii_case(PROMPT)).unwrap_or(PROMPT.to_owned())
        };
        match inside.join(prompt).to_str().filter(|path| is_printable(path)) {
            Some(path) => Ok(Location { is_prompt_named, ..Location::of(top, path) }),
            None => Err(refuse("has a backtick or an unprintable character in its path", "rename it")),
        }
    }

    /// Returns the path of a file in the loop's directory, relative to the top of the repository.
    pub fn relative(&self, file: &str) -> String {
        format!("{}{file}", self.dir)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.top.join(self.relative(file))
    }

    pub fn prompt_path(&self) -> String {
        self.relative(&self.prompt)
    }

    /// Returns whether it has the layout that `new-loop` creates.
    pub fn is_in_tasks(&self) -> bool {
        self.prompt_path() == format!("{TASKS}/{}/{PROMPT}", self.name)
    }

    /// Returns the shell word that names it in a command.
    pub fn argument(&self) -> String {
        let path = match self.path(&self.prompt).exists() {
            _ if self.is_in_tasks() => self.name.clone(),
            true => self.prompt_path(),
            false => self.relative(RUNBOOK),
        };
        text::quoted(&path)
    }

    /// Returns the files with rules for agents, at the top of the repository and beside the prompt.
    pub fn guides(&self) -> Vec<String> {
        let at_top = GUIDES.map(str::to_owned).into_iter().filter(|_| !self.dir.is_empty());
        let beside = GUIDES.into_iter().chain(["guardrails.md"]).map(|name| self.relative(name));
        at_top
            .chain(beside)
            .filter(|path| self.top.join(path).is_file() && *path != self.prompt_path())
            .collect()
    }

    pub fn has_prompt(&self) -> bool {
        self.path(&self.prompt).is_file()
    }

    pub fn has_run_log(&self) -> bool {
        self.path(RUN_LOG).is_file()
    }

    pub fn require_prompt(&self) -> Result<()> {
        if pattern!(r"\.(sh|bash|zsh|ps1)$").is_match(&self.prompt) {
            return Err(usage(format!("{} is a script, not a prompt", self.prompt_path()), PATH_HINT));
        }
        if self.has_prompt() {
            return Ok(());
        }
        let mut hint = PATH_HINT.to_owned();
        let others = loops(&self.top)?;
        if !others.is_empty() {
            hint = format!("the loops in TASKS/ are {}; for any other, {hint}", others.join(", "));
        }
        let message = if self.is_in_tasks() && !self.path("").is_dir() {
            format!("there is no file `{}`, and no directory {}", self.name, self.dir)
        } else {
            format!("there is no file {}", self.prompt_path())
        };
        Err(failure(message, hint))
    }
}

/// Lists the directories in `TASKS/` that pass `wanted`.
pub fn names_in_tasks(top: &Path, wanted: impl Fn(&Location) -> bool) -> Result<Vec<String>> {
    let tasks = top.join(TASKS);
    let mut names = if tasks.is_dir() { files::names_in(&tasks)? } else { Vec::new() };
    names.retain(|name| Location::named(top, name).is_ok_and(|location| wanted(&location)));
    Ok(names)
}

pub fn loops(top: &Path) -> Result<Vec<String>> {
    names_in_tasks(top, Location::has_prompt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_inside_the_tasks_directory() {
        let name = |typed| Location::named(Path::new("/r"), typed).ok().map(|location| location.name);
        assert_eq!(name("./TASKS/port it/").as_deref(), Some("port it"));
        for typed in ["", "..", "../x", "/etc", "a/b", "a\nb"] {
            assert_eq!(name(typed), None, "{typed:?}");
        }
    }

    #[test]
    fn a_loop_outside_tasks_is_named_after_its_repository() {
        for (path, name) in [("go.md", "app"), (".ralph/PROMPT.md", "app-ralph"), ("TASKS/x/go.md", "x")] {
            assert_eq!(Location::of(Path::new("/app"), path).name, name);
        }
    }
}
