//! Whether a task may start now, and with which agent. Workers, `start`, `why`, `tend` and the dry run all ask here.

use std::fmt;

use anyhow::Result;

use crate::agent::{self, Agent};
use crate::config::Config;
use crate::error::{self, refused};
use crate::project::{BranchTrust, LowDisk, UnfinishedOperation, Untrusted};
use crate::queue::{
    Board, Candidate, Merging, Ownership, Phase, Place, RedBase, Runs, budget::DailyOverrun, touches,
    wrong_state,
};
use crate::run::{Awaited, Lane, Owner, Run, RunnerWait, WorkerKind};
use crate::store::flags::UsageLimit;
use crate::sys::text;
use crate::words::{State, Supervision};

/// Who wants to start a task, which decides the limits that apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    /// An unsupervised worker, which waits out a usage limit.
    Worker,
    /// A person or a script, who may know better than a recorded usage limit.
    Person,
    /// A person, in a new window, which needs one of the `start_slots`.
    NewWindow,
    /// A window that waits to continue its run. It needs a slot, and waits out a limit that its run has met.
    WaitingWindow,
}

/// What holds a task back for now, and passes by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaitReason {
    RepairSlots,
    /// This running task touches the same files.
    Overlap(String),
    UsageLimit(UsageLimit),
    DailyTokens(DailyOverrun),
    /// These tasks hold all the `start_slots`.
    StartSlots(Vec<String>),
    LowDisk(LowDisk),
    Unfinished(UnfinishedOperation),
    MergeQueue(Place),
    CheckSlots,
    /// This task is being repaired, in a file that both change.
    Repair(String),
    RedBase(RedBase),
    Runner(RunnerWait),
    /// The remote is unavailable, a teammate has the task, or the checkout has an old text of it.
    Team(String),
}

impl WaitReason {
    /// Whether work continues without a person, if the machine stays awake.
    pub fn ends_by_itself(&self) -> bool {
        !matches!(
            self,
            WaitReason::LowDisk(_) | WaitReason::Unfinished(_) | WaitReason::RedBase(_) | WaitReason::Team(_)
        )
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            WaitReason::RepairSlots => f.write_str("all `chore_slots` are in use"),
            WaitReason::Overlap(id) => write!(f, "it changes the same files as {id}, which is running"),
            WaitReason::UsageLimit(limit) => limit.fmt(f),
            WaitReason::DailyTokens(overrun) => overrun.fmt(f),
            WaitReason::LowDisk(disk) => disk.fmt(f),
            WaitReason::Unfinished(operation) => operation.fmt(f),
            WaitReason::MergeQueue(place) => write!(f, "it is {place}"),
            WaitReason::CheckSlots => f.write_str("all `check_slots` are in use"),
            WaitReason::Repair(id) => {
                write!(f, "{id} is being repaired, and both tasks change the same file")
            }
            WaitReason::RedBase(red) => red.fmt(f),
            WaitReason::Runner(wait) => wait.fmt(f),
            WaitReason::Team(reason) => f.write_str(reason),
            WaitReason::StartSlots(ids) => {
                write!(f, "all `start_slots` are in use, by {}", text::abbreviate_list(ids))
            }
        }
    }
}

/// What keeps unsupervised workers from a task until a person acts.
#[derive(Debug)]
pub enum Blocker {
    Untrusted(Untrusted),
    Agent(anyhow::Error),
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Blocker::Untrusted(untrusted) => untrusted.fmt(f),
            Blocker::Agent(error) => f.write_str(&error::describe(error)),
        }
    }
}

pub fn blocker(board: &Board, config: &Config, trust: &BranchTrust, candidate: Candidate) -> Option<Blocker> {
    if let Some(untrusted) = trust.task_blocker(candidate.task_id()) {
        return Some(Blocker::Untrusted(untrusted));
    }
    let agent = agent_for(board, config, candidate, &[]).transpose()?;
    let permissions = config.permissions.of(candidate.mode());
    agent.and_then(|agent| agent.require(permissions)).err().map(Blocker::Agent)
}

/// Returns whether a nearly full disk holds the candidate back. A run that only has to land frees space.
pub fn needs_disk_space(candidate: Candidate) -> bool {
    let only_lands = matches!(candidate, Candidate::Queued(run) if !run.needs_agent());
    candidate.mode() == Supervision::Unsupervised && !only_lands
}

/// Returns what an unsupervised worker waits for. The caller measures the disk once for all candidates.
pub fn worker_wait_reason(
    board: &Board,
    config: &Config,
    candidate: Candidate,
    low_disk: Option<&LowDisk>,
) -> Option<WaitReason> {
    match (low_disk, &board.red_base, candidate) {
        (Some(disk), ..) if needs_disk_space(candidate) => Some(WaitReason::LowDisk(disk.clone())),
        (_, Some(red), Candidate::Fresh(_)) => Some(WaitReason::RedBase(red.clone())),
        _ => wait_reason(board, config, candidate, Starter::Worker),
    }
}

/// Returns what finished work waits for, if it has been requeued on its way to the base.
pub fn landing_wait_reason(
    runs: &Runs,
    merging: &Merging,
    red_base: Option<&RedBase>,
    run: &Run,
) -> Option<WaitReason> {
    match run.awaited()? {
        Awaited::CheckSlot => (!merging.has_free_slot()).then_some(WaitReason::CheckSlots),
        Awaited::Runner(wait) => wait.is_pending().then(|| WaitReason::Runner(wait.clone())),
        Awaited::GreenBase => red_base.cloned().map(WaitReason::RedBase),
        Awaited::Repair(other) => {
            let other = runs.by_id(other).filter(|open| merging.is_repairing(open))?;
            Some(WaitReason::Repair(other.run.task_id.clone()))
        }
    }
}

pub fn wait_reason(
    board: &Board,
    config: &Config,
    candidate: Candidate,
    starter: Starter,
) -> Option<WaitReason> {
    if let (Candidate::Fresh(_), Some(operation)) = (candidate, board.unfinished_operation) {
        return Some(WaitReason::Unfinished(operation));
    }
    if let Some(reason) = board.claim_obstacle(candidate) {
        return Some(WaitReason::Team(reason));
    }
    if let Candidate::Queued(run) = candidate {
        if let Some(place) = board.place(run) {
            return place.wait.is_some().then(|| WaitReason::MergeQueue(place.clone()));
        }
        let awaited = landing_wait_reason(&board.runs, &board.merging, board.red_base.as_ref(), run);
        if awaited.is_some() || (run.awaited().is_some() && !run.needs_agent()) {
            return awaited;
        }
    } else if let Some(outage) =
        config.runner.as_ref().and_then(|name| board.project.store.runner_outage(name))
    {
        return Some(WaitReason::Runner(outage));
    }
    let owned = || board.runs.with(Ownership::Owned);
    let is_repair = matches!(candidate, Candidate::Queued(run) if run.lane == Lane::Chore);
    let repairs = owned().filter(|run| run.lane == Lane::Chore).count();
    if is_repair && repairs >= config.limits.chore_slots.get() as usize {
        return Some(WaitReason::RepairSlots);
    }
    if let Candidate::Queued(run) = candidate
        && let Some(other) = run.repair().and_then(|it| board.merging.repair_in(&board.runs, &it.conflicts))
    {
        return Some(WaitReason::Repair(other.task_id.clone()));
    }
    // Work that only waits to land is as good as running.
    let landing = board.runs.with(Ownership::Queued).filter(|run| {
        (board.place(run).is_some() || run.awaited().is_some()) && matches!(candidate, Candidate::Fresh(_))
    });
    let mut running = owned().chain(board.runs.with(Ownership::Claimed)).chain(landing);
    if let Some(rival) = running.find(|run| touches::overlap(&run.touches, candidate.touches())) {
        return Some(WaitReason::Overlap(rival.task_id.clone()));
    }
    if starter == Starter::Worker
        && starts_agent(board, candidate)
        && let Some(overrun) = board.daily_overrun(&config.limits)
    {
        return Some(WaitReason::DailyTokens(overrun));
    }
    let has_met_limit = matches!(candidate, Candidate::Queued(run) if run.not_before().is_some());
    if (starter == Starter::Worker || (starter == Starter::WaitingWindow && has_met_limit))
        && let Some(limit) = usage_limit(board, config, candidate, starter)
    {
        return Some(WaitReason::UsageLimit(limit));
    }
    if is_repair || matches!(starter, Starter::Worker | Starter::Person) {
        return None;
    }
    let holds_slot = |run: &&Run| {
        run.lane == Lane::Work && matches!(run.owner(), Owner::Worker { kind: WorkerKind::Single, .. })
    };
    let holders: Vec<String> = owned().filter(holds_slot).map(|run| run.task_id.clone()).collect();
    (holders.len() >= config.limits.start_slots.get() as usize).then_some(WaitReason::StartSlots(holders))
}

fn starts_agent(board: &Board, candidate: Candidate) -> bool {
    !matches!(candidate, Candidate::Queued(run) if !run.needs_agent())
        && board.list.task(candidate.task_id()).is_none_or(|task| task.run.is_none())
}

fn usage_limit(board: &Board, config: &Config, candidate: Candidate, starter: Starter) -> Option<UsageLimit> {
    let limits = board.project.store.usage_limits_for(starter == Starter::Worker);
    // Finding the agent searches PATH, which is slow to do for every task.
    if limits.is_empty() {
        return None;
    }
    match candidate {
        // Its task file is renamed or gone, so the run's own record says which agent it has.
        Candidate::Queued(run) if run.needs_agent() && board.list.task(&run.task_id).is_none() => {
            limits.into_iter().find(|limit| run.agent_name() == Some(&limit.agent))
        }
        _ => agent_for(board, config, candidate, &limits).ok()??.limit,
    }
}

/// Returns the agent that would do the candidate, or `None` where its next step needs none.
pub fn agent_for(
    board: &Board,
    config: &Config,
    candidate: Candidate,
    limits: &[UsageLimit],
) -> Result<Option<Agent>> {
    let Some(task) = board.list.task(candidate.task_id()) else { return Ok(None) };
    let run = match candidate {
        Candidate::Queued(run) if !run.needs_agent() => return Ok(None),
        Candidate::Queued(run) => Some(run),
        Candidate::Fresh(_) => None,
    };
    agent::for_task(config, &board.project.home, task, run, limits)
}

/// Returns what to claim for a task that was asked for by its id, or refuses with the reason.
pub fn require<'b>(board: &'b Board, config: &Config, id: &str, starter: Starter) -> Result<Candidate<'b>> {
    let phase = board.require(id)?;
    board.refuse_teammates(id, "start")?;
    let candidate = match (phase, board.runs.of(id), board.list.task(id)) {
        (Phase::Queued, Some(open), _) => Candidate::Queued(&open.run),
        (Phase::Ready | Phase::Failed, _, Some(task)) if board.runs.damage_of(id).is_none() => {
            if board.blockers(task).next().is_some() {
                return Err(wrong_state(id, State::Waiting, "start"));
            }
            Candidate::Fresh(task)
        }
        _ => return Err(board.refusal(id, "start")),
    };
    match wait_reason(board, config, candidate, starter) {
        None => Ok(candidate),
        Some(WaitReason::StartSlots(ids)) => Err(refused(
            format!("cannot start {id}: {} is running", ids.join(", ")),
            format!(
                "wait for it, run `crank start {} --parallel`, or raise `start_slots` under [limits]",
                text::quoted(id)
            ),
        )),
        Some(reason) => Err(refused(format!("cannot start {id}: {reason}"), "try again later")),
    }
}
