//! Merges an approved pull request, or adds it to GitHub's merge queue.

use anyhow::Result;

use super::snapshot::{PrState, Snapshot};
use super::{PrSync, api::MergeReply, decide, lock_run};
use crate::config::MergeMethod;
use crate::error::failure;
use crate::run::{Gate, Run, Wait};
use crate::sys::crash;
use crate::team;
use crate::worktree::message;

/// Returns the methods to try, in order. Squash is the default, so it alone gives way to the repository's rules.
pub fn merge_methods(configured: MergeMethod) -> Vec<MergeMethod> {
    match configured {
        MergeMethod::Squash => vec![MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase],
        chosen => vec![chosen],
    }
}

/// Returns the error for a repository that allows none of [`merge_methods`].
pub fn forbidden_method(configured: MergeMethod) -> anyhow::Error {
    let message = format!("the repository does not allow the merge method `{configured}`");
    failure(message, "allow it there, or change `merge_method` under [land]")
}

impl PrSync<'_> {
    /// Returns whether a cancel or a request for changes has arrived during this poll. Either one wins.
    fn is_overtaken(&self, run: &Run) -> Result<bool> {
        team::require_claim(self.project, run)?;
        Ok(lock_run::take(self.project, run)?.is_none())
    }

    fn wait_for_new_approval(&self, run: &Run) -> Result<()> {
        self.wait(run, Wait::with_alert(Gate::WaitingApproval, decide::STALE_APPROVAL))
    }

    pub fn merge(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        let number = self.record.number()?;
        let message = message::candidates(&self.project.git(), run)?.swap_remove(0).for_landing(run);
        // Otherwise GitHub makes the subject from the pull request's title, which someone may have corrected.
        let is_given = run.worktree.as_ref().is_some_and(|lease| lease.description.by_person.is_some());
        let subject = is_given.then_some(&*message.subject);
        for method in merge_methods(self.config.land.merge_method) {
            if self.is_overtaken(run)? {
                return Ok(());
            }
            match self.api.merge(number, &snapshot.head, method, subject, &message.after_subject())? {
                MergeReply::MethodForbidden => {}
                MergeReply::HeadMoved => return self.wait_for_new_approval(run),
                // A fine-grained token may not be told that the base has a queue.
                MergeReply::NeedsQueue => return self.enqueue(run, snapshot),
                MergeReply::Merged => {
                    crash::point("pr-merge");
                    let after = self.api.snapshot(number)?;
                    return if after.state == PrState::Merged { self.record_merge(&after) } else { Ok(()) };
                }
            }
        }
        Err(forbidden_method(self.config.land.merge_method))
    }

    pub fn enqueue(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if self.is_overtaken(run)? {
            return Ok(());
        }
        if !self.api.enqueue(self.record.number()?, snapshot)? {
            return self.wait_for_new_approval(run);
        }
        self.record_queued(snapshot)?;
        self.wait(run, decide::in_merge_queue())
    }

    /// Records that this head is in the merge queue. After a lost reply, the next poll that sees it there does so.
    pub fn record_queued(&mut self, snapshot: &Snapshot) -> Result<()> {
        if self.record.queued_head.as_ref() == Some(&snapshot.head) {
            return Ok(());
        }
        self.record.queued_head = Some(snapshot.head.clone());
        self.save()
    }
}
