//! What keeps an agent from work for a time: its usage limit, or an outage of its service.

use std::{cmp::Reverse, fmt, path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::store::Store;
use crate::sys::{clock::Time, files, text};

const LIMIT_PREFIX: &str = "limit-";
const RESERVE_PREFIX: &str = "reserve-";
const OUTAGE_PREFIX: &str = "outage-";
/// If no task has tried the agent for this long, nobody knows any more whether it is down.
const OUTAGE_MEMORY: Duration = Duration::from_hours(1);

/// A time during which workers do not start an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    pub agent: String,
    pub until: Time,
    /// The agent's error, if this is the back-off of an outage.
    #[serde(skip)]
    pub outage: Option<String>,
    /// The agent still works, and what is left is the user's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reserve: bool,
}

impl UsageLimit {
    /// An agent can be at its limit and down to its reserve at once, each until another time.
    fn prefix(&self) -> &'static str {
        if self.is_reserve { RESERVE_PREFIX } else { LIMIT_PREFIX }
    }

    /// Tells it from the other limits that are in force.
    pub fn name(&self) -> String {
        format!("{}{}", self.prefix(), self.agent)
    }
}

impl fmt::Display for UsageLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let UsageLimit { agent, until, outage, is_reserve } = self;
        match outage {
            None if *is_reserve => write!(
                f,
                "workers will not use {agent} until {}, because only your `reserve` is left of its usage \
                 limit",
                until.local("%F %H:%M")
            ),
            None => write!(f, "{agent} is at its usage limit until {}", until.local("%F %H:%M")),
            Some(error) => write!(f, "{agent} is down; crank tries again at {}: {error}", until.local("%T")),
        }
    }
}

/// An agent gets no reply from its service. The record outlives each back-off, until the agent is back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    pub agent: String,
    pub error: String,
    pub since: Time,
    pub next_try: Time,
    /// It stays set when the user dismisses the alert, so that no second one is raised.
    pub alerted: bool,
}

impl Outage {
    pub const MAX_BACK_OFF: Duration = Duration::from_mins(5);

    pub fn back_off(&self) -> UsageLimit {
        UsageLimit {
            agent: self.agent.clone(),
            until: self.next_try,
            outage: Some(self.error.clone()),
            is_reserve: false,
        }
    }

    pub fn expires(&self) -> Time {
        self.next_try.plus(OUTAGE_MEMORY)
    }
}

impl Store {
    fn agent_signal(&self, prefix: &str, agent: &str) -> PathBuf {
        self.signals_dir().join(format!("{prefix}{}", text::safe_name(agent)))
    }

    /// Reads the signal with this prefix of each agent. A damaged one is skipped.
    fn agent_signals<T: DeserializeOwned>(&self, prefix: &str) -> Vec<T> {
        let names = files::names_in(&self.signals_dir()).unwrap_or_default();
        let read = |name: &String| files::read_json(&self.signals_dir().join(name)).ok()?;
        names.iter().filter(|name| name.starts_with(prefix)).filter_map(read).collect()
    }

    /// Returns all recorded usage limits, including the expired ones, and the back-offs that are in force.
    pub fn usage_limits(&self) -> Vec<UsageLimit> {
        let mut limits: Vec<UsageLimit> = self.agent_signals(LIMIT_PREFIX);
        limits.extend(self.agent_signals(RESERVE_PREFIX));
        // A longer wait shows that the clock has been set back.
        let is_in_force =
            |it: &UsageLimit| it.until > Time::now() && it.until.remaining() <= Outage::MAX_BACK_OFF;
        limits.extend(self.outages().iter().map(Outage::back_off).filter(is_in_force));
        limits
    }

    /// Returns those in force. Of an agent's limits, the one that ends last comes first.
    pub fn active_usage_limits(&self) -> Vec<UsageLimit> {
        let mut limits = self.usage_limits();
        limits.retain(|limit| limit.until > Time::now());
        limits.sort_by_key(|limit| Reverse(limit.until));
        limits
    }

    /// Returns those in force for a run. Only unsupervised workers leave the reserve alone.
    pub fn usage_limits_for(&self, is_unsupervised_worker: bool) -> Vec<UsageLimit> {
        let mut limits = self.active_usage_limits();
        limits.retain(|limit| is_unsupervised_worker || !limit.is_reserve);
        limits
    }

    pub fn set_usage_limit(&self, limit: &UsageLimit) -> Result<()> {
        files::write_json(&self.agent_signal(limit.prefix(), &limit.agent), limit)
    }

    pub fn end_usage_limit(&self, limit: &UsageLimit) -> Result<()> {
        files::remove(&self.agent_signal(limit.prefix(), &limit.agent)).map(drop)
    }

    pub fn outages(&self) -> Vec<Outage> {
        self.agent_signals(OUTAGE_PREFIX)
    }

    pub fn outage(&self, agent: &str) -> Option<Outage> {
        files::read_json(&self.agent_signal(OUTAGE_PREFIX, agent)).ok()?
    }

    pub fn set_outage(&self, outage: &Outage) -> Result<()> {
        files::write_json(&self.agent_signal(OUTAGE_PREFIX, &outage.agent), outage)
    }

    pub fn end_outage(&self, agent: &str) -> Result<()> {
        files::remove(&self.agent_signal(OUTAGE_PREFIX, agent)).map(drop)
    }
}
