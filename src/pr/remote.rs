//! The git remote: fetching from it, pushing to it, and bringing the local base up to it.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};

use crate::config::Config;
use crate::error::failure;
use crate::land::base::{self, Move};
use crate::land::lock::LandingLock;
use crate::land::pr_record::{PrRecord, fetched_ref};
use crate::project::Project;
use crate::sys::git::{self, Git};
use crate::sys::process::{Captured, Limit};
use crate::sys::{github::ApiError, text, waker::Waker};
use crate::worktree::fast_forward::CommitRange;

const FETCH_LIMIT: Duration = Duration::from_mins(5);

pub struct Remote<'a> {
    project: &'a Project,
    name: String,
    branch: String,
    base: String,
    task_id: String,
    /// As long as a check's, since a `pre-push` hook often is one.
    push_limit: Duration,
    give_up: &'a dyn Fn() -> bool,
}

impl<'a> Remote<'a> {
    pub fn new(
        project: &'a Project,
        config: &Config,
        record: &PrRecord,
        give_up: &'a dyn Fn() -> bool,
    ) -> Self {
        Remote {
            project,
            name: record.remote.clone(),
            branch: git::branch_ref(&record.branch()),
            base: record.base.clone(),
            task_id: record.task_id.clone(),
            push_limit: config.limits.check.0,
            give_up,
        }
    }

    fn git(&self, time: Duration) -> Git<'a> {
        self.project.git().within(Limit { time, give_up: self.give_up })
    }

    fn failed(&self, verb: &str, output: &Captured) -> anyhow::Error {
        let message = format!("git could not {verb} `{}`\n{}", self.name, output.error_text());
        // git's exit code does not tell a refusal from an outage.
        if output.status.is_none() { ApiError::Unreachable(message).into() } else { failure(message, "") }
    }

    /// `None` if the remote has no such branch.
    fn fetch(&self, branch: &str, what: &str) -> Result<Option<String>> {
        let (git, to) = (self.git(FETCH_LIMIT), fetched_ref(&self.task_id, what));
        // Nothing of the user's is written: no FETCH_HEAD that their `git pull` is about to merge, and no tag.
        let only_this =
            ["--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--refmap=", "--no-prune"];
        let refspec = format!("+{branch}:{to}");
        let fetched =
            git.output(&[&["fetch", "--quiet"], &only_this[..], &[&self.name, &refspec]].concat(), b"")?;
        if fetched.succeeded() {
            return git.resolve(&to);
        }
        let listed = || git.output(&["ls-remote", "--exit-code", &self.name, branch], b"");
        if fetched.status.is_some() && listed()?.code() == Some(2) {
            return Ok(None);
        }
        Err(self.failed("fetch from", &fetched))
    }

    pub fn fetch_head(&self) -> Result<Option<String>> {
        self.fetch(&self.branch, "head")
    }

    pub fn fetch_base(&self) -> Result<String> {
        let (name, base) = (&self.name, &self.base);
        let tip = self.fetch(&git::branch_ref(base), "base")?.ok_or_else(|| {
            failure(format!("`{name}` has no branch `{base}`"), format!("run `git push {name} {base}`"))
        })?;
        // As any fetch would, or `git status` would call the base ahead once it has moved. Another may be at it.
        let (git, tracking) = (self.project.git(), format!("refs/remotes/{name}/{base}"));
        if let Some(old) = git.resolve(&tracking)? {
            git.output(&["update-ref", "-m", "crank: fetch", &tracking, &tip, &old], b"")?;
        }
        Ok(tip)
    }

    /// Sets the remote branch to `commit`, if it is still at `over`. Hooks run in `worktree`.
    pub fn push(&self, worktree: &Path, commit: &str, over: Option<&str>) -> Result<()> {
        let lease = format!("--force-with-lease={}:{}", self.branch, over.unwrap_or_default());
        let refspec = format!("{commit}:{}", self.branch);
        let args =
            ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", &lease, &self.name, &refspec];
        let pushed = self.git(self.push_limit).in_dir(worktree).output(&args, b"")?;
        if !pushed.succeeded() {
            return Err(self.failed("push to", &pushed));
        }
        self.project.git().set_ref(&fetched_ref(&self.task_id, "head"), commit)
    }

    /// Fast-forwards the local base to the remote's, unless it has `needed` already.
    pub fn advance_base(&self, upstream: &str, needed: &str) -> Result<()> {
        let (name, base) = (&self.name, &self.base);
        // By its mark, the next landing knows when a move that was cut short has really ended.
        let git =
            self.project.git().marked(format!("pr.{}/git", text::random_name(8))).within(self.push_limit);
        let landing =
            LandingLock::take(self.project, &git, &mut Waker::with_signals()?, |_| (self.give_up)())?
                .context("interrupted")?;
        let local = self.project.require_base(base)?;
        if git.is_ancestor(needed, &local)? {
            return Ok(());
        }
        if !git.is_ancestor(&local, upstream)? {
            let hint = format!("run `git pull --rebase {name} {base}` on `{base}`");
            return Err(failure(format!("`{base}` and `{name}/{base}` have diverged"), hint));
        }
        match base::advance(
            &landing,
            self.project,
            &git,
            base,
            &CommitRange::between(&git, &local, upstream)?,
        )? {
            Move::Done => Ok(()),
            Move::Stale => bail!("`{base}` moved just as it was to follow `{name}`"),
            Move::Blocked(obstacle) => bail!("`{base}` cannot follow `{name}`: {obstacle}"),
        }
    }
}
