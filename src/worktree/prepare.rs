//! Creating a worktree, switching a warm one to its task, and updating one from the base.

use std::path::Path;

use anyhow::{Context, Result};

use super::fast_forward::{self, CommitRange};
use super::journal::{self, Action, Journal};
use super::{byproducts, fork_point, hooks, kept, pool, remove, rescue, setup, submodules, unseen};
use crate::error::failure;
use crate::run::{Lease, WorktreeState};
use crate::runner::{RunContext, sidecar};
use crate::sys::git::{Git, paths::RepoPaths};
use crate::sys::{crash, files, text};

/// git-crypt looks for its keys in each worktree's own git directory, and a checkout fails without them.
const GIT_CRYPT_KEYS: &str = "git-crypt";
const POST_CHECKOUT: &str = "post-checkout";

pub(super) fn create(ctx: &mut RunContext, lease: &Lease) -> Result<WorktreeState> {
    let git = ctx.repo_git();
    let path = lease.path.to_string_lossy();
    // An empty branch in its place would land as if it were the work.
    if !ctx.run.needs_agent() && git.branch_tip(&lease.branch)?.is_none() {
        let id = text::quoted(&ctx.run.task_id);
        return Err(failure(
            format!("its worktree and its branch {} are gone", lease.branch),
            format!("restore the branch and run `crank land {id}`, or start over with `crank retry {id}`"),
        ));
    }
    let git_lock = journal::lock_git(ctx.project)?;
    let keys = ctx.project.paths.common_dir.join(GIT_CRYPT_KEYS);
    // git would run that hook with the user's own environment, in which it might install this worktree.
    let has_hook =
        files::is_executable(&ctx.project.home.join(hooks::configured_dir(ctx)?).join(POST_CHECKOUT));
    let checks_out_later = keys.exists() || has_hook;
    let checkout = if checks_out_later { "--no-checkout" } else { "--checkout" };
    let add = |args: &[&str]| {
        let action = Action::AddWorktree { path: lease.path.clone() };
        let args = [&["worktree", "add", "--quiet", checkout], args].concat();
        ctx.interruptible(git.clone(), |git| Journal::of_worktrees(ctx.project).run(git, action, &args))
    };
    let base = ctx.project.base_ref(&lease.base);
    let from_base = ["--no-track", "-b", &lease.branch, &path, &base];
    if !add(&from_base)?.succeeded() {
        // An earlier try was cut short, or the directory was deleted and its branch is left.
        remove::delete_worktree(ctx.project, &lease.path)?;
        ctx.check_interrupt()?;
        let tip = git.branch_tip(&lease.branch)?;
        let output = if tip.is_some() {
            add(&[&path, &lease.branch])?
        } else {
            ctx.project.require_base(&lease.base)?;
            add(&from_base)?
        };
        if !output.succeeded() {
            remove::delete_worktree(ctx.project, &lease.path)?;
            forget_if_empty(ctx, lease)?;
            return Err(Git::failed(&["worktree"], &output));
        }
    }
    // What crank knew of an earlier worktree at this path does not hold for this one.
    ctx.remove_python_overlay()?;
    files::force_remove_tree(&sidecar::dir(&lease.path))?;
    if lease.reusable {
        pool::record_branch(&lease.path, &lease.branch)?;
    }
    drop(git_lock);
    if checks_out_later && let Err(error) = check_out(ctx, keys.exists()) {
        let _git = journal::lock_git(ctx.project)?;
        remove::delete_worktree(ctx.project, &lease.path)?;
        forget_if_empty(ctx, lease)?;
        return Err(error);
    }
    crash::point("worktree");
    ctx.run.log(&format!("worktree {path} on {}", lease.branch));
    if lease.warm {
        ctx.update_worktree(|lease| lease.warm = false)?;
    }
    if has_hook || may_differ_at_once(ctx)? { after_checkout(ctx) } else { Ok(WorktreeState::Created) }
}

/// Whether a file may differ from its commit as soon as it is checked out: by its attributes, or where two names
/// differ only in case. Finding out which makes git read every new file again.
fn may_differ_at_once(ctx: &RunContext) -> Result<bool> {
    let git = ctx.git()?;
    Ok(git.dir().join(".GIT").exists()
        || ctx.project.paths.common_dir.join("info/attributes").exists()
        || !git.run(&["ls-files", "--", ":(glob)**/.gitattributes"])?.is_empty())
}

/// Does what `git worktree add` does after it has made the worktree.
fn check_out(ctx: &mut RunContext, is_encrypted: bool) -> Result<()> {
    let git = ctx.git()?;
    if is_encrypted {
        let git_dir = RepoPaths::at(git.dir()).context("the worktree is gone")?.git_dir;
        files::symlink(&Path::new("../..").join(GIT_CRYPT_KEYS), &git_dir.join(GIT_CRYPT_KEYS))?;
    }
    ctx.interruptible(git.clone(), |git| git.reset_hard("HEAD"))?;
    hooks::copy_ignored(ctx)?;
    let head = git.head()?.id;
    let args = ["hook", "run", "--ignore-missing", POST_CHECKOUT, "--", &"0".repeat(head.len()), &head, "1"];
    let (git, _) = hooks::git(ctx)?;
    let output = ctx.interruptible(git, |git| git.output(&args, b""))?;
    anyhow::ensure!(output.succeeded(), "the {POST_CHECKOUT} hook failed: {}", output.error_text());
    Ok(())
}

/// Drops the lease of a worktree that could not be made, unless its branch holds work.
fn forget_if_empty(ctx: &mut RunContext, lease: &Lease) -> Result<()> {
    let git = ctx.repo_git();
    if let Some(tip) = git.branch_tip(&lease.branch)? {
        if !git.contains(&ctx.project.base_ref(&lease.base), &tip).unwrap_or(false) || !ctx.run.needs_agent()
        {
            return Ok(());
        }
        remove::delete_branch(&git, &lease.branch, &tip, None)?;
    }
    ctx.run.worktree = None;
    ctx.run.save()
}

fn after_checkout(ctx: &RunContext) -> Result<WorktreeState> {
    setup::tell_byproducts(ctx, "the checkout", &byproducts::set_aside(&ctx.git()?, &[], false)?);
    Ok(WorktreeState::Created)
}

/// Switches a worktree from the pool to its new branch. If that fails, a new worktree is made in its place.
pub(super) fn reuse(ctx: &mut RunContext, lease: &Lease) -> Result<WorktreeState> {
    let mut switch = || {
        unseen::forget(&lease.path)?;
        kept::remove_others(&ctx.git()?, &ctx.config.keep)?;
        let base = ctx.project.base_ref(&lease.base);
        let (git, _) = hooks::git(ctx)?;
        let args = [
            "checkout",
            "--quiet",
            "--force",
            "--no-recurse-submodules",
            "--no-track",
            "-B",
            &lease.branch,
            &base,
            "--",
        ];
        ctx.interruptible(git, |git| git.run(&args))?;
        submodules::update_all(ctx)?;
        byproducts::reveal_edits(&ctx.git()?)
    };
    if let Err(error) = switch() {
        ctx.check_interrupt()?;
        ctx.info(&format!("could not reuse a worktree, so crank is creating a new one: {error:#}"));
        return Ok(WorktreeState::Planned);
    }
    crash::point("worktree");
    ctx.run.log(&format!("reusing worktree {} on {}", lease.path.display(), lease.branch));
    after_checkout(ctx)
}

/// Reconnects a worktree after it or its repository was moved.
pub(super) fn repair_worktree(ctx: &RunContext, lease: &Lease) -> Result<WorktreeState> {
    let path = lease.path.to_string_lossy();
    // In a copy of a repository, the path is still the original's worktree, which a repair would steal.
    if RepoPaths::at(&lease.path).is_none() {
        ctx.repo_git().output(&["worktree", "repair", &path], b"")?;
    }
    if ctx.project.is_worktree(&lease.path) {
        return Ok(lease.state);
    }
    Err(failure(
        format!("{path} is no longer a worktree of this repository"),
        format!(
            "run `crank retry {} --fresh` to move it aside and start over",
            text::quoted(&ctx.run.task_id)
        ),
    ))
}

/// Merges the base into an earlier run's worktree if that gives no conflict, since the base may hold the fix.
/// Returns whether the branch has moved.
pub(super) fn update_from_base(ctx: &mut RunContext, lease: &Lease) -> Result<bool> {
    rescue::restore(ctx)?;
    let git = ctx.git()?;
    let (Some(head), Some(base)) = (git.resolve("HEAD")?, ctx.project.base_tip(&lease.base)?) else {
        return Ok(false);
    };
    let theirs = fork_point::to_merge(&git, lease, &base, &head)?;
    if !rescue::is_on_branch(&git, lease)? || git.is_ancestor(&theirs, &head)? {
        return Ok(false);
    }
    let merge = git.merge(&head, &theirs)?;
    let target = if git.is_ancestor(&head, &base)? {
        base.clone()
    } else if merge.conflicts.is_empty() {
        // In `pr` mode these commits are pushed. `theirs` is crank's own if the base has been rewritten.
        let commit_merge = || {
            let theirs = if theirs == base { base.clone() } else { git.sign_if_configured(&theirs)? };
            let message = format!("Merge {}", lease.base);
            git.sign_if_configured(&git.commit_tree(&merge.tree, &[&head, &theirs], &message)?)
        };
        match commit_merge() {
            Ok(commit) => commit,
            // The run can continue without the update, as it does after a conflict.
            Err(error) => {
                ctx.check_interrupt()?;
                ctx.info(&format!("could not merge `{}` into the branch: {error:#}", lease.base));
                return Ok(false);
            }
        }
    } else {
        return Ok(false);
    };
    let journal = Journal::of_task(ctx.project, &ctx.run.task_id);
    let range = CommitRange::between(&git, &head, &target)?;
    if fast_forward::fast_forward(&journal, &git, &lease.branch, &range)?.is_err() {
        return Ok(false);
    }
    submodules::update_all(ctx)?;
    ctx.update_worktree(|lease| lease.fork = Some(base))?;
    Ok(true)
}
