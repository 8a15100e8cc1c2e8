//! What teammates' claims mean for the tasks on a board.

use anyhow::Result;

use super::{Board, Candidate, Phase};
use crate::error::refused;
use crate::store::shared::{Claim, ClaimState};
use crate::sys::text;

impl Board<'_> {
    /// Returns the teammate's claim from which the task has its phase.
    pub fn teammates_claim(&self, id: &str) -> Option<&Claim> {
        let stands = |claim: &&Claim| {
            let is_over = || self.phase(id).is_some_and(Phase::is_over);
            !self.runs.has(id) && (claim.state == ClaimState::Closed || !is_over())
        };
        self.team.teammates_claim(id).filter(stands)
    }

    /// Refuses an action on a task that is a teammate's.
    pub fn refuse_teammates(&self, id: &str, action: &str) -> Result<()> {
        let Some(claim) = self.teammates_claim(id) else { return Ok(()) };
        let hint = format!("run `crank release {} --force` to take it over", text::quoted(id));
        Err(refused(format!("cannot {action} {id}: {claim}"), hint))
    }

    /// Returns why the candidate cannot get its claim on the remote just now.
    pub fn claim_obstacle(&self, candidate: Candidate) -> Option<String> {
        let id = candidate.task_id();
        let obstacle = match candidate {
            Candidate::Queued(run) if run.has_team_claim || !run.needs_agent() => return None,
            // Only a continuation waits for a teammate. Any other run is given up when it is taken.
            Candidate::Queued(run) if run.is_continuation() => self.team.obstacle(id, None, true),
            Candidate::Queued(_) => None,
            Candidate::Fresh(task) => self.team.obstacle(id, Some(task), false),
        };
        obstacle.or_else(|| self.team.problem().map(str::to_owned))
    }
}
