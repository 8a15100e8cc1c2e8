//! A task's own file in a commit. crank sets its status there, and drops whatever else the work did to it.

use anyhow::Result;

use crate::project::Project;
use crate::queue::close_task;
use crate::run::Answer;
use crate::sys::git::{Blob, Git};
use crate::task::Folder;

/// Returns the task's file in `commit` and its text, if it is an ordinary file there.
pub fn committed(git: &Git, id: &str, commit: &str) -> Result<Option<(Blob, Vec<u8>)>> {
    let path = Folder::path_in_git(id);
    let Some(blob) = git.blob_at(commit, &path)?.filter(is_regular) else { return Ok(None) };
    let text = git.read_blob(&blob, &path)?;
    Ok(Some((blob, text)))
}

pub fn is_regular(blob: &Blob) -> bool {
    blob.mode.starts_with("100")
}

/// Returns `tree` with the task's file as `commit` has it.
pub fn restore(git: &Git, id: &str, tree: &str, commit: &str) -> Result<String> {
    let path = Folder::path_in_git(id);
    git.tree_with(tree, &path, git.blob_at(commit, &path)?.as_ref())
}

/// Returns the closed text of a committed task file, unless the user has modified that file. Only an
/// unmodified one can close inside a commit and leave the checkout clean.
pub fn closed_in_commit(
    project: &Project,
    id: &str,
    committed: &[u8],
    answers: &[Answer],
) -> Option<Vec<u8>> {
    let at_home = project.tasks.bytes(id).ok()?;
    if at_home == committed { close_task::closed_text(committed, answers) } else { None }
}
