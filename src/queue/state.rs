//! A task's state, as every screen names it.

use std::time::Duration;

use super::{Board, OpenRun, Ownership, Phase};
use crate::error::refused;
use crate::run::liveness::{self, Evidence};
use crate::run::{Liveness, Owner, ReportedState, Run, Step, Verb};
use crate::store::Store;
use crate::sys::{clock::Time, files, process::Probe, text};
use crate::task::Status;
use crate::words::{Group, State};

/// Observes the run's owner and agent from outside.
pub fn observe(store: &Store, run: &Run, ownership: Option<Ownership>, last_verb: Option<Verb>) -> Evidence {
    let agent = || run.child.as_ref().map_or(Probe::No, |child| child.alive());
    let just_now = Some(Duration::ZERO);
    let (owned, alive, silence) = match (ownership, run.owner()) {
        (None | Some(Ownership::Queued | Ownership::Parked), _) => (false, Probe::No, None),
        (Some(Ownership::ClaimExpired), _) => (true, Probe::No, None),
        (Some(Ownership::Claimed), Owner::Shell) => (true, Probe::Unknown, None),
        (Some(Ownership::Claimed), _) => (true, Probe::Yes, just_now),
        // Nobody monitors an agent that outlives its worker.
        (Some(Ownership::Orphaned), _) if agent() == Probe::No => (true, Probe::No, None),
        (Some(Ownership::Orphaned), _) => (true, Probe::Unknown, None),
        (Some(Ownership::Owned), _) if *run.step() == Step::Running && run.child.is_some() => {
            (true, agent(), files::modified(&store.activity_path(&run.id)).map(Time::age))
        }
        (Some(Ownership::Owned), _) => (true, Probe::Yes, just_now),
    };
    Evidence { owned, last_verb, alive, silence }
}

/// Returns the error for an action that the task's state does not allow.
pub fn wrong_state(id: &str, state: State, action: &str) -> anyhow::Error {
    let hint = format!("run `crank why {}` to see what you can do", text::quoted(id));
    refused(format!("cannot {action} {id}: it {}", state.predicate()), hint)
}

impl Board<'_> {
    /// The state of any id that has a file or a run.
    pub fn state(&self, id: &str) -> Option<State> {
        Some(self.state_in(id, self.phase(id)?))
    }

    /// Like [`Board::state`], for a caller that knows the phase.
    pub fn state_in(&self, id: &str, phase: Phase) -> State {
        if let Some(open) = self.runs.unexpired(id) {
            return self.state_of_run(open);
        }
        match phase {
            Phase::Ready => State::Ready,
            Phase::Waiting => State::Waiting,
            Phase::Queued => State::Queued,
            Phase::Active => State::Working,
            Phase::Review => State::NeedsReview,
            Phase::NeedsHuman => State::Blocked,
            Phase::Invalid => State::Invalid,
            Phase::Cancelled => State::Cancelled,
            Phase::Failed if self.was_cancelled(id) => State::Cancelled,
            Phase::Failed => State::Failed,
            Phase::Held => {
                let statuses =
                    [self.team.incoming(id).and_then(|it| it.status), self.list.task(id).map(|it| it.status)];
                if statuses.contains(&Some(Status::InProgress)) { State::InProgress } else { State::Draft }
            }
            Phase::Closed => match self.history(id) {
                history if history.continuation_needs_retry() => State::Failed,
                history if history.standing_landing().is_some() => State::Landed,
                _ => State::Closed,
            },
        }
    }

    fn state_of_run(&self, OpenRun { run, ownership, .. }: &OpenRun) -> State {
        match (ownership, run.state()) {
            (Ownership::Queued, _) if self.place(run).is_some() => State::Landing,
            (Ownership::Queued | Ownership::Orphaned, _) => State::Queued,
            // crank cannot see what a script does with a task that it has claimed.
            (Ownership::Claimed, _) if *run.owner() == Owner::Shell => State::InProgress,
            (_, state) if state.group() != Group::Running || !(run.needs_agent() || run.is_from_shell()) => {
                state
            }
            (_, state) => {
                let evidence = observe(&self.project.store, run, Some(*ownership), run.verb());
                let limits = self.limits();
                let reported = liveness::reconcile(run.verb(), evidence.silence, limits.fresh.0);
                match (liveness::classify(&evidence, limits.wedge.0), reported) {
                    (Liveness::Wedged, _) => State::Hung,
                    (_, ReportedState::Unknown) => State::Unknown,
                    _ => state,
                }
            }
        }
    }

    /// The heading under which a task in this state is listed. A teammate's failure is theirs to deal with.
    pub fn group(&self, id: &str, state: State) -> Group {
        match (state, self.runs.of(id)) {
            (State::Failed, None) if self.teammates_claim(id).is_some() => Group::OnHold,
            (State::InProgress, Some(open)) if open.ownership == Ownership::Claimed => Group::Running,
            _ => state.group(),
        }
    }

    /// Whether the task's last run ended because it was cancelled, in which case it needs no attention.
    pub fn was_cancelled(&self, id: &str) -> bool {
        self.runs.damage_of(id).is_none() && self.history(id).failure.is_some_and(|it| it.cancelled)
    }

    /// Returns a sentence such as `a1b2 needs review`.
    pub fn describe(&self, id: &str) -> String {
        format!("{id} {}", self.state(id).map_or("does not exist".to_owned(), State::predicate))
    }

    /// Returns the error for an action on a task that does not exist, or whose state does not allow it.
    pub fn refusal(&self, id: &str, action: &str) -> anyhow::Error {
        self.require(id).map_or_else(|error| error, |phase| wrong_state(id, self.state_in(id, phase), action))
    }
}
