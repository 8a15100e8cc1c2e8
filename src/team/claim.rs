//! Wins the claim for a run that this clone has just taken, and gives the run up if a teammate was first.

use anyhow::Result;

use super::{poll, settle};
use crate::config::Config;
use crate::error::refused;
use crate::queue::{Candidate, LockedRun, TeamView};
use crate::remote::{Remote, Unavailable};
use crate::run::{Outcome, Release};
use crate::store::events::Kind;
use crate::store::shared::{Claim, ClaimState};
use crate::task::Status;

/// Where a run comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It was made for a task that the caller has chosen from a listing.
    Listing,
    /// It was queued: by a person, by a watch, or by recovery.
    Queue,
}

impl Origin {
    pub fn of(candidate: Candidate) -> Origin {
        match candidate {
            Candidate::Fresh(_) => Origin::Listing,
            Candidate::Queued(_) => Origin::Queue,
        }
    }
}

/// Why a run does not get the claim.
pub(super) enum Denial {
    /// Someone else has the task, or it has changed.
    Gone(String),
    Unavailable(Unavailable),
}

/// Returns the run once it has the claim. Otherwise the run is given up, and the error is a refusal.
pub fn claim<'p>(mut run: LockedRun<'p>, config: &Config, origin: Origin) -> Result<LockedRun<'p>> {
    let project = run.project;
    // Finished work has to wait for the remote only when it lands.
    let is_due = !run.has_team_claim && (run.needs_agent() || run.is_from_shell());
    if Remote::configure(project, config)?.is_none() || !is_due {
        return Ok(run);
    }
    let (reason, is_gone) = match win(&mut run, config, origin)? {
        None => return Ok(run),
        Some(Denial::Gone(reason)) => (reason, true),
        Some(Denial::Unavailable(problem)) => (problem.to_string(), false),
    };
    let error = refused(format!("cannot claim {}: {reason}", run.task_id), "");
    if origin == Origin::Queue && (!is_gone || run.is_continuation()) {
        run.release(Release::Requeue)?;
    } else if run.attempts.is_empty() {
        run.discard()?;
    } else {
        run.release(Release::Abort(Outcome::Cancelled, reason))?;
    }
    settle::settle(project);
    Err(error)
}

/// Pushes the claim, and reads the task again as the remote has it now.
pub(super) fn win(run: &mut LockedRun, config: &Config, origin: Origin) -> Result<Option<Denial>> {
    let (project, id) = (run.project, run.task_id.clone());
    let Some(mut remote) = Remote::open(project)? else { return Ok(None) };
    let may_replace = |it: &Claim| it.is_ours || (it.state == ClaimState::Closed && run.is_continuation());
    match remote.claim(&id, ClaimState::Working, "", may_replace) {
        Ok(true) => drop(remote),
        Ok(false) => {
            let reason =
                remote.shared.claim(&id).map_or("a teammate claimed it first".to_owned(), Claim::to_string);
            return Ok(Some(Denial::Gone(reason)));
        }
        Err(error) => return Ok(Some(Denial::Unavailable(error.downcast()?))),
    }
    if TeamView::read(project).incoming(&id).is_some() {
        poll::follow(project, config);
    }
    if let Some(reason) = change(run, origin).filter(|_| !run.is_continuation()) {
        return Ok(Some(Denial::Gone(reason)));
    }
    run.has_team_claim = true;
    run.save()?;
    if run.is_from_shell() {
        run.event(Kind::TaskStarted, None);
    }
    Ok(None)
}

/// Returns how the task is no longer the one that the run was made for. A clone that was behind can win the claim
/// of a task that has landed.
fn change(run: &LockedRun, origin: Origin) -> Option<String> {
    let team = TeamView::read(run.project);
    let Some(Ok(task)) = run.project.tasks.read(&run.task_id) else {
        return Some("its file is gone, or is no longer valid".to_owned());
    };
    if task.status != Status::Open {
        return Some(format!("its file now says `status: {}`", task.status));
    }
    if origin == Origin::Listing && !run.task_hashes.contains(&task.fingerprint) {
        return Some("its file has just changed; try again".to_owned());
    }
    team.outdated(&task).or_else(|| team.shared?.outage)
}
