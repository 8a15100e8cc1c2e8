//! Fetches from the git remote, pushes to it, and updates the local base branch from it.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};

use super::PrSync;
use crate::error::failure;
use crate::land::base::{self, Move};
use crate::land::lock::LandingLock;
use crate::land::pr_record::{PrRecord, fetched_ref};
use crate::remote::Remote;
use crate::sys::git::{self, Git};
use crate::sys::process::{Captured, Limit};
use crate::sys::{github::ApiError, text, waker::Waker};
use crate::team;
use crate::worktree::fast_forward::CommitRange;

const FETCH_TIMEOUT: Duration = Duration::from_mins(5);

impl PrSync<'_> {
    fn remote_git(&self, time: Duration) -> Git<'_> {
        self.project.git().within(Limit { time, give_up: self.give_up })
    }

    fn remote_error(&self, verb: &str, output: &Captured) -> anyhow::Error {
        let message = format!("git could not {verb} `{}`\n{}", self.record.remote, output.error_text());
        // git's exit code does not tell a refusal from an outage.
        if output.status.is_none() { ApiError::Unreachable(message).into() } else { failure(message, "") }
    }

    /// Fetches the branch and returns its tip, or `None` if the remote has no such branch.
    fn fetch(&self, branch: &str, what: &str) -> Result<Option<String>> {
        let git = self.remote_git(FETCH_TIMEOUT);
        let to = fetched_ref(&self.record.task_id, what);
        // Write nothing of the user's: no tag, and no FETCH_HEAD that their `git pull` is about to merge.
        let flags =
            ["--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--refmap=", "--no-prune"];
        let refspec = format!("+{branch}:{to}");
        let args = [&["fetch", "--quiet"], &flags[..], &[&self.record.remote, &refspec]].concat();
        let fetched = git.output(&args, b"")?;
        if fetched.succeeded() {
            return git.resolve(&to);
        }
        let listed = || git.output(&["ls-remote", "--exit-code", &self.record.remote, branch], b"");
        if fetched.status.is_some() && listed()?.code() == Some(2) {
            return Ok(None);
        }
        Err(self.remote_error("fetch from", &fetched))
    }

    pub fn fetch_head(&self) -> Result<Option<String>> {
        self.fetch(&git::branch_ref(&self.record.branch()), "head")
    }

    pub fn fetch_base(&self) -> Result<String> {
        let PrRecord { remote, base, .. } = &self.record;
        let tip = self.fetch(&git::branch_ref(base), "base")?.ok_or_else(|| {
            failure(format!("`{remote}` has no branch `{base}`"), format!("run `git push {remote} {base}`"))
        })?;
        self.project.git().update_tracking_ref(remote, base, &tip)?;
        Ok(tip)
    }

    /// Sets the remote branch to `commit`, if it is still at `expected`. Hooks run in `worktree`.
    pub fn push_commit(&self, worktree: &Path, commit: &str, expected: Option<&str>) -> Result<()> {
        let PrRecord { remote, task_id, .. } = &self.record;
        let branch = git::branch_ref(&self.record.branch());
        let lease = format!("--force-with-lease={branch}:{}", expected.unwrap_or_default());
        let refspec = format!("{commit}:{branch}");
        let args =
            ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", &lease, remote, &refspec];
        // A `pre-push` hook often runs the check, so a push gets the check's time limit.
        let pushed = self.remote_git(self.config.limits.check.0).in_dir(worktree).output(&args, b"")?;
        if !pushed.succeeded() {
            return Err(self.remote_error("push to", &pushed));
        }
        self.project.git().set_ref(&fetched_ref(task_id, "head"), commit)
    }

    /// Fast-forwards the local base to the remote's, unless it has `needed` already.
    pub fn advance_base(&self, upstream: &str, needed: &str) -> Result<()> {
        let PrRecord { remote, base, .. } = &self.record;
        // Dependants start from the remote's base then, so the local one need not follow.
        if self.project.is_shared(base) {
            Remote::refresh(self.project)?;
            team::follow(self.project, self.config);
            return Ok(());
        }
        // The mark tells the next landing when the processes of an interrupted move are gone.
        let mark = format!("pr.{}/git", text::random_name(8));
        let git = self.project.git().marked(mark).within(self.config.limits.check.0);
        let mut waker = Waker::with_signals()?;
        let lock = LandingLock::take(self.project, &git, &mut waker, |_| (self.give_up)())?;
        let lock = lock.context("interrupted")?;
        let local = self.project.require_local_base(base)?;
        if git.is_ancestor(needed, &local)? {
            return Ok(());
        }
        if !git.is_ancestor(&local, upstream)? {
            let hint = format!("run `git pull --rebase {remote} {base}` on `{base}`");
            return Err(failure(format!("`{base}` and `{remote}/{base}` have diverged"), hint));
        }
        let range = CommitRange::between(&git, &local, upstream)?;
        match base::advance(&lock, self.project, &git, base, &range, self.give_up)? {
            Move::Done => Ok(()),
            Move::Stale => bail!("`{base}` got a new commit while crank was updating it from `{remote}`"),
            Move::Blocked(blocker) | Move::Refused(blocker) => {
                bail!("cannot update `{base}` from `{remote}`: {blocker}")
            }
        }
    }
}
