//! `crank tmux --dry-run`: predicts what workers would do, if every task took equally long and none failed.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::schedule::{Entry, schedule};
use crate::config::{Config, LandMode};
use crate::dispatch::eligibility;
use crate::error;
use crate::land::mode::land_mode;
use crate::project::BranchTrust;
use crate::queue::{Board, Candidate, OpenRun, Phase};
use crate::runner::command;
use crate::sys::text;
use crate::words::Supervision;

#[derive(Debug, Default, Serialize)]
pub struct Plan<'b> {
    pub steps: Vec<PlannedTask<'b>>,
    /// The unfinished tasks that these workers would not take.
    pub left: Vec<Skipped<'b>>,
    /// What keeps workers from claiming anything at all.
    pub obstacles: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct PlannedTask<'b> {
    /// The steps of one round run at the same time.
    pub round: usize,
    pub task_id: &'b str,
    pub title: &'b str,
    /// It is `None` for a task's own command, and for a run that only has to land.
    pub agent: Option<String>,
    pub model: Option<&'b str>,
    pub run: Option<&'b str>,
    pub check: Option<&'b str>,
    pub land: LandMode,
    /// The dependencies that a person must land first.
    pub after_review: Vec<&'b str>,
}

#[derive(Debug, Serialize)]
pub struct Skipped<'b> {
    pub task_id: &'b str,
    pub reason: String,
}

/// Returns how a worker of this mode would do the candidate, or why it would not.
fn step<'b>(
    board: &'b Board,
    config: &'b Config,
    trust: &BranchTrust,
    mode: Supervision,
    candidate: Candidate<'b>,
) -> Result<PlannedTask<'b>, String> {
    let id = candidate.task_id();
    if mode == Supervision::Unsupervised {
        if candidate.mode() != mode {
            return Err("supervised tasks are started by hand".to_owned());
        }
        if let Some(untrusted) = trust.task_blocker(id) {
            return Err(untrusted.to_string());
        }
    }
    let limits = board.project.store.usage_limits_for(mode == Supervision::Unsupervised);
    let agent =
        eligibility::agent_for(board, config, candidate, &limits).map_err(|it| error::describe(&it))?;
    let task = board.list.task(id);
    let mode = if let Candidate::Queued(run) = candidate { run.mode } else { mode };
    Ok(PlannedTask {
        round: 0,
        task_id: id,
        title: candidate.title(),
        model: task
            .and_then(|task| task.model.as_deref())
            .filter(|&model| agent.as_ref().is_none_or(|agent| agent.model.as_deref() == Some(model))),
        agent: agent.map(|agent| agent.name),
        run: task.and_then(|task| task.run.as_deref()),
        check: task.map_or(config.check.as_deref(), |task| command::check_command(config, task)),
        land: task.map_or(config.land.mode(mode), |task| land_mode(board.project, config, task, mode)),
        after_review: Vec::new(),
    })
}

/// Returns the runs that are active or in review, which other tasks may wait for.
fn in_progress<'b>(board: &'b Board, config: &Config) -> Vec<Entry<'b>> {
    let entries = board.runs.open.iter().filter_map(|OpenRun { run, .. }| {
        let id = run.task_id.as_str();
        let needs_review = |task| land_mode(board.project, config, task, run.mode) != LandMode::Merge;
        let (touches, waits_for_review) = match board.phase(id)? {
            Phase::Active if run.is_from_shell() => (&run.touches[..], false),
            Phase::Active => (&run.touches[..], board.list.task(id).is_some_and(needs_review)),
            Phase::Review => (&[][..], true),
            _ => return None,
        };
        Some(Entry { id, touches, waits_for_review, ..Entry::default() })
    });
    entries.collect()
}

pub fn plan<'b>(board: &'b Board, config: &'b Config, mode: Supervision, workers: usize) -> Result<Plan<'b>> {
    let trust = BranchTrust::load(board.project)?;
    let mut plan = Plan::default();
    if mode == Supervision::Unsupervised
        && let Some(pause) = board.project.store.pause()
    {
        plan.obstacles.push(format!("the queue is paused ({}) until you run `crank resume`", pause.reason));
    }
    let mut candidates = Vec::from_iter(board.candidates().filter(|it| matches!(it, Candidate::Queued(_))));
    for row in super::tasks::all(board) {
        match (row.phase, board.list.task(row.id)) {
            (Phase::Ready | Phase::Waiting, Some(task)) => candidates.push(Candidate::Fresh(task)),
            (Phase::Queued | Phase::Closed | Phase::Cancelled, _) => {}
            (phase, _) => plan.left.push(Skipped {
                task_id: row.id,
                reason: row
                    .problem
                    .unwrap_or_else(|| format!("it {}", board.state_in(row.id, phase).predicate())),
            }),
        }
    }
    if let (Supervision::Unsupervised, Some(overrun)) = (mode, board.daily_overrun(&config.limits)) {
        plan.obstacles.push(overrun.to_string());
    }
    if let (Supervision::Unsupervised, Some(red)) = (mode, &board.red_base) {
        plan.obstacles.push(format!("workers are not starting tasks: {red}"));
    }
    if mode == Supervision::Unsupervised && candidates.iter().copied().any(eligibility::needs_disk_space) {
        plan.obstacles
            .extend(board.project.low_disk().map(|disk| format!("workers are not starting tasks: {disk}")));
    }
    let mut steps = Vec::new();
    let mut entries = Vec::new();
    for candidate in candidates {
        let (id, blockers) = match candidate {
            Candidate::Fresh(task) => (task.id.as_str(), board.blockers(task).collect()),
            Candidate::Queued(run) => (run.task_id.as_str(), Vec::new()),
        };
        match step(board, config, &trust, mode, candidate) {
            Ok(step) => {
                let waits_for_review = step.land != LandMode::Merge;
                entries.push(Entry { id, blockers, touches: candidate.touches(), waits_for_review });
                steps.push(step);
            }
            Err(reason) => plan.left.push(Skipped { task_id: id, reason }),
        }
    }
    let running = in_progress(board, config);
    let rounds = schedule(&entries, workers, &running);
    let scheduled = entries.iter().zip(&rounds).filter(|(_, round)| round.is_some()).map(|(entry, _)| entry);
    let closing: HashMap<&str, &Entry> = scheduled.chain(&running).map(|entry| (entry.id, entry)).collect();
    for ((step, entry), round) in steps.into_iter().zip(&entries).zip(rounds) {
        let blockers = entry.blockers.iter().copied();
        if let Some(round) = round {
            let after_review = blockers.filter(|id| closing[id].waits_for_review).collect();
            plan.steps.push(PlannedTask { round, after_review, ..step });
        } else {
            let ids = text::abbreviate_list(&Vec::from_iter(blockers.filter(|id| !closing.contains_key(id))));
            let reason = format!("it depends on {ids}, which would not finish");
            plan.left.push(Skipped { task_id: entry.id, reason });
        }
    }
    plan.steps.sort_by_key(|step| step.round);
    Ok(plan)
}
