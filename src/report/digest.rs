//! `crank digest`: lists what has happened since a time, and what to do about it.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::evidence::Summary;
use super::tasks::{self, TaskRow};
use super::throughput::{self, Hotspot, TimeSpent};
use super::usage::Usage;
use super::why::{self, Suggestion, Why};
use crate::config::Config;
use crate::queue::{Board, Phase, drafts};
use crate::run::{Outcome, Role, Run, RunId, TokenUsage};
use crate::sys::clock::{self, Time};
use crate::sys::git::{self, DiffStat};
use crate::sys::text;
use crate::task::Folder;
use crate::words::{Group, State};

#[derive(Debug, Default, Serialize)]
pub struct Digest {
    #[serde(with = "clock::as_text")]
    pub since: Time,
    /// Oldest first, and without those whose commit has left the base.
    pub landed: Vec<Landing>,
    /// This and the next three show the present state, even if it began before `since`.
    pub failed: Vec<OpenTask>,
    pub needs_person: Vec<OpenTask>,
    pub running: Vec<OpenTask>,
    pub waiting: Vec<OpenTask>,
    /// What agents have filed, for a person to open. A plan's drafts are left to the plan.
    pub drafts: Vec<OpenTask>,
    /// In queue order.
    pub ready: Vec<String>,
    /// Why claiming is paused, if it is.
    pub paused: Option<String>,
    /// How the base fails the check, if it does.
    pub red_base: Option<String>,
    /// That of the runs which have ended since then.
    pub time: Option<TimeSpent>,
    /// How many checks of those and of the unfinished runs have failed, and then passed on the same tree.
    pub flakes: u32,
    pub conflicts: Vec<Hotspot>,
    /// That of the attempts which have ended since then, or still run.
    pub usage: Option<Usage>,
    /// Why workers start no agent, if `daily_tokens` is used up.
    pub over_budget: Option<String>,
}

impl Digest {
    /// Returns its counts in a line. It ends in `all_clear` if none of its tasks needs a person.
    pub fn headline(&self, all_clear: &str) -> String {
        let undone = match self.landed.iter().filter(|landing| landing.undone).count() {
            0 => String::new(),
            count => format!(" ({count} since undone)"),
        };
        let for_you = self.failed.iter().chain(&self.needs_person).filter(|it| it.group == Group::NeedsYou);
        let counts = match State::tally(&Vec::from_iter(for_you.map(|task| task.state))) {
            counts if counts.is_empty() => all_clear.to_owned(),
            counts => counts.join(", "),
        };
        format!("{} landed{undone}, {counts}", self.landed.len())
    }
}

/// A run that closed its task.
#[derive(Debug, Serialize)]
pub struct Landing {
    pub task_id: String,
    pub title: String,
    pub run: RunId,
    #[serde(with = "clock::as_text")]
    pub time: Time,
    /// It is `None` if there was nothing to commit, as after a claim from a shell.
    pub commit: Option<String>,
    /// It leaves out the task's own file, and is also `None` if git no longer has the commit.
    pub diff: Option<DiffStat>,
    pub attempts: usize,
    /// The time that its attempts took, without the waits between them.
    pub seconds: u64,
    pub agent: Option<String>,
    /// Each agent that made one of the attempts, since a fallback may have taken over.
    #[serde(skip)]
    pub agents: Vec<String>,
    pub tokens: Option<TokenUsage>,
    pub note: Option<String>,
    /// Its task is no longer closed, as after `undo`.
    pub reopened: bool,
    pub undone: bool,

    #[serde(flatten)]
    pub evidence: Summary,
    pub next: Vec<Suggestion>,
}

#[derive(Debug, Serialize)]
pub struct OpenTask {
    pub task_id: String,
    pub title: String,
    pub phase: Phase,
    #[serde(skip)]
    pub state: State,
    #[serde(skip)]
    pub group: Group,
    pub reasons: Vec<String>,
    #[serde(flatten)]
    pub evidence: Summary,
    pub next: Vec<Suggestion>,
}

fn landing(board: &Board, run: &Run) -> Option<Landing> {
    if run.outcome() != Some(Outcome::Closed) {
        return None;
    }
    let time = run.ended()?;
    let id = &run.task_id;
    let commit = run.landed_commit().map(str::to_owned);
    let reopened = board.phase(id).is_some_and(|phase| phase != Phase::Closed);
    // `diff` and `undo` take a task, so they act on its latest landing.
    let history = board.history(id);
    if board.is_dropped_by(&history, run) {
        return None;
    }
    let undone = board.is_undone_by(&history, run);
    let is_latest = !reopened && !undone && history.landed_run.as_ref() == Some(&run.id);
    let next = match &commit {
        Some(_) if is_latest => vec![
            Suggestion::crank("diff ID", id, "see the change"),
            Suggestion::crank("undo ID", id, "revert that commit"),
        ],
        Some(commit) => {
            vec![Suggestion { command: format!("git show {}", text::quoted(commit)), does: "see the change" }]
        }
        None if run.is_plan => vec![Suggestion::crank("diff ID", id, "see its tasks")],
        None => Vec::new(),
    };
    let worked = run.attempts.iter().map(|attempt| attempt.ended.unwrap_or(time).since(attempt.started));
    let own_attempts = || run.attempts.iter().filter(|attempt| attempt.role != Role::Review);
    let agents: BTreeSet<String> = own_attempts().filter_map(|attempt| attempt.agent.clone()).collect();
    Some(Landing {
        agents: agents.into_iter().collect(),
        diff: run.evidence.size,
        attempts: own_attempts().count(),
        seconds: worked.sum::<std::time::Duration>().as_secs(),
        agent: run.agent_name().map(str::to_owned),
        tokens: run.tokens(),
        note: run.note().map(str::to_owned),
        evidence: Summary::of(run),
        task_id: run.task_id.clone(),
        title: run.title.clone(),
        run: run.id.clone(),
        time,
        commit,
        reopened,
        undone,
        next,
    })
}

/// Measures the landings whose run has not recorded their size.
fn measure_older(board: &Board, landings: &mut [Landing]) -> Result<()> {
    let unmeasured = landings.iter().filter(|landing| landing.diff.is_none());
    let commits = unmeasured.filter_map(|it| Some((it.commit.as_deref()?, Folder::path_in_git(&it.task_id))));
    let mut commits = commits.filter(|(commit, _)| git::is_id(commit)).peekable();
    if commits.peek().is_none() {
        return Ok(());
    }
    let sizes = board.project.git().read_only()?.diffstats(&commits.collect()).unwrap_or_default();
    for landing in landings {
        landing.diff = landing.diff.or_else(|| sizes.get(landing.commit.as_ref()?).copied());
    }
    Ok(())
}

pub fn digest(board: &Board, config: &Config, since: Time) -> Result<Digest> {
    let store = &board.project.store;

    let finished = store.finished_since(since)?;
    let runs = || finished.iter().chain(board.runs.open.iter().map(|open| &open.run));
    let mut digest = Digest {
        since,
        paused: store.pause().map(|pause| pause.reason),
        red_base: board.red_base.as_ref().map(|red| format!("{red}\n{}", red.output)),
        time: throughput::time_spent(&finished),
        flakes: runs().map(|run| run.evidence.flakes).sum(),
        conflicts: throughput::hotspots(runs()),
        usage: Usage::of(
            runs().flat_map(|run| &run.attempts).filter(|it| it.ended.is_none_or(|end| end >= since)),
        ),
        over_budget: board.daily_overrun(&config.limits).map(|overrun| overrun.to_string()),
        ..Digest::default()
    };
    digest.landed = finished.iter().filter_map(|run| landing(board, run)).collect();
    measure_older(board, &mut digest.landed)?;
    let failed_continuations = board.failed_continuations();
    for row in tasks::all(board) {
        let section = match row.phase {
            Phase::Closed if failed_continuations.contains(&row.id) => &mut digest.failed,
            Phase::Failed => &mut digest.failed,
            Phase::Review | Phase::NeedsHuman | Phase::Invalid => &mut digest.needs_person,
            Phase::Active if board.state_in(row.id, row.phase).group() == Group::NeedsYou => {
                &mut digest.needs_person
            }
            Phase::Active => &mut digest.running,
            Phase::Queued if board.runs.of(row.id).is_some_and(|it| board.place(&it.run).is_some()) => {
                &mut digest.running
            }
            Phase::Queued | Phase::Waiting => &mut digest.waiting,
            Phase::Ready => {
                digest.ready.push(row.id.to_owned());
                continue;
            }
            Phase::Held
                if board.list.task(row.id).is_some_and(|task| drafts::is_follow_up(&board.list, task)) =>
            {
                &mut digest.drafts
            }
            Phase::Held | Phase::Closed | Phase::Cancelled => continue,
        };
        let Why { state, reasons, next, evidence, .. } = match row.phase {
            Phase::Waiting => why::waiting(board, row.id),
            _ => why::why(board, config, row.id)?,
        };
        let TaskRow { id, title, phase, .. } = row;
        let group = board.group(id, state);
        section.push(OpenTask {
            task_id: id.into(),
            title: title.into(),
            phase,
            state,
            group,
            reasons,
            evidence,
            next,
        });
    }
    Ok(digest)
}
