//! Makes this clone's claims say what has become of their tasks. It is idempotent, and so is also their recovery.

use anyhow::Result;

use super::loss;
use crate::project::Project;
use crate::queue::{Board, LockedRun, Ownership, Phase, RemoteFile, Runs};
use crate::remote::Remote;
use crate::run::Run;
use crate::store::shared::{Claim, ClaimState, Shared};
use crate::sys::{console, text};

/// What is known of a task that this clone has claimed, and that has no run.
#[derive(Clone, Copy, Debug)]
struct Facts {
    claim: ClaimState,
    /// `None` if the checkout lacks its file.
    phase: Option<Phase>,
    /// crank has closed it here, and nobody has reopened it.
    was_closed: bool,
    has_failed: bool,
    is_over_on_remote: bool,
}

/// Returns the state that the claim should have, or `None` if it is to be released.
fn decide(facts: Facts) -> Option<ClaimState> {
    let Facts { claim, phase, .. } = facts;
    match phase {
        // A file that was closed before the undo may be pushed at any time.
        None | Some(Phase::Failed) if claim == ClaimState::Undone => Some(claim),
        _ if facts.is_over_on_remote && phase.is_none_or(Phase::is_over) => None,
        Some(Phase::Closed) => Some(ClaimState::Closed),
        // Another branch may hide the file, or show another text of it.
        _ if facts.was_closed && (claim == ClaimState::Closed || phase.is_none()) => Some(ClaimState::Closed),
        Some(Phase::Failed | Phase::Cancelled) => Some(ClaimState::Failed),
        Some(Phase::Ready | Phase::Waiting) => (claim == ClaimState::Taken).then_some(claim),
        _ if facts.has_failed || claim == ClaimState::Closed => Some(ClaimState::Failed),
        _ => (claim != ClaimState::Working).then_some(claim),
    }
}

/// Settles the claims if the remote is in reach. What is left is done by the next poll.
pub fn settle(project: &Project) {
    let attempt = || -> Result<()> {
        let Some(shared) = project.store.shared().filter(|it| it.problem().is_none()) else { return Ok(()) };
        let runs = Runs::load(project)?;
        end_lost_runs(project, &shared, &runs)?;
        if idle_claims(&shared, &runs).next().is_some()
            && let Some(mut remote) = Remote::open(project)?
        {
            update_claims(project, &mut remote)?;
        }
        Ok(())
    };
    if let Err(error) = attempt() {
        console::say(&format!("could not update your teammates; crank will try again: {error:#}"));
    }
}

/// Ends the runs that have lost their claim and have no owner to notice.
fn end_lost_runs(project: &Project, shared: &Shared, runs: &Runs) -> Result<()> {
    for open in runs.open.iter().filter(|open| loss::loss(shared, &open.run).is_some()) {
        // `shared` may be from before the run won its claim.
        let loss = |run: &Run| loss::loss(&project.store.shared()?, run);
        let is_unowned =
            |ownership| matches!(ownership, Ownership::Parked | Ownership::Queued | Ownership::Claimed);
        if let Some(run) =
            LockedRun::take(project, &open.run.task_id, |it, run| is_unowned(it) && loss(run).is_some())?
            && let Some(reason) = loss(&run)
            && loss::late_landing(project, &run).is_none()
        {
            console::say(&format!("{}: {reason}", run.task_id));
            let release = loss::give_up(project, &run, reason);
            run.release(release)?;
        }
    }
    Ok(())
}

/// Returns this clone's claims that have no run, by their names.
fn idle_claims<'s>(shared: &'s Shared, runs: &Runs) -> impl Iterator<Item = (&'s String, &'s Claim)> {
    let has_run = |name: &str| runs.open.iter().any(|open| text::safe_name(&open.run.task_id) == name);
    shared.claims.iter().filter(move |(name, claim)| claim.is_ours && !has_run(name))
}

/// It reads the board under the team lock, so that a run which begins meanwhile claims only afterwards.
fn update_claims(project: &Project, remote: &mut Remote) -> Result<()> {
    let (board, shared) = (Board::load(project)?, remote.shared.clone());
    let Some(tip) = shared.tip.as_deref().filter(|_| board.unfinished_operation.is_none()) else {
        return Ok(());
    };
    let id_of = |name| match board.list.task(name) {
        Some(_) => name,
        None => board
            .list
            .tasks
            .iter()
            .map(|task| &*task.id)
            .find(|id| text::safe_name(id) == name)
            .unwrap_or(name),
    };
    let (ids, claims): (Vec<&str>, Vec<&Claim>) =
        idle_claims(&shared, &board.runs).map(|(name, claim)| (id_of(name), claim)).unzip();
    let files = RemoteFile::read_all(&project.git(), tip, &ids)?;
    for ((id, claim), file) in ids.into_iter().zip(claims).zip(files) {
        let history = board.history(id);
        let facts = Facts {
            claim: claim.state,
            phase: board.phase(id),
            was_closed: !history.closed_texts.is_empty(),
            has_failed: history.failure.is_some(),
            is_over_on_remote: file.is_over(),
        };
        match decide(facts) {
            None => remote.release(id)?,
            Some(state) if state == claim.state => {}
            Some(state) => {
                let note = history.failure.map(|failure| failure.reason).unwrap_or_default();
                remote.replace(id, claim, state, &note)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_with_no_run_follows_its_task() {
        use {ClaimState::*, Phase as P};
        let facts = |claim, phase| Facts {
            claim,
            phase,
            was_closed: false,
            has_failed: false,
            is_over_on_remote: false,
        };
        for (facts, state) in [
            (facts(Working, Some(P::Ready)), None),
            (facts(Failed, Some(P::Waiting)), None),
            (facts(Taken, Some(P::Ready)), Some(Taken)),
            (facts(Working, Some(P::Failed)), Some(Failed)),
            (facts(Working, Some(P::Cancelled)), Some(Failed)),
            (facts(Working, Some(P::Closed)), Some(Closed)),
            (Facts { is_over_on_remote: true, ..facts(Closed, Some(P::Closed)) }, None),
            (Facts { is_over_on_remote: true, ..facts(Working, Some(P::Failed)) }, Some(Failed)),
            (Facts { is_over_on_remote: true, ..facts(Undone, None) }, Some(Undone)),
            // It was reopened, or undone.
            (facts(Closed, Some(P::Ready)), None),
            (facts(Closed, Some(P::NeedsHuman)), Some(Failed)),
            (facts(Failed, Some(P::NeedsHuman)), Some(Failed)),
            // The checkout shows another text of it, or none.
            (Facts { was_closed: true, ..facts(Closed, Some(P::Ready)) }, Some(Closed)),
            (Facts { was_closed: true, ..facts(Working, None) }, Some(Closed)),
            (Facts { has_failed: true, ..facts(Working, None) }, Some(Failed)),
            (facts(Working, None), None),
            (facts(Working, Some(P::Held)), None),
        ] {
            assert_eq!(decide(facts), state, "{facts:?}");
        }
    }
}
