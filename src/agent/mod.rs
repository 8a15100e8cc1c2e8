//! Agents: what they are told, and how each kind is started.

mod custom;
pub mod prompt;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;

use self::custom::Custom;
use crate::{
    config::{AgentConfig, Config},
    error::failure,
    sys::clock::Time,
};

const DEFAULT_USAGE_WAIT: Duration = Duration::from_mins(15);

/// How an attempt's conversation begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening<'a> {
    Start,
    Resume(&'a str),
    /// A copy of the conversation, which leaves the wedged one as it is.
    Fork(&'a str),
}

pub struct Request<'a> {
    pub opening: Opening<'a>,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub model: Option<&'a str>,
}

pub struct Invocation {
    /// The arguments after the program.
    pub args: Vec<String>,
    pub program: PathBuf,
    /// The conversation's id, where crank chooses it.
    pub conversation: Option<String>,
}

/// One kind of agent.
pub trait Adapter {
    /// Whether it can take up an earlier conversation.
    fn can_resume(&self) -> bool;

    fn invocation(&self, request: &Request) -> Result<Invocation>;
}

pub struct Agent {
    pub name: String,
    pub adapter: Box<dyn Adapter>,
    settings: AgentConfig,
}

/// The agent that would do a task: the one asked for, else the config's.
pub fn choose(config: &Config, home: &Path, wanted: Option<&str>) -> Result<Agent> {
    let only_one = || config.agents.keys().next().filter(|_| config.agents.len() == 1).map(String::as_str);
    let name = wanted.or(config.agent.as_deref()).or_else(only_one).ok_or_else(|| {
        failure(
            "no agent is configured",
            "set `agent` in .crank/config.toml, or give the task a `run:` command",
        )
    })?;
    let settings = config.agents.get(name).cloned().ok_or_else(|| {
        failure(
            format!("unknown agent `{name}`"),
            format!("describe it under [agents.{name}] in .crank/config.toml"),
        )
    })?;
    let adapter = Box::new(Custom::new(name, &settings, home)?);
    Ok(Agent { name: name.to_owned(), adapter, settings })
}

/// Finds an agent's program: on `PATH`, or for a relative path, from the home checkout.
fn locate(agent: &str, program: &str, home: &Path) -> Result<PathBuf> {
    which::which_in(program, std::env::var_os("PATH"), home).map_err(|_| {
        let message =
            format!("agent `{agent}` cannot start: `{program}` is not installed, or not executable");
        failure(message, "install it, or choose another `agent` in .crank/config.toml")
    })
}

impl Agent {
    /// Whether its exit code 0 is its `done`.
    pub fn done_on_exit(&self) -> bool {
        self.settings.done_on_exit
    }

    /// When to try again, if these last lines before a failing exit tell of a usage limit.
    pub fn limit_in(&self, last_lines: &str) -> Option<Time> {
        self.settings.usage_limit.as_ref().filter(|pattern| pattern.0.is_match(last_lines))?;
        Some(Time::now().plus(self.settings.usage_wait.map_or(DEFAULT_USAGE_WAIT, |wait| wait.0)))
    }
}
