//! The state machine's transitions: every change to a run's state is a method here.
//!
//! They only change the record in memory. `queue::LockedRun` applies and saves them.

use super::{
    AlertAction, Attempt, CheckFailure, Ending, Gate, Landed, Outcome, Owner, Parked, Release, Repair,
    Report, Review, ReviewReason, Role, Run, StartReason, Step, Transition, Verb, Verdict, Wait,
};
use super::{deferred::DeferredCheck, record::NewApproval};
use crate::sys::{clock::Time, text};

impl Run {
    pub fn apply(&mut self, transition: Transition) {
        match transition {
            Transition::Adopt(owner) => self.adopt(owner),
            Transition::Start(reason) => self.set_step(Step::Start { reason }),
            Transition::Restart(reason) => self.restart(reason),
            Transition::BeginAttempt(attempt) => self.begin_attempt(attempt),
            Transition::Report(report) => self.apply_report(report),
            Transition::Fail(reason) if self.role() == Role::Review => {
                self.end_review(Verdict::Missing, reason)
            }
            Transition::Fail(reason) => self.fail(reason),
            Transition::Revise(reason) => self.revise(reason),
            Transition::BeginReview(review) => self.begin_review(review),
            Transition::CheckFailed(output) => self.fail_check(output),
            Transition::CheckPassed => self.pass_check(),
            Transition::DeferCheck { no_changes } => self.defer_check(no_changes),
            Transition::CheckBranch(failure) => self.check_branch(failure),
            Transition::DropRepair => self.drop_repair(),
            Transition::UndoRepair => self.undo_repair(),
            Transition::Check { no_changes } => self.set_step(Step::Check { no_changes }),
            Transition::Approve => self.approve(),
            Transition::PinApproval(tree) => self.pin_approval(tree),
            Transition::Land => self.begin_landing(),
            Transition::FollowPullRequest(tip) => self.set_step(Step::PullRequest { tip }),
            Transition::MoveBase { from, to, closed_in_commit } => {
                self.begin_move(from, to, closed_in_commit)
            }
            Transition::Landed(commit) => self.mark_landed(Some(commit)),
            Transition::NothingToLand => self.mark_landed(None),
            Transition::Merged(commit) => self.mark_merged(commit),
            Transition::CleanUp => self.set_step(Step::CleanUp),
        }
    }

    pub fn apply_release(&mut self, release: Release) -> AlertAction {
        match release {
            Release::Requeue => self.requeue(),
            Release::Await(awaited) => {
                self.awaited = Some(awaited);
                self.requeue()
            }
            Release::SendBack { reason, note } => self.send_back(reason, note),
            Release::Repair(repair) => self.begin_repair(repair),
            Release::WaitForLimit { note, until } => self.wait_for_limit(note, until),
            Release::Ask => self.ask(),
            Release::Review(reasons) => self.await_review(reasons),
            Release::Wait(wait) => self.wait_at(wait),
            Release::Propose { tip, tree, reason } => self.propose(tip, tree, reason),
            Release::RepairFailed(reason) => self.fail_repair(reason),
            Release::Restore => self.restore(),
            Release::Finish(outcome) => self.finish(outcome),
            Release::Abort(outcome, reason) => {
                self.fail(reason);
                self.finish(outcome)
            }
        }
    }

    /// The release that the present step consists of, if it has nothing else to do.
    pub fn due_release(&self) -> Option<Release> {
        match (&self.step, self.role()) {
            (Step::Park, _) => Some(Release::Ask),
            (Step::Fail, role) if role.does_task() => Some(Release::Finish(Outcome::Failed)),
            _ => None,
        }
    }

    /// Any step after [`Step::Running`] ends the attempt.
    fn set_step(&mut self, step: Step) {
        if self.step == Step::Running
            && let Some(attempt) = self.attempts.last_mut()
        {
            attempt.ended = Some(Time::now());
            attempt.waiting = None;
        }
        self.step = step;
    }

    fn set_report(&mut self, verb: Option<Verb>, note: Option<String>) {
        self.verb = verb;
        self.note = note;
    }

    fn adopt(&mut self, owner: Owner) {
        self.from_shell = !matches!(owner, Owner::Worker { .. });
        self.owner = owner;
        self.last_parked = self.parked.take();
        self.not_before = None;
        self.awaited = None;
    }

    fn restart(&mut self, reason: StartReason) {
        self.restarts += 1;
        self.set_step(Step::Start { reason });
    }

    /// A new attempt clears the approval, unless it is a repair.
    fn begin_attempt(&mut self, attempt: Attempt) {
        let role = self.role();
        if role.does_task() {
            self.approved = false;
            self.review_reasons.clear();
        }
        if let Some(lease) = self.worktree.as_mut().filter(|_| role != Role::Review) {
            lease.damage = None;
        }
        if let (Role::Review, Some(review)) = (role, self.reviews.last_mut()) {
            review.agent.clone_from(&attempt.agent);
        }
        self.set_report(None, None);
        self.set_step(Step::Running);
        self.attempts.push(Attempt { role, ..attempt });
        self.child = None;
    }

    /// Adds what the author says of its finished work to what it has said before.
    fn describe_work(&mut self, report: &Report) {
        let Some(lease) = &mut self.worktree else { return };
        let description = &mut lease.description;
        if report.message.is_some() {
            description.by_agent.clone_from(&report.message);
        }
        if let Some(note) = &report.note {
            description.notes.retain(|earlier| !note.contains(earlier.trim()));
            description.notes.push(note.clone());
        }
    }

    fn revise(&mut self, reason: StartReason) {
        self.set_report(None, None);
        self.set_step(Step::Start { reason });
    }

    fn begin_review(&mut self, review: Review) {
        self.reviews.push(Review {
            author_note: self.note.take(),
            after_attempts: self.author_attempts(),
            ..review
        });
        self.revise(StartReason::Review);
    }

    /// Gives the run back the author's report.
    fn end_review(&mut self, verdict: Verdict, notes: String) {
        let Some(review) = self.reviews.last_mut() else { return };
        review.verdict = Some(verdict);
        review.notes = notes;
        let note = review.author_note.clone();
        self.set_report(Some(Verb::Done), note);
        self.set_step(Step::Reviewed);
    }

    /// Only `done` approves, and only a `failed` with notes gives the author something to do.
    fn apply_verdict(&mut self, report: Report) {
        match (report.verb, report.note) {
            (Verb::Done, notes) => self.end_review(Verdict::Approved, notes.unwrap_or_default()),
            (Verb::Failed, Some(notes)) => self.end_review(Verdict::ChangesRequested, notes),
            (verb, Some(note)) => self.end_review(Verdict::Missing, format!("it reported `{verb}`: {note}")),
            (verb, None) => {
                self.end_review(Verdict::Missing, format!("it reported `{verb}` and gave no reason"))
            }
        }
    }

    fn apply_report(&mut self, report: Report) {
        if self.role() == Role::Review && report.verb.ends_attempt() {
            return self.apply_verdict(report);
        }
        if report.verb == Verb::Done && self.role().does_task() {
            self.describe_work(&report);
        }
        self.set_report(Some(report.verb), report.note);
        self.set_step(match (report.verb, self.role()) {
            (Verb::Working, _) if self.from_shell => Step::Claimed,
            (Verb::Done, _) if self.from_shell => Step::Close,
            // The attempt is over, and this is the last that it said.
            (Verb::Working, _) => Step::Start { reason: StartReason::Interrupted },
            (Verb::Done, _) => Step::Check { no_changes: report.no_changes },
            // A blocked repair asks nobody: its branch goes to `rebase-failed`.
            (Verb::Failed, _) | (Verb::Blocked, Role::Repair) => Step::Fail,
            (Verb::NeedsDecision | Verb::Blocked | Verb::Paused, _) => Step::Park,
        });
    }

    fn fail(&mut self, reason: String) {
        self.set_report(Some(Verb::Failed), Some(reason));
        self.set_step(Step::Fail);
    }

    fn fail_check(&mut self, output: String) {
        self.check_failures += 1;
        self.set_report(None, output.lines().next().map(str::to_owned));
        self.set_step(Step::Start { reason: StartReason::CheckFailed { output } });
    }

    /// An approval passes to a repair that gives no reason for review.
    fn pass_check(&mut self) {
        if self.role() == Role::Repair {
            self.new_approval = Some(NewApproval::AtReview);
        }
        self.end_repair(Verb::Done);
        self.deferred_check = None;
        self.set_step(Step::Land);
    }

    fn defer_check(&mut self, no_changes: bool) {
        let is_first = self.role() == Role::Author || self.is_completion_untold();
        self.pass_check();
        let after_attempts = self.attempts.len();
        self.deferred_check = Some(DeferredCheck { after_attempts, no_changes, is_first, failure: None });
    }

    /// A repair that was not checked is under way again, so that it answers for a failure.
    fn check_branch(&mut self, failure: Option<CheckFailure>) {
        let was_repair = self.was_last(Role::Repair);
        let Some(deferred) = &mut self.deferred_check else { return };
        deferred.failure = failure;
        let no_changes = deferred.no_changes;
        if let Some(repair) = self.repairs.last_mut().filter(|repair| was_repair && !repair.is_undone) {
            repair.result = None;
        }
        self.set_step(Step::Check { no_changes });
    }

    /// An approval passes back, as it has passed to the repair.
    fn undo_repair(&mut self) {
        if let Some(repair) = self.repairs.iter_mut().rfind(|repair| !repair.is_undone) {
            repair.is_undone = true;
        }
        self.new_approval = Some(NewApproval::AtReview);
    }

    fn drop_repair(&mut self) {
        self.end_repair(Verb::Done);
        self.repairs.pop();
        self.set_step(Step::Land);
    }

    /// Gives the run back the author's report, if a repair is under way.
    fn end_repair(&mut self, result: Verb) {
        if let Some(repair) = self.repairs.last_mut().filter(|repair| repair.result.is_none()) {
            repair.result = Some(result);
            let note = repair.work_note.clone();
            self.set_report(Some(Verb::Done), note);
        }
    }

    fn approve(&mut self) {
        let is_at_review = self.step == Step::Land && self.gate() == Some(Gate::WaitingApproval);
        // The first release stored no reasons.
        if is_at_review && self.review_reasons.is_empty() {
            self.review_reasons.push(ReviewReason::ReviewMode);
        }
        self.approved = true;
        self.approved_tree.get_or_insert_default();
        self.new_approval = Some(if is_at_review { NewApproval::AtReview } else { NewApproval::AtRetry });
    }

    /// Ties a new approval to the branch's tree. An older one is void if that tree has changed.
    fn pin_approval(&mut self, tree: String) {
        let new_approval = self.new_approval.take();
        let Some(approved_tree) = &mut self.approved_tree else { return };
        if *approved_tree != tree && new_approval != Some(NewApproval::AtReview) {
            self.review_reasons.retain(ReviewReason::is_lasting);
            self.approved = new_approval.is_some();
        }
        *approved_tree = tree;
    }

    fn begin_landing(&mut self) {
        self.landed = None;
        self.set_step(Step::Land);
    }

    fn begin_move(&mut self, from: String, to: String, closed_in_commit: bool) {
        self.landed = Some(Landed { commit: Some(to.clone()), closed_in_commit });
        self.set_step(Step::MoveBase { from, to });
    }

    fn mark_landed(&mut self, commit: Option<String>) {
        let closed_in_commit = self.landed.as_ref().is_some_and(|landed| landed.closed_in_commit);
        self.landed = Some(Landed { commit, closed_in_commit });
        self.set_step(Step::Close);
    }

    /// A person may merge at any step, so what the run had yet to do is dropped or passed on.
    fn mark_merged(&mut self, commit: String) {
        // Feedback and repairs come only after the agent has handled the events.
        let is_unfinished = match &self.step {
            Step::Start { reason } => *reason != StartReason::Feedback,
            step => matches!(step, Step::Running | Step::Park | Step::Fail),
        };
        self.leaves_events = is_unfinished && self.role() == Role::Author && !self.events.is_empty();
        self.answers.retain(|answer| !answer.is_feedback());
        self.repairs.retain(|repair| repair.result.is_some());
        self.verb = Some(Verb::Done);
        self.mark_landed(Some(commit));
    }

    fn disown(&mut self, parked: Option<Parked>) {
        self.new_approval = None;
        self.owner = Owner::Nobody;
        self.parked = parked;
        self.child = None;
    }

    fn requeue(&mut self) -> AlertAction {
        self.disown(None);
        AlertAction::Keep
    }

    /// Queues an attempt with its limits reset.
    fn send_back(&mut self, reason: StartReason, note: Option<String>) -> AlertAction {
        if reason != StartReason::Repair {
            self.approved = false;
        }
        self.check_failures = 0;
        self.restarts = 0;
        self.set_report(None, note);
        self.set_step(Step::Start { reason });
        self.disown(None);
        AlertAction::Clear
    }

    fn begin_repair(&mut self, repair: Repair) -> AlertAction {
        self.end_repair(Verb::Done);
        let id = format!("{}-chore{}", text::safe_name(&self.task_id), self.repairs.len() + 1);
        self.repairs.push(Repair { id, work_note: self.note.take(), ..repair });
        self.send_back(StartReason::Repair, None)
    }

    fn wait_for_limit(&mut self, note: String, until: Time) -> AlertAction {
        self.not_before = Some(until);
        self.set_report(Some(Verb::Paused), Some(note));
        self.set_step(Step::Start { reason: StartReason::Interrupted });
        self.requeue()
    }

    fn park(&mut self, gate: Option<Gate>, reason: String) -> AlertAction {
        self.disown(Some(Parked { gate, reason, retry: false, alerted: Time::now() }));
        AlertAction::Raise
    }

    fn ask(&mut self) -> AlertAction {
        let reason = self.note.clone().unwrap_or_else(|| "it gave no reason".to_owned());
        self.park(None, reason)
    }

    /// Lists all reasons in the first line, which is what every screen shows.
    fn await_review(&mut self, found: Vec<ReviewReason>) -> AlertAction {
        self.pass_check();
        self.approved = false;
        self.review_reasons.retain(ReviewReason::is_lasting);
        self.review_reasons.extend(found);
        self.review_reasons.sort();
        self.review_reasons.dedup();
        let reasons: Vec<String> = self.review_reasons.iter().map(ReviewReason::to_string).collect();
        let mut note = self.note().map(|note| format!("\n{note}")).unwrap_or_default();
        if let Some(notes) =
            self.open_notes().filter(|_| self.review_reasons.contains(&ReviewReason::ReviewerObjects))
        {
            note += &format!("\nThe reviewer: {notes}");
        }
        self.park(Some(Gate::WaitingApproval), reasons.join("; ") + &note)
    }

    /// A retry that ends where it began raises no second alert.
    fn wait_at(&mut self, wait: Wait) -> AlertAction {
        let (alerted, action) = match self.last_parked.take().filter(|last| wait.matches(last)) {
            Some(last) => (last.alerted, AlertAction::Keep),
            None if wait.alert => (Time::now(), AlertAction::Raise),
            None => (Time::now(), AlertAction::Clear),
        };
        self.disown(Some(Parked { gate: Some(wait.gate), reason: wait.reason, retry: wait.retry, alerted }));
        action
    }

    /// From here the pull request's reviews decide. Approved files stay approved for this tree, until it is pushed.
    fn propose(&mut self, tip: String, tree: String, reason: String) -> AlertAction {
        self.approved = false;
        self.approved_tree = Some(tree);
        self.review_reasons.retain(|reason| !reason.is_lasting());
        self.set_step(Step::PullRequest { tip });
        self.park(Some(Gate::WaitingApproval), reason);
        AlertAction::Clear
    }

    /// The last repair may be over already, with a result that still does not fit the base.
    fn fail_repair(&mut self, reason: String) -> AlertAction {
        self.end_repair(Verb::Failed);
        self.deferred_check = None;
        if let Some(repair) = self.repairs.last_mut() {
            repair.result = Some(Verb::Failed);
        }
        self.set_step(Step::Land);
        self.park(Some(Gate::RebaseFailed), reason)
    }

    fn restore(&mut self) -> AlertAction {
        let parked = self.last_parked.take();
        self.disown(parked);
        AlertAction::Keep
    }

    /// Idempotent, since recovery finishes a run again if that was cut short.
    fn finish(&mut self, outcome: Outcome) -> AlertAction {
        self.ending.get_or_insert(Ending { outcome, time: Time::now() });
        AlertAction::Keep
    }
}

#[cfg(test)]
mod tests;
