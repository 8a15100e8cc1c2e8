//! The landing lock. Whoever takes it first recovers any move of the base that was cut short.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;

use super::undo_intent;
use crate::error::describe;
use crate::project::Project;
use crate::queue::stalls::LockHolder;
use crate::runner::{Interrupt, RunContext};
use crate::store::LockName;
use crate::sys::git::{Git, TransientError};
use crate::sys::{files, lock::Lock, waker::Waker};
use crate::worktree::journal::{self, Journal};

pub struct LandingLock {
    _lock: Lock,
    holder_file: PathBuf,
}

impl Drop for LandingLock {
    fn drop(&mut self) {
        let _ = files::remove(&self.holder_file);
    }
}

impl LandingLock {
    /// Waits for the lock. Returns `None` if `give_up` says so first.
    pub fn take(
        project: &Project,
        git: &Git,
        waker: &mut Waker,
        give_up: impl Fn(&Waker) -> bool,
    ) -> Result<Option<LandingLock>> {
        project.store.create()?;
        let lock = waker.take_lock(&project.store.lock_path(LockName::Landing), give_up)?;
        LandingLock::recover(project, git, lock)
    }

    /// Like [`LandingLock::take`], without waiting.
    pub fn try_take(project: &Project, git: &Git) -> Result<Option<LandingLock>> {
        project.store.create()?;
        LandingLock::recover(project, git, Lock::try_take(&project.store.lock_path(LockName::Landing))?)
    }

    fn recover(project: &Project, git: &Git, lock: Option<Lock>) -> Result<Option<LandingLock>> {
        let Some(lock) = lock else { return Ok(None) };
        let lock = LandingLock { _lock: lock, holder_file: LockHolder::record(project)? };
        TransientError::retry(|| Journal::of_base(project).recover_interrupted(git))?;
        // A task file that cannot be reopened yet must not block other tasks' landings.
        if let Err(error) = undo_intent::finish(project) {
            let _ = project.notice(undo_intent::UNFINISHED_ALERT, "an undo is unfinished", &describe(&error));
        }
        Ok(Some(lock))
    }

    /// Waits for the lock, unless the run is interrupted first.
    pub fn for_run(ctx: &mut RunContext) -> Result<LandingLock> {
        let git = ctx.repo_git();
        let give_up = |waker: &Waker| waker.should_quit() || ctx.host.must_quit() || ctx.run.is_cancelled();
        let lock = LandingLock::take(ctx.project, &git, ctx.waker, give_up)?;
        Ok(lock.ok_or_else(|| ctx.check_interrupt().err().unwrap_or(Interrupt::Quit))?)
    }
}

/// Recovers killed git commands now, and not only at the next landing.
pub fn try_recover(project: &Project, limit: Duration) -> Result<()> {
    if Journal::of_worktrees(project).is_open() {
        drop(journal::lock_git(project)?);
    }
    if Journal::of_base(project).is_open() || undo_intent::is_pending(project) {
        LandingLock::try_take(project, &project.git().within(limit))?;
    }
    Ok(())
}
