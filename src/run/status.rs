//! Reading a run's state, and the one status from which every screen words it.

use super::{
    Attempt, Awaited, AwaitingUser, CheckFailure, Disposition, Finding, Gate, Landed, Outcome, Owner, Parked,
    Repair, Review, ReviewReason, Role, Run, StartReason, Step, TokenUsage, Verb, Verdict, WorkerKind,
};
use crate::sys::{clock::Time, text};
use crate::words::{State, Supervision};

/// Where a run is, going by its record alone. Whether its owner is alive is `queue::Ownership`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunStatus<'r> {
    Queued,
    Active(&'r Step),
    /// Its agent is alive, and waits for a person in its pane.
    WaitingInPane(&'r AwaitingUser),
    NeedsAnswer(&'r Parked),
    AtGate(&'r Gate, &'r Parked),
    Finished(Outcome),
}

impl Run {
    pub fn status(&self) -> RunStatus<'_> {
        match (&self.ending, &self.parked, self.waiting()) {
            (Some(ending), ..) => RunStatus::Finished(ending.outcome),
            (_, Some(parked @ Parked { gate: Some(gate), .. }), _) => RunStatus::AtGate(gate, parked),
            (_, Some(parked), _) => RunStatus::NeedsAnswer(parked),
            _ if self.owner == Owner::Nobody => RunStatus::Queued,
            (.., Some(waiting)) => RunStatus::WaitingInPane(waiting),
            _ => RunStatus::Active(&self.step),
        }
    }

    /// Its state, going by its record alone. `Board::state` also knows whether its agent is hung.
    pub fn state(&self) -> State {
        let of_verb = |verb: Option<Verb>| match verb {
            Some(Verb::NeedsDecision) => State::Question,
            Some(Verb::Paused) => State::Paused,
            _ => State::Blocked,
        };
        match self.status() {
            RunStatus::Queued => State::Queued,
            RunStatus::Active(Step::Start { .. }) if self.runner.is_some() => State::Queued,
            RunStatus::Active(Step::Check { .. } | Step::Reviewed) => State::Checking,
            RunStatus::Active(Step::Land) if self.is_check_deferred() => State::Checking,
            RunStatus::Active(Step::Land | Step::PullRequest { .. }) => State::Landing,
            RunStatus::Active(_) if self.is_committed() => State::Landing,
            RunStatus::Active(_) => match self.role() {
                Role::Author => State::Working,
                Role::Repair => State::Repairing,
                Role::Review => State::Reviewing,
                Role::Plan => State::Planning,
            },
            RunStatus::WaitingInPane(waiting) => of_verb(Some(waiting.verb)),
            RunStatus::NeedsAnswer(_) => of_verb(self.verb),
            RunStatus::AtGate(Gate::WaitingApproval | Gate::Draft | Gate::BehindUpdated, _) => {
                State::NeedsReview
            }
            RunStatus::AtGate(Gate::Blocked | Gate::RebaseFailed | Gate::ConflictChore(_), _) => {
                State::Blocked
            }
            RunStatus::Finished(Outcome::Closed) if self.landed_commit().is_some() => State::Landed,
            RunStatus::Finished(Outcome::Closed) => State::Closed,
            RunStatus::Finished(Outcome::Failed) => State::Failed,
            RunStatus::Finished(Outcome::Cancelled | Outcome::Superseded) => State::Cancelled,
            RunStatus::Finished(Outcome::Released) => State::Ready,
        }
    }

    /// Its state and the reason for it, in a line.
    pub fn summary(&self) -> String {
        let first_line = |text: &str| text::truncate(text.lines().next().unwrap_or_default(), 300);
        let note = first_line(self.note().unwrap_or_default());
        let state = self.state();
        match self.status() {
            RunStatus::Finished(Outcome::Cancelled) => note,
            RunStatus::Finished(Outcome::Failed | Outcome::Superseded) => format!("{state}: {note}"),
            RunStatus::Finished(Outcome::Released) => "released".to_owned(),
            RunStatus::AtGate(_, parked) | RunStatus::NeedsAnswer(parked) => {
                format!("{state}: {}", first_line(&parked.reason))
            }
            RunStatus::Queued if matches!(self.awaited, Some(Awaited::Runner(_))) => {
                "queued for its runner".to_owned()
            }
            RunStatus::Queued if self.role() == Role::Repair => {
                "queued for a repair of its branch".to_owned()
            }
            RunStatus::Queued if self.awaited == Some(Awaited::GreenBase) => {
                "queued until the base branch passes the check again".to_owned()
            }
            RunStatus::Queued if !self.needs_agent() => "queued to land".to_owned(),
            _ => state.to_string(),
        }
    }

    pub fn window_name(&self) -> String {
        format!("{} {}", text::truncate(&self.task_id, 24), self.state())
    }

    pub fn step(&self) -> &Step {
        &self.step
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Whether it began as a claim from a shell, and no worker has had it.
    pub fn is_from_shell(&self) -> bool {
        self.from_shell
    }

    pub fn verb(&self) -> Option<Verb> {
        self.verb
    }

    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    pub fn check_failures(&self) -> u32 {
        self.check_failures
    }

    pub fn restarts(&self) -> u32 {
        self.restarts
    }

    /// The end of the usage limit for which it was queued.
    pub fn not_before(&self) -> Option<Time> {
        self.not_before
    }

    pub fn awaited(&self) -> Option<&Awaited> {
        self.awaited.as_ref()
    }

    /// Whether the work as it is now has been left to the merge queue to check.
    pub fn is_check_deferred(&self) -> bool {
        self.deferred_check.as_ref().is_some_and(|it| it.after_attempts == self.attempts.len())
    }

    /// How such work has failed there.
    pub fn failure_in_queue(&self) -> Option<&CheckFailure> {
        self.deferred_check.as_ref().filter(|_| self.is_check_deferred())?.failure.as_ref()
    }

    /// Whether `task_completed` is still to be logged, because the author's work has passed no check yet.
    pub fn is_completion_untold(&self) -> bool {
        self.deferred_check.as_ref().is_some_and(|it| it.is_first)
    }

    /// What the author has said of the work, also during a repair.
    pub fn work_note(&self) -> Option<&str> {
        self.repair().map_or(self.note(), |repair| repair.work_note.as_deref())
    }

    /// Whether its last attempt had this role.
    pub fn was_last(&self, role: Role) -> bool {
        self.attempts.last().is_some_and(|attempt| attempt.role == role)
    }

    /// A run that ended while it was parked keeps this.
    pub fn parked(&self) -> Option<&Parked> {
        self.parked.as_ref()
    }

    /// Whether this process has taken it from a gate that each tick tries again.
    pub fn is_retrying(&self) -> bool {
        self.last_parked.as_ref().is_some_and(|parked| parked.retry)
    }

    /// Whether a person has run `crank land` on this work.
    pub fn is_approved(&self) -> bool {
        self.approved
    }

    /// Whether it has waited since its check, so that a person may have changed its worktree.
    pub fn has_waited(&self) -> bool {
        self.approved || self.last_parked.is_some() || !self.review_reasons.is_empty()
    }

    /// Whether a person must look at the work, for which these reasons have just been found.
    pub fn needs_review(&self, found: &[ReviewReason]) -> bool {
        if !self.approved {
            return !found.is_empty() || self.review_reasons.iter().any(ReviewReason::is_lasting);
        }
        self.approved_tree.is_some() && !found.iter().all(|reason| self.was_listed(reason))
    }

    fn was_listed(&self, reason: &ReviewReason) -> bool {
        // The first release listed one reason, and stored only its words.
        let review = self.last_parked.as_ref().filter(|last| last.gate == Some(Gate::WaitingApproval));
        review.is_some_and(|review| review.reason.lines().next() == Some(&reason.to_string()))
            || self.review_reasons.iter().any(|listed| listed.covers(reason))
    }

    pub fn landed(&self) -> Option<&Landed> {
        self.landed.as_ref()
    }

    pub fn landed_commit(&self) -> Option<&str> {
        self.landed.as_ref()?.commit.as_deref()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        Some(self.ending.as_ref()?.outcome)
    }

    pub fn ended(&self) -> Option<Time> {
        Some(self.ending.as_ref()?.time)
    }

    /// Whether an attempt is under way that is not the task's own command.
    pub fn has_agent_running(&self) -> bool {
        self.step == Step::Running && self.attempts.last().is_some_and(|attempt| attempt.agent.is_some())
    }

    pub fn needs_agent(&self) -> bool {
        matches!(self.step, Step::Start { .. } | Step::Running)
    }

    /// Whether it has a watch's events to handle.
    pub fn is_continuation(&self) -> bool {
        !self.events.is_empty()
    }

    /// Whether its work is on the base or on its way there, so that it can no longer be cancelled.
    pub fn is_committed(&self) -> bool {
        matches!(self.step, Step::MoveBase { .. } | Step::Close | Step::CleanUp)
    }

    /// The repair that is queued or under way.
    pub fn repair(&self) -> Option<&Repair> {
        self.repairs.last().filter(|repair| repair.result.is_none())
    }

    /// The role of its present or next attempt.
    pub fn role(&self) -> Role {
        match (self.repair(), self.reviews.last()) {
            (Some(_), _) => Role::Repair,
            (None, Some(Review { verdict: None, .. })) => Role::Review,
            _ if self.is_plan => Role::Plan,
            _ => Role::Author,
        }
    }

    pub fn reviews(&self) -> &[Review] {
        &self.reviews
    }

    /// The notes of the last review, if it asked for changes.
    pub fn open_notes(&self) -> Option<&str> {
        let review = self.reviews.last().filter(|it| it.verdict == Some(Verdict::ChangesRequested))?;
        Some(&review.notes)
    }

    pub fn author_attempts(&self) -> usize {
        self.attempts.iter().filter(|attempt| attempt.role == Role::Author).count()
    }

    /// The latest attempt by whoever has the run now: a reviewer, or else the agent that does the work.
    pub fn last_own_attempt(&self) -> Option<&Attempt> {
        let is_reviewer = self.role() == Role::Review;
        self.attempts.iter().rfind(|attempt| (attempt.role == Role::Review) == is_reviewer)
    }

    /// Whether a person has been shown this finding.
    pub fn has_listed(&self, finding: &Finding) -> bool {
        self.was_listed(&ReviewReason::Findings(vec![finding.clone()]))
    }

    pub fn gate(&self) -> Option<Gate> {
        match self.status() {
            RunStatus::Finished(_) => None,
            RunStatus::AtGate(gate, _) => Some(gate.clone()),
            _ => self.repair().map(|repair| Gate::ConflictChore(repair.id.clone())),
        }
    }

    pub fn disposition(&self) -> Option<Disposition> {
        match self.outcome()? {
            Outcome::Closed => self.landed.is_some().then_some(Disposition::Merged),
            _ => self.parked()?.gate.is_some().then_some(Disposition::Closed),
        }
    }

    /// Why the latest attempt began, going back past those that only restarted the one before.
    pub fn last_start_reason(&self) -> Option<&StartReason> {
        self.attempts.iter().map(|attempt| &attempt.reason).rfind(|reason| !reason.is_restart())
    }

    /// The agent of the latest attempt, or the one chosen for the first.
    pub fn agent_name(&self) -> Option<&str> {
        self.last_own_attempt().map_or(self.agent.as_deref(), |attempt| attempt.agent.as_deref())
    }

    /// What its agent waits for in its pane. This is stale once the run's worker has died.
    pub fn waiting(&self) -> Option<&AwaitingUser> {
        if self.step == Step::Running { self.attempts.last()?.waiting.as_ref() } else { None }
    }

    pub fn budgeted_tokens(&self) -> u64 {
        self.tokens().map_or(0, TokenUsage::budgeted)
    }

    /// Whether a worker has taken it from the queue, with nobody asking for it.
    pub fn is_with_unsupervised_worker(&self) -> bool {
        self.mode == Supervision::Unsupervised
            && matches!(self.owner(), Owner::Worker { kind: WorkerKind::Loop, .. })
    }

    /// What all of its attempts have used.
    pub fn tokens(&self) -> Option<TokenUsage> {
        TokenUsage::sum_known(self.attempts.iter().map(|attempt| attempt.tokens))
    }
}
