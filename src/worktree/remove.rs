//! Removing a worktree and its branch, once all that is in them is safe elsewhere.

use std::{fs::Permissions, os::unix::fs::PermissionsExt, path::Path};

use anyhow::Result;

use super::{journal, prepare::is_worktree, rescue, submodules};
use crate::error::failure;
use crate::project::Project;
use crate::run::{Outcome, WorktreeState};
use crate::runner::RunContext;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{crash, files, text};

/// The agent's own commits stay under this ref once their squash has landed.
fn landed_ref(work: &RunContext) -> String {
    format!("refs/crank/landed/{}", work.run.id)
}

/// Names the alert about a worktree that could not be removed.
pub fn kept_alert(task_id: &str) -> String {
    format!("kept-{}", text::safe_name(task_id))
}

/// The last step of a landed run.
pub fn clean_up(work: &mut RunContext) -> Result<()> {
    remove(work, &landed_ref(work))?;
    work.finish(Outcome::Closed)
}

/// The work has landed, so the task closes all the same; but a person hears of what is left.
pub fn leave_behind(work: &mut RunContext, reason: &str) -> Result<()> {
    let (id, workspace) = (&work.run.task_id, work.workspace()?);
    // So that `crank clean` knows the branch's commits for landed ones. Without it, it only keeps more.
    let _ = work.repo_git().set_ref(&landed_ref(work), &git::branch_ref(&workspace.branch));
    let message = format!(
        "{id} has landed, but {} or its branch could not be removed: {reason}\n`crank clean {}` tries again.",
        workspace.path.display(),
        text::quoted(id)
    );
    work.info(&message);
    let _ = work.project.notice(&kept_alert(id), "a worktree is left over", &message);
    work.finish(Outcome::Closed)
}

/// For `retry --fresh`.
pub fn discard(work: &mut RunContext) -> Result<()> {
    let keep_as = format!("refs/crank/rescue/{}/discarded", work.run.id);
    remove(work, &keep_as)?;
    work.info(&format!("starting afresh; the earlier work is under refs/crank/rescue/{}/", work.run.id));
    Ok(())
}

fn remove(work: &mut RunContext, keep_as: &str) -> Result<()> {
    let Some(workspace) = work.run.worktree.clone() else { return Ok(()) };
    let git = work.repo_git();
    if workspace.state != WorktreeState::Saved && workspace.path.symlink_metadata().is_ok() {
        require_removable(work.project, &git.in_dir(&workspace.path))?;
        if let Some(saved) = rescue::save_uncommitted(work, "uncommitted")? {
            work.info(&format!("what was not on the branch is saved in {saved}"));
        }
    }
    work.update_workspace(|workspace| workspace.state = WorktreeState::Saved)?;
    {
        let _git = journal::lock_git(work.project)?;
        delete_worktree(work.project, &workspace.path)?;
        crash::point("clean-up");
        if let Some(tip) = git.branch_tip(&workspace.branch)? {
            delete_branch(&git, &workspace.branch, &tip, Some(keep_as))?;
        }
    }
    work.run.worktree = None;
    work.save()
}

/// Refuses a worktree that holds what no ref of this repository can save.
pub fn require_removable(project: &Project, git: &Git) -> Result<()> {
    let path = git.dir().display();
    if !is_worktree(project, git.dir()) {
        return Err(failure(
            format!("{path} is no longer a worktree of this repository"),
            "remove it by hand",
        ));
    }
    if RepoPaths::at(git.dir()).is_some_and(|location| location.git_dir.join("locked").exists()) {
        return Err(failure(format!("{path} is locked"), "unlock it with `git worktree unlock`"));
    }
    match submodules::with_own_work(git, &submodules::repositories(git)?)?.as_slice() {
        [] => Ok(()),
        inner => Err(failure(
            format!("{} in {path} holds work that exists nowhere else", text::abbreviate_list(inner)),
            "push or copy that work, then run `crank clean`",
        )),
    }
}

/// Whether crank could have put a worktree at `path`, which comes from the state, where an agent can write.
pub fn is_cranks_place(project: &Project, path: &Path) -> bool {
    path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("worktrees"))
        && !path.starts_with(&project.paths.common_dir)
        && !project.home.starts_with(path)
}

/// Deletes a worktree that is saved or was never finished. The caller holds the git lock.
pub fn delete_worktree(project: &Project, path: &Path) -> Result<()> {
    let is_others = RepoPaths::at(path).is_some() && !is_worktree(project, path);
    if !is_cranks_place(project, path) || is_others {
        return Err(failure(
            format!("{} is not one of crank's worktrees", path.display()),
            "remove it by hand",
        ));
    }
    // Renamed first, so that nobody ever finds a worktree with half of its files.
    let name = path.file_name().unwrap_or_default().display();
    let trash = path.with_file_name(format!(".{name}{}", files::TEMP_SUFFIX));
    if path.symlink_metadata().is_ok() {
        delete_folder(&trash)?;
        files::rename(path, &trash)?;
    }
    git::forget_worktree(&project.paths.common_dir, path)?;
    delete_folder(&trash)
}

/// Some build tools make their folders read-only.
pub fn delete_folder(dir: &Path) -> Result<()> {
    files::remove_tree(dir).or_else(|_| {
        let entries = walkdir::WalkDir::new(dir).follow_root_links(false).into_iter().flatten();
        for folder in entries.filter(|entry| entry.file_type().is_dir()) {
            let _ = std::fs::set_permissions(folder.path(), Permissions::from_mode(0o700));
        }
        files::remove_tree(dir)
    })
}

/// Deletes a branch that is at `tip`, unless someone has checked it out. `keep_as` is the ref to save that
/// commit in, where it is not safe elsewhere; git writes that before it deletes.
pub fn delete_branch(git: &Git, branch: &str, tip: &str, keep_as: Option<&str>) -> Result<()> {
    let mut orders = keep_as.map(|name| format!("update {name}\0{tip}\0\0")).unwrap_or_default();
    if !git.worktrees()?.iter().any(|it| it.has_checked_out(branch) || it.operation_on(branch).is_some()) {
        orders += &format!("delete {}\0{tip}\0", git::branch_ref(branch));
    }
    git.run_with_stdin(&["update-ref", "-z", "--stdin"], orders.as_bytes()).map(drop)
}
