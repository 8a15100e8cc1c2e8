//! Confines `setup`, `check` and `accept` with bubblewrap, or with the user's own wrapper.
//!
//! All of it works on plain values, in a linked worktree or in a clone.

mod advice;
mod layout;
mod mounts;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

pub use self::advice::{Failure, hidden_programs};
pub use self::layout::{Paths, expand};
pub use self::mounts::{Access, Mounts};
use super::command::CommandSpec;
use crate::config::{Network, Sandbox};
use crate::error::failure;
use crate::sys::process::{self, IoMode};

const BUBBLEWRAP: &str = "bwrap";
/// With its own process ids, all that is inside ends with the command, or with the process that started it.
const ISOLATION: [&str; 5] = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"];
const TRIAL_TIMEOUT: Duration = Duration::from_mins(1);
/// A wrapper that loses the arguments or the exit code would make every check pass.
const TRIAL_SCRIPT: &str = "echo 'it  runs'; exit 7";
const TRIAL_OUTPUT: &str = "it  runs";
const TRIAL_CODE: i32 = 7;

/// The context of every error here. It is no fault of the task, nor of the base.
#[derive(Debug, thiserror::Error)]
#[error("the sandbox cannot start")]
pub struct Unavailable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Setup,
    /// A check or an `accept`.
    Check,
}

impl Purpose {
    fn has_network(self, network: Network) -> bool {
        match network {
            Network::All => true,
            Network::Setup => self == Purpose::Setup,
            Network::None => false,
        }
    }
}

/// The program and arguments that go before a command.
struct Launcher {
    program: PathBuf,
    args: Vec<String>,
    /// What bubblewrap shows. A wrapper decides that by itself.
    mounts: Option<Mounts>,
}

/// Returns `spec` as it runs in the sandbox, which has just been seen to work. Without a sandbox it is unchanged.
pub fn wrap(
    spec: CommandSpec,
    settings: &Sandbox,
    purpose: Purpose,
    worktree: &Path,
    extra: &Paths,
) -> Result<CommandSpec> {
    if !settings.enabled {
        return Ok(spec);
    }
    Launcher::tried(settings, purpose, Some(worktree), extra)?.wrap(spec).context(Unavailable)
}

/// Fails with the cause and the fix if a sandbox is asked for and does not work.
pub fn probe(settings: &Sandbox) -> Result<()> {
    if !settings.enabled {
        return Ok(());
    }
    Launcher::tried(settings, Purpose::Check, None, &Paths::default()).map(drop)
}

/// Says which settings may cure a command that has failed. Fails if the sandbox itself no longer works.
pub fn diagnose(
    failure: &Failure,
    settings: &Sandbox,
    purpose: Purpose,
    worktree: &Path,
    extra: &Paths,
) -> Result<Option<String>> {
    if !settings.enabled {
        return Ok(None);
    }
    Ok(Some(match Launcher::tried(settings, purpose, Some(worktree), extra)?.mounts {
        Some(mounts) => advice::of(failure, &mounts, purpose.has_network(settings.network)),
        None => "It ran through `sandbox.command`, whose own settings decide what it can reach.".to_owned(),
    }))
}

/// Returns what bubblewrap shows of this machine, apart from a worktree.
pub fn mounts(settings: &Sandbox) -> Result<Mounts> {
    layout::of(settings, None, &Paths::default())
}

/// Whether a program is bubblewrap's own, which may outlive the command by a moment.
pub fn is_own_program(settings: &Sandbox, program: &str) -> bool {
    settings.enabled && program == BUBBLEWRAP
}

fn find_bubblewrap() -> Result<PathBuf> {
    if !cfg!(target_os = "linux") {
        let hint = "set `sandbox.command` to a wrapper such as srt, or set `sandbox.enabled = false`";
        return Err(failure("bubblewrap runs only on Linux", hint));
    }
    let hint = "install the package bubblewrap, or set `sandbox.enabled = false`";
    which::which(BUBBLEWRAP).map_err(|_| failure("bwrap is not installed, or not on PATH", hint))
}

fn find_wrapper(name: &str) -> Result<PathBuf> {
    let missing = || {
        failure(format!("{name} is not installed, or not on PATH"), "install it, or fix `sandbox.command`")
    };
    let path = if name.contains('/') { expand("command", name)? } else { name.into() };
    which::which(path).map_err(|_| missing())
}

impl Launcher {
    fn tried(
        settings: &Sandbox,
        purpose: Purpose,
        worktree: Option<&Path>,
        extra: &Paths,
    ) -> Result<Launcher> {
        let dir = worktree.map_or_else(std::env::temp_dir, Path::to_owned);
        Launcher::new(settings, purpose, worktree, extra)
            .and_then(|launcher| launcher.try_in(&dir).map(|()| launcher))
            .context(Unavailable)
    }

    /// The program is looked up here, since a command's own `PATH` leads into the worktree.
    fn new(settings: &Sandbox, purpose: Purpose, worktree: Option<&Path>, extra: &Paths) -> Result<Launcher> {
        if let Some((name, args)) = settings.command.split_first() {
            return Ok(Launcher { program: find_wrapper(name)?, args: args.to_vec(), mounts: None });
        }
        let program = find_bubblewrap()?;
        let mounts = layout::of(settings, worktree, extra)?;
        let mut args = Vec::from(ISOLATION.map(str::to_owned));
        args.extend(purpose.has_network(settings.network).then(|| "--share-net".to_owned()));
        args.extend(layout::SOCKET_VARIABLES.iter().flat_map(|name| ["--unsetenv", name]).map(str::to_owned));
        args.extend(mounts.arguments()?);
        args.extend([
            "--chdir".to_owned(),
            mounts::argument(worktree.unwrap_or(Path::new("/")))?,
            "--".to_owned(),
        ]);
        Ok(Launcher { program, args, mounts: Some(mounts) })
    }

    fn wrap(&self, spec: CommandSpec) -> Result<CommandSpec> {
        let args = [self.args.clone(), vec![mounts::argument(&spec.program)?], spec.args].concat();
        Ok(CommandSpec { program: self.program.clone(), args, ..spec })
    }

    fn try_in(&self, dir: &Path) -> Result<()> {
        let spec = self.wrap(CommandSpec::shell(TRIAL_SCRIPT, IoMode::Quiet))?;
        let output = process::capture(spec.command(dir, &Default::default()), b"", TRIAL_TIMEOUT)?;
        if output.code() == Some(TRIAL_CODE) && output.text().contains(TRIAL_OUTPUT) {
            return Ok(());
        }
        let hint = match self.mounts {
            Some(_) => {
                "bubblewrap needs user namespaces, which a container or AppArmor may forbid; allow them \
                 (see docs/agents.md#the-sandbox), or set `sandbox.enabled = false`"
            }
            None => "`sandbox.command` must run the arguments that follow it, and exit with their exit code",
        };
        Err(failure(format!("{} failed a test run: {}", self.program.display(), output.error_text()), hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn who_has_the_network() {
        let rows =
            [(Network::All, [true, true]), (Network::Setup, [true, false]), (Network::None, [false, false])];
        for (network, expected) in rows {
            assert_eq!([Purpose::Setup, Purpose::Check].map(|it| it.has_network(network)), expected);
        }
    }
}
