//! The base with `sync` on: work lands on the remote's, and the local branch follows where that is safe.

use anyhow::Result;

use super::base::{self, Move};
use super::lock::LandingLock;
use crate::project::Project;
use crate::remote::landing::{Push, Pushed};
use crate::runner::RunContext;
use crate::store::shared::ClaimState;
use crate::sys::git::Git;
use crate::task::Folder;
use crate::worktree::{fast_forward::CommitRange, hooks};

/// Fast-forwards the local base to the remote's, as last fetched. It stays as it is if it has commits of its own,
/// or if the checkout is in the way. No task depends on it, so neither is an error.
pub fn follow(landing: &LandingLock, project: &Project, git: &Git, give_up: &dyn Fn() -> bool) {
    let fast_forward = || -> Result<()> {
        let Some(shared) = project.store.shared() else { return Ok(()) };
        let (local, tip) = (git.branch_tip(&shared.base)?, shared.tip.as_ref());
        let Some((local, tip)) = local.zip(tip).filter(|(local, tip)| local != *tip) else { return Ok(()) };
        git.update_tracking_ref(&shared.remote, &shared.base, tip)?;
        if git.is_ancestor(&local, tip)? {
            base::advance(
                landing,
                project,
                git,
                &shared.base,
                &CommitRange::between(git, &local, tip)?,
                give_up,
            )?;
        }
        Ok(())
    };
    if let Err(error) = fast_forward() {
        log::debug!("the local base branch could not be updated from the remote: {error:#}");
    }
}

/// Lands a run's commit. The claim stays as a record where that commit does not close the task's file.
pub(super) fn land(
    ctx: &mut RunContext,
    landing: &LandingLock,
    range: &CommitRange,
    closed_in_commit: bool,
) -> Result<Move> {
    let (in_worktree, _) = hooks::git(ctx)?;
    let shared = ctx.project.store.shared().unwrap_or_default();
    let Some(claim) = shared.own_claim(&ctx.run.task_id) else { return Ok(Move::Stale) };
    let push = Push {
        task_id: &ctx.run.task_id,
        from: range.from,
        to: range.to,
        ticket: Some(&claim.ticket),
        leaves: (!closed_in_commit).then_some((ClaimState::Closed, "")),
    };

    let give_up = || ctx.must_stop_hook();
    let pushed = push.run(ctx.project, &in_worktree.unless(&give_up))?;
    if pushed == Pushed::Done {
        follow(landing, ctx.project, &ctx.repo_git(), &give_up);
    }
    Ok(pushed.into())
}

impl From<Pushed> for Move {
    fn from(pushed: Pushed) -> Move {
        match pushed {
            Pushed::Done => Move::Done,
            Pushed::Stale => Move::Stale,
            Pushed::CutOff(why) => Move::Blocked(why),
            Pushed::Refused(why) => Move::Refused(why),
        }
    }
}

/// Pushes an undo. Where its commit does not mark the task's file, its claim keeps workers from the task.
pub(super) fn undo(
    landing: &LandingLock,
    project: &Project,
    git: &Git,
    task_id: &str,
    range: &CommitRange,
    give_up: &dyn Fn() -> bool,
) -> Result<Move> {
    let shared = project.store.shared().unwrap_or_default();
    let claim = shared.claim(task_id);
    if let Some(claim) = claim.filter(|it| !it.is_ours && it.state == ClaimState::Working) {
        return Ok(Move::Blocked(claim.to_string()));
    }
    let marks_file = range.changed.contains(&Folder::path_in_git(task_id));
    let push = Push {
        task_id,
        from: range.from,
        to: range.to,
        ticket: claim.map(|claim| claim.ticket.as_str()),
        leaves: (!marks_file).then_some((ClaimState::Undone, "")),
    };
    let pushed = push.run(project, git)?;
    follow(landing, project, git, give_up);
    Ok(pushed.into())
}
