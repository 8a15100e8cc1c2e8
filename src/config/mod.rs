//! Configuration: `.crank/config.local.toml` over `.crank/config.toml` over `$CRANK_HOME/config.toml`.

pub mod init;
mod land;
mod limits;
mod load;
mod permissions;
mod runners;
mod sandbox;
mod trackers;

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};

use anyhow::Result;
use serde::{Deserialize, Deserializer, de::Error};

pub use self::{
    land::{Land, LandMode, MergeMethod},
    limits::{Limits, PositiveDuration},
    load::{FILE_NAME, LOCAL_FILE_NAME, read_toml},
    permissions::{Permissions, PermissionsByMode},
    runners::Runner,
    sandbox::{Network, Sandbox},
    trackers::{IssueState, Tracker, TrackerName, TrackerSource},
};
use crate::error::failure;
use crate::sys::glob::Glob;
use crate::words::{FindingKind, Supervision};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "unless_blank")]
    pub agent: Option<String>,
    /// The agents that take the default one's tasks while it is limited or down, in order.
    pub fallback: Vec<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub base: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub setup: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub check: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub notify: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub services: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub teardown: Option<String>,
    pub copy: Vec<Pattern>,
    pub keep: Vec<Pattern>,
    pub setup_inputs: Vec<Pattern>,
    protect: Option<Vec<Pattern>>,
    pub allow: Vec<FindingKind>,
    /// What a new task gets, unless it is told otherwise.
    pub supervision: Supervision,
    /// `None` means yes.
    pub keep_awake: Option<bool>,
    /// Whether claims and landings are shared through `land.remote`.
    pub sync: bool,
    pub land: Land,
    pub review: Option<Reviewer>,
    #[serde(deserialize_with = "permissions::word_or_table")]
    pub permissions: PermissionsByMode,
    pub limits: Limits,
    pub agents: BTreeMap<String, AgentConfig>,
    pub sandbox: Sandbox,
    pub runners: BTreeMap<String, Runner>,
    /// The runner that `--runner` has named.
    #[serde(skip)]
    pub runner: Option<String>,
    pub trackers: BTreeMap<TrackerName, Tracker>,
}

/// Reads a blank value as unset, which overrides the user's config. A blank `check` must not count.
fn unless_blank<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Some(String::deserialize(from)?).filter(|text| !text.trim().is_empty()))
}

/// A glob over paths from the top of the repository.
#[derive(Clone, Debug)]
pub struct Pattern(pub Glob);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Pattern, D::Error> {
        let text = String::deserialize(from)?;
        let text = text.trim_start_matches("./").trim_end_matches('/');
        if text.is_empty() || text.starts_with('/') || text.split('/').any(|part| part == "..") {
            return Err(D::Error::custom(format!("`{text}` is not a path inside the repository")));
        }
        Glob::new(text).map(Pattern).map_err(D::Error::custom)
    }
}

/// `[review]`: the agent that reads unattended work before it lands.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reviewer {
    #[serde(deserialize_with = "unless_blank")]
    pub agent: Option<String>,
    #[serde(deserialize_with = "unless_blank")]
    pub model: Option<String>,
    pub rounds: NonZeroUsize,
}

impl Default for Reviewer {
    fn default() -> Reviewer {
        Reviewer { agent: None, model: None, rounds: const { NonZeroUsize::new(2).unwrap() } }
    }
}

/// `[agents.NAME]`: any program, or overrides for a built-in agent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    pub command: Vec<String>,
    pub resume: Vec<String>,
    pub done_on_exit: bool,
    pub usage_limit: Option<Regex>,
    pub usage_wait: Option<PositiveDuration>,
}

#[derive(Clone, Debug)]
pub struct Regex(pub regex_lite::Regex);

impl<'de> Deserialize<'de> for Regex {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Regex, D::Error> {
        let pattern = String::deserialize(from)?;
        let regex = regex_lite::RegexBuilder::new(&pattern).case_insensitive(true).multi_line(true).build();
        regex.map(Regex).map_err(D::Error::custom)
    }
}

impl Config {
    /// Returns it for a command with `--runner NAME`, which must be one that it describes.
    pub fn with_runner(self, name: Option<&str>) -> Result<Config> {
        name.map(|name| self.runner_named(name)).transpose()?;
        Ok(Config { runner: name.map(str::to_owned), ..self })
    }

    pub fn runner_named(&self, name: &str) -> Result<&Runner> {
        self.runners.get(name).ok_or_else(|| {
            let hint = format!("define it under [runners.{name}] in ~/.crank/config.toml");
            failure(format!("there is no runner `{name}`"), hint)
        })
    }

    /// Returns it as `crank start` sees it: with `--parallel`, there is no limit on `start_slots`.
    pub fn for_start(mut self, is_parallel: bool) -> Config {
        if is_parallel {
            self.limits.start_slots = NonZeroU32::MAX;
        }
        self
    }

    /// Returns whether a change to this path needs a person's review.
    pub fn protects(&self, path: &str) -> bool {
        // macOS takes `.Crank` for the same directory, and a link may stand in its place.
        let is_own = path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(".crank"));
        match self.protect.as_deref() {
            Some([]) => false,
            patterns => is_own || patterns.unwrap_or_default().iter().any(|Pattern(glob)| glob.covers(path)),
        }
    }
}
