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
pub fn commit(ctx: &RunContext, message: &str, also: Option<&str>) -> Result<()> {
    let mut args = vec!["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"];
    let also = also.map(|path| format!(":(literal){path}"));
    if let Some(path) = &also {
        args.extend(["--include", "--", path]);
    }
    ctx.interruptible(ctx.git()?, |git| git.run_with_stdin(&args, message.as_bytes())).map(drop)
}

fn head(ctx: &RunContext) -> Result<String> {
    ctx.git()?.resolve("HEAD")?.context("the worktree has no commit checked out")
}

/// Commits what was left uncommitted, and returns the tip of the branch.
pub fn commit_all(ctx: &RunContext) -> Result<String> {
    let git = ctx.git()?;
    let lease = ctx.worktree()?;
    let operation = git.unfinished_operation();
    if let Some(operation @ ("rebase" | "bisect")) = operation {
        let message = format!("a {operation} is unfinished in {}", lease.path.display());
        return Err(failure(
            message,
            format!("finish or abort it, then run `crank land {}`", ctx.run.task_id),
        ));
    }
    if git.current_branch()?.as_ref() != Some(&lease.branch) {
        return_to_branch(ctx)?;
    }
    let uncommitted = git.uncommitted_paths()?;
    if operation.is_some() || !uncommitted.is_empty() {
        git.run(&["add", "--all"])?;
        // What is uncommitted inside a submodule stages nothing, and stays as it is.
        let is_sure = operation.is_some() || uncommitted.iter().any(|path| !git.dir().join(path).is_dir());
        if is_sure || git.run_optional(&["diff-index", "--cached", "--quiet", "HEAD"])?.is_none() {
            commit(ctx, &text::sanitize_line(&ctx.run.title), None)?;
            crash::point("commit");
        }
    }
    head(ctx)
}

/// Moves the task's branch to HEAD, after the agent has checked out another branch or none.
fn return_to_branch(ctx: &RunContext) -> Result<()> {
    let git = ctx.git()?;
    let head = head(ctx)?;
    let branch = &ctx.worktree()?.branch;
    if let Some(tip) = git.branch_tip(branch)?
        && !git.is_ancestor(&tip, &head)?
    {
        let saved = rescue::keep(&git, &ctx.run.id, "abandoned", &tip)?;
        ctx.info(&format!("the worktree had left {branch}, whose commits are saved in {saved}"));
    }
    git.set_ref(&git::branch_ref(branch), &head)?;
    git.run(&["symbolic-ref", "HEAD", &git::branch_ref(branch)]).map(drop)
}

pub fn message(run: &Run) -> String {
    // Indented, a line of the note cannot pass for one of crank's trailers.
    let note = run.note().map(|note| format!("\n{}\n", text::sanitize(note))).unwrap_or_default();
    let note = note.replace("\nCrank-", "\n Crank-");
    format!(
        "{}\n{note}\n{TASK_TRAILER}: {}\n{RUN_TRAILER}: {}\n",
        text::sanitize_line(&run.title),
        text::sanitize_line(&run.task_id),
        run.id
    )
}

/// Checks out the merged tree on a detached commit, leaving the branch as it is.
pub fn check_out_merge(ctx: &mut RunContext, tree: &str, parents: &[&str]) -> Result<()> {
    let git = ctx.git()?;
    let merge = git.commit_tree(tree, parents, &message(&ctx.run))?;
    rescue::clear_for_scratch(ctx)?;
    git.run(&["update-ref", "--no-deref", "HEAD", &merge])?;
    git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
    submodules::update_all(ctx)
}

/// Makes one ordinary commit on top of `base` that holds `tree`, and the closed task file if that is given.
pub fn squash(ctx: &mut RunContext, base: &str, tree: &str, closed_task: Option<&[u8]>) -> Result<String> {
    let git = ctx.git()?;
    let holds_tree = git.tree_of("HEAD")? == tree;
    // Otherwise nothing has run since `commit_all`, and nothing is overwritten: the clean-up saves a late edit.
    if ctx.worktree()?.scratch || !holds_tree {
        rescue::clear_for_scratch(ctx)?;
    }
    rescue::begin_scratch(ctx)?;
    if !holds_tree {
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", tree])?;
    }
    git.run(&["update-ref", "--no-deref", "HEAD", base])?;
    let path = ctx.run.task_path();
    if let Some(text) = closed_task {
        files::write_to_commit(&git.dir().join(&path), text)?;
    }
    commit(ctx, &message(&ctx.run), closed_task.and(Some(&path)))?;
    crash::point("squash");
    head(ctx)
}
