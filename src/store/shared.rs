//! `team/`: what the last fetch has found on the remote, with `sync` on. Listings read only this.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::sys::{clock::Time, files, git, text};
use crate::words;

/// Enough for a push that arrives after later ones have been tried.
const TICKETS_KEPT: usize = 16;

words! {
    ClaimState, "state of a claim" {
        /// Its owner has an unfinished run.
        Working = "working",
        /// `crank release --force` has taken it over, and no run has begun.
        Taken = "taken",
        Failed = "failed",
        /// The task is done, though its file on the remote's base does not say so.
        Closed = "closed",
        /// Its landing is reverted, and the remote's base had no file in which to say so.
        Undone = "undone",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The commit that its ref points to.
    pub ticket: String,
    pub state: ClaimState,
    /// These two come from the remote, and have been made safe to print.
    pub owner: String,
    pub note: String,
    pub since: Time,
    /// Whether this clone has made it. The name does not tell, since one person may have two clones.
    pub is_ours: bool,
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let owner = &self.owner;
        match self.state {
            ClaimState::Working | ClaimState::Taken => write!(f, "{owner} has claimed it"),
            ClaimState::Failed if self.note.is_empty() => write!(f, "it failed for {owner}"),
            ClaimState::Failed => write!(f, "it failed for {owner}: {}", self.note),
            ClaimState::Undone => write!(f, "{owner} has undone its landing"),
            ClaimState::Closed => write!(f, "{owner} has closed it"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shared {
    pub remote: String,
    pub base: String,
    /// The tip of the remote's base. It is `None` before the first fetch.
    pub tip: Option<String>,
    /// By the safe name of the task.
    pub claims: BTreeMap<String, Claim>,
    /// Why the last fetch has failed.
    pub outage: Option<String>,
    /// Why the remote has refused a claim since the last poll.
    pub refusal: Option<String>,
}

impl Shared {
    pub fn claim(&self, task_id: &str) -> Option<&Claim> {
        if self.claims.is_empty() { None } else { self.claims.get(&text::safe_name(task_id)) }
    }

    pub fn own_claim(&self, task_id: &str) -> Option<&Claim> {
        self.claim(task_id).filter(|claim| claim.is_ours)
    }

    /// Returns why no new claim can be made, if that is so.
    pub fn problem(&self) -> Option<&str> {
        self.outage.as_deref().or(self.refusal.as_deref())
    }

    /// The remote's base as people write it, such as `origin/main`.
    pub fn upstream(&self) -> String {
        format!("{}/{}", self.remote, self.base)
    }
}

impl Store {
    fn team_file(&self, name: &str) -> PathBuf {
        self.shared.join("team").join(name)
    }

    /// Returns `None` with `sync` off. A damaged file counts as missing, since the next fetch writes it again.
    pub fn shared(&self) -> Option<Shared> {
        let shared: Shared = files::read_json(&self.team_file("remote.json")).ok()??;
        // An agent can write here, and must not choose an address for crank to push to.
        let is_name = shared.remote.starts_with(char::is_alphanumeric) && !shared.remote.contains(':');
        (is_name && shared.tip.as_deref().is_none_or(git::is_id)).then_some(shared)
    }

    /// Returns the branch for which the remote's takes the place of the local one. It has a small file of its own,
    /// since most steps ask.
    pub fn shared_base(&self) -> Option<String> {
        files::read_text(&self.team_file("base")).ok()?
    }

    /// The caller holds the team lock.
    pub fn set_shared(&self, shared: &Shared) -> Result<()> {
        if shared.tip.is_some() && self.shared_base().as_ref() != Some(&shared.base) {
            files::write(&self.team_file("base"), &shared.base)?;
        }
        if self.shared().as_ref() != Some(shared) {
            files::write_json(&self.team_file("remote.json"), shared)?;
            self.notify_waiters();
        }
        Ok(())
    }

    /// It keeps the tickets, so that this clone knows its claims again if `sync` comes back on.
    pub fn forget_shared(&self) -> Result<()> {
        files::remove(&self.team_file("base"))?;
        files::remove(&self.team_file("remote.json")).map(drop)
    }

    pub fn last_fetch(&self) -> Option<Time> {
        files::modified(&self.team_file("fetched"))
    }

    pub fn note_fetch(&self) -> Result<()> {
        files::touch(&self.team_file("fetched"), SystemTime::now())
    }

    /// Returns the latest tickets that this clone has made for the claim `name`.
    pub fn own_tickets(&self, name: &str) -> Vec<String> {
        let text = files::read_text(&self.tickets_path(name)).ok().flatten().unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    /// Records a ticket before it is pushed. `current` is the one on the remote, which must not be forgotten.
    pub fn add_own_ticket(&self, name: &str, ticket: &str, current: Option<&str>) -> Result<()> {
        let known = self.own_tickets(name);
        let kept =
            known.iter().enumerate().filter(|(at, it)| *at < TICKETS_KEPT || Some(it.as_str()) == current);
        let lines: Vec<&str> = [ticket].into_iter().chain(kept.map(|(_, it)| it.as_str())).collect();
        files::write(&self.tickets_path(name), lines.join("\n"))
    }

    fn tickets_path(&self, name: &str) -> PathBuf {
        self.team_file("tickets").join(text::safe_name(name))
    }
}
