//! How much of its subscription each agent has used, as it last said during a run.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::run::agent_event::Windows;
use crate::store::Store;
use crate::sys::{clock::Time, files};

const PREFIX: &str = "windows-";

#[derive(Clone, Debug, PartialEq)]
pub struct UsageWindow {
    pub agent: String,
    pub used_percent: f64,
    pub resets: Time,
}

#[derive(Serialize, Deserialize)]
struct Record {
    agent: String,
    windows: Windows,
}

impl Store {
    /// Returns each agent's windows that have not reset yet.
    pub fn usage_windows(&self) -> Vec<UsageWindow> {
        let mut all = Vec::new();
        for Record { agent, windows } in self.agent_signals(PREFIX) {
            all.extend(windows.values().filter(|window| window.resets > Time::now()).map(|window| {
                UsageWindow { agent: agent.clone(), used_percent: window.used_percent, resets: window.resets }
            }));
        }
        all
    }

    /// Updates these windows, and keeps the agent's others. It takes no lock, since the next reply writes again.
    pub fn update_usage_windows(&self, agent: &str, news: &Windows) -> Result<()> {
        let path = self.agent_signal(PREFIX, agent);
        let known: Option<Record> = files::read_json(&path).ok().flatten();
        let mut windows = known.map(|record| record.windows).unwrap_or_default();
        windows.extend(news.clone());
        files::write_json(&path, &Record { agent: agent.to_owned(), windows })
    }
}
