//! `crank land`: approves a task that waits for review, and lands it.

use anyhow::Result;

use super::require_person;
use crate::dispatch;
use crate::error::Exit;
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::run::{Bucket, Gate, Outcome, RunStatus, Step};
use crate::steps;
use crate::sys::console;
use crate::tick;

pub fn run(project: &Project, id: &str) -> Result<()> {
    require_person("land")?;
    let run = steps::approve(project, id)?;
    if matches!(run.step(), Step::PullRequest { .. }) {
        return land_by_pull_request(project, &run.task_id);
    }
    match (run.bucket, run.outcome()) {
        (_, Some(Outcome::Closed)) => Ok(()),
        (Bucket::Queued, _) if run.needs_agent() => {
            let then =
                if run.repair().is_some() { "it lands once it is repaired" } else { "its check has failed" };
            console::say(&format!("{}; {then}", dispatch::dispatch(project, &run)?));
            Ok(())
        }
        (bucket, _) => {
            let exit = if bucket == Bucket::Active { Exit::Refused } else { Exit::Failure };
            // Another `crank land` approves these reasons, so they are printed whole.
            let reasons = match run.status() {
                RunStatus::AtGate(Gate::WaitingApproval, parked) => format!(": {}", parked.reason),
                _ => String::new(),
            };
            Err(exit.because(
                format!("{id} has not landed{reasons}"),
                format!("`crank why {id}` says what can be done"),
            ))
        }
    }
}

/// Pushes any edits. The pull request's reviews decide whether it merges.
fn land_by_pull_request(project: &Project, id: &str) -> Result<()> {
    tick::poll_pull_request(project, id)?;
    let board = Board::load(project)?;
    let status = match (board.runs.of(id), board.require(id)?) {
        (_, Phase::Closed) => return Ok(()),
        (Some(open), _) => open.run.summary(),
        (None, phase) => format!("it is {phase}"),
    };
    Err(Exit::Refused
        .because(format!("{id} has not landed: {status}"), "it lands when its pull request is merged"))
}
