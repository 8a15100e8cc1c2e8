//! `crank tmux --dry-run`: predicts what workers would do, if every task took equally long and none failed.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::config::{Config, LandMode};
use crate::dispatch::eligibility;
use crate::error;
use crate::land::mode::land_mode;
use crate::project::BranchTrust;
use crate::queue::{Board, Candidate, OpenRun, Phase, touches};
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

/// A task, as the schedule sees it.
#[derive(Debug, Default)]
struct Entry<'b> {
    id: &'b str,
    blockers: Vec<&'b str>,
    touches: &'b [String],
    waits_for_review: bool,
}

/// Returns the round of each entry that ever starts. They are in queue order. Work that is `running` closes
/// after the first round. Work that waits for review lands only once the workers have nothing else to do.
fn schedule<'b>(entries: &[Entry<'b>], workers: usize, running: &[Entry<'b>]) -> Vec<Option<usize>> {
    let mut dependants: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, entry) in entries.iter().enumerate() {
        for id in &entry.blockers {
            dependants.entry(id).or_default().push(at);
        }
    }
    let mut unmet: Vec<usize> = entries.iter().map(|entry| entry.blockers.len()).collect();
    let mut ready: BTreeSet<usize> = (0..entries.len()).filter(|&at| unmet[at] == 0).collect();
    let mut rounds = vec![None; entries.len()];
    let mut round = 0;
    let mut busy: Vec<&Entry> = running.iter().collect();
    let mut in_review = Vec::new();
    while !(ready.is_empty() && busy.is_empty() && in_review.is_empty()) {
        let mut taken = Vec::new();
        for &at in &ready {
            if taken.len() == workers {
                break;
            } else if !busy.iter().any(|entry| touches::overlap(entry.touches, entries[at].touches)) {
                busy.push(&entries[at]);
                taken.push(at);
            }
        }
        if !taken.is_empty() {
            round += 1;
        }
        for at in taken {
            ready.remove(&at);
            rounds[at] = Some(round);
        }
        let closed: Vec<&Entry> = if busy.is_empty() {
            std::mem::take(&mut in_review)
        } else {
            in_review.extend(busy.extract_if(.., |entry| entry.waits_for_review));
            std::mem::take(&mut busy)
        };
        for &at in closed.iter().filter_map(|entry| dependants.get(entry.id)).flatten() {
            unmet[at] -= 1;
            if unmet[at] == 0 {
                ready.insert(at);
            }
        }
    }
    rounds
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
            return Err("it is supervised, so it waits until a person picks it".to_owned());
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
        plan.obstacles.push(format!("claiming is paused ({}) until `crank resume`", pause.reason));
    }
    let mut candidates = Vec::from_iter(board.candidates().filter(|it| matches!(it, Candidate::Queued(_))));
    for row in super::tasks::all(board) {
        match (row.phase, board.list.task(row.id)) {
            (Phase::Ready | Phase::Waiting, Some(task)) => candidates.push(Candidate::Fresh(task)),
            (Phase::Queued | Phase::Closed | Phase::Cancelled, _) => {}
            (phase, _) => plan.left.push(Skipped {
                task_id: row.id,
                reason: row.problem.unwrap_or_else(|| format!("its phase is {phase}")),
            }),
        }
    }
    if let (Supervision::Unsupervised, Some(overrun)) = (mode, board.daily_overrun(&config.limits)) {
        plan.obstacles.push(overrun.to_string());
    }
    if let (Supervision::Unsupervised, Some(red)) = (mode, &board.red_base) {
        plan.obstacles.push(format!("workers start no new task: {red}"));
    }
    if mode == Supervision::Unsupervised && candidates.iter().copied().any(eligibility::needs_disk_space) {
        plan.obstacles.extend(board.project.low_disk().map(|disk| format!("claiming has stopped: {disk}")));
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
            let reason = format!("it waits for {ids}, which would not close");
            plan.left.push(Skipped { task_id: entry.id, reason });
        }
    }
    plan.steps.sort_by_key(|step| step.round);
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::{Entry, schedule};

    #[test]
    fn rounds_table() {
        let shared = ["src".to_owned()];
        // `?` waits for review, `*` touches the shared directory, and what follows `:` blocks it.
        let entries = |words: &'static str| -> Vec<Entry> {
            let entry = |word: &'static str| Entry {
                id: &word[..1],
                blockers: word.split([':', ',']).skip(1).collect(),
                touches: if word.contains('*') { &shared } else { &[] },
                waits_for_review: word.contains('?'),
            };
            words.split_whitespace().map(entry).collect()
        };
        let rows = [
            ("a b c", 1, "", "123"),
            ("a b c", 2, "", "112"),
            ("a:b b c", 1, "", "213"),
            ("a b c:a,b", 9, "", "112"),
            ("a* b* c", 2, "", "121"),
            ("a? b:a c", 1, "", "132"),
            ("a:b b:a c:x d", 1, "", "---1"),
            ("a:r b* c", 9, "r*", "221"),
            ("a:r", 1, "r?", "1"),
        ];
        for (words, workers, running, expected) in rows {
            let rounds = schedule(&entries(words), workers, &entries(running));
            let shown = rounds.iter().map(|round| round.map_or("-".to_owned(), |round| round.to_string()));
            assert_eq!(shown.collect::<String>(), expected, "{words}");
        }
    }
}
