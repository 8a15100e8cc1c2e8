//! `[land]`: what happens to finished work, and how pull requests are handled.

use std::num::NonZeroUsize;

use anyhow::Result;
use serde::{Deserialize, Deserializer, de::Error};

use crate::sys::{git::Git, github::Repo};
use crate::words;
use crate::words::Supervision;

words! {
    /// What happens to finished work.
    LandMode, "landing mode" {
        Review = "review",
        Merge = "merge",
        Pr = "pr",
    }
}

words! {
    MergeMethod, "merge method" {
        Squash = "squash",
        Merge = "merge",
        Rebase = "rebase",
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Land {
    supervised: LandMode,
    unsupervised: LandMode,
    #[serde(deserialize_with = "remote_name")]
    pub remote: String,
    repo: Option<Repo>,
    pub auto_merge: bool,
    pub merge_method: MergeMethod,
    /// Whether a head commit with no reported checks is kept from merging.
    pub require_checks: bool,
    /// How many times in one run review comments and failed checks go back to the agent.
    pub max_rounds: u32,
    /// How many tasks one check may prove, when they wait for a check slot.
    pub batch: NonZeroUsize,
}

impl Default for Land {
    fn default() -> Land {
        Land {
            supervised: LandMode::Review,
            unsupervised: LandMode::Merge,
            remote: "origin".to_owned(),
            repo: None,
            auto_merge: false,
            merge_method: MergeMethod::Squash,
            require_checks: true,
            max_rounds: 3,
            batch: NonZeroUsize::MIN,
        }
    }
}

/// Accepts a name but not a URL, which could contain a password and would be printed.
fn remote_name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let name = String::deserialize(from)?;
    let is_name = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_name { Ok(name) } else { Err(D::Error::custom("write the name of a git remote, like \"origin\"")) }
}

impl Land {
    pub fn mode(&self, supervision: Supervision) -> LandMode {
        match supervision {
            Supervision::Supervised => self.supervised,
            Supervision::Unsupervised => self.unsupervised,
        }
    }

    pub fn uses_pull_requests(&self) -> bool {
        [self.supervised, self.unsupervised].contains(&LandMode::Pr)
    }

    /// Returns the GitHub repository: the configured one, or else the one that the remote points to.
    pub fn repo(&self, git: &Git) -> Result<Repo> {
        match &self.repo {
            Some(repo) => Ok(repo.clone()),
            None => Repo::of_remote(git, &self.remote),
        }
    }
}
