//! Follows an open pull request: keeps up with its head, decides, and acts.

use anyhow::Result;

use super::decide::{self, PrAction, PrFacts, Round};
use super::feedback::Feedback;
use super::snapshot::Snapshot;
use super::{PrSync, actions, lock_run};
use crate::land::pr_record::{self, PrRecord};
use crate::run::{Answer, Gate, Release, Run, StartReason, Step, Transition, Wait};
use crate::steps::repair;
use crate::store::events::Kind;
use crate::sys::{console, text};
use crate::worktree::commit;

/// After this many failed polls in a row, the agent gets a failed check without the details that cannot be read.
const MAX_WAITS_FOR_DETAILS: u32 = 2;

impl PrSync<'_> {
    pub fn follow(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if !matches!(run.step(), Step::PullRequest { .. }) {
            return self.follow_failed_repair(run, snapshot);
        }
        if !self.is_pushed(run) {
            return Ok(());
        }
        if !self.fast_forward_to_remote(run, snapshot)? {
            let reason = "GitHub has not seen the last push yet";
            return self.wait(run, Wait::quiet(Gate::WaitingApproval, reason));
        }
        if snapshot.is_in_merge_queue {
            self.record_queued(snapshot)?;
        }
        let checks = actions::read_checks(&self.api.0, snapshot)?;
        let feedback = Feedback::read(&self.api, &self.record, snapshot, &checks)?;
        let PrRecord { rounds, reply_rounds, .. } = self.record;
        let facts = PrFacts {
            snapshot,
            checks: &checks,
            base: &self.record.base,
            was_queued: self.record.queued_head.as_ref() == Some(&snapshot.head),
            has_feedback: run.agent_name().is_some() && !feedback.is_empty(),
            next_round: decide::next_round(
                rounds,
                reply_rounds,
                self.config.land.max_rounds,
                feedback.is_only_replies(),
            ),
        };
        let action = decide::decide(&facts, &self.config.land);
        if action != PrAction::Repair {
            self.set_label(false)?;
        }
        match action {
            PrAction::Wait(wait) => self.wait(run, wait),
            PrAction::Repair => self.repair(run, snapshot),
            PrAction::SendBack(round) => self.send_back(run, snapshot, &feedback, round),
            PrAction::Update => {
                self.api.update_branch(self.record.number()?, &snapshot.head)?;
                let reason = format!("it was behind `{}`, and GitHub is updating it", self.record.base);
                self.wait(run, Wait::quiet(Gate::BehindUpdated, reason))
            }
            PrAction::Merge => self.merge(run, snapshot),
            PrAction::Enqueue => self.enqueue(run, snapshot),
        }
    }

    /// Leaves the run waiting for the user, unless someone has resolved the conflict on GitHub.
    fn follow_failed_repair(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if run.gate() != Some(Gate::RebaseFailed) {
            return Ok(());
        }
        let (Some(tip), "MERGEABLE") = (self.record.pushed_tip.clone(), &*snapshot.mergeable) else {
            return self.set_label(true);
        };
        let Some(mut locked) = lock_run::take(self.project, run)? else { return Ok(()) };
        locked.advance(Transition::FollowPullRequest(tip))?;
        let run = Run::clone(&locked);
        drop(locked);
        self.follow(&run, snapshot)
    }

    /// Fast-forwards the worktree to a head that someone else has pushed. A diverged head is merged before
    /// the next push instead. Returns `false` if the snapshot is older than the branch.
    fn fast_forward_to_remote(&mut self, run: &Run, snapshot: &Snapshot) -> Result<bool> {
        if self.record.remote_head.as_ref() == Some(&snapshot.head) {
            return Ok(true);
        }
        let Some(head) = self.fetch_head()?.filter(|it| *it == snapshot.head) else { return Ok(false) };
        if !self.project.git().is_ancestor(self.record.remote_head.as_ref().unwrap_or(&head), &head)? {
            return Ok(true);
        }
        self.fetch_base()?;
        let mut has_followed = false;
        lock_run::work_on(self.project, self.config, run, |ctx| {
            let git = ctx.git()?;
            let merge =
                ["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
            has_followed = lock_run::require_worktree(ctx).is_ok()
                && git.current_branch()?.as_ref() == Some(&ctx.worktree()?.branch)
                && git.output(&[&merge[..], &[&head]].concat(), b"")?.succeeded();
            Ok(Release::Restore)
        })?;
        if has_followed {
            self.record.remote_head = Some(head);
            self.save()?;
        }
        Ok(true)
    }

    /// Queues the run with the feedback, and only then records that, so that delivery is at least once.
    fn send_back(&mut self, run: &Run, snapshot: &Snapshot, feedback: &Feedback, round: Round) -> Result<()> {
        let failures = pr_record::schedule(self.project, &run.task_id).status().failures;
        let text = feedback.text(&self.api.0, failures < MAX_WAITS_FOR_DETAILS)?;
        let Some(mut locked) = lock_run::take(self.project, run)? else { return Ok(()) };
        let cost = match round {
            Round::Counted => {
                self.record.rounds += 1;
                format!("{} of {}", self.record.rounds, self.config.land.max_rounds)
            }
            Round::Reply => {
                self.record.reply_rounds += 1;
                "for a reply".to_owned()
            }
        };
        let note = format!("sent back to the agent from its pull request ({cost})");
        locked.answers.push(Answer::feedback(&text));
        locked.event(Kind::Retry, Some(&note));
        locked.release(Release::SendBack { reason: StartReason::Feedback, note: Some(note.clone()) })?;
        console::say(&format!("{}: {note}", run.task_id));
        self.record.delivered_reviews.extend(feedback.reviews.iter().map(|review| review.id.clone()));
        if !feedback.checks.is_empty() {
            self.record.failed_head = Some(snapshot.head.clone());
        }
        self.save()
    }

    /// Queues a repair. It merges the local base, which must first have the commits that conflict.
    fn repair(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        let upstream = self.fetch_base()?;
        let conflicts = self.project.git().merge(&upstream, &snapshot.head)?.conflicts;
        if conflicts.is_empty() {
            let reason = "GitHub reports a conflict, but git finds none";
            return self.wait(run, Wait::with_alert(Gate::Blocked, reason));
        }
        self.advance_base(&upstream, &upstream)?;
        let paths = text::abbreviate_list(&conflicts);
        let cause = format!("its pull request conflicts with `{}` in {paths}", self.record.base);
        let released = lock_run::work_on(self.project, self.config, run, |ctx| {
            lock_run::require_worktree(ctx)?;
            let tip = commit::commit_all(ctx)?;
            repair::request(ctx, cause, conflicts, &tip, &upstream)
        })?;
        if released.is_some_and(|run| run.gate() == Some(Gate::RebaseFailed)) {
            self.set_label(true)?;
        }
        Ok(())
    }
}
