//! The config's `keep`: the untracked paths that pass from task to task.

use std::path::Path;

use anyhow::Result;

use super::submodules;
use crate::config::Pattern;
use crate::sys::{files, git::Git};

pub fn is_kept(keep: &[Pattern], path: &str) -> bool {
    keep.iter().any(|Pattern(glob)| glob.covers(path) || glob.matches(&format!("{path}/")))
}

/// Returns the untracked entries of a worktree and of its submodules, as paths from its top.
fn untracked(git: &Git) -> Result<Vec<String>> {
    let mut entries: Vec<String> =
        git.untracked()?.iter().map(|it| it.trim_end_matches('/').to_owned()).collect();
    if git.dir().join(".gitmodules").exists() {
        for name in submodules::repositories(git)? {
            let inner = untracked(&git.in_dir(&git.dir().join(&name)))?;
            entries.extend(inner.iter().map(|path| format!("{name}/{path}")));
        }
    }
    Ok(entries)
}

/// Returns the topmost kept paths at or under `path`, and adds all else to `others`.
fn split(top: &Path, path: String, keep: &[Pattern], others: &mut Vec<String>) -> Vec<String> {
    if is_kept(keep, &path) {
        return vec![path];
    }
    let mut kept = Vec::new();
    let mut inside = Vec::new();
    if top.join(&path).symlink_metadata().is_ok_and(|it| it.is_dir()) {
        for entry in top.join(&path).read_dir().into_iter().flatten().flatten() {
            kept.extend(split(top, format!("{path}/{}", entry.file_name().display()), keep, &mut inside));
        }
    }
    others.extend(if kept.is_empty() { vec![path] } else { inside });
    kept
}

/// What is untracked in a worktree, by whether `keep` names it.
#[derive(Default)]
pub struct Untracked {
    pub kept: Vec<String>,
    pub others: Vec<String>,
}

pub fn list(git: &Git, keep: &[Pattern]) -> Result<Untracked> {
    let mut found = Untracked::default();
    for path in untracked(git)? {
        found.kept.extend(split(git.dir(), path, keep, &mut found.others));
    }
    Ok(found)
}

/// Deletes all that is untracked and not kept. The caller has saved the work.
pub fn remove_others(git: &Git, keep: &[Pattern]) -> Result<()> {
    list(git, keep)?.others.iter().try_for_each(|path| files::remove_any(&git.dir().join(path)))
}

/// Deletes the kept paths, except those that hold some of the uncommitted `work`.
pub(super) fn remove(git: &Git, keep: &[Pattern], work: &[String]) -> Result<()> {
    let mut kept = list(git, keep)?.kept;
    kept.retain(|path| !work.iter().any(|file| Path::new(file).starts_with(path)));
    kept.iter().try_for_each(|path| files::remove_any(&git.dir().join(path)))
}
