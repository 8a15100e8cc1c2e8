//! Moves the remote's base, in one atomic push with the change to the task's claim.

use anyhow::{Context, Result, ensure};

use super::link::{self, Remote};
use super::tickets::{self, REMOTE_PREFIX};
use crate::project::Project;
use crate::store::shared::{ClaimState, Shared};
use crate::sys::git::{self, Git, PrePush, RefUpdate};
use crate::sys::{crash, process::Captured, text};

/// How often to push while only a teammate's push, which holds the remote's locks, is in the way.
const MAX_TRIES: u32 = 5;

pub struct Push<'a> {
    pub task_id: &'a str,
    /// The tip of the remote's base, and the commit on top of it.
    pub from: &'a str,
    pub to: &'a str,
    /// The ticket that the claim must still have, or `None` if there must be no claim.
    pub ticket: Option<&'a str>,
    /// What the claim says afterwards. `None` releases it.
    pub leaves: Option<(ClaimState, &'a str)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    Done,
    /// The base or the claim has changed meanwhile.
    Stale,
    /// The connection has failed, so a later push may get through.
    CutOff(String),
    /// A hook or a rule of the remote's has refused it.
    Refused(String),
}

impl Push<'_> {
    fn is_current(&self, shared: &Shared) -> bool {
        shared.tip.as_deref() == Some(self.from)
            && shared.claim(self.task_id).map(|it| &*it.ticket) == self.ticket
    }

    /// Pushes with `git`, in whose directory the `pre-push` hook runs. After an error, only a fetch can tell
    /// whether the base has moved.
    pub fn run(&self, project: &Project, git: &Git) -> Result<Pushed> {
        // A commit that builds on anything else might publish commits of the user's.
        let Some(shared) = project.store.shared().filter(|it| self.is_current(it)) else {
            return Ok(Pushed::Stale);
        };
        // A lease lets git force, so crank itself makes sure that nothing is overwritten.
        ensure!(git.is_ancestor(self.from, self.to)?, "its commit is not based on `{}`", shared.upstream());
        let name = text::safe_name(self.task_id);
        let left = self
            .leaves
            .map(|(state, note)| tickets::make(project, &name, state, note, self.ticket))
            .transpose()?;
        let base =
            RefUpdate { name: git::branch_ref(&shared.base), from: Some(self.from), to: Some(self.to) };
        let claim =
            RefUpdate { name: format!("{REMOTE_PREFIX}{name}"), from: self.ticket, to: left.as_deref() };
        let updates: Vec<RefUpdate> = [base, claim].into_iter().filter(|it| it.from != it.to).collect();
        let mut tries = 0;
        loop {
            let output = git.push_atomic(&shared.remote, &updates, PrePush::Run)?;
            crash::point("land-push");
            tries += 1;
            let now = Remote::fetched(project)?.context("`sync` was turned off during the push")?.shared;
            if let Some(tip) = now.tip.as_deref().filter(|tip| *tip != self.from)
                && project.git().contains(tip, self.to)?
            {
                return Ok(Pushed::Done);
            } else if !self.is_current(&now) {
                return Ok(Pushed::Stale);
            } else if tries == MAX_TRIES || !met_lock(&output) {
                return Ok(failure(&now, &output));
            }
        }
    }
}

fn met_lock(output: &Captured) -> bool {
    let printed = String::from_utf8_lossy(&output.stderr);
    printed.contains("cannot lock ref") || printed.contains(".lock'")
}

fn failure(shared: &Shared, output: &Captured) -> Pushed {
    let (upstream, cause) = (shared.upstream(), link::cause(output));
    // git exits 1 when it is refused, and 128 when it loses the connection.
    if output.code() == Some(128) || met_lock(output) {
        return Pushed::CutOff(format!("the push to `{upstream}` failed: {cause}"));
    }
    if output.status.is_none() {
        return Pushed::Refused(format!("the push to `{upstream}`, or its `pre-push` hook, has {cause}"));
    }
    let advice = "if the branch is protected, land through pull requests";
    Pushed::Refused(format!(
        "the push to `{upstream}` was refused by a hook or by the remote: {cause}; {advice}"
    ))
}
