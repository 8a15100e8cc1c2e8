//! The environment of a run's commands: the worker's own, with what leads into the main checkout mapped to the
//! worktree. Otherwise a check would prove the user's files, and not the task's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::python::Overlay;
use crate::project::Project;
use crate::sys::{env, files, path_map::PathMap};

/// These hold a tool's own state or the user's logins, wherever they are kept.
const UNMAPPED: [&str; 10] = [
    "CARGO_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GNUPGHOME",
    "HOME",
    "OLDPWD",
    "RUSTUP_HOME",
    "TMPDIR",
    "TMUX",
    "_",
];
const UNMAPPED_PREFIXES: [&str; 6] = ["CRANK_", "DIRENV_", "GIT_", "SSH_", "TMUX_", "XDG_"];
/// Each names one directory for all checkouts, in which the tool takes one's build for another's.
const SHARED_OUTPUTS: [&str; 3] = ["CARGO_BUILD_TARGET_DIR", "CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"];

pub struct Environment {
    pub changes: env::Changes,
    /// The variables that now name a directory which only the main checkout has, each with that directory.
    pub missing: Vec<(String, PathBuf)>,
}

/// Returns the map from the main checkout to a worktree.
pub fn path_map(project: &Project, worktree: &Path) -> Result<PathMap> {
    let crank_home = env::crank_home()?;
    let crank_home = crank_home.canonicalize().unwrap_or(crank_home);
    let except = vec![project.paths.common_dir.clone(), crank_home, worktree.to_owned()];
    Ok(PathMap { from: project.home.clone(), to: worktree.to_owned(), except })
}

/// Spells each entry of a list without links, if only that shows it to be in the main checkout.
fn resolve_links(map: &PathMap, value: &str) -> String {
    let resolve = |entry: &str| {
        let path = Path::new(entry);
        if !path.is_absolute() || path.starts_with(&map.from) {
            return None;
        }
        // A link to a file is somebody's own name for it, such as a program on `PATH`.
        let real = path.canonicalize().ok().filter(|real| real.is_dir())?;
        map.path(&real).map(|_| real.to_string_lossy().into_owned())
    };
    value
        .split(':')
        .map(|entry| resolve(entry).unwrap_or_else(|| entry.to_owned()))
        .collect::<Vec<_>>()
        .join(":")
}

impl Environment {
    pub fn of(map: &PathMap, python: Option<&Overlay>) -> Result<Environment> {
        let mut environment = Environment { changes: env::Changes::default(), missing: Vec::new() };
        let mut path = std::env::var_os("PATH").unwrap_or_default();
        for (name, value) in std::env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            if SHARED_OUTPUTS.contains(&name) && Path::new(value).is_absolute() {
                environment.changes.remove(name);
                ignore_cargo_output(&map.to)?;
            } else if let Some(mapped) = environment.map_variable(map, name, value) {
                if name == "PATH" {
                    path = mapped.clone().into();
                }
                environment.changes.set(name, mapped);
            }
        }
        if let Some(python) = python {
            path = python.activate(map, &mut environment.changes, &path)?;
            environment.missing.retain(|(_, dir)| !python.replaces(dir));
        }
        environment.changes.set("PATH", env::with_binaries(path));
        environment.changes.set("PWD", &map.to);
        Ok(environment)
    }

    /// Returns the variable's new value, if it has to change.
    fn map_variable(&mut self, map: &PathMap, name: &str, value: &str) -> Option<String> {
        if UNMAPPED.contains(&name) || UNMAPPED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return None;
        }
        // In a repository of dotfiles, all of the user's tools are inside the checkout.
        let holds_home = std::env::home_dir().is_some_and(|home| home.starts_with(&map.from));
        let is_wanted = |from: &Path, to: &Path| {
            if to.exists() {
                return true;
            }
            // A file that git does not track, such as a key, is data and not the code under test.
            if holds_home || (from.exists() && !from.is_dir()) {
                return false;
            }
            if from.is_dir() && from != env::bin_dir() {
                self.missing.push((name.to_owned(), from.to_owned()));
            }
            true
        };
        Some(map.text(&resolve_links(map, value), is_wanted)).filter(|mapped| mapped != value)
    }

    /// Says how to give a worktree the directories that it lacks, since a command may have failed for that.
    pub fn hint(&self) -> Option<String> {
        let (name, dir) = self.missing.first()?;
        Some(format!(
            "{name} points to {} in the main checkout. crank redirected it to the worktree, which has no \
             such directory. If it is needed, create it in `setup` or list it in `copy`.",
            dir.display()
        ))
    }
}

/// A project whose builds have always gone elsewhere may not ignore `target`.
fn ignore_cargo_output(worktree: &Path) -> Result<()> {
    let target = worktree.join("target");
    if worktree.join("Cargo.toml").exists() && !target.exists() {
        files::write(&target.join(".gitignore"), "*\n")?;
    }
    Ok(())
}
