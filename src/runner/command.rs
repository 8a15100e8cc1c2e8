//! Starting a run's commands from a plain description, and running `setup` and `check` to their end.

use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs::File, process::Command, time::Duration};

use anyhow::Result;

use super::Interrupt;
use crate::agent::Invocation;
use crate::config::Config;
use crate::sys::clock::{self, AwakeClock};
use crate::sys::env;
use crate::sys::process::{self, IoMode, Job};
use crate::task::Task;

/// What to run. It says nothing of where, so the same description serves any worktree.
#[derive(Clone, Debug)]
pub struct CommandSpec {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: env::Changes,
    pub io_mode: IoMode,
}

/// How a `setup` or a `check` has ended.
#[derive(Debug)]
pub struct ScriptEnd {
    /// Such as `failed with exit code 1`.
    pub failure: Option<String>,
    /// The programs that it left running, which have been stopped.
    pub stopped: Vec<String>,
}

impl CommandSpec {
    pub fn shell(script: &str, io_mode: IoMode) -> CommandSpec {
        let args = vec!["-c".into(), script.into()];
        CommandSpec { program: "/bin/sh".into(), args, env: env::Changes::default(), io_mode }
    }

    pub fn of_agent(invocation: Invocation, io_mode: IoMode) -> CommandSpec {
        let Invocation { program, args, env, .. } = invocation;
        let mut spec = CommandSpec { program, args, env: env::Changes::default(), io_mode };
        for (name, value) in env {
            spec.set_env(&name, value);
        }
        spec
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.set(name, value);
    }

    /// Returns it as a command in `dir`, with its own variables over `env`.
    pub fn command(self, dir: &Path, env: &env::Changes) -> Command {
        let mut command = process::command(self.program);
        command.args(self.args).current_dir(dir);
        env.apply(&mut command);
        self.env.apply(&mut command);
        command
    }

    /// Starts it in the worktree `dir`. Recovery finds its processes by `mark`.
    pub(super) fn start(self, dir: &Path, env: &env::Changes, mark: &str, log: File) -> Result<Job> {
        let io_mode = self.io_mode;
        Job::start(self.command(dir, env), io_mode, mark, log)
    }
}

/// The command that proves a task's work: its own, else the config's.
pub fn check_command<'a>(config: &'a Config, task: &'a Task) -> Option<&'a str> {
    task.check.as_deref().or(config.check.as_deref())
}

/// Waits for a `setup` or a `check`, then stops all its processes. `wait` sleeps for at most the given time.
pub(super) fn finish_script(
    mut job: Job,
    config: &Config,
    mut wait: impl FnMut(Duration) -> Result<(), Interrupt>,
) -> Result<ScriptEnd> {
    let limit = config.limits.check.0;
    let mut clock = AwakeClock::start();
    let waited = loop {
        let status = job.poll();
        let (None, Some(left)) = (status, limit.checked_sub(clock.read())) else { break Ok(status) };
        if let Err(interrupt) = wait(left) {
            break Err(interrupt);
        }
    };
    let stopped = job.left_running()?;
    job.stop()?;
    let failure = match waited? {
        Some(status) if status.success() => None,
        Some(status) => Some(format!("failed with {}", process::describe_exit(status))),
        None => Some(format!("timed out after {}", clock::brief(limit))),
    };
    Ok(ScriptEnd { failure, stopped })
}
