//! `crank tend`: one verdict on the whole repository, the evidence for it, and what to do.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter};
use crate::project::{BranchTrust, Project};
use crate::queue::{Board, Candidate, Ownership, Phase};
use crate::run::{Owner, WorkerKind};
use crate::store::workers::Worker;
use crate::sys::{clock, text};
use crate::words;
use crate::words::Supervision;

/// How long a free worker gets to take due work before that is called a stall.
pub const CLAIM_TIMEOUT: Duration = Duration::from_secs(3);

words! {
    Verdict, "verdict" {
        WorkersDown = "workers-down",
        Stalled = "stalled",
        NeedsAttention = "needs-attention",
        Working = "working",
        Idle = "idle",
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct HealthFacts {
    /// Unsupervised work that is ready, queued or orphaned.
    pub pending: usize,
    /// The part of it that waits for no pause, usage limit, slot or other task.
    pub due: usize,
    pub workers: usize,
    /// Unsupervised workers that have no run and are not stopping.
    pub free_workers: usize,
    pub need_person: usize,
    /// Runs that are owned or queued.
    pub under_way: usize,
}

pub fn verdict(facts: &HealthFacts) -> Verdict {
    match facts {
        HealthFacts { pending: 1.., workers: 0, .. } => Verdict::WorkersDown,
        HealthFacts { due: 1.., free_workers: 1.., .. } => Verdict::Stalled,
        HealthFacts { need_person: 1.., .. } => Verdict::NeedsAttention,
        HealthFacts { under_way: 1.., .. } => Verdict::Working,
        _ => Verdict::Idle,
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct HealthReport {
    pub verdict: Verdict,
    pub facts: HealthFacts,
    pub evidence: Vec<String>,
    /// Commands, the most pressing first.
    pub next: Vec<String>,
}

/// A failure that a person has asked for needs no person.
pub fn was_cancelled(board: &Board, id: &str) -> bool {
    board.runs.damage_of(id).is_none() && board.history(id).failure.is_some_and(|it| it.cancelled)
}

/// The tasks in `review`, `needs_human` or `failed`, less those that were cancelled; and those whose
/// agent is held up in its pane, as by a dialog, or whose continuation has failed.
pub fn in_need<'b>(board: &'b Board) -> Vec<(&'b str, Phase)> {
    let mut ids: Vec<&str> = board.list.tasks.iter().map(|task| &*task.id).collect();
    ids.extend(
        board.runs.open.iter().map(|open| &*open.run.task_id).filter(|id| board.list.task(id).is_none()),
    );
    let phases = ids.into_iter().filter_map(|id| Some((id, board.phase(id)?)));
    let is_held_up = |id| {
        board
            .runs
            .of(id)
            .is_some_and(|open| open.ownership == Ownership::Owned && open.run.waiting().is_some())
    };
    let is_in_need = |&(id, phase): &(&'b str, Phase)| match phase {
        Phase::Failed => !was_cancelled(board, id),
        phase => phase.needs_person() || is_held_up(id),
    };
    let continued = board.failed_continuations().into_iter().map(|id| (id, Phase::Closed));
    phases.filter(is_in_need).chain(continued).collect()
}

fn is_free(board: &Board, worker: &Worker) -> bool {
    let is_its_own =
        |owner: &Owner| matches!(owner, Owner::Worker { process, .. } if *process == worker.process);
    (worker.mode, worker.kind) == (Supervision::Unsupervised, WorkerKind::Loop)
        && board.project.store.stop_for(worker).is_none()
        && !board.runs.with(Ownership::Owned).any(|run| is_its_own(run.owner()))
}

/// One look. A worker that is just between two tasks reads as `stalled` here; [`tend`] waits that out.
pub fn assess(board: &Board, config: &Config) -> Result<HealthReport> {
    let state = &board.project.store;
    let (workers, pause, in_need) = (state.live_workers()?, state.pause(), in_need(board));
    let pending: Vec<Candidate> =
        board.candidates().filter(|it| it.mode() == Supervision::Unsupervised).collect();
    let is_due = |candidate: &&Candidate| {
        pause.is_none() && eligibility::wait_reason(board, config, **candidate, Starter::Worker).is_none()
    };
    let due: Vec<Candidate> = pending.iter().filter(is_due).copied().collect();
    let under_way = board
        .runs
        .open
        .iter()
        .filter(|open| !matches!(open.ownership, Ownership::Parked | Ownership::ClaimExpired));
    let facts = HealthFacts {
        pending: pending.len(),
        due: due.len(),
        workers: workers.len(),
        free_workers: workers.iter().filter(|worker| is_free(board, worker)).count(),
        need_person: in_need.len(),
        under_way: under_way.count(),
    };
    let mut tending =
        HealthReport { verdict: verdict(&facts), facts, evidence: Vec::new(), next: Vec::new() };
    tending.note(
        format!("{} alive, {} free to claim", text::pluralize(facts.workers, "worker"), facts.free_workers),
        None,
    );
    let windows = state.tasks_with_windows()?;
    let (mut pending_ids, mut in_windows, mut stranded, mut for_picker) = (vec![], vec![], vec![], vec![]);
    for candidate in board.candidates() {
        let id = candidate.task_id();
        match (candidate, candidate.mode()) {
            (Candidate::Queued(_), _) if windows.iter().any(|task| task == id) => in_windows.push(id),
            (_, Supervision::Unsupervised) => pending_ids.push(id),
            (Candidate::Queued(_), _) => stranded.push(id),
            (Candidate::Fresh(_), _) => for_picker.push(id),
        }
    }
    let has_claimer =
        workers.iter().any(|it| (it.mode, it.kind) == (Supervision::Unsupervised, WorkerKind::Loop));
    tending.note_all(
        "unsupervised and waiting for a worker",
        &pending_ids,
        (!has_claimer).then_some("crank tmux --mode unsupervised"),
    );
    if let Some(first) = due.first().filter(|_| tending.verdict == Verdict::Stalled) {
        let id = first.task_id();
        match eligibility::blocker(board, config, &BranchTrust::load(board.project)?, *first) {
            Some(objection) => {
                tending.note(format!("{id} is passed over: {objection}"), Some("crank doctor"))
            }
            None => tending.note(
                format!("{id} is due, and no free worker takes it; look at their panes"),
                Some("crank doctor"),
            ),
        }
    }
    if let Some(pause) = pause {
        tending.note(format!("claiming is paused: {}", pause.reason), Some("crank resume"));
    }
    for limit in state.active_usage_limits() {
        tending.note(limit.to_string(), None);
    }
    for (id, phase) in in_need {
        let what = match phase {
            Phase::Active => "held up in its pane",
            Phase::Closed => "closed, but its continuation has failed",
            _ => phase.word(),
        };
        tending.note(format!("{id} is {what}"), Some(&format!("crank why {}", text::quoted(id))));
    }
    for id in stranded {
        let start = format!("crank start {}", text::quoted(id));
        tending
            .note(format!("{id} is queued, and no worker takes it unasked: it is supervised"), Some(&start));
    }
    let owned = board.runs.with(Ownership::Owned).chain(board.runs.with(Ownership::Claimed));
    tending.note_all("under way", &owned.map(|run| &*run.task_id).collect::<Vec<_>>(), None);
    tending.note_all("waiting in a window of its own", &in_windows, None);
    tending.note_all("for a person to pick", &for_picker, None);
    tending.note_all(
        "invalid",
        &board.list.invalid.iter().map(|file| &*file.id).collect::<Vec<_>>(),
        Some("crank doctor"),
    );
    Ok(tending)
}

impl HealthReport {
    fn note(&mut self, evidence: String, next: Option<&str>) {
        self.evidence.push(evidence);
        self.next.extend(next.filter(|next| !self.next.iter().any(|known| known == next)).map(str::to_owned));
    }

    fn note_all(&mut self, what: &str, ids: &[&str], next: Option<&str>) {
        if !ids.is_empty() {
            self.note(format!("{what}: {}", text::abbreviate_list(ids)), next);
        }
    }
}

pub fn tend(project: &Project, config: &Config) -> Result<HealthReport> {
    let look = || assess(&Board::load(project)?, config);
    let is_stalled =
        |looked: &Result<HealthReport>| looked.as_ref().is_ok_and(|it| it.verdict == Verdict::Stalled);
    clock::poll_until(CLAIM_TIMEOUT, || Some(look()).filter(|looked| !is_stalled(looked)))
        .unwrap_or_else(look)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdict_table() {
        // pending, due, workers, free, need a person, under way
        let rows = [
            ([0, 0, 0, 0, 0, 0], "idle"),
            ([0, 0, 2, 2, 0, 0], "idle"),
            ([1, 1, 0, 0, 0, 0], "workers-down"),
            ([1, 0, 0, 0, 0, 0], "workers-down"),
            ([1, 1, 1, 1, 0, 0], "stalled"),
            ([0, 0, 0, 0, 1, 0], "needs-attention"),
            ([0, 0, 0, 0, 0, 1], "working"),
            // A picker is no stall, nor is a pause or a usage limit, nor a worker that is busy.
            ([1, 1, 1, 0, 0, 0], "idle"),
            ([1, 0, 1, 1, 0, 1], "working"),
            ([1, 1, 1, 0, 0, 1], "working"),
            // Each comes before all that follow it.
            ([1, 1, 0, 0, 1, 1], "workers-down"),
            ([1, 1, 1, 1, 1, 1], "stalled"),
            ([0, 0, 1, 0, 1, 1], "needs-attention"),
        ];
        for ([pending, due, workers, free_workers, need_person, under_way], expected) in rows {
            let facts = HealthFacts { pending, due, workers, free_workers, need_person, under_way };
            assert_eq!(verdict(&facts).word(), expected, "{facts:?}");
        }
    }
}
