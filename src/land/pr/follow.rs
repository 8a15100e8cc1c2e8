//! An open pull request: keep up with its head, decide, and act.

use anyhow::Result;

use super::{
    Look,
    gate::{self, Facts, Next, Wait},
    hands,
    snapshot::{Snapshot, State},
};
use crate::{
    land::{commit, repair},
    run::{Answer, Brief, Gate, Run, Step, events::Kind},
    sys::{clock::Time, console, crash, text},
};

const LABEL: &str = "needs-human";
/// Heads what came from the pull request among the run's answers, which every later attempt is given.
pub(super) const FEEDBACK: &str = "What came back from the pull request?";
const MAX_PART_CHARS: usize = 4000;

/// What the agent has not been given yet.
#[derive(Default)]
struct Feedback {
    parts: Vec<String>,
    reviews: Vec<String>,
    has_checks: bool,
}

fn part(heading: &str, said: &str) -> String {
    let whole = text::block(&format!("### {}\n\n{}", text::line(heading), said.trim()));
    let kept: String = whole.chars().take(MAX_PART_CHARS).collect();
    if kept.len() < whole.len() { kept + "\n[cut]" } else { kept }
}

impl Look<'_> {
    pub(super) fn follow(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if !matches!(run.step, Step::PullRequest { .. }) {
            return self.follow_failed_repair(run, snapshot);
        }
        if !self.has_sent(run) {
            return Ok(());
        }
        if !self.keep_up(run, snapshot)? {
            return self
                .wait(run, &Wait::quiet(Gate::WaitingApproval, "GitHub has not seen the last push yet"));
        }
        let feedback = self.feedback(snapshot)?;
        let has_agent = run.agent_name().is_some();
        let facts = Facts {
            snapshot,
            base: &self.record.base,
            has_feedback: has_agent && !feedback.parts.is_empty(),
            may_go_back: self.record.rounds < self.config.land.max_rounds,
        };
        let next = gate::decide(&facts, &self.config.land);
        if next != Next::Repair {
            self.set_label(false)?;
        }
        match next {
            Next::Wait(wait) => self.wait(run, &wait),
            Next::Repair => self.repair(run, snapshot),
            Next::BackToAgent => self.back_to_agent(run, snapshot, feedback),
            Next::Update => {
                self.forge.update_branch(self.record.number()?, &snapshot.head)?;
                let reason = format!("it was behind `{}`, and GitHub is updating it", self.record.base);
                self.wait(run, &Wait::quiet(Gate::BehindUpdated, reason))
            }
            Next::Merge => self.merge(run, snapshot),
        }
    }

    pub(super) fn set_label(&mut self, wanted: bool) -> Result<()> {
        let Some(number) = self.record.number.filter(|_| self.record.labelled != wanted) else {
            return Ok(());
        };
        if wanted {
            self.forge.0.add_label(number, LABEL)
        } else {
            self.forge.0.remove_label(number, LABEL)
        }?;
        self.record.labelled = wanted;
        self.save()
    }

    /// The run waits for a person here, unless one has resolved the conflict on GitHub.
    fn follow_failed_repair(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        if run.gate() != Some(Gate::RebaseFailed) {
            return Ok(());
        }
        let Some(tip) = self.record.sent.clone().filter(|_| snapshot.mergeable == "MERGEABLE") else {
            return self.set_label(true);
        };
        let Some(mut held) = hands::take(self.project, run)? else { return Ok(()) };
        held.turn_to(Step::PullRequest { tip })?;
        let run = held.run.clone();
        drop(held);
        self.follow(&run, snapshot)
    }

    /// Brings the worktree up to a head that someone else has made, where that is a fast-forward; what is
    /// not gets merged before the next push. `false` if the snapshot is older than the branch.
    fn keep_up(&mut self, run: &Run, snapshot: &Snapshot) -> Result<bool> {
        if self.record.known.as_ref() == Some(&snapshot.head) {
            return Ok(true);
        }
        let Some(head) = self.remote.fetch_head()?.filter(|head| *head == snapshot.head) else {
            return Ok(false);
        };
        if !self.project.git().is_ancestor(self.record.known.as_ref().unwrap_or(&head), &head)? {
            return Ok(true);
        }
        self.remote.fetch_base()?;
        let followed = hands::work_on(self.project, self.config, run, |work| {
            let git = work.git()?;
            let is_on_branch = hands::require_worktree(work).is_ok()
                && git.current_branch()?.as_ref() == Some(&work.workspace()?.branch);
            let forward = [
                "merge",
                "--quiet",
                "--ff-only",
                "--no-squash",
                "--no-autostash",
                "--no-overwrite-ignore",
                &head,
            ];
            Ok(is_on_branch && git.attempt(&forward, b"")?.succeeded())
        })?;
        if followed == Some(true) {
            self.record.known = Some(head);
            self.save()?;
        }
        Ok(true)
    }

    fn feedback(&mut self, snapshot: &Snapshot) -> Result<Feedback> {
        let mut feedback = Feedback::default();
        for review in
            gate::open_reviews(snapshot).filter(|review| !self.record.passed_on.contains(&review.id))
        {
            let who = review.login();
            if !review.body.trim().is_empty() {
                feedback.parts.push(part(&format!("Review by {who}"), &review.body));
            }
            for remark in self.forge.remarks(self.record.number()?, &review.id)? {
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
        let Some(mut held) = hands::take(self.project, run)? else { return Ok(()) };
        let round = self.record.rounds + 1;
        let news =
            format!("back to the agent from its pull request ({round} of {})", self.config.land.max_rounds);
        let run = &mut held.run;
        let text = feedback.parts.join("\n\n");
        run.answers.push(Answer { question: Some(FEEDBACK.to_owned()), text, time: Time::now() });
        (run.verb, run.note, run.check_failures, run.restarts) = (None, Some(news.clone()), 0, 0);
        run.step = Step::Start { brief: Brief::Feedback };
        held.event(Kind::Retry, Some(&news));
        held.clear_alert();
        held.requeue()?;
        console::say(&format!("{}: {news}", held.run.task_id));
        self.record.rounds = round;
        self.record.passed_on.extend(feedback.reviews);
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
            return self
                .wait(run, &Wait::calling(Gate::Blocked, "GitHub reports a conflict where git finds none"));
        }
        self.remote.advance_base(&upstream, &upstream)?;
        let cause = format!(
            "its pull request conflicts with `{}` in {}",
            self.record.base,
            text::some_of(&conflicts)
        );
        let queued = hands::work_on(self.project, self.config, run, |work| {
            hands::require_worktree(work)?;
            let tip = commit::leftovers(work)?;
            work.run.step = Step::Land;
            repair::queue(work, cause, conflicts, &tip, &upstream)?;
            Ok(work.run.chore().is_some())
        })?;
        if queued == Some(false) { self.set_label(true) } else { Ok(()) }
    }

    fn merge(&mut self, run: &Run, snapshot: &Snapshot) -> Result<()> {
        // A cancel or a request for changes that came in during this look wins.
        if hands::take(self.project, run)?.is_none() {
            return Ok(());
        }
        let (number, method) = (self.record.number()?, self.config.land.merge_method);
        // GitHub makes the subject from the title.
        let message = commit::message(run);
        let body = message.split_once("\n\n").map_or("", |(_, body)| body);
        if !self.forge.merge(number, &snapshot.head, method, body)? {
            return self
                .wait(run, &Wait::calling(Gate::WaitingApproval, "it has changed since it was approved"));
        }
        crash::point("pr-merge");
        let after = self.forge.snapshot(number)?;
        if after.state == State::Merged { self.note_merge(&after) } else { Ok(()) }
    }
}
