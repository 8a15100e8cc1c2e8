//! Worktrees that belong to no run: warm ones that wait for the next task, and ones that a person is still in.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{byproducts, journal, remove, sparse};
use crate::config::Config;
use crate::project::Project;
use crate::run::RunId;
use crate::runner::sidecar;
use crate::sys::git::Git;
use crate::sys::{files, process};

/// The pool may hold this many even with fewer workers, as for tasks that are started by hand.
const MIN_SIZE: usize = 2;

/// Marks a worktree as idle. Whoever removes this file has the worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Idle {
    /// The run that had it last. It may come back to it until it has finished.
    pub run: RunId,
    /// The commit that it was left at.
    pub head: String,
    pub reusable: bool,
}

fn idle_path(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("idle.json")
}

impl Idle {
    pub fn of(worktree: &Path) -> Option<Idle> {
        files::read_json(&idle_path(worktree)).ok()?
    }

    pub fn mark(&self, worktree: &Path) -> Result<()> {
        files::write_json(&idle_path(worktree), self)
    }

    /// Takes the worktree out of the pool, and returns whether this process was the first to.
    pub fn claim(worktree: &Path) -> Result<bool> {
        files::remove(&idle_path(worktree))
    }

    /// Whether nobody is in the worktree, and nobody has changed it since it was left.
    fn is_untouched(&self, project: &Project, worktree: &Path) -> Result<bool> {
        if !project.is_worktree(worktree)
            || remove::is_locked(worktree)
            || process::occupant(worktree)?.is_some()
        {
            return Ok(false);
        }
        let git = sidecar::git_in(&project.git(), worktree);
        byproducts::reveal_edits(&git)?;
        let status = git.status()?;
        let is_as_left = status.head.as_ref() == Some(&self.head) && status.uncommitted.is_empty();
        Ok(is_as_left && git.current_branch()?.is_none())
    }

    /// Claims the worktree if it is untouched. One that cannot be read is left for `crank clean`.
    fn claim_if_untouched(&self, project: &Project, worktree: &Path) -> Result<bool> {
        if project.store.is_unfinished(&self.run) || !Idle::claim(worktree)? {
            return Ok(false);
        }
        let is_untouched = self.is_untouched(project, worktree).unwrap_or(false);
        if !is_untouched {
            self.mark(worktree)?;
        }
        Ok(is_untouched)
    }
}

/// Lists the idle worktrees, the one that was used last first.
fn idle(project: &Project) -> Result<Vec<(PathBuf, Idle)>> {
    let Ok(dir) = project.worktrees_dir()?.canonicalize() else { return Ok(Vec::new()) };
    let paths = files::names_in(&dir)?.into_iter().map(|name| dir.join(name));
    let mut found: Vec<(PathBuf, Idle)> =
        paths.filter_map(|path| Some((path.clone(), Idle::of(&path)?))).collect();
    found.sort_by_cached_key(|(path, _)| std::cmp::Reverse(files::modified(&idle_path(path))));
    Ok(found)
}

fn branch_path(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("branch")
}

/// Records whose a worktree is, which its name cannot say. The caller holds the git lock.
pub(super) fn record_branch(worktree: &Path, branch: &str) -> Result<()> {
    files::write(&branch_path(worktree), branch)
}

pub(super) fn last_branch(worktree: &Path) -> Option<String> {
    files::read_text(&branch_path(worktree)).ok()?
}

/// Takes a warm worktree out of the pool for this branch, if one is fit to use.
pub(super) fn take(project: &Project, branch: &str) -> Result<Option<PathBuf>> {
    let _git = journal::lock_git(project)?;
    for (path, idle) in idle(project)? {
        if idle.reusable
            && sparse::is_alike(&path, &project.home)
            && idle.claim_if_untouched(project, &path)?
        {
            record_branch(&path, branch)?;
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Removes the idle worktrees that are of no use, and the oldest of those that the pool has no room for.
pub(super) fn trim(project: &Project, config: &Config) -> Result<()> {
    let idle = idle(project)?;
    if idle.is_empty() {
        return Ok(());
    }
    let mut room = if config.keep.is_empty() { 0 } else { project.store.live_workers()?.len().max(MIN_SIZE) };
    for (path, idle) in idle {
        if room > 0 && idle.reusable && sparse::is_alike(&path, &project.home) {
            room -= 1;
        } else if idle.claim_if_untouched(project, &path)? {
            let _git = journal::lock_git(project)?;
            remove::delete_worktree(project, &path)?;
        }
    }
    Ok(())
}

/// Clears the index bits by which a task has hidden files from git, so that those are saved and do not pass to the next.
pub(super) fn clear_index_bits(git: &Git) -> Result<()> {
    let ours = byproducts::tracked(git.dir());
    let [mut assumed, mut skipped] = git.flagged()?;
    assumed.retain(|path| !ours.contains(path));
    if sparse::has_patterns(git.dir()) {
        skipped.clear();
    }
    git.run_on_paths(&["update-index", "--no-assume-unchanged", "-z", "--stdin"], &assumed)?;
    git.run_on_paths(&["update-index", "--no-skip-worktree", "-z", "--stdin"], &skipped)
}
