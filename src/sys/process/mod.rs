//! Starts, observes and stops processes.

mod awake;
mod capture;
mod child_log;
mod detached;
mod foreground;
mod job;
mod key_tracker;
mod line_stream;
mod local;
mod relay;

pub mod terminal_guard;
pub mod tree;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;

use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{ffi::OsStr, time::Duration};

use anyhow::{Context, Result};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

pub use self::awake::Awake;
pub use self::capture::{Captured, Limit, capture, capture_up_to};
pub use self::job::{IoMode, Job};
pub use self::local::{CpuTime, LocalProcesses, Processes};
pub use self::{
    child_log::ChildLog, detached::DetachedCommand, foreground::Foreground, line_stream::LineStream,
};
use super::{env, terminal};
use crate::error::failure;

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

/// The result of a probe. One that failed is `Unknown`, and never `No`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Yes,
    No,
    Unknown,
}

/// Identifies one process uniquely, which a pid alone does not, since pids are reused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: i32,
    /// The start time in the platform's own unit. It is only ever compared.
    pub started: u64,
    pub boot: String,
}

/// One row of the process table.
struct Entry {
    pid: i32,
    parent: i32,
    session: i32,
    program: String,
    started: u64,
    is_zombie: bool,
    is_stopped: bool,
    /// This includes the children that it has waited for.
    cpu_millis: u64,
}

impl ProcessId {
    pub fn of(pid: i32) -> Option<ProcessId> {
        Some(ProcessId::of_entry(&platform::entry(pid).ok()??))
    }

    fn of_entry(entry: &Entry) -> ProcessId {
        ProcessId { pid: entry.pid, started: entry.started, boot: platform::boot_id().to_owned() }
    }

    /// Rounds as the process table does, because an older release may have stored a finer time.
    fn rounded_start(&self) -> u64 {
        self.started / platform::START_RESOLUTION * platform::START_RESOLUTION
    }

    pub fn current() -> Result<ProcessId> {
        ProcessId::of(rustix::process::getpid().as_raw_pid()).context("cannot read the process table")
    }

    /// Whether this process descends from it.
    pub fn is_ancestor(&self) -> bool {
        let parent_of =
            |pid: &i32| platform::entry(*pid).ok()?.map(|entry| entry.parent).filter(|parent| *parent > 1);
        let own_pid = rustix::process::getpid().as_raw_pid();
        std::iter::successors(Some(own_pid), parent_of).any(|pid| pid == self.pid)
            && self.alive() == Probe::Yes
    }

    /// Returns its row of the process table, unless it has ended.
    fn entry(&self) -> std::io::Result<Option<Entry>> {
        if self.boot != platform::boot_id() {
            return Ok(None);
        }
        Ok(platform::entry(self.pid)?.filter(|it| it.started == self.rounded_start() && !it.is_zombie))
    }

    pub fn alive(&self) -> Probe {
        match self.entry() {
            Ok(Some(_)) => Probe::Yes,
            Ok(None) => Probe::No,
            Err(_) => Probe::Unknown,
        }
    }

    /// Whether it is this process, or has started this one as a helper.
    pub fn is_self_or_starter(&self) -> bool {
        let starters = env::get(env::DETACHED_FROM).unwrap_or_default();
        self.pid.cast_unsigned() == std::process::id()
            || starters.split(' ').any(|id| id.parse() == Ok(self.pid))
    }

    /// Whether a signal has suspended it, as Ctrl-Z does.
    pub fn is_stopped(&self) -> bool {
        matches!(self.entry(), Ok(Some(entry)) if entry.is_stopped)
    }

    /// Whether it is neither known to have ended nor stopped.
    pub fn is_running(&self) -> bool {
        self.entry().map_or(true, |entry| entry.is_some_and(|entry| !entry.is_stopped))
    }

    /// Lets it continue, if it is stopped.
    pub fn resume(&self) {
        self.signal(Signal::CONT);
    }

    /// Asks it to quit.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
        self.resume();
    }

    fn signal(&self, signal: Signal) {
        if let Ok(Some(entry)) = self.entry() {
            tree::signal(&entry, signal);
        }
    }
}

/// Differs after each restart of the machine.
pub fn boot_id() -> &'static str {
    platform::boot_id()
}

/// Returns the processes whose program has a wanted name, each with its directory if that can be read. Use it
/// only to wait: a name is never a reason to kill a process.
pub fn running(is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(ProcessId, Option<PathBuf>)>> {
    let table = platform::Table::load().context("cannot read the process table")?;
    let wanted = table.entries().filter(|entry| is_wanted(&entry.program));
    Ok(wanted.map(|entry| (ProcessId::of_entry(&entry), table.directory(entry.pid))).collect())
}

/// Returns the pid of a process whose current directory is in `dir`, other than this one and a run's own.
pub fn occupant(dir: &Path) -> Result<Option<i32>> {
    let table = platform::Table::load().context("cannot read the process table")?;
    let own_pid = rustix::process::getpid().as_raw_pid();
    let is_inside = |pid| table.directory(pid).is_some_and(|it| it.starts_with(dir));
    Ok(table.pids().find(|&pid| pid != own_pid && is_inside(pid) && table.variable(pid, env::MARK).is_none()))
}

/// The variables that name a repository (`git rev-parse --local-env-vars`). If inherited, they override `-C`.
const GIT_LOCATION_VARS: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Returns a command that inherits neither another repository's nor another run's variables. Nor does it
/// inherit `CRANK_LOG`, whose lines would end up in an agent's hooks and in output that crank reads.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    #[expect(clippy::disallowed_methods, reason = "the only place that builds a command")]
    let mut command = Command::new(program);
    for name in GIT_LOCATION_VARS.iter().chain(&env::RUN_VARIABLES).chain(&[env::DETACHED_FROM, env::LOG]) {
        command.env_remove(name);
    }
    command.envs(env::directories());
    command
}

/// Returns the command `sh -c SCRIPT`.
pub fn shell(script: &str) -> Command {
    let mut command = command("/bin/sh");
    command.args(["-c", script]);
    command
}

/// Returns the path of a program that crank needs.
pub(super) fn require(program: &str, hint: &str) -> Result<PathBuf> {
    which::which(program).map_err(|_| failure(format!("{program} is not installed, or not on PATH"), hint))
}

/// Runs `program flag` and returns its version line. Fails if the program is missing or older than `oldest`.
pub(super) fn require_version(program: &str, flag: &str, oldest: [u32; 2]) -> Result<String> {
    let hint = format!("install {program} {}.{} or later with your package manager", oldest[0], oldest[1]);
    let mut command = command(require(program, &hint)?);
    command.arg(flag);
    let version = capture(command, b"", VERSION_TIMEOUT)?.text();
    let numbers: Vec<u32> = version.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
    if numbers.first_chunk().is_some_and(|found| *found < oldest) {
        return Err(failure(format!("{version} is too old"), hint));
    }
    Ok(version)
}

/// Gives the command no controlling terminal, so that a password prompt fails at once and does not hang.
fn in_new_session(command: &mut Command) {
    // SAFETY: setsid is async-signal-safe and touches no memory.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Starts a background helper, which is not killed at the end of an attempt.
pub fn detach(mut command: Command) -> Result<()> {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    spawn_detached(command).map(drop)
}

fn spawn_detached(mut command: Command) -> Result<Child> {
    command.stdin(Stdio::null());
    spawn_helper(command)
}

/// The three pipes of a helper, which lives until it ends by itself or is stopped.
pub struct Piped {
    pub id: Option<ProcessId>,
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

/// Starts a helper to talk to. It has no terminal, so that a prompt for a password fails and does not hang.
pub fn spawn_piped(mut command: Command) -> Result<Piped> {
    let ((input, stdin), (stdout, output), (stderr, errors)) = (io::pipe()?, io::pipe()?, io::pipe()?);
    command.stdin(input).stdout(output).stderr(errors);
    let mut child = spawn_helper(command)?;
    let id = ProcessId::of(child.pid());
    std::thread::Builder::new().spawn(move || child.inner.wait().map(|status| child.log.exit(status)))?;
    Ok(Piped { id, stdin, stdout, stderr })
}

fn spawn_helper(mut command: Command) -> Result<Child> {
    // A helper's own helper is adopted by the same worker once the one between them has ended.
    let earlier = env::get(env::DETACHED_FROM).map(|ids| format!(" {ids}")).unwrap_or_default();
    command.env(env::DETACHED_FROM, format!("{}{earlier}", std::process::id()));
    in_new_session(&mut command);
    Child::spawn(&mut command)
}

/// Like [`detach`], for a command that stays the parent of the daemons that it starts, where the platform allows.
/// They are then found by ancestry, even those that overwrite their environment, as databases do.
pub fn detach_as_parent(mut command: Command) -> Result<Option<ProcessId>> {
    let adopt = || {
        platform::adopt_orphans();
        Ok(())
    };
    // SAFETY: it makes only system calls, and touches no memory.
    unsafe { command.pre_exec(adopt) };
    Ok(ProcessId::of(spawn_detached(command)?.pid()))
}

/// A child process whose start has been logged.
struct Child {
    inner: std::process::Child,
    log: ChildLog,
}

impl Child {
    fn spawn(command: &mut Command) -> Result<Child> {
        let log = ChildLog::start(command);
        let inner = command.spawn().with_context(|| format!("cannot start {}", log.program))?;
        Ok(Child { inner, log })
    }

    fn pid(&self) -> i32 {
        self.inner.id().cast_signed()
    }
}

/// Logs a command, starts it and waits for it, with no time limit. Only piped streams are kept.
pub fn run(command: &mut Command) -> Result<std::process::Output> {
    let Child { inner, log } = Child::spawn(command)?;
    Ok(inner.wait_with_output().inspect(|output| log.exit(output.status))?)
}

/// Reaps all children that have exited, and returns the status of `wanted` if it is among them.
fn reap(wanted: Option<i32>) -> Option<ExitStatus> {
    let mut found = None;
    while let Ok(Some((pid, status))) = rustix::process::wait(rustix::process::WaitOptions::NOHANG) {
        if Some(pid.as_raw_pid()) == wanted {
            found = Some(ExitStatus::from_raw(status.as_raw()));
        }
    }
    found
}

/// Reaps helpers that have exited. Call it only in a process that waits for no child of its own.
pub fn reap_helpers() {
    reap(None);
}

/// Formats a status: `exit code 1`, `signal 9`.
pub fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exit code {code}"),
        None => format!("signal {}", status.signal().unwrap_or_default()),
    }
}

/// Runs `$VISUAL` or `$EDITOR` on a file, on the terminal even when standard output is a pipe.
pub fn edit(file: &Path) -> Result<()> {
    let editor = env::get("VISUAL").or_else(|| env::get("EDITOR")).unwrap_or_else(|| "vi".to_owned());
    // Like git, take the setting as shell text, so that it can carry flags.
    let mut command = shell(&format!("{editor} \"$@\""));
    command.arg("sh").arg(file);
    terminal::attach(&mut command);
    let status = run(&mut command)?.status;
    if status.success() {
        return Ok(());
    }
    let message = format!("the editor `{editor}` ended with {}", describe_exit(status));
    Err(failure(message, "set VISUAL or EDITOR to the editor you use"))
}
