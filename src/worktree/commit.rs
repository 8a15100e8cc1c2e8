//! The commits that crank makes with `git commit`, so that the user's hooks and signing apply.

use anyhow::{Context, Result};

use super::rescue::{self, RUN_TRAILER};
use super::submodules;
use crate::error::failure;
use crate::run::Run;
use crate::runner::RunContext;
use crate::sys::{crash, files, git, text};

pub const TASK_TRAILER: &str = "Crank-Task";

/// Commits what is staged, and the tracked file `also` as it is now.
pub fn commit(work: &RunContext, message: &str, also: Option<&str>) -> Result<()> {
    let mut args = vec!["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"];
    let also = also.map(|path| format!(":(literal){path}"));
    args.extend(also.iter().flat_map(|path| ["--include", "--", path]));
    work.interruptible(work.git()?, |git| git.run_with_stdin(&args, message.as_bytes())).map(drop)
}

fn head(work: &RunContext) -> Result<String> {
    work.git()?.resolve("HEAD")?.context("the worktree has no commit checked out")
}

/// Commits what was left uncommitted, and gives the tip of the branch.
pub fn commit_all(work: &RunContext) -> Result<String> {
    let (git, workspace) = (work.git()?, work.worktree()?);
    let operation = git.unfinished_operation();
    if let Some(operation @ ("rebase" | "bisect")) = operation {
        let message = format!("a {operation} is unfinished in {}", workspace.path.display());
        return Err(failure(
            message,
            format!("finish or abort it, then run `crank land {}`", work.run.task_id),
        ));
    }
    if git.current_branch()?.as_ref() != Some(&workspace.branch) {
        return_to_branch(work)?;
    }
    let uncommitted = git.uncommitted_paths()?;
    if operation.is_some() || !uncommitted.is_empty() {
        git.run(&["add", "--all"])?;
        // What is uncommitted inside a submodule stages nothing, and stays as it is.
        let is_sure = operation.is_some() || uncommitted.iter().any(|path| !git.dir().join(path).is_dir());
        if is_sure || git.run_optional(&["diff-index", "--cached", "--quiet", "HEAD"])?.is_none() {
            commit(work, &text::sanitize_line(&work.run.title), None)?;
            crash::point("commit");
        }
    }
    head(work)
}

/// The agent went to another branch, or to none. The work is what it has checked out.
fn return_to_branch(work: &RunContext) -> Result<()> {
    let (git, head, branch) = (work.git()?, head(work)?, &work.worktree()?.branch);
    if let Some(tip) = git.branch_tip(branch)?
        && !git.is_ancestor(&tip, &head)?
    {
        let saved = rescue::keep(&git, &work.run.id, "abandoned", &tip)?;
        work.info(&format!("the worktree had left {branch}, whose commits are saved in {saved}"));
    }
    git.set_ref(&git::branch_ref(branch), &head)?;
    git.run(&["symbolic-ref", "HEAD", &git::branch_ref(branch)]).map(drop)
}

pub fn message(run: &Run) -> String {
    // Indented, a line of the note cannot pass for one of crank's trailers.
    let paragraph =
        |note| format!("\n{}\n\n", text::sanitize(note)).replace("\nCrank-", "\n Crank-").split_off(1);
    let note = run.note().map(paragraph).unwrap_or_default();
    format!(
        "{}\n\n{note}{TASK_TRAILER}: {}\n{RUN_TRAILER}: {}\n",
        text::sanitize_line(&run.title),
        text::sanitize_line(&run.task_id),
        run.id
    )
}

/// Checks out the merged tree on a detached commit, leaving the branch as it is.
pub fn check_out_merge(work: &mut RunContext, tree: &str, parents: &[&str]) -> Result<()> {
    let git = work.git()?;
    let merge = git.commit_tree(tree, parents, &message(&work.run))?;
    rescue::clear_for_scratch(work)?;
    git.run(&["update-ref", "--no-deref", "HEAD", &merge])?;
    git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
    submodules::update_submodules(work)
}

/// One ordinary commit on top of `base` that holds `tree`, and the closed task file if that is given.
pub fn squash(work: &mut RunContext, base: &str, tree: &str, closed_task: Option<&[u8]>) -> Result<String> {
    let git = work.git()?;
    let holds_tree = git.tree_of(&head(work)?)? == tree;
    // Otherwise nothing has run since `leftovers`, and nothing is overwritten: the clean-up saves a late edit.
    if work.worktree()?.scratch || !holds_tree {
        rescue::clear_for_scratch(work)?;
    }
    rescue::begin_scratch(work)?;
    if !holds_tree {
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", tree])?;
    }
    git.run(&["update-ref", "--no-deref", "HEAD", base])?;
    let path = work.run.task_path();
    if let Some(text) = closed_task {
        files::write_to_commit(&git.dir().join(&path), text)?;
    }
    commit(work, &message(&work.run), closed_task.and(Some(&path)))?;
    crash::point("squash");
    head(work)
}
