//! A job's processes on a runner, as its worker sees them.

use std::os::unix::{net::UnixStream, process::ExitStatusExt};
use std::{fs::File, net::Shutdown, os::fd::OwnedFd, process::ExitStatus, rc::Rc, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};

use super::protocol::{FromRunner, Start, ToRunner};
use super::{Connection, Intake};
use crate::store::runners::Fence;
use crate::sys::process::{CpuTime, ProcessId, Processes};
use crate::sys::{terminal::Size, text};

/// How often a wait for the end of a job makes sure that the link is alive.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Stands in for the status of a job that could not be started or seen to its end.
const KILLED: i32 = 9;

pub struct RemoteProcesses {
    connection: Rc<Connection>,
    terminal: Arc<UnixStream>,
    /// `None` for anything but an attempt.
    intake: Option<Intake>,
    fence: Fence,
    cpu_time: CpuTime,
    status: Option<ExitStatus>,
    left_running: Vec<String>,
    failure: Option<anyhow::Error>,
}

impl RemoteProcesses {
    /// Starts a job, whose `fence` is up. Returns the other end of its input and output too.
    pub fn start(
        connection: Rc<Connection>,
        start: Start,
        intake: Option<Intake>,
        fence: Fence,
    ) -> Result<(RemoteProcesses, File)> {
        let (terminal, stream) = UnixStream::pair()?;
        let terminal = Arc::new(terminal);
        connection.set_terminal(Some(terminal.clone()));
        connection.sender.send(&ToRunner::Start(Box::new(start)));
        let (sender, keys) = (connection.sender.clone(), terminal.clone());
        std::thread::Builder::new().spawn(move || sender.relay(&*keys, || true))?;
        let processes = RemoteProcesses {
            connection,
            terminal,
            intake,
            fence,
            cpu_time: CpuTime::default(),
            status: None,
            left_running: Vec::new(),
            failure: None,
        };
        Ok((processes, OwnedFd::from(stream).into()))
    }

    fn is_over(&self) -> bool {
        self.status.is_some() || self.connection.loss().is_some()
    }

    fn handle(&mut self, message: FromRunner, file: Option<File>) -> Result<()> {
        match (message, &mut self.intake) {
            (FromRunner::Busy(cpu_time), _) => self.cpu_time = cpu_time,
            (FromRunner::Ended { status, left_running }, _) => {
                self.status = Some(ExitStatus::from_raw(status.unwrap_or(KILLED)));
                self.left_running = left_running.iter().map(|name| text::truncate(name, 40)).collect();
                self.connection.sender.send(&ToRunner::Saved);
            }
            (FromRunner::Failed(why), _) => {
                self.status = Some(ExitStatus::from_raw(KILLED));
                self.failure = Some(anyhow!("on the runner, {}", text::truncate(&why, 1000)));
            }
            (FromRunner::Closing { .. }, _) => {}
            (message, Some(intake)) => intake.take(message, file)?,
            (_, None) => anyhow::bail!("it sent a message that is valid only during an attempt"),
        }
        Ok(())
    }

    /// Handles the next message, and returns whether one came within `timeout`.
    fn receive(&mut self, timeout: Duration) -> bool {
        let Some((message, file)) = self.connection.receive(timeout) else { return false };
        if let Err(error) = self.handle(message, file) {
            self.connection.refuse(&format!("{error:#}"));
            self.failure = Some(error.context("crank rejected what the runner sent"));
        }
        true
    }
}

impl Processes for RemoteProcesses {
    fn id(&self) -> Option<&ProcessId> {
        self.connection.process.as_ref()
    }

    fn poll(&mut self) -> Option<ExitStatus> {
        while !self.is_over() && self.receive(Duration::ZERO) {}
        for receipt in self.intake.iter_mut().flat_map(|intake| intake.new_receipts().unwrap_or_default()) {
            self.connection.sender.send(&ToRunner::Receipt(receipt));
        }
        self.status.or(self.failure.as_ref().map(|_| ExitStatus::from_raw(KILLED)))
    }

    fn resize(&mut self, size: Size) {
        self.connection.sender.send(&ToRunner::Resize(size));
    }

    fn cpu_time(&self) -> CpuTime {
        self.cpu_time
    }

    fn left_running(&mut self) -> Result<Vec<String>> {
        Ok(self.left_running.clone())
    }

    /// Where the link is lost, the fence stands in for the proof that they are gone.
    fn stop(&mut self) -> Result<()> {
        if !self.is_over() {
            self.connection.sender.send(&ToRunner::Stop);
        }
        while !self.is_over() {
            self.receive(POLL_INTERVAL);
        }
        self.connection.set_terminal(None);
        let _ = self.terminal.shutdown(Shutdown::Both);
        match self.connection.loss().filter(|_| self.status.is_none()) {
            Some(loss) => self.fence.end_at(loss.quiet_at)?,
            None => self.fence.remove()?,
        }
        self.failure.take().map_or(Ok(()), Err)
    }
}
