//! An open pull request: keep up with its head, decide, and act.

use anyhow::Result;

use super::decide::{self, PrAction, PrFacts};
use super::snapshot::{PrState, Snapshot};
use super::{PrSync, run_access};
use crate::run::{Answer, Gate, Release, Run, StartReason, Step, Transition, Wait};
use crate::steps::repair;
use crate::store::events::Kind;
use crate::sys::{console, crash, text};
use crate::worktree::commit;

const MAX_PART_CHARS: usize = 4000;

/// What the agent has not been given yet.
#[derive(Default)]
struct Feedback {
    parts: Vec<String>,
    reviews: Vec<String>,
    has_checks: bool,
}

fn part(heading: &str, said: &str) -> String {
    let whole = text::sanitize(&format!("### {}\n\n{}", text::sanitize_line(heading), said.trim()));
    let kept: String = whole.chars().take(MAX_PART_CHARS).collect();
    if kept.len() < whole.len() { kept + "\n[cut]" } else { kept }
}

impl PrSync<'_> {
    pub fn follow(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if !matches!(run.step(), Step::PullRequest { .. }) {
            return self.follow_failed_repair(run, snapshot);
        }
        if !self.is_pushed(run) {
            return Ok(());
        }
        if !self.fast_forward_to_remote(run, snapshot)? {
            return self
                .wait(run, Wait::quiet(Gate::WaitingApproval, "GitHub has not seen the last push yet"));
        }
        let feedback = self.feedback(snapshot)?;
        let has_agent = run.agent_name().is_some();
        let facts = PrFacts {
            snapshot,
            base: &self.record.base,
            has_feedback: has_agent && !feedback.parts.is_empty(),
            may_go_back: self.record.rounds < self.config.land.max_rounds,
        };
        let next = decide::decide(&facts, &self.config.land);
        if next != PrAction::Repair {
            self.set_label(false)?;
        }
        match next {
            PrAction::Wait(wait) => self.wait(run, wait),
            PrAction::Repair => self.repair(run, snapshot),
            PrAction::BackToAgent => self.back_to_agent(run, snapshot, feedback),
            PrAction::Update => {
                self.forge.update_branch(self.record.number()?, &snapshot.head)?;
                let reason = format!("it was behind `{}`, and GitHub is updating it", self.record.base);
                self.wait(run, Wait::quiet(Gate::BehindUpdated, reason))
            }
            PrAction::Merge => self.merge(run, snapshot),
        }
    }

    /// The run waits for a person here, unless one has resolved the conflict on GitHub.
    fn follow_failed_repair(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if run.gate() != Some(Gate::RebaseFailed) {
            return Ok(());
        }
        let Some(tip) = self.record.pushed_tip.clone().filter(|_| snapshot.mergeable == "MERGEABLE") else {
            return self.set_label(true);
        };
        let Some(mut held) = run_access::take(self.project, run)? else { return Ok(()) };
        held.advance(Transition::FollowPullRequest(tip))?;
        let run = Run::clone(&held);
        drop(held);
        self.follow(&run, snapshot)
    }

    /// Brings the worktree up to a head that someone else has made, where that is a fast-forward; what is
    /// not gets merged before the next push. `false` if the snapshot is older than the branch.
    fn fast_forward_to_remote(&mut self, run: &Run, snapshot: &Snapshot) -> Result<bool> {
        if self.record.remote_head.as_ref() == Some(&snapshot.head) {
            return Ok(true);
        }
        let Some(head) = self.remote.fetch_head()?.filter(|head| *head == snapshot.head) else {
            return Ok(false);
        };
        if !self.project.git().is_ancestor(self.record.remote_head.as_ref().unwrap_or(&head), &head)? {
            return Ok(true);
        }
        self.remote.fetch_base()?;
        let mut has_followed = false;
        run_access::work_on(self.project, self.config, run, |ctx| {
            let git = ctx.git()?;
            let merge =
                ["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
            has_followed = run_access::require_worktree(ctx).is_ok()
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

    fn feedback(&mut self, snapshot: &Snapshot) -> Result<Feedback> {
        let mut feedback = Feedback::default();
        for review in decide::open_reviews(snapshot)
            .filter(|review| !self.record.delivered_reviews.contains(&review.id))
        {
            let who = review.login();
            if !review.body.trim().is_empty() {
                feedback.parts.push(part(&format!("Review by {who}"), &review.body));
            }
            for remark in self.forge.review_comments(self.record.number()?, &review.id)? {
                let line =
                    remark.line.or(remark.original_line).map(|line| format!(":{line}")).unwrap_or_default();
                feedback.parts.push(part(&format!("{who} on {}{line}", remark.path), &remark.body));
            }
            feedback.reviews.push(review.id.clone());
        }
        if self.record.failed_head.as_ref() != Some(&snapshot.head) {
            for check in snapshot.checks().iter().filter(|check| check.blames_the_code()) {
                let said: Vec<&str> =
                    check.details_url.iter().chain(&check.summary).map(String::as_str).collect();
                feedback.parts.push(part(&format!("The check `{}` failed", check.name), &said.join("\n\n")));
                feedback.has_checks = true;
            }
        }
        Ok(feedback)
    }

    /// The run is queued before the record says so: after a crash the agent hears it twice, and never not at all.
    fn back_to_agent(&mut self, run: &Run, snapshot: &Snapshot, feedback: Feedback) -> Result<()> {
        let Some(mut held) = run_access::take(self.project, run)? else { return Ok(()) };
        let round = self.record.rounds + 1;
        let news =
            format!("back to the agent from its pull request ({round} of {})", self.config.land.max_rounds);
        held.answers.push(Answer::feedback(&feedback.parts.join("\n\n")));
        held.event(Kind::Retry, Some(&news));
        held.release(Release::SendBack { reason: StartReason::Feedback, note: Some(news.clone()) })?;
        console::say(&format!("{}: {news}", run.task_id));
        self.record.rounds = round;
        self.record.delivered_reviews.extend(feedback.reviews);
        if feedback.has_checks {
            self.record.failed_head = Some(snapshot.head.clone());
        }
        self.save()
    }

    /// A chore merges the local base, so that must first have what the pull request conflicts with.
    fn repair(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        let upstream = self.remote.fetch_base()?;
        let conflicts = self.project.git().merge(&upstream, &snapshot.head)?.conflicts;
        if conflicts.is_empty() {
            return self.wait(
                run,
                Wait::with_alert(Gate::Blocked, "GitHub reports a conflict where git finds none"),
            );
        }
        self.remote.advance_base(&upstream, &upstream)?;
        let cause = format!(
            "its pull request conflicts with `{}` in {}",
            self.record.base,
            text::abbreviate_list(&conflicts)
        );
        let released = run_access::work_on(self.project, self.config, run, |ctx| {
            run_access::require_worktree(ctx)?;
            let tip = commit::commit_all(ctx)?;
            repair::request(ctx, cause, conflicts, &tip, &upstream)
        })?;
        if released.is_some_and(|run| run.gate() == Some(Gate::RebaseFailed)) {
            self.set_label(true)?;
        }
        Ok(())
    }

    fn merge(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        // A cancel or a request for changes that came in during this look wins.
        if run_access::take(self.project, run)?.is_none() {
            return Ok(());
        }
        let (number, method) = (self.record.number()?, self.config.land.merge_method);
        // GitHub makes the subject from the title.
        let message = commit::message(run);
        let body = message.split_once("\n\n").map_or("", |(_, body)| body);
        if !self.forge.merge(number, &snapshot.head, method, body)? {
            return self
                .wait(run, Wait::with_alert(Gate::WaitingApproval, "it has changed since it was approved"));
        }
        crash::point("pr-merge");
        let after = self.forge.snapshot(number)?;
        if after.state == PrState::Merged { self.note_merge(&after) } else { Ok(()) }
    }
}
