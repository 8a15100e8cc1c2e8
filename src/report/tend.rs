//! `crank tend`: checks whether workers are running and whether anything needs a person.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::tasks::{self, ShownTask};
use super::team;
use crate::config::Config;
use crate::dispatch::eligibility;
use crate::project::{BranchTrust, Project};
use crate::queue::{Board, Candidate, OpenRun, Ownership, stalls};
use crate::run::Awaited;
use crate::store::workers::Worker;
use crate::sys::{clock, text};
use crate::words;
use crate::words::{Group, State, Supervision};

/// How long a free worker has to claim due work before the queue counts as stalled.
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

impl Verdict {
    /// Returns its name on a screen. Scripts get [`Verdict::word`].
    pub fn label(self) -> &'static str {
        match self {
            Verdict::WorkersDown => "no workers",
            Verdict::NeedsAttention => "needs you",
            Verdict::Working => "running",
            Verdict::Stalled | Verdict::Idle => self.word(),
        }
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
    /// Landings that a stopped process or a hook holds up.
    pub held_up: usize,
    pub red_base: bool,
}

pub fn verdict(facts: &HealthFacts) -> Verdict {
    match facts {
        HealthFacts { held_up: 1.., .. } => Verdict::Stalled,
        HealthFacts { pending: 1.., workers: 0, .. } => Verdict::WorkersDown,
        HealthFacts { due: 1.., free_workers: 1.., .. } => Verdict::Stalled,
        HealthFacts { need_person: 1.., .. } | HealthFacts { red_base: true, .. } => Verdict::NeedsAttention,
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

/// Returns the tasks that need a person. Invalid files are left out, since scripts count them apart.
fn needing_person<'b>(listed: &[ShownTask<'b>]) -> Vec<&'b str> {
    listed
        .iter()
        .filter(|it| it.group == Group::NeedsYou && it.state != State::Invalid)
        .map(|it| it.row.id)
        .collect()
}

/// Assesses one board, given its [`tasks::by_state`].
///
/// A worker between two tasks reads as `stalled` here; [`tend`] waits that out.
pub fn assess(board: &Board, config: &Config, listed: &[ShownTask]) -> Result<HealthReport> {
    let store = &board.project.store;
    let workers = store.live_workers()?;
    let pause = store.pause();
    let needing_person = needing_person(listed);
    let pending = Vec::from_iter(board.candidates().filter(|it| it.mode() == Supervision::Unsupervised));
    let low_disk = board.project.low_disk();
    let is_due = |candidate: &Candidate| {
        pause.is_none()
            && eligibility::worker_wait_reason(board, config, *candidate, low_disk.as_ref()).is_none()
    };
    let due: Vec<Candidate> = pending.iter().copied().filter(is_due).collect();
    let is_under_way = |it: &&OpenRun| !matches!(it.ownership, Ownership::Parked | Ownership::ClaimExpired);
    let stalls = stalls::find(board.project, &board.runs, &board.merging, config.limits.wedge.0);
    let facts = HealthFacts {
        held_up: stalls.len(),
        red_base: board.red_base.is_some(),
        pending: pending.len(),
        due: due.len(),
        workers: workers.len(),
        free_workers: workers.iter().filter(|worker| board.runs.is_free(board.project, worker)).count(),
        need_person: needing_person.len(),
        under_way: board.runs.open.iter().filter(is_under_way).count(),
    };
    let mut report = HealthReport { verdict: verdict(&facts), facts, evidence: Vec::new(), next: Vec::new() };
    let alive = text::pluralize(facts.workers, "worker");
    report.note(format!("{alive} running, {} idle", facts.free_workers), None);
    for stall in &stalls {
        report.note(stall.to_string(), Some(&stall.remedy()));
    }
    if let Some(red) = &board.red_base {
        report.note(format!("workers are not starting tasks: {red}"), Some("crank doctor --try"));
    }
    let windows = store.tasks_with_windows()?;
    let mut for_workers = Vec::new();
    let mut in_windows = Vec::new();
    let mut finished = Vec::new();
    let mut for_runners = Vec::new();
    let mut stranded = Vec::new();
    let mut for_picker = Vec::new();
    for candidate in board.candidates() {
        let id = candidate.task_id();
        match (candidate, candidate.mode()) {
            (Candidate::Queued(run), _) if board.place(run).is_some() => {}
            (Candidate::Queued(run), _) if matches!(run.awaited(), Some(Awaited::Runner(_))) => {
                for_runners.push(id)
            }
            (Candidate::Queued(run), _) if run.awaited().is_some() => finished.push(id),
            (Candidate::Queued(_), _) if windows.iter().any(|task| task == id) => in_windows.push(id),
            (_, Supervision::Unsupervised) => for_workers.push(id),
            (Candidate::Queued(_), _) => stranded.push(id),
            (Candidate::Fresh(_), _) => for_picker.push(id),
        }
    }
    let start =
        if workers.iter().any(Worker::claims_tasks) { None } else { Some("crank tmux --mode unsupervised") };
    report.note_all("waiting for an unsupervised worker", for_workers, start);
    if let (Verdict::Stalled, [], Some(&first)) = (report.verdict, &stalls[..], due.first()) {
        let id = first.task_id();
        let evidence = match eligibility::blocker(board, config, &BranchTrust::load(board.project)?, first) {
            Some(blocker) => format!("{id} is skipped: {blocker}"),
            None => format!("{id} is ready, but no idle worker has claimed it; check the worker panes"),
        };
        report.note(evidence, Some("crank doctor"));
    }
    if let Some(team) = team::summary(board) {
        report.note(team, board.team.problem().map(|_| "crank doctor"));
    }
    if let Some(pause) = pause {
        report.note(format!("the queue is paused: {}", pause.reason), Some("crank resume"));
    }
    if let Some(disk) = low_disk
        && pending.iter().copied().any(eligibility::needs_disk_space)
    {
        report.note(format!("workers are not starting tasks: {disk}"), Some("crank clean"));
    }
    if let Some(overrun) = board.daily_overrun(&config.limits) {
        report.note(format!("the queue is paused: {overrun}"), None);
    }
    for limit in store.active_usage_limits() {
        report.note(limit.to_string(), None);
    }
    for id in &needing_person {
        report.note(board.describe(id), Some(&format!("crank why {}", text::quoted(id))));
    }
    for id in stranded {
        let evidence = format!("{id} is queued, but supervised tasks are started by hand");
        report.note(evidence, Some(&format!("crank start {}", text::quoted(id))));
    }
    let owned = board.runs.with(Ownership::Owned).chain(board.runs.with(Ownership::Claimed));
    report.note_all(
        "running",
        owned.map(|run| &*run.task_id).filter(|id| !needing_person.contains(id)).collect(),
        None,
    );
    report.note_all("in the merge queue", board.merging.entries().map(|it| &*it.task_id).collect(), start);
    report.note_all("finished and waiting for a check", finished, start);
    report.note_all("waiting for a runner", for_runners, start);
    report.note_all("queued in its own window", in_windows, None);
    report.note_all("supervised and ready for you to start", for_picker, None);
    let invalid = board.list.invalid.iter().map(|file| &*file.id).collect();
    report.note_all("invalid", invalid, Some("crank doctor"));
    Ok(report)
}

impl HealthReport {
    fn note(&mut self, evidence: String, next: Option<&str>) {
        self.evidence.push(evidence);
        if let Some(next) = next
            && !self.next.iter().any(|known| known == next)
        {
            self.next.push(next.to_owned());
        }
    }

    fn note_all(&mut self, what: &str, ids: Vec<&str>, next: Option<&str>) {
        if !ids.is_empty() {
            self.note(format!("{what}: {}", text::abbreviate_list(&ids)), next);
        }
    }
}

pub fn tend(project: &Project, config: &Config) -> Result<HealthReport> {
    let poll = || {
        let board = Board::load(project)?;
        assess(&board, config, &tasks::by_state(&board))
    };
    let unless_stalled = || match poll() {
        Ok(report) if report.verdict == Verdict::Stalled => None,
        result => Some(result),
    };
    clock::poll_until(CLAIM_TIMEOUT, unless_stalled).unwrap_or_else(poll)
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
            let facts = HealthFacts {
                pending,
                due,
                workers,
                free_workers,
                need_person,
                under_way,
                ..HealthFacts::default()
            };
            assert_eq!(verdict(&facts).word(), expected, "{facts:?}");
            assert_eq!(verdict(&HealthFacts { held_up: 1, ..facts }), Verdict::Stalled);
            assert!(verdict(&HealthFacts { red_base: true, ..facts }) <= Verdict::NeedsAttention);
        }
    }
}
