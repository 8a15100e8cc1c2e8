//! A run whose claim a teammate has taken over.

use crate::project::Project;
use crate::run::{Outcome, Release, Run};
use crate::store::shared::Shared;
use crate::sys::{git, text};
use crate::worktree::landed;

/// Returns what has become of the run's claim, if it had one and has it no longer.
pub(super) fn loss(shared: &Shared, run: &Run) -> Option<String> {
    if !run.has_team_claim || run.is_committed() || shared.tip.is_none() {
        return None;
    }
    match shared.claim(&run.task_id) {
        Some(claim) if claim.is_ours => None,
        Some(claim) => Some(format!("{} has taken it over", claim.owner)),
        None => Some("a teammate has taken it over".to_owned()),
    }
}

/// Returns how a run ends whose task is a teammate's now, and tells the user. Its worktree is kept.
pub(super) fn give_up(project: &Project, run: &Run, reason: String) -> Release {
    let id = &run.task_id;
    let message =
        format!("The run of {id} was stopped, because {reason}. Its work is kept, and has not landed.");
    let _ =
        project.notice(&format!("taken-{}", text::safe_name(id)), "a teammate took over your task", &message);
    Release::Abort(Outcome::Cancelled, reason)
}

/// Returns the run's commit on the base. A push that had timed out may have arrived after all, and released the claim.
pub(super) fn late_landing(project: &Project, run: &Run) -> Option<String> {
    let lease = run.worktree.as_ref()?;
    let fork = lease.fork.as_deref().filter(|fork| git::is_id(fork))?;
    landed::of_run(&project.git(), &run.id, &project.base_ref(&lease.base), fork).ok()?
}
