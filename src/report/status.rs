//! `crank status`: each run's reconciled state and liveness.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde::Serialize;

use crate::config::Limits;
use crate::land::pr_record::PrRecord;
use crate::queue::{Board, Ownership, Phase};
use crate::run::liveness::{self, Evidence};
use crate::run::{Bucket, Lane, Liveness, Owner, ReportedState, Run, RunId, Step, TokenUsage, Verb};
use crate::store::{Damaged, Store, inbox::Inbox};
use crate::sys::clock::{self, Time};
use crate::sys::{files, process::Probe};
use crate::words::Supervision;

/// Finished runs stay in the list for a while, so that a glance shows what became of them.
const RECENT: Duration = Duration::from_hours(1);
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
    pub pull_request: Option<String>,
    pub commit: Option<String>,
    /// `crank undo` has reverted that commit.
    pub undone: bool,
    /// Over all of the run's attempts. A chore's row has none: they count in its task's row.
    pub tokens: Option<TokenUsage>,
    /// When the run came to be as it is.
    #[serde(with = "clock::as_text")]
    pub since: Time,
}

/// What can be seen of the run's owner and its agent from outside.
fn evidence(state: &Store, run: &Run, tenure: Option<Ownership>, last_verb: Option<Verb>) -> Evidence {
    let agent = || run.child.as_ref().map_or(Probe::No, |child| child.alive());
    let just_now = Some(Duration::ZERO);
    let (owned, alive, silence) = match (tenure, run.owner()) {
        (None | Some(Ownership::Queued | Ownership::Parked), _) => (false, Probe::No, None),
        (Some(Ownership::ClaimExpired), _) => (true, Probe::No, None),
        (Some(Ownership::Claimed), Owner::Shell) => (true, Probe::Unknown, None),
        (Some(Ownership::Claimed), _) => (true, Probe::Yes, just_now),
        // An agent that outlives its worker is watched by nobody.
        (Some(Ownership::Orphaned), _) => {
            (true, if agent() == Probe::No { Probe::No } else { Probe::Unknown }, None)
        }
        (Some(Ownership::Owned), _) if *run.step() == Step::Running && run.child.is_some() => {
            (true, agent(), files::modified(&state.activity_path(&run.id)).map(Time::age))
        }
        (Some(Ownership::Owned), _) => (true, Probe::Yes, just_now),
    };
    Evidence { owned, last_verb, alive, silence }
}

pub fn is_undone(board: &Board, run: &Run) -> bool {
    run.landed().is_some() && board.history(&run.task_id).undone_runs.contains(&run.id)
}

/// The run's row, and one more for its chore if it has had one. `tenure` is `None` for a finished run.
pub fn rows_of(board: &Board, limits: &Limits, run: &Run, tenure: Option<Ownership>) -> Vec<RunRow> {
    let state = &board.project.store;
    // The inbox can be a moment ahead of the record.
    let unread = (*run.step() == Step::Running || run.is_from_shell())
        .then(|| Inbox::of(state, run).final_report().ok()?)
        .flatten();
    let (verb, note) = unread
        .filter(|_| tenure.is_some())
        .map_or((run.verb(), run.note().map(str::to_owned)), |it| (Some(it.verb), it.note));
    let mut evidence = evidence(state, run, tenure, verb);
    let waiting =
        run.waiting().filter(|_| tenure == Some(Ownership::Owned) && !verb.is_some_and(Verb::ends_attempt));
    // An agent that waits for a person is not wedged: its silence says nothing.
    evidence.silence = evidence.silence.filter(|silence| waiting.is_none() || *silence <= limits.wedge.0);
    let (verb, note) = waiting.map_or((verb, note), |it| (Some(it.verb), Some(it.reason.clone())));
    let hold = run.parked().filter(|_| tenure.is_some());
    let pull_request = PrRecord::of_run(board.project, run);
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
        note: hold.map(|hold| hold.reason.clone()).or(note),
        worktree: run.worktree.as_ref().map(|workspace| workspace.path.clone()),
        branch: run.worktree.as_ref().map(|workspace| workspace.branch.clone()),
        pane: run.pane.as_ref().map(|pane| pane.id.clone()),
        gate: run.gate().map(|gate| gate.to_string()).or(disposition.map(|it| it.to_string())),
        pull_request: pull_request.and_then(|record| record.url),
        commit: run.landed().and_then(|landed| landed.commit.clone()),
        undone: is_undone(board, run),
        tokens: run.tokens(),
        since: [
            run.ended(),
            // Each reminder moves `alerted`.
            hold.map(|it| run.attempts.last().and_then(|attempt| attempt.ended).unwrap_or(it.alerted)),
            run.attempts.last().map(|it| it.started),
        ]
        .into_iter()
        .flatten()
        .next()
        .unwrap_or(run.created),
    };
    with_chore(row, run)
}

fn with_chore(row: RunRow, run: &Run) -> Vec<RunRow> {
    let Some(chore) = run.repairs.last() else { return vec![row] };
    let over =
        |verb| RunRow { state: ReportedState::Known(verb), liveness: Liveness::Terminal, ..row.clone() };
    let cause = Some(chore.cause.clone());
    match chore.result {
        Some(verb) => {
            let chore = RunRow {
                lane: Lane::Chore,
                bucket: Bucket::Done,
                gate: None,
                note: cause,
                commit: None,
                undone: false,
                tokens: None,
                ..over(verb)
            };
            vec![row, chore]
        }
        None if run.outcome().is_some() => vec![row],
        None => {
            let work = RunRow { bucket: Bucket::Active, note: cause, ..over(Verb::Done) };
            vec![work, RunRow { lane: Lane::Chore, gate: None, tokens: None, ..row }]
        }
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
        pull_request: None,
        commit: None,
        undone: false,
        tokens: None,
        since: Time::now(),
    }
}

/// The task's last finished run, if it can be read.
pub fn last_run(board: &Board, id: &str) -> Option<Run> {
    board.project.store.finished_run(&board.history(id).last_run?).ok()?
}

/// The task's present run, else its last.
pub fn of_task(board: &Board, limits: &Limits, id: &str) -> Vec<RunRow> {
    match (board.runs.of(id), board.runs.damage_of(id)) {
        (Some(open), _) => rows_of(board, limits, &open.run, Some(open.ownership)),
        (None, Some(damaged)) => vec![damaged_row(board, damaged)],
        (None, None) => match last_run(board, id) {
            Some(run) => rows_of(board, limits, &run, None),
            None => Vec::from_iter(unreadable_last_run(board, id).map(|it| damaged_row(board, &it))),
        },
    }
}

/// A failed task stays in view even if the record of its failure is damaged or gone.
fn unreadable_last_run(board: &Board, id: &str) -> Option<Damaged> {
    let past = board.history(id);
    let run = past.last_run?;
    board.project.store.finished_damage(&run).or_else(|| {
        Some(Damaged { id: run, lane: Lane::Work, bucket: Bucket::Done, cause: past.failure?.reason })
    })
}

/// Unfinished runs, the last run of each failed task, and the few that have just ended.
pub fn of_all(board: &Board, limits: &Limits) -> Result<Vec<RunRow>> {
    let mut rows: Vec<RunRow> = board
        .runs
        .open
        .iter()
        .flat_map(|open| rows_of(board, limits, &open.run, Some(open.ownership)))
        .collect();
    rows.extend(board.runs.damaged.iter().map(|damaged| damaged_row(board, damaged)));
    let failed = board.list.tasks.iter().filter(|task| board.phase_of(task) == Phase::Failed);
    let failed = failed.map(|task| &*task.id).chain(board.failed_continuations());
    for id in failed {
        if !rows.iter().any(|row| row.task_id == id) {
            rows.extend(of_task(board, limits, id));
        }
    }
    let recent = board.project.store.finished_since(Time(Time::now().0 - RECENT.as_millis() as i64))?;
    for run in recent.into_iter().rev().take(RECENT_COUNT) {
        if !rows.iter().any(|row| row.task_id == run.task_id) {
            rows.extend(rows_of(board, limits, &run, None));
        }
    }
    Ok(rows)
}
