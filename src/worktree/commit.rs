//! The commits that crank makes with `git commit`, so that the user's hooks and signing apply.

use std::time::Duration;

use anyhow::{Context, Result};

use super::hooks::{self, CommitHook, Refusal};
use super::message::{self, Message};
use super::remove::landing_branch;
use super::{byproducts, rescue, sparse, submodules, trial};
use crate::error::failure;
use crate::runner::RunContext;
use crate::store::LockName;
use crate::sys::git::{self, Git};
use crate::sys::{crash, files, lock::Lock, text};

/// Waits for other runs' hooks. Two that stash at once drop each other's entry.
/// An agent's own commits do not take this lock, so their hooks can still collide.
fn lock_stash(ctx: &mut RunContext) -> Result<Lock> {
    loop {
        match Lock::try_take(&ctx.project.store.lock_path(LockName::Stash))? {
            Some(lock) => return Ok(lock),
            None => ctx.wait(Duration::from_millis(50))?,
        }
    }
}

/// Runs `git commit` once. Returns whether there are hooks, or a [`Refusal`] as the inner error.
fn try_commit(ctx: &mut RunContext, message: &Message) -> Result<Result<bool, Refusal>> {
    let args = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"];
    let (git, has_hooks) = hooks::git(ctx)?;
    let _stash = if has_hooks && hooks::may_stash(ctx)? { Some(lock_stash(ctx)?) } else { None };
    let output = git.unless(&|| ctx.must_stop_hook()).output(&args, message.text().as_bytes())?;
    if output.succeeded() {
        return Ok(Ok(has_hooks));
    }
    let (Some(hook), Some(_)) = (hooks::refuser(&ctx.worktree()?.path), output.code()) else {
        return Err(Git::failed(&args, &output));
    };
    let headline = match hook {
        CommitHook::PreCommit => format!("the {hook} hook refused the commit"),
        _ => format!("the {hook} hook refused the message `{}`", message.subject),
    };
    let printed = [output.stdout, output.stderr].concat();
    ctx.run.log(&format!("{headline}\n{}", text::from_terminal(&printed).trim_end()));
    Ok(Err(Refusal { hook, explanation: ctx.explain("hook", &headline, &printed)? }))
}

/// Stages what a hook has rewritten, and returns whether there was any.
fn stage_rewrites(ctx: &RunContext) -> Result<bool> {
    let git = ctx.git()?;
    let rewritten = git.run_z(&["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules"])?;
    if !rewritten.is_empty() {
        ctx.info(&format!("a commit hook rewrote {}; committing again", text::abbreviate_list(&rewritten)));
        git.run(&["add", "--update", "--sparse"])?;
    }
    Ok(!rewritten.is_empty())
}

/// Commits what is staged, with the first of `messages` that the hooks accept. A formatter that rewrites files
/// and fails gets a second try. Returns whether there are hooks, or fails with a [`Refusal`].
pub fn commit(ctx: &mut RunContext, messages: &[Message]) -> Result<bool> {
    let mut first_refusal = None;
    for message in messages {
        let mut result = try_commit(ctx, message)?;
        if result.as_ref().is_err_and(|it| it.hook == CommitHook::PreCommit) && stage_rewrites(ctx)? {
            result = try_commit(ctx, message)?;
        }
        match result {
            Ok(has_hooks) => return Ok(has_hooks),
            Err(refusal) if refusal.hook == CommitHook::PreCommit => return Err(refusal.into()),
            Err(refusal) => drop(first_refusal.get_or_insert(refusal)),
        }
    }
    let refusal = first_refusal.context("there is no commit message")?;
    let Some(refused) = ctx.worktree()?.description.by_person.clone() else { return Err(refusal.into()) };
    // The agent cannot help it. The text is repeated, since it may have been typed in an editor.
    ctx.update_worktree(|lease| lease.description.by_person = None)?;
    let id = text::quoted(&ctx.run.task_id);
    anyhow::bail!("{refusal}\nGive another with `crank land {id} --message TEXT`. Yours was:\n{refused}")
}

fn commit_work(ctx: &mut RunContext, head: Option<&String>) -> Result<()> {
    let is_first = head == ctx.worktree()?.fork.as_ref();
    let messages =
        if is_first { message::choose_alone(&ctx.run) } else { message::candidates(&ctx.git()?, &ctx.run)? };
    // A formatter that passes and stages nothing would leave the check other files than the commit has.
    if commit(ctx, &messages)? && stage_rewrites(ctx)? {
        commit(ctx, &messages)?;
    }
    crash::point("commit");
    Ok(())
}

/// Commits what was left uncommitted, and returns the tip of the branch.
pub fn commit_all(ctx: &mut RunContext) -> Result<String> {
    commit_leftovers(ctx)?.map_or_else(|| Ok(ctx.git()?.head()?.id), Ok)
}

/// Like [`commit_all`], and returns the tip with its tree.
pub fn commit_all_for_check(ctx: &mut RunContext) -> Result<git::Commit> {
    commit_leftovers(ctx)?;
    ctx.git()?.head()
}

/// Returns the tip if there was nothing to commit.
fn commit_leftovers(ctx: &mut RunContext) -> Result<Option<String>> {
    byproducts::reveal_edits(&ctx.git()?)?;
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
    let git::Status { head, uncommitted, .. } = git.status()?;
    if operation.is_none() && uncommitted.is_empty() {
        return head.context("the worktree has no commit checked out").map(Some);
    }
    git.stage_all()?;
    // What is uncommitted inside a submodule stages nothing, and stays as it is.
    let is_sure = operation.is_some() || uncommitted.iter().any(|it| !git.dir().join(&it.path).is_dir());
    if is_sure || git.run_optional(&["diff-index", "--cached", "--quiet", "HEAD"])?.is_none() {
        commit_work(ctx, head.as_ref())?;
    }
    Ok(None)
}

/// Moves the task's branch to HEAD, after the agent has checked out another branch or none.
fn return_to_branch(ctx: &RunContext) -> Result<()> {
    let git = ctx.git()?;
    let head = git.head()?.id;
    let branch = &ctx.worktree()?.branch;
    if let Some(tip) = git.branch_tip(branch)?
        && !git.is_ancestor(&tip, &head)?
    {
        let saved = rescue::keep(&git, &ctx.run.id, "abandoned", &tip)?;
        ctx.info(&format!(
            "the worktree was no longer on {branch}; that branch's commits are saved in {saved}"
        ));
    }
    git.set_ref(&git::branch_ref(branch), &head)?;
    git.run(&["symbolic-ref", "HEAD", &git::branch_ref(branch)]).map(drop)
}

/// Checks out the merged tree on a detached commit, leaving the branch as it is.
pub fn check_out_merge(ctx: &mut RunContext, tree: &str, parents: &[&str]) -> Result<()> {
    let git = ctx.git()?;
    let merge = git.commit_tree(tree, parents, &message::plain(&ctx.run).for_landing(&ctx.run).text())?;
    check_out(ctx, &merge)
}

/// Checks out a commit for a trial, leaving the branch as it is.
pub fn check_out(ctx: &mut RunContext, commit: &str) -> Result<()> {
    let git = ctx.git()?;
    rescue::clear_for_scratch(ctx)?;
    git.run(&["update-ref", "--no-deref", "HEAD", commit])?;
    trial::switch_to(&git, "HEAD")?;
    sparse::show_work(ctx)?;
    submodules::update_all(ctx)
}

/// Makes one ordinary commit on top of `base` that holds `tree`, and the closed task file if that is given.
pub fn squash(
    ctx: &mut RunContext,
    base: &str,
    tree: &str,
    closed_task: Option<&[u8]>,
) -> Result<git::Commit> {
    let git = ctx.git()?;
    let holds_tree = git.head()?.tree == tree;
    // Otherwise nothing has run since `commit_all`, and nothing is overwritten: the clean-up saves a late edit.
    if ctx.worktree()?.scratch || !holds_tree {
        rescue::clear_for_scratch(ctx)?;
    }
    rescue::begin_scratch(ctx)?;
    if !holds_tree {
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", tree])?;
    }
    // Many hooks need a branch. The task's own must stay where it is, since it holds the work.
    let branch = git::branch_ref(&landing_branch(&ctx.worktree()?.branch));
    git.set_ref(&branch, base)?;
    git.run(&["symbolic-ref", "HEAD", &branch])?;
    if let Some(text) = closed_task {
        let path = ctx.run.task_path();
        files::write_unflushed(&git.dir().join(&path), text)?;
        git.run(&["add", "--sparse", "--force", "--", &format!(":(literal){path}")])?;
    }
    let candidates = message::candidates(&git, &ctx.run)?;
    let messages: Vec<Message> = candidates.into_iter().map(|it| it.for_landing(&ctx.run)).collect();
    commit(ctx, &messages)?;
    crash::point("squash");
    git.head()
}
