//! Removing a worktree and its branch, once all that is in them is safe elsewhere.

use std::path::Path;

use anyhow::Result;

use super::submodules;
use crate::error::failure;
use crate::project::Project;
use crate::runner::sidecar;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{files, text};

/// Names the alert about a worktree that could not be removed.
pub fn kept_alert(task_id: &str) -> String {
    format!("kept-{}", text::safe_name(task_id))
}

/// What the name of the branch ends in on which a task's commit for the base is made.
pub(super) const LANDING_SUFFIX: &str = ".landing";

pub(super) fn landing_branch(branch: &str) -> String {
    format!("{branch}{LANDING_SUFFIX}")
}

pub(super) fn is_locked(worktree: &Path) -> bool {
    RepoPaths::at(worktree).is_some_and(|paths| paths.git_dir.join("locked").exists())
}

/// Refuses a worktree that holds what no ref of this repository can save.
pub fn require_removable(project: &Project, git: &Git) -> Result<()> {
    let path = git.dir().display();
    if !project.is_worktree(git.dir()) {
        return Err(failure(
            format!("{path} is no longer a worktree of this repository"),
            "remove it by hand",
        ));
    }
    if is_locked(git.dir()) {
        return Err(failure(format!("{path} is locked"), "unlock it with `git worktree unlock`"));
    }
    match submodules::with_own_work(git, &submodules::repositories(git)?)?.as_slice() {
        [] => Ok(()),
        inner => Err(failure(
            format!("{} in {path} contains work that exists nowhere else", text::abbreviate_list(inner)),
            "push or copy that work, then run `crank clean`",
        )),
    }
}

/// Deletes a worktree that is saved or was never finished. The caller holds the git lock.
pub fn delete_worktree(project: &Project, path: &Path) -> Result<()> {
    let is_others = RepoPaths::at(path).is_some() && !project.is_worktree(path);
    if !project.is_worktree_place(path) || is_others {
        return Err(failure(
            format!("{} is not one of crank's worktrees", path.display()),
            "remove it by hand",
        ));
    }
    // Renamed first, so that nobody ever finds a worktree with half of its files.
    let name = path.file_name().unwrap_or_default().display();
    let trash = path.with_file_name(format!(".{name}{}", files::TEMP_SUFFIX));
    if path.symlink_metadata().is_ok() {
        files::force_remove_tree(&trash)?;
        files::rename(path, &trash)?;
    }
    git::forget_worktree(&project.paths.common_dir, path)?;
    files::force_remove_tree(&sidecar::dir(path))?;
    files::force_remove_tree(&trash)
}

/// Deletes a branch that is at `tip`, unless someone has checked it out. `keep_as` is the ref to save that
/// commit in, where it is not safe elsewhere; git writes that before it deletes.
pub fn delete_branch(git: &Git, branch: &str, tip: &str, keep_as: Option<&str>) -> Result<()> {
    let mut commands = keep_as.map(|name| format!("update {name}\0{tip}\0\0")).unwrap_or_default();
    let worktrees = git.worktrees()?;
    let is_free = |branch: &str| {
        !worktrees.iter().any(|it| it.has_checked_out(branch) || it.operation_on(branch).is_some())
    };
    if is_free(branch) {
        commands += &format!("delete {}\0{tip}\0", git::branch_ref(branch));
    }
    if is_free(&landing_branch(branch)) {
        commands += &format!("delete {}\0\0", git::branch_ref(&landing_branch(branch)));
    }
    git.run_with_stdin(&["update-ref", "-z", "--stdin"], commands.as_bytes()).map(drop)
}
