//! `crank status`: reports each run's state and liveness.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde::Serialize;

use crate::config::Limits;
use crate::dispatch::eligibility;
use crate::land::pr_record::PrRecord;
use crate::queue::{self, Board, Ownership, Phase, Place};
use crate::run::liveness;
use crate::run::{
    Bucket, Finding, Lane, Liveness, ReportedState, Run, RunId, RunStatus, Step, TokenUsage, Verb,
};
use crate::store::{Damaged, inbox::Inbox};
use crate::sys::clock::{self, Time};
use crate::words::Supervision;

/// Finished runs stay in the list for a while, to show how they ended.
const RECENT_AGE: Duration = Duration::from_hours(1);
const RECENT_COUNT: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct RunRow {
    pub task_id: String,
    pub title: String,
    pub run: RunId,
    pub phase: Option<Phase>,
    pub lane: Lane,
    pub bucket: Bucket,
    pub mode: Option<Supervision>,
    pub state: ReportedState,
    pub liveness: Liveness,
    pub attempt: usize,
    pub agent: Option<String>,
    pub note: Option<String>,
    pub worktree: Option<PathBuf>,
    pub branch: Option<String>,
    pub pane: Option<String>,
    /// The gate while the branch waits, and afterwards its disposition.
    pub gate: Option<String>,
    /// Its place in the merge queue, counting from 1.
    pub queue_position: Option<usize>,
    /// That place in words, or what else finished work waits for.
    #[serde(skip)]
    pub landing: Option<String>,
    pub pull_request: Option<String>,
    pub commit: Option<String>,
    /// `crank undo` has reverted that commit.
    pub undone: bool,
    /// That commit has left the base.
    pub dropped: bool,
    pub findings: Vec<Finding>,
    /// The sum of all attempts. A repair's row has none: they count in its task's row.
    pub tokens: Option<TokenUsage>,
    /// When the run entered its present state.
    #[serde(with = "clock::as_text")]
    pub since: Time,
}

/// Returns the run's row, and one for its latest repair. `ownership` is `None` for a finished run.
pub fn rows_of(board: &Board, limits: &Limits, run: &Run, ownership: Option<Ownership>) -> Vec<RunRow> {
    let store = &board.project.store;
    let mut verb = run.verb();
    let mut note = run.note().map(str::to_owned);
    // The inbox can be a moment ahead of the record.
    if ownership.is_some()
        && (*run.step() == Step::Running || run.is_from_shell())
        && let Ok(Some(report)) = Inbox::of(store, run).final_report()
    {
        verb = Some(report.verb);
        note = report.note;
    }
    let mut evidence = queue::observe(store, run, ownership, verb);
    let attempt = run.attempts.last();
    let mut since = run.ended().or(attempt.map(|attempt| attempt.started)).unwrap_or(run.created);
    match run.status() {
        RunStatus::WaitingInPane(waiting)
            if ownership == Some(Ownership::Owned) && !verb.is_some_and(Verb::ends_attempt) =>
        {
            // An agent that waits for a person is not hung, however long it is silent.
            evidence.silence = evidence.silence.filter(|silence| *silence <= limits.wedge.0);
            verb = Some(waiting.verb);
            note = Some(waiting.reason.clone());
        }
        RunStatus::NeedsAnswer(parked) | RunStatus::AtGate(_, parked) if ownership.is_some() => {
            note = Some(parked.reason.clone());
            since = attempt.and_then(|attempt| attempt.ended).unwrap_or(parked.alerted);
        }
        _ => {}
    }
    let pull_request = PrRecord::of_run(board.project, run);
    let dropped = board.is_dropped(run);
    let disposition = pull_request.as_ref().map_or(run.disposition(), |record| record.disposition_for(run));
    let row = RunRow {
        task_id: run.task_id.clone(),
        title: run.title.clone(),
        run: run.id.clone(),
        phase: board.phase(&run.task_id),
        lane: Lane::Work,
        bucket: run.bucket,
        mode: Some(run.mode),
        state: liveness::reconcile(verb, evidence.silence, limits.fresh.0),
        liveness: liveness::classify(&evidence, limits.wedge.0),
        attempt: run.attempts.len(),
        agent: run.agent_name().map(str::to_owned),
        note,
        worktree: run.worktree.as_ref().map(|lease| lease.path.clone()),
        branch: run.worktree.as_ref().map(|lease| lease.branch.clone()),
        pane: run.pane.as_ref().map(|pane| pane.id.clone()),
        gate: run
            .gate()
            .map(|gate| gate.to_string())
            .or(disposition.filter(|_| !dropped).map(|it| it.to_string())),
        queue_position: board.place(run).map(|place| place.number),
        landing: board.place(run).map(Place::to_string).or_else(|| {
            let reason =
                eligibility::landing_wait_reason(&board.runs, &board.merging, board.red_base.as_ref(), run);
            reason.filter(|_| ownership.is_some()).map(|reason| reason.to_string())
        }),
        pull_request: pull_request.and_then(|record| record.url),
        commit: run.landed_commit().map(str::to_owned),
        undone: board.is_undone(run),
        dropped,
        findings: run.evidence.findings(),
        tokens: run.tokens(),
        since,
    };
    with_repair(row, run)
}

fn with_repair(row: RunRow, run: &Run) -> Vec<RunRow> {
    let Some(repair) = run.repairs.last() else { return vec![row] };
    let ended = |row, verb, bucket| RunRow {
        state: ReportedState::Known(verb),
        liveness: Liveness::Terminal,
        note: Some(repair.cause.clone()),
        bucket,
        ..row
    };
    let extra = RunRow {
        lane: Lane::Chore,
        gate: None,
        queue_position: None,
        landing: None,
        tokens: None,
        findings: Vec::new(),
        ..row.clone()
    };
    match repair.result {
        Some(verb) => vec![
            row,
            RunRow { commit: None, undone: false, dropped: false, ..ended(extra, verb, Bucket::Done) },
        ],
        None if run.outcome().is_some() => vec![row],
        None => vec![ended(row, Verb::Done, Bucket::Active), extra],
    }
}

fn damaged_row(board: &Board, damaged: &Damaged) -> RunRow {
    let task = board.list.tasks.iter().find(|task| damaged.id.is_of(&task.id));
    RunRow {
        task_id: task.map_or_else(|| damaged.id.to_string(), |task| task.id.clone()),
        title: task.map(|task| task.title.clone()).unwrap_or_default(),
        run: damaged.id.clone(),
        phase: Some(task.map_or(Phase::Failed, |task| board.phase_of(task))),
        lane: damaged.lane,
        bucket: damaged.bucket,
        mode: None,
        state: ReportedState::Unknown,
        liveness: Liveness::Unknown,
        attempt: 0,
        agent: None,
        note: Some(damaged.cause.clone()),
        worktree: None,
        branch: None,
        pane: None,
        gate: None,
        queue_position: None,
        landing: None,
        pull_request: None,
        commit: None,
        undone: false,
        dropped: false,
        findings: Vec::new(),
        tokens: None,
        since: Time::now(),
    }
}

/// Returns the task's last finished run, if it can be read.
pub fn last_run(board: &Board, id: &str) -> Option<Run> {
    board.project.store.finished_run(&board.history(id).last_run?).ok()?
}

/// Returns the rows of the task's unfinished run, or else of its last run.
pub fn of_task(board: &Board, limits: &Limits, id: &str) -> Vec<RunRow> {
    if let Some(open) = board.runs.of(id) {
        return rows_of(board, limits, &open.run, Some(open.ownership));
    } else if let Some(damaged) = board.runs.damage_of(id) {
        return vec![damaged_row(board, damaged)];
    }
    let history = board.history(id);
    let Some(id) = history.last_run else { return Vec::new() };
    // A failed task stays in view even if the record of its failure is damaged or gone.
    let cause = match (board.project.store.finished_run(&id), history.failure) {
        (Ok(Some(run)), _) => return rows_of(board, limits, &run, None),
        (Ok(None), None) => return Vec::new(),
        (Ok(None), Some(failure)) => failure.reason,
        (Err(error), _) => format!("{error:#}"),
    };
    vec![damaged_row(board, &Damaged { id, lane: Lane::Work, bucket: Bucket::Done, cause })]
}

/// Returns the rows of unfinished runs, the last run of each failed task, and the few that have just ended.
pub fn of_all(board: &Board, limits: &Limits) -> Result<Vec<RunRow>> {
    let open = board.runs.open.iter();
    let mut rows = Vec::from_iter(open.flat_map(|it| rows_of(board, limits, &it.run, Some(it.ownership))));
    rows.extend(board.runs.damaged.iter().map(|damaged| damaged_row(board, damaged)));
    let failed = board.list.tasks.iter().filter(|task| board.phase_of(task) == Phase::Failed);
    for id in failed.map(|task| &*task.id).chain(board.failed_continuations()) {
        if !rows.iter().any(|row| row.task_id == id) {
            rows.extend(of_task(board, limits, id));
        }
    }
    let recent = board.project.store.finished_since(Time(Time::now().0 - RECENT_AGE.as_millis() as i64))?;
    for run in recent.into_iter().rev().take(RECENT_COUNT) {
        if !rows.iter().any(|row| row.task_id == run.task_id) {
            rows.extend(rows_of(board, limits, &run, None));
        }
    }
    Ok(rows)
}
