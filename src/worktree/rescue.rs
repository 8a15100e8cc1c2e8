//! Before crank overwrites or removes anything in a worktree, it saves it under `refs/crank/rescue/`.

use anyhow::{Context, Result};

use super::{byproducts, remove, sparse, submodules, trial};
use crate::run::{Lease, RunId, trailers};
use crate::runner::RunContext;
use crate::sys::clock::Time;
use crate::sys::git::{self, Git};

const SET_ASIDE: &str = "changes to the worktree after the work was committed are saved in";

/// The ref that keeps the agent's own commits once their squash has landed.
pub fn landed_ref(run: &RunId) -> String {
    format!("refs/crank/landed/{run}")
}

/// Keeps a commit reachable, and returns the name of its ref.
pub fn keep(git: &Git, run: &RunId, what: &str, commit: &str) -> Result<String> {
    let name = run.rescue_ref(what, commit);
    git.set_ref(&name, commit)?;
    Ok(name)
}

/// Returns a commit of everything in the worktree: HEAD itself if nothing is uncommitted.
pub fn snapshot(git: &Git) -> Result<String> {
    byproducts::reveal_edits(git)?;
    let git::Status { head, uncommitted, .. } = git.status()?;
    let head = head.context("the worktree has no commit checked out")?;
    if uncommitted.is_empty() {
        return Ok(head);
    }
    let message = format!("Uncommitted work, saved at {}", Time::now().rfc3339());
    // What is staged can differ from both HEAD and the files. An index in mid-merge has no tree.
    let index = git.output(&["write-tree"], b"")?;
    if !index.succeeded() {
        return git.commit_tree(&git.snapshot()?, &[&head], &message);
    }
    let staged = git.commit_tree(&index.text(), &[&head], "What was staged")?;
    git.commit_tree(&git.snapshot()?, &[&head, &staged], &message)
}

/// Saves any work beyond the branch and crank's own scratch commits, and returns the ref that holds it.
pub(super) fn save_uncommitted(ctx: &RunContext, what: &str) -> Result<Option<String>> {
    let git = ctx.git()?;
    let commit = snapshot(&git)?;
    let is_ours = ctx.run.landed_commit() == Some(&commit)
        || git.branch_tip(&ctx.worktree()?.branch)?.as_ref() == Some(&commit)
        || trailers::values(&git.run(&["cat-file", "commit", &commit])?, trailers::RUN)
            .contains(&ctx.run.id.as_str());
    if is_ours { Ok(None) } else { keep(&git, &ctx.run.id, what, &commit).map(Some) }
}

/// Whether the worktree has its branch checked out, with no merge or rebase under way.
pub(super) fn is_on_branch(git: &Git, lease: &Lease) -> Result<bool> {
    Ok(git.current_branch()?.as_ref() == Some(&lease.branch) && git.unfinished_operation().is_none())
}

/// Puts the worktree on its branch at `commit`, whatever it held. The caller has saved that.
pub fn reset_to(ctx: &RunContext, commit: &str) -> Result<()> {
    let git = ctx.git()?;
    if git.unfinished_operation() == Some("rebase") {
        git.run(&["rebase", "--quit"])?;
    }
    let branch = &ctx.worktree()?.branch;
    git.run(&["symbolic-ref", "HEAD", &git::branch_ref(branch)])?;
    git.run(&["update-ref", "-d", &git::branch_ref(&remove::landing_branch(branch))])?;
    trial::switch_to(&git, commit)?;
    git.run(&["clean", "--quiet", "--force", "-d"])?;
    sparse::show_work(ctx)?;
    submodules::update_all(ctx)
}

/// From here until [`restore`], what changes in the worktree is not the task's work.
pub fn begin_scratch(ctx: &mut RunContext) -> Result<()> {
    if ctx.worktree()?.scratch {
        return Ok(());
    }
    ctx.update_worktree(|lease| lease.scratch = true)
}

/// Like [`begin_scratch`], before the files are overwritten: whatever is uncommitted is set aside first.
pub fn clear_for_scratch(ctx: &mut RunContext) -> Result<()> {
    let saved = save_uncommitted(ctx, "leftovers")?;
    begin_scratch(ctx)?;
    let Some(saved) = saved else { return Ok(()) };
    ctx.run.log(&format!("{SET_ASIDE} {saved}"));
    let git = ctx.git()?;
    git.reset_hard("HEAD")?;
    git.run(&["clean", "--quiet", "--force", "-d"]).map(drop)
}

/// Removes what a check or a trial merge left in the worktree, so that it does not land as work.
pub fn restore(ctx: &mut RunContext) -> Result<()> {
    let lease = ctx.worktree()?.clone();
    if !lease.scratch {
        return Ok(());
    }
    let git = ctx.git()?;
    byproducts::accept_edits(&git)?;
    if !is_on_branch(&git, &lease)? || !git.uncommitted_paths()?.is_empty() {
        if let Some(saved) = save_uncommitted(ctx, "leftovers")? {
            ctx.run.log(&format!("{SET_ASIDE} {saved}"));
        }
        reset_to(ctx, &git::branch_ref(&lease.branch))?;
    }
    ctx.update_worktree(|lease| lease.scratch = false)
}

/// Takes back whatever a reviewer has done to the worktree and the branch.
pub(super) fn restore_after_review(ctx: &mut RunContext) -> Result<()> {
    restore(ctx)?;
    let (git, lease) = (ctx.git()?, ctx.worktree()?);
    if let (Some(reviewed), Some(tip)) = (&lease.reviewed_tip, git.branch_tip(&lease.branch)?)
        && *reviewed != tip
    {
        let saved = keep(&git, &ctx.run.id, "during-review", &tip)?;
        ctx.info(&format!("a reviewer cannot change the work, so its commits were moved to {saved}"));
        reset_to(ctx, reviewed)?;
    }
    ctx.update_worktree(|lease| lease.reviewed_tip = None)
}
