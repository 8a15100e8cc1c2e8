//! `crank tmux --dry-run`: what workers would do, if every task took equally long and none failed.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::config::{Config, LandMode};
use crate::dispatch::eligibility;
use crate::error;
use crate::land::mode::land_mode;
use crate::project::BranchTrust;
use crate::queue::{Board, Candidate, Phase, touches};
use crate::runner::command;
use crate::sys::text;
use crate::words::Supervision;

#[derive(Debug, Default, Serialize)]
pub struct Plan<'b> {
    pub steps: Vec<Step<'b>>,
    /// The unfinished tasks that these workers would not take.
    pub left: Vec<Left<'b>>,
    /// What keeps workers from claiming anything at all.
    pub obstacles: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Step<'b> {
    /// Those of one round run at the same time.
    pub round: usize,
    pub task_id: &'b str,
    pub title: &'b str,
    /// `None` for a task's own command, or a run that has only to land.
    pub agent: Option<String>,
    pub model: Option<&'b str>,
    pub run: Option<&'b str>,
    pub check: Option<&'b str>,
    pub land: LandMode,
    /// The dependencies that a person must land first.
    pub after_review: Vec<&'b str>,
}

#[derive(Debug, Serialize)]
pub struct Left<'b> {
    pub task_id: &'b str,
    pub reason: String,
}

/// What the schedule needs to know of a task.
#[derive(Debug, Default)]
struct Job<'b> {
    id: &'b str,
    blockers: Vec<&'b str>,
    touches: &'b [String],
    waits_for_review: bool,
}

/// The round of each job, if it ever gets one. `jobs` are in queue order. Work that is `running` closes
/// after the first round. A person lands what is `in_review` only once the workers have run dry.
fn schedule<'b>(jobs: &[Job<'b>], workers: usize, running: &[Job<'b>]) -> Vec<Option<usize>> {
    let mut dependants: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, job) in jobs.iter().enumerate() {
        job.blockers.iter().for_each(|id| dependants.entry(id).or_default().push(at));
    }
    let mut unmet: Vec<usize> = jobs.iter().map(|job| job.blockers.len()).collect();
    let mut ready: BTreeSet<usize> = (0..jobs.len()).filter(|&at| unmet[at] == 0).collect();
    let (mut rounds, mut round) = (vec![None; jobs.len()], 1);
    let (mut busy, mut in_review): (Vec<&Job>, Vec<&Job>) = (running.iter().collect(), Vec::new());
    while !(ready.is_empty() && busy.is_empty() && in_review.is_empty()) {
        let mut taken = Vec::new();
        for &at in &ready {
            if taken.len() == workers {
                break;
            } else if !busy.iter().any(|job| touches::overlap(job.touches, jobs[at].touches)) {
                busy.push(&jobs[at]);
                taken.push(at);
            }
        }
        for at in &taken {
            ready.remove(at);
            rounds[*at] = Some(round);
        }
        round += usize::from(!taken.is_empty());
        let closed: Vec<&Job> = if busy.is_empty() {
            std::mem::take(&mut in_review)
        } else {
            in_review.extend(busy.extract_if(.., |job| job.waits_for_review));
            std::mem::take(&mut busy)
        };
        for &at in closed.iter().filter_map(|job| dependants.get(job.id)).flatten() {
            unmet[at] -= 1;
            ready.extend((unmet[at] == 0).then_some(at));
        }
    }
    rounds
}

/// How a worker of this mode would do the candidate, or why it would not.
fn step<'b>(
    (board, config, foreign): (&'b Board, &'b Config, &BranchTrust),
    mode: Supervision,
    candidate: Candidate<'b>,
) -> Result<Step<'b>, String> {
    let id = candidate.task_id();
    if mode == Supervision::Unsupervised {
        if candidate.mode() != mode {
            return Err("it is supervised, so it waits until a person picks it".to_owned());
        }
        if let Some(untrusted) = foreign.task_blocker(id) {
            return Err(untrusted.to_string());
        }
    }
    let agent =
        eligibility::agent_for(board, config, candidate, &[]).map_err(|error| error::describe(&error))?;
    let (task, mode) =
        (board.list.task(id), if let Candidate::Queued(run) = candidate { run.mode } else { mode });
    Ok(Step {
        round: 0,
        task_id: id,
        title: candidate.title(),
        agent: agent.map(|agent| agent.name),
        model: task.and_then(|task| task.model.as_deref()),
        run: task.and_then(|task| task.run.as_deref()),
        check: task.map_or(config.check.as_deref(), |task| command::check_command(config, task)),
        land: task.map_or(config.land.mode(mode), |task| land_mode(board.project, config, task, mode)),
        after_review: Vec::new(),
    })
}

/// The runs that are under way or in review, which others may wait for.
fn under_way<'b>(board: &'b Board, config: &Config) -> Vec<Job<'b>> {
    let jobs = board.runs.open.iter().filter_map(|open| {
        let (run, id) = (&open.run, open.run.task_id.as_str());
        let is_reviewed = |task| {
            !run.is_from_shell() && land_mode(board.project, config, task, run.mode) != LandMode::Merge
        };
        let (touches, waits_for_review) = match board.phase(id)? {
            Phase::Active => (&run.touches[..], board.list.task(id).is_some_and(is_reviewed)),
            Phase::Review => (&[][..], true),
            _ => return None,
        };
        Some(Job { id, touches, waits_for_review, ..Job::default() })
    });
    jobs.collect()
}

pub fn plan<'b>(board: &'b Board, config: &'b Config, mode: Supervision, workers: usize) -> Result<Plan<'b>> {
    let (foreign, mut plan) = (BranchTrust::load(board.project)?, Plan::default());
    if let Some(pause) = board.project.store.pause().filter(|_| mode == Supervision::Unsupervised) {
        plan.obstacles.push(format!("claiming is paused ({}) until `crank resume`", pause.reason));
    }
    let mut candidates: Vec<Candidate> =
        board.candidates().filter(|it| matches!(it, Candidate::Queued(_))).collect();
    for row in crate::report::tasks::all(board) {
        match (row.phase, board.list.task(row.id)) {
            (Phase::Ready | Phase::Waiting, Some(task)) => candidates.push(Candidate::Fresh(task)),
            (Phase::Queued | Phase::Closed | Phase::Cancelled, _) => {}
            (phase, _) => plan.left.push(Left {
                task_id: row.id,
                reason: row.problem.unwrap_or_else(|| format!("its phase is {phase}")),
            }),
        }
    }
    let (mut steps, mut jobs) = (Vec::new(), Vec::new());
    for candidate in candidates {
        let (id, blockers) = match candidate {
            Candidate::Fresh(task) => (task.id.as_str(), board.blockers(task).collect()),
            Candidate::Queued(run) => (run.task_id.as_str(), Vec::new()),
        };
        match step((board, config, &foreign), mode, candidate) {
            Ok(step) => {
                let waits_for_review = step.land != LandMode::Merge;
                jobs.push(Job { id, blockers, touches: candidate.touches(), waits_for_review });
                steps.push(step);
            }
            Err(reason) => plan.left.push(Left { task_id: id, reason }),
        }
    }
    let running = under_way(board, config);
    let rounds = schedule(&jobs, workers, &running);
    let scheduled = jobs.iter().zip(&rounds).filter_map(|(job, round)| round.map(|_| job));
    let reviewed: HashMap<&str, bool> =
        scheduled.chain(&running).map(|job| (job.id, job.waits_for_review)).collect();
    for ((step, job), round) in steps.into_iter().zip(&jobs).zip(rounds) {
        let blockers = |is: Option<&bool>| -> Vec<&str> {
            job.blockers.iter().copied().filter(|id| reviewed.get(id) == is).collect()
        };
        match round {
            Some(round) => plan.steps.push(Step { round, after_review: blockers(Some(&true)), ..step }),
            None => {
                let reason =
                    format!("it waits for {}, which would not close", text::abbreviate_list(&blockers(None)));
                plan.left.push(Left { task_id: job.id, reason });
            }
        }
    }
    plan.steps.sort_by_key(|step| step.round);
    Ok(plan)
}

#[cfg(test)]
mod tests {
    use super::{Job, schedule};

    #[test]
    fn rounds_table() {
        let shared = ["src".to_owned()];
        // `?` waits for review, `*` touches the shared folder, and what follows `:` blocks it.
        let jobs = |words: &'static str| -> Vec<Job> {
            let job = |word: &'static str| Job {
                id: &word[..1],
                blockers: word.split([':', ',']).skip(1).collect(),
                touches: if word.contains('*') { &shared } else { &[] },
                waits_for_review: word.contains('?'),
            };
            words.split_whitespace().map(job).collect()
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
            let rounds = schedule(&jobs(words), workers, &jobs(running));
            let shown = rounds.iter().map(|round| round.map_or("-".to_owned(), |round| round.to_string()));
            assert_eq!(shown.collect::<String>(), expected, "{words}");
        }
    }
}
