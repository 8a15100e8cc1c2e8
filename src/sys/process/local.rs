//! The processes of a job on this machine.

use std::process::{Command, ExitStatus, Stdio};
use std::{fs::File, io, time::Duration};

use anyhow::{Context, Result};
use rustix::process::{WaitId, WaitIdOptions};
use rustix::termios;

use super::tree::{Seen, Tree};
use super::{Child, ProcessId, in_new_session, platform, reap};
use crate::sys::env;
use crate::sys::terminal::{self, Size};

/// The CPU time that a job's live processes have used.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct CpuTime {
    pub all: Option<Duration>,
    /// That of those which have left its session, as an agent's tool commands do. `None` if there are none.
    pub tools: Option<Duration>,
}

/// A job's processes, wherever they run.
pub trait Processes {
    /// Returns the process that recovery has to stop.
    fn id(&self) -> Option<&ProcessId>;

    /// Returns the first process's status, once it has exited.
    fn poll(&mut self) -> Option<ExitStatus>;

    fn resize(&mut self, size: Size);

    fn cpu_time(&self) -> CpuTime;

    /// Returns the programs that still run, once the first process has exited.
    fn left_running(&mut self) -> Result<Vec<String>>;

    /// Stops all of them, and verifies that they are gone.
    fn stop(&mut self) -> Result<()>;

    /// Called once the pane is restored, since raw mode silences `CRANK_LOG`.
    fn log_exit(&self) {}
}

pub struct LocalProcesses {
    child: Child,
    pub tree: Tree,
    status: Option<ExitStatus>,
    pty: Option<File>,
}

impl LocalProcesses {
    /// Starts the command, on a terminal if that has a size. Returns the other end of its input and output too.
    /// All its processes inherit `mark`, by which recovery finds them if this process dies.
    pub fn start(mut command: Command, size: Option<Size>, mark: &str) -> Result<(LocalProcesses, File)> {
        let adopted = platform::adopt_orphans();
        let stream = File::from(match size {
            Some(size) => {
                terminal::give_pty(&mut command, size.into()).context("cannot open a pseudo-terminal")?
            }
            None => {
                let (reader, writer) = io::pipe()?;
                command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
                in_new_session(&mut command);
                reader.into()
            }
        });
        let pty = size.map(|_| stream.try_clone()).transpose()?;
        let child = Child::spawn(command.env(env::MARK, mark))?;
        let tree = Tree {
            root: ProcessId::of(child.pid()),
            mark: Some(mark.to_owned()),
            adopted,
            seen: Seen::in_session(child.pid()),
        };
        Ok((LocalProcesses { child, tree, status: None, pty }, stream))
    }

    /// With orphans adopted, having no child at all proves that nothing is left, with no look at other processes.
    fn has_surely_ended(&mut self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.poll().is_some() && self.tree.adopted && rustix::process::waitid(WaitId::All, peek).is_err()
    }
}

impl Processes for LocalProcesses {
    fn id(&self) -> Option<&ProcessId> {
        self.tree.root.as_ref()
    }

    fn poll(&mut self) -> Option<ExitStatus> {
        self.status = reap(Some(self.child.pid())).or(self.status);
        self.status
    }

    fn resize(&mut self, size: Size) {
        if let Some(pty) = &self.pty {
            let _ = termios::tcsetwinsize(pty, size.into());
        }
    }

    fn cpu_time(&self) -> CpuTime {
        let Ok(members) = self.tree.members() else { return CpuTime::default() };
        let tools =
            members.iter().filter(|entry| entry.session != self.child.pid()).map(|entry| entry.cpu_millis);
        CpuTime {
            all: Some(Duration::from_millis(members.iter().map(|entry| entry.cpu_millis).sum())),
            tools: tools.reduce(u64::saturating_add).map(Duration::from_millis),
        }
    }

    fn left_running(&mut self) -> Result<Vec<String>> {
        if self.poll().is_none() || self.has_surely_ended() { Ok(Vec::new()) } else { self.tree.programs() }
    }

    fn stop(&mut self) -> Result<()> {
        let stopped = if self.has_surely_ended() { Ok(()) } else { self.tree.stop() };
        self.poll();
        stopped
    }

    fn log_exit(&self) {
        if let Some(status) = self.status {
            self.child.log.exit(status);
        }
    }
}
