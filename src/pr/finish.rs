//! Finishes a merged or closed pull request. The run ends before the record, so a crash loses neither.

use anyhow::{Context, Result, bail};

use super::snapshot::{PrState, Snapshot};
use super::{PrSync, lock_run};
use crate::error::{self, failure};
use crate::land::pr_record::Merge;
use crate::queue::{Board, OpenRun, Phase, continuation, control};
use crate::run::{Disposition, Outcome, Release, Run, Transition};
use crate::steps;
use crate::store::{LockName, events::Kind};
use crate::sys::{console, git, github::ApiError, text, waker::Waker};
use crate::task::Status;
use crate::worktree::rescue;

impl PrSync<'_> {
    fn finish(&mut self, disposition: Disposition) -> Result<()> {
        self.record.disposition = Some(disposition);
        self.save()
    }

    fn url(&self) -> &str {
        self.record.url.as_deref().unwrap_or("its pull request")
    }

    pub fn record_merge(&mut self, snapshot: &Snapshot) -> Result<()> {
        let Some(commit) = &snapshot.merge_commit else {
            bail!(ApiError::Unreachable("GitHub has not reported the merge commit yet".into()));
        };
        let into = snapshot.base_ref_name.clone();
        self.record.merge = Some(Merge { commit: commit.oid.clone(), head: snapshot.head.clone(), into });
        self.save()?;
        self.finish_merged()
    }

    /// Closes the task once the local base has the merge, so that its dependants start from it.
    pub fn finish_merged(&mut self) -> Result<()> {
        let merge = self.record.merge.clone().context("it is not merged")?;
        let id = &self.record.task_id;
        match self.load_run()? {
            // A running agent may finish first. What it adds is kept.
            Some(open) if !lock_run::is_unowned(open.ownership) => return Ok(()),
            Some(open) => {
                self.pull_merged_base(&merge).context("it is merged, but the task cannot close yet")?;
                let leaves_events = |now: OpenRun| now.run.id == open.run.id && now.run.leaves_events;
                if !self.close_run(&open.run, &merge)? || self.load_run()?.is_some_and(leaves_events) {
                    return Ok(());
                }
            }
            None if Board::load(self.project)?.phase(id).is_none_or(|phase| phase == Phase::Closed) => {
                // Nothing waits for this. Closing the task is the user's way out if the base cannot follow.
                if let Err(error) = self.pull_merged_base(&merge) {
                    console::say(&format!("{id}: {} is merged, but {}", self.url(), error::describe(&error)));
                }
            }
            None => {
                self.pull_merged_base(&merge).context("it is merged, but the task cannot close yet")?;
                self.keep_events_of_failure()?;
                control::set_status(self.project, id, Status::Closed)?;
                console::say(&format!("{id}: closed, because {} was merged", self.url()));
            }
        }
        let history = self.project.store.ledger_entry(id);
        if history.events_wait {
            continuation::queue(self.project, id, history.events)?;
        }
        self.finish(Disposition::Merged)
    }

    /// Keeps a failed run's unhandled events, which closing the task would forget along with the failure.
    fn keep_events_of_failure(&self) -> Result<()> {
        let store = &self.project.store;
        let _queue = store.lock(LockName::Queue)?;
        store.update_ledger(&self.record.task_id, |entry| entry.events_wait = entry.owes_events())
    }

    fn pull_merged_base(&self, merge: &Merge) -> Result<()> {
        let git = self.project.git();
        let upstream = self.fetch_base()?;
        let is_fetched = git.resolve(&format!("{}^{{commit}}", merge.commit))?.is_some();
        if !is_fetched || !git.is_ancestor(&merge.commit, &upstream)? {
            let into = text::sanitize_line(&merge.into);
            let hint = "wait for it to arrive, or run `crank cancel` and `crank task close`";
            return Err(failure(
                format!("`{}` does not contain its merge into `{into}`", self.record.base),
                hint,
            ));
        }
        self.advance_base(&upstream, &merge.commit)
    }

    /// Closes the run as merged. Returns `false` if it has changed since it was read.
    fn close_run(&self, seen: &Run, merge: &Merge) -> Result<bool> {
        let Some(run) = lock_run::take(self.project, seen)? else { return Ok(false) };
        let mut waker = Waker::default();
        if !run.is_committed() {
            self.report_unmerged_work(&run, merge)?;
        }
        let mut ctx = steps::adopt(run, self.config, &mut waker)?;
        if !ctx.run.is_committed() {
            ctx.advance(Transition::Merged(merge.commit.clone()))?;
            let message = format!("{} was merged as {}", self.url(), git::short(&merge.commit));
            ctx.run.event(Kind::Landed, Some(&message));
            ctx.info(&message);
        }
        steps::drive_without_agent(ctx)?;
        Ok(true)
    }

    /// Tells the user if the merge lacks commits, as when the agent was still working on a review.
    fn report_unmerged_work(&self, run: &Run, merge: &Merge) -> Result<()> {
        let Some(worktree) = &run.worktree else { return Ok(()) };
        let Some(tip) = self.project.git().branch_tip(&worktree.branch)? else { return Ok(()) };
        if tip == merge.head || self.record.remote_head == Some(tip) {
            return Ok(());
        }
        let Run { id, task_id, .. } = run;
        let message = format!(
            "{} was merged without the latest commits of {task_id}. They are kept in {}",
            self.url(),
            rescue::landed_ref(id)
        );
        self.project.notice(&format!("unmerged-{task_id}"), "work left out of a merge", &message)
    }

    /// Cancels the run of a pull request that was closed unmerged. A retry that began since is left alone.
    pub fn finish_closed(&mut self) -> Result<()> {
        if let Some(open) = self.load_run()?.filter(|open| open.run.id == self.record.run) {
            let reason = format!("{} was closed without being merged", self.url());
            console::say(&format!("{}: {reason}", open.run.task_id));
            match lock_run::take(self.project, &open.run)? {
                Some(run) => drop(run.release(Release::Abort(Outcome::Cancelled, reason))?),
                None => control::cancel(self.project, &open.run.task_id)?,
            }
        }
        self.finish(Disposition::Closed)
    }

    pub fn was_cancelled(&self) -> Result<bool> {
        let store = &self.project.store;
        let Some(last) = store.ledger_entry(&self.record.task_id).last_run else { return Ok(false) };
        Ok(store.finished_run(&last)?.is_some_and(|run| run.outcome() == Some(Outcome::Cancelled)))
    }

    /// Closes the pull request of a cancelled run. The remote branch stays.
    pub fn withdraw(&mut self) -> Result<()> {
        if let (None, Some(tip)) = (self.record.number, self.record.pushed_tip.clone()) {
            self.adopt(&tip)?;
        }
        if let Some(number) = self.record.number {
            let snapshot = self.api.snapshot(number)?;
            match snapshot.state {
                PrState::Merged => return self.record_merge(&snapshot),
                PrState::Open => self.api.set_open(number, false)?,
                PrState::Closed => {}
            }
        }
        self.finish(Disposition::Closed)
    }
}
