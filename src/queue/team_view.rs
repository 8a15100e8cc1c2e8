//! What teammates have claimed and landed, as of the last fetch. It is empty with `sync` off.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Phase;
use super::incoming::{self, RemoteFile};
use crate::error::refused;
use crate::project::Project;
use crate::store::shared::{Claim, ClaimState, Shared};
use crate::task::{Status, Task, TaskList};

#[derive(Default)]
pub struct TeamView {
    pub shared: Option<Shared>,
    incoming: BTreeMap<String, RemoteFile>,
}

/// Combines the phase by the local file with the remote's newer file, and with a teammate's claim.
fn decide(local: Option<Phase>, incoming: Option<Status>, claim: Option<ClaimState>) -> Option<Phase> {
    let by_files = incoming.and_then(Phase::of_status).or(local);
    match claim {
        Some(ClaimState::Undone) if by_files == Some(Phase::Closed) => Some(Phase::Failed),
        // A watch's continuation claims a task that stays closed.
        _ if by_files.is_some_and(Phase::is_over) => by_files,
        Some(ClaimState::Closed) => Some(Phase::Closed),
        Some(ClaimState::Working | ClaimState::Taken) => Some(Phase::Active),
        Some(ClaimState::Failed | ClaimState::Undone) => Some(Phase::Failed),
        None => by_files,
    }
}

impl TeamView {
    /// Read it before the tasks. If the checkout follows the remote in between, it then knows too much, and not
    /// too little.
    pub fn read(project: &Project) -> TeamView {
        let is_on = |_: &Shared| project.config().map_or(true, |config| config.sync);
        let Some(mut shared) = project.store.shared().filter(is_on) else { return TeamView::default() };
        let listed = shared.tip.as_ref().map(|tip| incoming::list(project, tip)).transpose();
        let incoming = listed.unwrap_or_else(|error| {
            shared.outage = Some(format!("the tasks on `{}` cannot be read: {error:#}", shared.upstream()));
            None
        });
        TeamView { shared: Some(shared), incoming: incoming.unwrap_or_default() }
    }

    pub fn teammates_claim(&self, id: &str) -> Option<&Claim> {
        self.shared.as_ref()?.claim(id).filter(|claim| !claim.is_ours)
    }

    /// Returns the task's file on the remote's base, if that has changes which the checkout lacks.
    pub fn incoming(&self, id: &str) -> Option<&RemoteFile> {
        self.incoming.get(id)
    }

    /// Returns the phase of a task with no run, unless that depends only on its dependencies.
    pub(super) fn phase(&self, id: &str, local: Option<Phase>) -> Option<Phase> {
        let incoming = self.incoming(id).and_then(|file| file.status);
        let own_undo = || self.own_undo(id).filter(|_| local == Some(Phase::Closed));
        decide(local, incoming, self.teammates_claim(id).or_else(own_undo).map(|claim| claim.state))
    }

    /// Returns this clone's claim on a task that it has undone, and whose file has come only since.
    pub fn own_undo(&self, id: &str) -> Option<&Claim> {
        self.shared.as_ref()?.own_claim(id).filter(|claim| claim.state == ClaimState::Undone)
    }

    /// Fails if a teammate has used this id, since a new task would get the phase of theirs.
    pub fn require_free_id(project: &Project, id: &str) -> Result<()> {
        match project.store.shared().as_ref().and_then(|shared| shared.claim(id)).filter(|it| !it.is_ours) {
            Some(claim) => {
                Err(refused(format!("{} already has a task {id}", claim.owner), "choose another id"))
            }
            None => Ok(()),
        }
    }

    /// Returns a sentence if the task's file in the checkout is older than the remote's.
    pub fn outdated(&self, task: &Task) -> Option<String> {
        let file = self.incoming(&task.id).filter(|it| it.fingerprint.as_ref() != Some(&task.fingerprint))?;
        let upstream = self.shared.as_ref()?.upstream();
        Some(match file.status.filter(|status| *status != task.status) {
            Some(status) => {
                format!("its file says `status: {status}` on `{upstream}`, which you have not pulled yet")
            }
            None => format!("its file has changed on `{upstream}`, which you have not pulled yet"),
        })
    }

    /// Returns why no new run of the task can get the claim. A continuation may follow a teammate who has closed it.
    pub fn obstacle(&self, id: &str, task: Option<&Task>, is_continuation: bool) -> Option<String> {
        let is_in_the_way = |claim: &&Claim| !(is_continuation && claim.state == ClaimState::Closed);
        let claim = self.teammates_claim(id).filter(is_in_the_way).map(Claim::to_string);
        claim.or_else(|| self.outdated(task.filter(|_| !is_continuation)?))
    }

    /// Returns why nothing at all can be claimed, in one line.
    pub fn problem(&self) -> Option<&str> {
        self.shared.as_ref()?.problem()
    }

    /// Returns the unfinished tasks that teammates have pushed, and that the checkout lacks.
    pub fn unseen(&self, list: &TaskList) -> Vec<&str> {
        let is_unseen = |(id, file): &(&String, &RemoteFile)| {
            file.status.is_some() && !file.is_over() && list.task(id).is_none() && list.problem(id).is_none()
        };
        self.incoming.iter().filter(is_unseen).map(|(id, _)| id.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remote_decides_a_phase_before_the_local_file() {
        use {ClaimState as C, Phase as P, Status as S};
        for (local, incoming, claim, phase) in [
            (None, None, None, None),
            (None, Some(S::Open), None, None),
            (None, Some(S::Closed), None, Some(P::Closed)),
            (Some(P::Failed), Some(S::Closed), None, Some(P::Closed)),
            (Some(P::Closed), Some(S::NeedsHuman), None, Some(P::NeedsHuman)),
            (Some(P::Closed), Some(S::Open), None, Some(P::Closed)),
            (None, None, Some(C::Working), Some(P::Active)),
            (Some(P::Failed), None, Some(C::Taken), Some(P::Active)),
            (None, None, Some(C::Failed), Some(P::Failed)),
            (Some(P::NeedsHuman), None, Some(C::Closed), Some(P::Closed)),
            (Some(P::Closed), None, Some(C::Working), Some(P::Closed)),
            (Some(P::Closed), None, Some(C::Undone), Some(P::Failed)),
            (None, Some(S::Cancelled), Some(C::Failed), Some(P::Cancelled)),
        ] {
            assert_eq!(decide(local, incoming, claim), phase, "{local:?} {incoming:?} {claim:?}");
        }
    }
}
