//! `crank digest`: what has happened since a time, and what to do about it.

use anyhow::Result;
use serde::Serialize;

use super::diffstat::{self, DiffStat};
use super::tasks;
use super::why::{self, Suggestion, Why};
use crate::config::Config;
use crate::queue::{Board, Phase};
use crate::run::{Outcome, Run, RunId, TokenUsage};
use crate::sys::clock::{self, Time};
use crate::sys::{git::Git, text};

#[derive(Debug, Default, Serialize)]
pub struct Digest {
    #[serde(with = "clock::as_text")]
    pub since: Time,
    /// Oldest first.
    pub landed: Vec<Landing>,
    /// These four are as things stand now, however long they have stood.
    pub failed: Vec<Open>,
    pub needs_person: Vec<Open>,
    pub running: Vec<Open>,
    pub waiting: Vec<Open>,
    /// In queue order.
    pub ready: Vec<String>,
    /// Why claiming is paused, if it is.
    pub paused: Option<String>,
}

/// A run that closed its task.
#[derive(Debug, Serialize)]
pub struct Landing {
    pub task_id: String,
    pub title: String,
    pub run: RunId,
    #[serde(with = "clock::as_text")]
    pub time: Time,
    /// `None` where there was nothing to commit, as after a claim from a shell.
    pub commit: Option<String>,
    /// Without the task's own file. `None` also where git no longer has the commit.
    pub diff: Option<DiffStat>,
    pub attempts: usize,
    /// The time that its attempts took, without that spent waiting.
    pub seconds: u64,
    pub agent: Option<String>,
    pub tokens: Option<TokenUsage>,
    pub note: Option<String>,
    /// Its task is no longer closed, as after `undo`.
    pub reopened: bool,
    pub undone: bool,
    pub next: Vec<Suggestion>,
}

#[derive(Debug, Serialize)]
pub struct Open {
    pub task_id: String,
    pub title: String,
    pub phase: Phase,
    pub reasons: Vec<String>,
    pub next: Vec<Suggestion>,
}

fn way_out(command: &str, id: &str, does: &'static str) -> Suggestion {
    Suggestion { command: format!("crank {command} {}", text::quoted(id)), does }
}

fn landed_size(board: &Board, git: &Git, run: &Run) -> Option<DiffStat> {
    let change = diffstat::change_of(git, board.project, run).ok()??;
    DiffStat::of(git, &change, &run.task_path()).ok()
}

fn landing(board: &Board, git: &Git, run: Run) -> Option<Landing> {
    if run.outcome() != Some(Outcome::Closed) {
        return None;
    }
    let time = run.ended()?;
    let (id, commit) = (&run.task_id, run.landed().and_then(|landed| landed.commit.clone()));
    let reopened = board.phase(id).is_some_and(|phase| phase != Phase::Closed);
    // `diff` and `undo` take a task, and so mean its latest landing.
    let past = board.history(id);
    let undone = past.undone_runs.contains(&run.id);
    let is_latest = !reopened && !undone && past.landed_run.as_ref() == Some(&run.id);
    let next = match &commit {
        Some(_) if is_latest => {
            vec![way_out("diff", id, "see the change"), way_out("undo", id, "revert that commit")]
        }
        Some(commit) => {
            vec![Suggestion { command: format!("git show {}", text::quoted(commit)), does: "see the change" }]
        }
        None => Vec::new(),
    };
    let worked = run.attempts.iter().map(|attempt| attempt.ended.unwrap_or(time).since(attempt.started));
    Some(Landing {
        diff: landed_size(board, git, &run),
        attempts: run.attempts.len(),
        seconds: worked.sum::<std::time::Duration>().as_secs(),
        agent: run.agent_name().map(str::to_owned),
        tokens: run.tokens(),
        note: run.note().map(str::to_owned),
        task_id: run.task_id,
        title: run.title,
        run: run.id,

        time,
        commit,
        reopened,
        undone,
        next,
    })
}

/// Like `why`, but with no search for a cycle: over a long chain of waiting tasks that would be quadratic.
fn blocked(board: &Board, id: &str) -> (Vec<String>, Vec<Suggestion>) {
    let blockers = board.list.task(id).into_iter().flat_map(|task| board.blockers(task));
    let reasons = blockers.map(|blocker| why::dependency(blocker, board.phase(blocker))).collect();
    (reasons, vec![way_out("why", id, "see the ways out")])
}

pub fn digest(board: &Board, config: &Config, since: Time) -> Result<Digest> {
    let (state, git) = (&board.project.store, board.project.git().read_only()?);
    let mut digest = Digest {
        since,
        landed: state
            .finished_since(since)?
            .into_iter()
            .filter_map(|run| landing(board, &git, run))
            .collect(),
        paused: state.pause().map(|pause| pause.reason),
        ..Digest::default()
    };
    let continued = board.failed_continuations();
    for row in tasks::all(board) {
        let section = match row.phase {
            Phase::Closed if continued.contains(&row.id) => &mut digest.failed,
            Phase::Failed => &mut digest.failed,
            Phase::Review | Phase::NeedsHuman | Phase::Invalid => &mut digest.needs_person,
            Phase::Active => &mut digest.running,
            Phase::Queued | Phase::Waiting => &mut digest.waiting,
            Phase::Ready => {
                digest.ready.push(row.id.to_owned());
                continue;
            }
            Phase::Held | Phase::Closed | Phase::Cancelled => continue,
        };
        let (reasons, next) = match row.phase {
            Phase::Waiting => blocked(board, row.id),
            _ => why::why(board, config, row.id).map(|Why { reasons, next, .. }| (reasons, next))?,
        };
        section.push(Open {
            task_id: row.id.into(),
            title: row.title.into(),
            phase: row.phase,
            reasons,
            next,
        });
    }
    Ok(digest)
}
