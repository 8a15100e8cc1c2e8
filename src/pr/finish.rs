//! A pull request that is no longer open. The run ends before the record does, so a crash loses neither.

use anyhow::{Context, Result};

use super::snapshot::{PrState, Snapshot};
use super::{PrSync, run_access};
use crate::error::{self, failure};
use crate::land::pr_record::Merge;
use crate::queue::{Board, OpenRun, Ownership, Phase, continuation, control};
use crate::run::{Disposition, Outcome, Release, Run, Transition};
use crate::steps;
use crate::store::{LockName, events::Kind};
use crate::sys::{console, git, github::ApiError, text, waker::Waker};
use crate::task::Status;

impl PrSync<'_> {
    fn end(&mut self, disposition: Disposition) -> Result<()> {
        self.record.disposition = Some(disposition);
        self.save()
    }

    fn url(&self) -> &str {
        self.record.url.as_deref().unwrap_or("its pull request")
    }

    pub fn note_merge(&mut self, snapshot: &Snapshot) -> Result<()> {
        let commit = snapshot.merge_commit.as_ref().map(|commit| commit.oid.clone());
        let commit =
            commit.ok_or_else(|| ApiError::Unreachable("it has not named the merge's commit yet".into()))?;
        self.record.merge =
            Some(Merge { commit, head: snapshot.head.clone(), into: snapshot.base_ref_name.clone() });
        self.save()?;
        self.end_merged()
    }

    /// Closes the task once the local base has the merge, so that its dependants start from that.
    pub fn end_merged(&mut self) -> Result<()> {
        let merge = self.record.merge.clone().context("it is not merged")?;
        let open = self.run()?;
        // An agent is left to finish: what it adds is kept.
        if open.as_ref().is_some_and(|open| !matches!(open.ownership, Ownership::Parked | Ownership::Queued))
        {
            return Ok(());
        }
        let id = &self.record.task_id;
        match open {
            Some(open) => {
                self.pull_merged_base(&merge).context("it is merged, but the task cannot close yet")?;
                let is_held_up = |now: OpenRun| now.run.id == open.run.id && now.run.leaves_events;
                if !self.close_run(&open.run, &merge)? || self.run()?.is_some_and(is_held_up) {
                    return Ok(());
                }
            }
            None if Board::load(self.project)?.phase(id).is_none_or(|phase| phase == Phase::Closed) => {
                // Nothing waits for this, and to close the task is a person's way out of a base that cannot follow.
                if let Err(error) = self.pull_merged_base(&merge) {
                    console::say(&format!("{id}: {} is merged, but {}", self.url(), error::describe(&error)));
                }
            }
            None => {
                self.pull_merged_base(&merge).context("it is merged, but the task cannot close yet")?;
                self.keep_events_of_failure()?;
                control::set_status(self.project, id, Status::Closed)?;
                console::say(&format!("{id}: closed, since {} is merged", self.url()));
            }
        }
        let past = self.project.store.ledger_entry(id);
        if past.events_wait {
            continuation::queue(self.project, id, past.events)?;
        }
        self.end(Disposition::Merged)
    }

    /// Closing the task forgets its failure, and with that would forget what the failed run left undone.
    fn keep_events_of_failure(&self) -> Result<()> {
        let state = &self.project.store;
        let _queue = state.lock(LockName::Queue)?;
        state.update_ledger(&self.record.task_id, |entry| entry.events_wait = entry.owes_events())
    }

    fn pull_merged_base(&self, merge: &Merge) -> Result<()> {
        let (git, base) = (self.project.git(), &self.record.base);
        let upstream = self.remote.fetch_base()?;
        let is_fetched = git.resolve(&format!("{}^{{commit}}", merge.commit))?.is_some();
        if !is_fetched || !git.is_ancestor(&merge.commit, &upstream)? {
            let message = format!("`{base}` lacks its merge into `{}`", text::sanitize_line(&merge.into));
            return Err(failure(
                message,
                "wait for that to arrive, or `crank cancel` and `crank task close` it",
            ));
        }
        self.remote.advance_base(&upstream, &merge.commit)
    }

    /// Returns whether the run could be locked.
    fn close_run(&self, seen: &Run, merge: &Merge) -> Result<bool> {
        let Some(run) = run_access::take(self.project, seen)? else { return Ok(false) };
        let mut waker = Waker::default();
        if !run.is_committed() {
            self.mention_unmerged_work(&run, merge)?;
        }
        let mut ctx = steps::adopt(run, self.config, &mut waker)?;
        if !ctx.run.is_committed() {
            ctx.advance(Transition::Merged(merge.commit.clone()))?;
            let message = format!("{} is merged as {}", self.url(), git::short(&merge.commit));
            ctx.run.event(Kind::Landed, Some(&message));
            ctx.info(&message);
        }
        steps::drive(ctx, |_, _| Ok(Release::Requeue.into()))?;
        Ok(true)
    }

    /// A person may press the button while the agent is still at work on a review.
    fn mention_unmerged_work(&self, run: &Run, merge: &Merge) -> Result<()> {
        let git = self.project.git();
        let tip = run.worktree.as_ref().map(|workspace| git.branch_tip(&workspace.branch)).transpose()?;
        if tip.flatten().is_none_or(|tip| tip == merge.head || self.record.remote_head.as_ref() == Some(&tip))
        {
            return Ok(());
        }
        let message = format!(
            "{} was merged without the latest commits of {}. They are kept in refs/crank/landed/{}",
            self.url(),
            run.task_id,
            run.id
        );
        self.project.notice(&format!("unmerged-{}", run.task_id), "work left out of a merge", &message)
    }

    /// A person has closed it unmerged, which rejects the work. A retry that began since is left alone.
    pub fn end_closed(&mut self) -> Result<()> {
        if let Some(open) = self.run()?.filter(|open| open.run.id == self.record.run) {
            let reason = format!("{} was closed without being merged", self.url());
            console::say(&format!("{}: {reason}", open.run.task_id));
            match run_access::take(self.project, &open.run)? {
                Some(run) => drop(run.release(Release::Abort(Outcome::Cancelled, reason))?),
                None => control::cancel(self.project, &open.run.task_id)?,
            }
        }
        self.end(Disposition::Closed)
    }

    pub fn was_cancelled(&self) -> Result<bool> {
        let state = &self.project.store;
        let Some(last) = state.ledger_entry(&self.record.task_id).last_run else { return Ok(false) };
        Ok(state.finished_run(&last)?.is_some_and(|run| run.outcome() == Some(Outcome::Cancelled)))
    }

    /// `crank cancel` rejects the work, so its pull request is closed. The remote branch stays.
    pub fn withdraw(&mut self) -> Result<()> {
        if let Some(sent) = self.record.pushed_tip.clone().filter(|_| self.record.number.is_none()) {
            self.adopt(&sent)?;
        }
        if let Some(number) = self.record.number {
            let snapshot = self.forge.snapshot(number)?;
            match snapshot.state {
                PrState::Merged => return self.note_merge(&snapshot),
                PrState::Open => self.forge.set_open(number, false)?,
                PrState::Closed => {}
            }
        }
        self.end(Disposition::Closed)
    }
}
