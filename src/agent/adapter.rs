//! The trait that every kind of agent implements.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{entry::Part, prompt};
use crate::config::Permissions;
use crate::error::failure;
use crate::run::agent_event::{AgentEvent, Hook};
use crate::sys::git::paths::RepoPaths;

/// How an attempt's conversation begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionMode<'a> {
    Start,
    Resume(&'a str),
    /// Continues in a copy of the conversation, and leaves the hung one unchanged.
    Fork(&'a str),
}

pub struct Request<'a> {
    pub mode: SessionMode<'a>,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub model: Option<&'a str>,
    /// The run's settings. Outside a run, the agent has no hooks and uses the user's own permissions.
    pub harness: Option<&'a Harness<'a>>,
}

impl Request<'_> {
    pub(super) fn prompt_argument(&self) -> String {
        prompt::as_argument(self.prompt, self.prompt_file)
    }
}

/// The permissions and paths that a run gives its agent.
pub struct Harness<'a> {
    pub permissions: Permissions,
    /// Whether a person is expected to answer the agent's own questions.
    pub is_attended: bool,
    pub worktree: &'a Path,
    pub git: &'a RepoPaths,
    pub check: Option<&'a str>,
    /// For settings and plugins. No sandboxed agent can write there.
    pub private_dir: &'a Path,
}

#[derive(Default)]
pub struct Invocation {
    pub program: PathBuf,
    /// The arguments after the program.
    pub args: Vec<String>,
    /// Empty without a harness.
    pub env: Vec<(String, String)>,
    /// The conversation's id, if no hook will report it.
    pub conversation: Option<String>,
    pub is_full_screen: bool,
    pub has_hooks: bool,
}

impl Invocation {
    pub(super) fn add<'a>(&mut self, args: impl IntoIterator<Item = &'a str>) {
        self.args.extend(args.into_iter().map(str::to_owned));
    }

    pub(super) fn add_option(&mut self, flag: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.add([flag, value]);
        }
    }

    pub(super) fn set(&mut self, variable: impl Into<String>, value: impl Into<String>) {
        self.env.push((variable.into(), value.into()));
    }
}

/// A command that runs a shell script in an agent's sandbox, and has the script's output and exit code.
pub struct SandboxTrial {
    pub invocation: Invocation,
    /// The agent's command that does this, for a person to read.
    pub through: &'static str,
}

/// One kind of agent.
pub trait Adapter {
    /// Returns whether it can resume an earlier conversation.
    fn can_resume(&self) -> bool {
        true
    }

    fn invocation(&self, request: &Request) -> Result<Invocation>;

    /// Returns how to run `script` in the sandbox that `auto` gives it, with no model call and no login.
    /// Returns `None` if it has no sandbox.
    fn in_sandbox(&self, _harness: &Harness, _script: &str) -> Result<Option<SandboxTrial>> {
        Ok(None)
    }

    /// Fails if this machine lacks what the agent needs for these permissions.
    fn require(&self, _permissions: Permissions) -> Result<()> {
        Ok(())
    }

    /// Returns whether it will ask the user to trust the repository with this main worktree.
    fn will_ask_for_trust(&self, _main: &Path) -> bool {
        false
    }

    fn read_hook(&self, _payload: &Value) -> Option<Hook> {
        None
    }

    /// Parses one line of a transcript that a hook has named.
    fn read_transcript(&self, _line: &Value) -> Vec<AgentEvent> {
        Vec::new()
    }

    /// Returns what one line of a transcript says was said or run.
    fn read_parts(&self, _line: &Value) -> Vec<Part> {
        Vec::new()
    }

    /// Detects a dialog, a usage limit or an outage on its screen. Its own output can look alike, so this is a hint.
    fn read_screen(&self, screen: &str) -> Option<AgentEvent>;

    /// Removes its temporary files from a worktree, also after a kill.
    fn tidy(&self, _worktree: &Path) -> Result<()> {
        Ok(())
    }
}

/// An agent's program, and the arguments that the user has put after it.
#[derive(Default)]
pub(super) struct Launcher {
    pub program: PathBuf,
    pub args: Vec<String>,
}

impl Launcher {
    /// Finds the program on `PATH`, or relative to the main checkout. It defaults to the agent's name.
    /// Without a checkout it is not looked for, since a runner will start it.
    pub fn find(agent: &str, argv: &[String], home: Option<&Path>) -> Result<Launcher> {
        let Some(home) = home else { return Ok(Launcher::default()) };
        let program = argv.first().map_or(agent, String::as_str);
        let program = which::which_in(program, std::env::var_os("PATH"), home).map_err(|_| {
            let message =
                format!("agent `{agent}` cannot start: `{program}` is not installed, or not executable");
            failure(message, "install it, or choose another `agent` in .crank/config.toml")
        })?;
        Ok(Launcher { program, args: argv.iter().skip(1).cloned().collect() })
    }

    /// Returns the start of a built-in agent's command line.
    pub fn begin(&self, request: &Request) -> Invocation {
        Invocation {
            program: self.program.clone(),
            args: self.args.clone(),
            is_full_screen: true,
            has_hooks: request.harness.is_some(),
            ..Invocation::default()
        }
    }
}
