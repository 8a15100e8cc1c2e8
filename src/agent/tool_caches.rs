//! Caches for the build tools in an agent's sandbox, where the user's own are read-only.
//!
//! Those stay read-only because they hold code that later runs outside any sandbox, in every project.

use std::path::Path;

use anyhow::Result;

use super::Harness;
use crate::sys::{env, files};

/// The tools that fail without a writable cache: the variable that moves it, and its directory.
const CACHES: [(&str, &str); 4] = [
    ("UV_CACHE_DIR", "uv"),
    ("GOCACHE", "go-build"),
    ("GOLANGCI_LINT_CACHE", "golangci-lint"),
    ("PRE_COMMIT_HOME", PRE_COMMIT),
];
const PRE_COMMIT: &str = "pre-commit";
/// pre-commit's list of the hooks that it has installed, with their absolute paths.
const PRE_COMMIT_INDEX: &str = "db.db";

/// Prepares the worktree's caches, and returns the variables that lead to them.
///
/// Only sandboxed commands may get these. The agent's hooks and MCP servers run outside its sandbox.
pub fn prepare(harness: &Harness) -> Result<Vec<(&'static str, String)>> {
    // Both sandboxes can write here already, git ignores it, and it is removed with the worktree.
    let root = harness.git.git_dir.join("agent-cache");
    make_real_dir(&root)?;
    share_installed_hooks(&root.join(PRE_COMMIT))?;
    let mut variables =
        Vec::from(CACHES.map(|(variable, name)| (variable, root.join(name).to_string_lossy().into_owned())));
    // `uv run` rebuilds the project after any edit of pyproject.toml, which needs the network.
    if harness.worktree.join(".venv").is_dir() && env::get("UV_NO_SYNC").is_none() {
        variables.push(("UV_NO_SYNC", "1".to_owned()));
    }
    Ok(variables)
}

/// Replaces whatever else an earlier attempt left at `dir`, so that crank writes through no link.
fn make_real_dir(dir: &Path) -> Result<()> {
    if dir.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        files::remove(dir)?;
    }
    files::make_dir(dir)
}

/// Lets pre-commit run the hooks in the user's cache, since it cannot install them without a network.
fn share_installed_hooks(own: &Path) -> Result<()> {
    let default = || Some(env::user_dir("XDG_CACHE_HOME", ".cache")?.join(PRE_COMMIT));
    let shared = env::get("PRE_COMMIT_HOME").map(Into::into).or_else(default);
    let Some(index) = shared.and_then(|dir| files::read(&dir.join(PRE_COMMIT_INDEX)).ok()?) else {
        return Ok(());
    };
    make_real_dir(own)?;
    files::write(&own.join(PRE_COMMIT_INDEX), index)
}
