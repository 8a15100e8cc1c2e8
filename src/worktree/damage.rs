//! Worktrees that a power cut or a deletion has damaged.

use anyhow::Result;

use super::{journal, remove, rescue};
use crate::run::{Damage, Lease};
use crate::runner::RunContext;
use crate::sys::git::{self, paths::RepoPaths};
use crate::sys::{files, process, text};

/// Records the damage, unless all of the work had been committed.
pub(super) fn record(ctx: &mut RunContext, damage: Damage) -> Result<()> {
    let lease = ctx.worktree()?;
    if lease.scratch || (ctx.run.attempts.is_empty() && !lease.inherited) {
        return Ok(());
    }
    ctx.run.log(damage.describe());
    ctx.update_worktree(|lease| lease.damage = Some(damage))
}

/// Mends a worktree after the machine has restarted. A file that had not reached the disk is now empty.
pub(super) fn after_restart(ctx: &mut RunContext) -> Result<()> {
    let git = ctx.git()?;
    let uncommitted = git.status()?.uncommitted;
    let is_empty =
        |path: &String| git.dir().join(path).symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == 0);
    let changed = uncommitted.iter().filter(|it| it.is_tracked && !it.is_staged).map(|it| it.path.clone());
    let emptied: Vec<String> = changed.filter(is_empty).collect();
    if !uncommitted.is_empty() {
        record(ctx, Damage::Restarted)?;
    }
    if !emptied.is_empty() {
        ctx.info(&format!("the restart left {} empty; restoring from git", text::abbreviate_list(&emptied)));
        git.restore_files(&emptied)?;
    }
    ctx.update_worktree(|lease| lease.boot = Some(process::boot_id().to_owned()))
}

/// Clears the way for a fresh start. A worktree that git cannot read and save is moved away as it is.
pub(super) fn set_aside(ctx: &RunContext, lease: &Lease) -> Result<()> {
    let (project, git) = (ctx.project, ctx.repo_git());
    git.remove_empty_files(&lease.branch)?;
    let is_others =
        RepoPaths::at(&lease.path).is_some_and(|it| !it.git_dir.starts_with(&project.paths.common_dir));
    let is_movable = project.is_worktree_place(&lease.path) && !is_others && !remove::is_locked(&lease.path);
    let is_readable =
        || project.is_worktree(&lease.path) && ctx.git().and_then(|git| rescue::snapshot(&git)).is_ok();
    if is_movable && lease.path.exists() && !is_readable() {
        ctx.check_interrupt()?;
        let place = project.private_dir()?.join("damaged").join(ctx.run.id.as_str());
        let message = format!(
            "git cannot read the old worktree of {}, so its files were moved to {}. Delete them when you \
             no longer need them.",
            ctx.run.task_id,
            place.display()
        );
        ctx.info(&message);
        project.notice(&format!("damaged-{}", ctx.run.id), "a damaged worktree was moved aside", &message)?;
        files::rename(&lease.path, &place)?;
        // git may give the name of its record to the next worktree.
        files::remove_any(&place.join(".git"))?;
        let _git = journal::lock_git(project)?;
        remove::delete_worktree(project, &lease.path)?;
    }
    if let Some(tip) = git.branch_tip(&lease.branch)?
        && git.resolve(&format!("{tip}^{{commit}}"))?.is_none()
    {
        ctx.info(&format!("git has lost the last commit of {}", lease.branch));
        git.run(&["update-ref", "-d", &git::branch_ref(&lease.branch)])?;
    }
    Ok(())
}
