//! Agents: what they are told, how each kind is started, and how to read what it does.

mod adapter;
pub mod agents_md;
mod claude;
mod codex;
mod copilot;
mod custom;
mod entry;
mod gemini;
pub mod handover;
mod hooks;
mod limit_reset;
mod meter;
mod opencode;
mod outage;
mod pi;
pub mod plan_prompt;
mod progress;
pub mod prompt;
pub mod review_prompt;
mod select;
mod tool_caches;
pub mod transcript;

use std::{path::Path, time::Duration};

use anyhow::Result;

use self::{adapter::Launcher, custom::Custom, select::Selection};
pub use self::{
    adapter::{Adapter, Harness, Invocation, Request, SandboxTrial, SessionMode},
    entry::{Entry, EntryKind},
    progress::{Progress, Turn, is_conversation_id},
};
use crate::config::{AgentConfig, Config, Permissions};
use crate::error::failure;
use crate::run::{Role, Run, agent_event::Hook};
use crate::store::flags::UsageLimit;
use crate::sys::clock::Time;
use crate::task::Task;
use crate::words::{Supervision, same_word};

/// The built-in agents that can be the default, in the order in which it is searched for. Each is also its program's name.
pub const BUILT_IN: [&str; 4] = [claude::NAME, codex::NAME, opencode::NAME, gemini::NAME];
/// These are used only when named: other programs have the same names, and neither runs with `auto`.
const ON_REQUEST: [&str; 2] = [copilot::NAME, pi::NAME];
const DEFAULT_USAGE_WAIT: Duration = Duration::from_mins(15);

pub struct Agent {
    pub name: String,
    pub adapter: Box<dyn Adapter>,
    pub model: Option<String>,
    /// The usage limit or outage that its task has to wait out, if any.
    pub limit: Option<UsageLimit>,
    pub settings: AgentConfig,
    /// It runs on a runner, which alone knows whether it can.
    is_remote: bool,
}

fn built_in(name: &str, launcher: Launcher) -> Option<Box<dyn Adapter>> {
    Some(match name {
        claude::NAME => Box::new(claude::Claude(launcher)),
        codex::NAME => Box::new(codex::Codex(launcher)),
        opencode::NAME => Box::new(opencode::Opencode(launcher)),
        gemini::NAME => Box::new(gemini::Gemini(launcher)),
        copilot::NAME => Box::new(copilot::Copilot(launcher)),
        pi::NAME => Box::new(pi::Pi(launcher)),
        _ => return None,
    })
}

/// Returns the agent that a task asks for. `agent:` counts only if it names one, since it may be the user's own key.
pub fn named_in<'a>(config: &'a Config, task: &'a Task) -> Option<&'a str> {
    task.coding_agent.as_deref().or_else(|| {
        let typed = task.agent_key.as_deref()?;
        let mut known = config.agents.keys().map(String::as_str).chain(BUILT_IN).chain(ON_REQUEST);
        known.find(|name| same_word(typed, name))
    })
}

/// Parses the payload of a built-in agent's hook. Returns `None` if it is of no interest.
pub fn read_hook(agent: &str, payload: &serde_json::Value) -> Option<Hook> {
    built_in(agent, Launcher::default())?.read_hook(payload)
}

/// Returns the agent that is asked for, else the default one.
pub fn choose(config: &Config, home: &Path, wanted: Option<&str>) -> Result<Agent> {
    let name =
        wanted.or_else(|| select::default_name(config, |name| named(config, Some(home), name).is_ok()));
    named(config, place(config, home, None), name.ok_or_else(none_installed)?)
}

/// Returns the directory from which an agent's program is found, or `None` where that is on a runner.
fn place<'h>(config: &Config, home: &'h Path, run: Option<&Run>) -> Option<&'h Path> {
    (config.runner.is_none() && run.is_none_or(|run| run.runner.is_none())).then_some(home)
}

/// Returns the agent for the task, or for the next attempt of its `run`. A task with its own command has none.
pub fn for_task(
    config: &Config,
    home: &Path,
    task: &Task,
    run: Option<&Run>,
    limits: &[UsageLimit],
) -> Result<Option<Agent>> {
    let (chosen, role) = run.map_or((None, Role::Author), |run| (run.agent.as_deref(), run.role()));
    let mode = run.map_or(task.supervision, |run| run.mode);
    let is_installed = |name: &str| named(config, Some(home), name).is_ok();
    let place = place(config, home, run);
    let can_take_over = |name: &str| {
        named(config, place, name).and_then(|it| it.require(config.permissions.of(mode))).is_ok()
    };
    match select::select(config, task, chosen, role, limits, is_installed, can_take_over) {
        Selection::OwnCommand => Ok(None),
        Selection::NoneInstalled => Err(none_installed()),
        Selection::Agent { name, model, limit } => Ok(Some(Agent {
            model: model.map(str::to_owned),
            limit: limit.cloned(),
            ..named(config, place, name)?
        })),
    }
}

/// Fails if `[review]` names an agent that cannot run here.
pub fn require_reviewer(config: &Config, home: &Path) -> Result<()> {
    let Some(name) = config.review.as_ref().and_then(|reviewer| reviewer.agent.as_deref()) else {
        return Ok(());
    };
    require(config, home, name, Supervision::Unsupervised)
}

/// Fails if the agent cannot run here, with the permissions of this mode.
pub fn require(config: &Config, home: &Path, name: &str, mode: Supervision) -> Result<()> {
    named(config, place(config, home, None), name)?.require(config.permissions.of(mode))
}

/// Removes a built-in agent's temporary files from a worktree, even if it is no longer installed.
pub fn tidy_after(agent: &str, worktree: &Path) -> Result<()> {
    built_in(agent, Launcher::default()).map_or(Ok(()), |adapter| adapter.tidy(worktree))
}

fn none_installed() -> anyhow::Error {
    failure(
        format!("no agent is configured, and none of {} is installed", BUILT_IN.join(", ")),
        "install one, set `agent` in .crank/config.toml, or give the task a `run:` command",
    )
}

fn unknown(name: &str) -> anyhow::Error {
    let known = [&BUILT_IN[..], &ON_REQUEST].concat().join(", ");
    let hint = format!("use one of {known}, or describe it under [agents.{name}] in .crank/config.toml");
    failure(format!("unknown agent `{name}`"), hint)
}

/// Fails unless there is an agent of this name. It need not be installed here.
pub fn require_known(config: &Config, name: &str) -> Result<()> {
    let is_known = config.agents.contains_key(name) || BUILT_IN.contains(&name) || ON_REQUEST.contains(&name);
    if is_known { Ok(()) } else { Err(unknown(name)) }
}

fn named(config: &Config, home: Option<&Path>, name: &str) -> Result<Agent> {
    let unknown = || unknown(name);
    // Users described these themselves before they were built in, and such a command stays theirs.
    let has_command = config.agents.get(name).is_some_and(|settings| !settings.command.is_empty());
    let is_built_in = BUILT_IN.contains(&name) || (ON_REQUEST.contains(&name) && !has_command);
    let settings = match config.agents.get(name) {
        Some(settings) => settings.clone(),
        None if is_built_in => AgentConfig::default(),
        None => return Err(unknown()),
    };
    // A command that places the prompt itself is the whole command line, whatever its name.
    let adapter = if !is_built_in || custom::has_placeholder(&settings.command) {
        Box::new(Custom::new(name, &settings, home)?)
    } else if settings.resume.is_empty() {
        built_in(name, Launcher::find(name, &settings.command, home)?).ok_or_else(unknown)?
    } else {
        return Err(failure(
            format!(
                "[agents.{name}] sets `resume`, but crank builds that command itself for a built-in agent"
            ),
            "remove it, or give `command` in full, with {prompt} or {prompt_file}",
        ));
    };
    Ok(Agent {
        name: name.to_owned(),
        adapter,
        model: None,
        limit: None,
        settings,
        is_remote: home.is_none(),
    })
}

impl Agent {
    /// Fails if this machine lacks what it needs for these permissions, unless it runs on another.
    pub fn require(&self, permissions: Permissions) -> Result<()> {
        if self.is_remote { Ok(()) } else { self.adapter.require(permissions) }
    }

    /// Returns whether exit code 0 counts as reporting `done`.
    pub fn done_on_exit(&self) -> bool {
        self.settings.done_on_exit
    }

    /// Returns when to retry, if the last lines before a failing exit mention a usage limit.
    pub fn limit_in(&self, last_lines: &str) -> Option<Time> {
        let notice = self.settings.usage_limit.as_ref()?.0.find(last_lines)?;
        let line_start = last_lines[..notice.start()].rfind('\n').map_or(0, |at| at + 1);
        Some(self.end_of_limit(limit_reset::time_in(&last_lines[line_start..])))
    }

    /// Returns the reset time that the agent gave, or the end of `usage_wait` if that is missing or past.
    pub fn end_of_limit(&self, reset: Option<Time>) -> Time {
        reset.filter(|time| *time > Time::now()).unwrap_or_else(|| Time::now().plus(self.usage_wait()))
    }

    pub fn usage_wait(&self) -> Duration {
        self.settings.usage_wait.map_or(DEFAULT_USAGE_WAIT, |wait| wait.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::agent_event::AgentEvent;

    #[test]
    fn a_retry_counts_in_the_status_line_and_not_in_a_commands_output() {
        let rows = [
            ("claude", "✻ Connection dropped (ECONNRESET) · retrying in 35s · attempt 8/10", "  ⎿  "),
            ("codex", "• Reconnecting... waiting for network (21s • esc to interrupt)", "  └ "),
            ("gemini", " ⠹ Trying to reach gemini-2.5-pro (Attempt 6/10) (esc to cancel, 1m 19s)", "│ "),
            ("gemini", " ⠹ This is taking a bit longer, we're still on it. (esc to cancel, 27s)", "│ "),
        ];
        for (name, line, output_margin) in rows {
            let adapter = built_in(name, Launcher::default()).unwrap();
            assert!(matches!(adapter.read_screen(line), Some(AgentEvent::Retrying { .. })), "{line}");
            assert_eq!(adapter.read_screen(&format!("{output_margin}{line}")), None);
        }
    }
}
