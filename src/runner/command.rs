//! Starting a run's commands from a plain description, and running `setup` and `check` to their end.

use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs::File, time::Duration};

use anyhow::Result;

use super::Interrupt;
use crate::config::Config;
use crate::sys::clock::{self, AwakeClock};
use crate::sys::process::{self, IoMode, Job};
use crate::sys::{env, text};
use crate::task::Task;

const OUTPUT_LINES: usize = 60;

/// What to run. It says nothing of where, so the same description serves any worktree.
#[derive(Clone, Debug)]
pub struct CommandSpec {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, OsString)>,
    pub io_mode: IoMode,
}

/// How a `setup` or a `check` has failed.
#[derive(Debug)]
pub struct ScriptFailure {
    /// Such as `failed with exit code 1`.
    pub how: String,
    pub timed_out: bool,
    /// The end of its output.
    pub output: String,
}

impl CommandSpec {
    pub fn shell(script: &str, io_mode: IoMode) -> CommandSpec {
        CommandSpec {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into()],
            env: Vec::new(),
            io_mode,
        }
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.to_owned(), value.into()));
    }

    /// Starts it in the worktree `dir`. Recovery finds its processes by `mark`.
    pub fn start(self, dir: &Path, mark: &str, log: File) -> Result<Job> {
        let mut command = process::command(self.program);
        command.args(self.args).envs(self.env);
        command.current_dir(dir).env("PWD", dir).env("PATH", env::path_with_binaries());
        Job::start(command, self.io_mode, mark, log)
    }
}

/// The command that proves a task's work: its own, else the config's.
pub fn check_command<'a>(config: &'a Config, task: &'a Task) -> Option<&'a str> {
    task.check.as_deref().or(config.check.as_deref())
}

/// Waits for a `setup` or a `check`, then stops all its processes. `wait` sleeps for at most the given time.
pub fn finish_script(
    mut job: Job,
    config: &Config,
    mut wait: impl FnMut(Duration) -> Result<(), Interrupt>,
) -> Result<Result<(), ScriptFailure>> {
    let limit = config.limits.check.0;
    let mut clock = AwakeClock::start();
    let waited = loop {
        let status = job.poll();
        let (None, Some(left)) = (status, limit.checked_sub(clock.read())) else { break Ok(status) };
        if let Err(interrupt) = wait(left) {
            break Err(interrupt);
        }
    };
    job.stop()?;
    let status = waited?;
    let how = match status {
        Some(status) if status.success() => return Ok(Ok(())),
        Some(status) => format!("failed with {}", process::describe_exit(status)),
        None => format!("timed out after {}", clock::brief(limit)),
    };
    let output = text::last_lines(&job.last_output(), OUTPUT_LINES);
    Ok(Err(ScriptFailure { how, timed_out: status.is_none(), output }))
}
