//! Creates, changes and removes one claim on the remote. Each push names the ticket that it replaces, so of two
//! clones only one succeeds.

use anyhow::{Result, bail};

use super::link::{self, REFUSAL_ALERT, Remote, Unavailable};
use super::tickets::{self, REMOTE_PREFIX};
use crate::store::shared::{Claim, ClaimState};
use crate::sys::git::{PrePush, RefUpdate, TransientError};
use crate::sys::{crash, text};

/// A push also fails, and leaves no sign of why, if a teammate has claimed and released the task meanwhile.
const MAX_TRIES: u32 = 3;
/// No task's safe name has a `+`.
const PROBE: &str = "+doctor";

impl Remote<'_> {
    /// Makes the task's claim this clone's, if it is free or `may_replace` allows it. Returns whether it has.
    /// Either way the remote has just been fetched.
    pub fn claim(
        &mut self,
        id: &str,
        state: ClaimState,
        note: &str,
        may_replace: impl Fn(&Claim) -> bool,
    ) -> Result<bool> {
        self.swap(&text::safe_name(id), Some((state, note)), |claim| claim.is_none_or(&may_replace))
    }

    /// Makes this very claim this clone's, with a new state. Returns `false` if it has changed or is gone.
    pub fn replace(&mut self, id: &str, old: &Claim, state: ClaimState, note: &str) -> Result<bool> {
        let is_unchanged = |claim: Option<&Claim>| claim.is_some_and(|claim| claim.ticket == old.ticket);
        self.swap(&text::safe_name(id), Some((state, note)), is_unchanged)
    }

    /// Removes the task's claim, if it is this clone's.
    pub fn release(&mut self, id: &str) -> Result<()> {
        self.swap(&text::safe_name(id), None, |claim| claim.is_none_or(|claim| claim.is_ours)).map(drop)
    }

    /// Makes a claim on no task and removes it again, to see whether the remote allows both.
    pub fn try_claiming(&mut self) -> Result<()> {
        self.swap(PROBE, Some((ClaimState::Working, "")), |_| true)?;
        self.swap(PROBE, None, |claim| claim.is_none_or(|claim| claim.is_ours)).map(drop)
    }

    fn ticket_of(&self, name: &str) -> Option<String> {
        self.shared.claims.get(name).map(|claim| claim.ticket.clone())
    }

    fn swap(
        &mut self,
        name: &str,
        new: Option<(ClaimState, &str)>,
        may_replace: impl Fn(Option<&Claim>) -> bool,
    ) -> Result<bool> {
        let is_allowed = |remote: &Remote| may_replace(remote.shared.claims.get(name));
        if !is_allowed(self) || self.shared.tip.is_none() {
            self.fetch()?;
        }
        let make =
            |(state, note)| tickets::make(self.project, name, state, note, self.ticket_of(name).as_deref());
        let to = new.map(make).transpose()?;
        let mut cause = String::new();
        for _ in 0..MAX_TRIES {
            let from = self.ticket_of(name);
            if from == to || !is_allowed(self) {
                return Ok(from == to);
            }
            let update = [RefUpdate {
                name: format!("{REMOTE_PREFIX}{name}"),
                from: from.as_deref(),
                to: to.as_deref(),
            }];
            // A ticket holds no code, and the hook may run the whole test suite.
            let pushed = TransientError::retry(|| {
                self.git().push_atomic(&self.shared.remote, &update, PrePush::Skip)
            })?;
            crash::point("claim-push");
            self.fetch()?;
            if self.ticket_of(name) == to {
                self.end_alert(REFUSAL_ALERT);
                return Ok(true);
            }
            cause = if pushed.succeeded() {
                "it accepts them, but hides them".to_owned()
            } else {
                link::cause(&pushed)
            };
            if pushed.status.is_none() {
                break;
            }
        }
        if is_allowed(self) { self.refuse(&cause) } else { Ok(false) }
    }

    fn refuse(&mut self, cause: &str) -> Result<bool> {
        let problem = format!("`{}` refuses crank's refs under {REMOTE_PREFIX}: {cause}", self.shared.remote);
        let message = format!(
            "No new task starts until the remote accepts them. Run `crank doctor` to try \
                 again.\n{problem}"
        );
        let _ = self.project.notice_once(REFUSAL_ALERT, "the team's remote refuses claims", &message);
        self.shared.refusal = Some(problem.clone());
        self.save()?;
        bail!(Unavailable(problem))
    }
}
