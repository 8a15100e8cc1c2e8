//! Supervises a long-lived child: an agent, a check, a setup or a task's command.

use std::io::{self, PipeWriter, Write};
use std::process::{Command, ExitStatus};
use std::{fs::File, thread::JoinHandle, time::Duration};

use anyhow::Result;

use super::ProcessId;
use super::local::{CpuTime, LocalProcesses, Processes};
use super::relay::{Relay, SharedTraffic};
use crate::sys::terminal::{self, SavedMode, Size};
use crate::sys::{console, text};

/// How a job is connected to the worker's pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IoMode {
    /// No input and no terminal. Its output is shown and logged.
    Piped,
    /// No input and no terminal. Its output is only logged.
    Quiet,
    /// A terminal of its own, with the user's keys. Its output is shown and logged.
    Terminal,
    /// The same, but only its last screen is logged: the redraws of a full-screen program are noise.
    FullScreen,
}

impl IoMode {
    /// Returns the size of the terminal that a job gets in this mode, if it gets one.
    pub fn terminal_size(self) -> Option<Size> {
        matches!(self, IoMode::Terminal | IoMode::FullScreen).then(terminal::size_for_child)
    }
}

pub struct Job {
    processes: Box<dyn Processes>,
    io_mode: IoMode,
    /// Where its keys go, and the size that it has last been given.
    terminal: Option<(File, Size)>,
    raw_mode: Option<SavedMode>,
    traffic: SharedTraffic,
    relay: Option<(JoinHandle<()>, PipeWriter)>,
    log: File,
    /// The screen from before it was stopped, since stopping makes a program clear it.
    last_screen: Option<String>,
}

impl Job {
    /// Starts a job on this machine. See [`LocalProcesses::start`] for `mark`.
    pub fn start(command: Command, io_mode: IoMode, mark: &str, log: File) -> Result<Job> {
        let size = io_mode.terminal_size();
        let (processes, stream) = LocalProcesses::start(command, size, mark)?;
        Job::attach(Box::new(processes), stream, io_mode, size, log)
    }

    /// Connects processes that have just been started to the pane. `stream` has their output, and takes their keys.
    pub fn attach(
        processes: Box<dyn Processes>,
        stream: File,
        io_mode: IoMode,
        size: Option<Size>,
        log: File,
    ) -> Result<Job> {
        let traffic = SharedTraffic::default();
        let (finish, finisher) = io::pipe()?;
        rustix::io::ioctl_fionbio(&stream, true)?;
        if let Some(size) = size {
            traffic.get().emulate(size);
        }
        let terminal = size.map(|size| stream.try_clone().map(|keys| (keys, size))).transpose()?;
        let keyboard = size.is_some() && terminal::has_keyboard();
        let show = keyboard || matches!(io_mode, IoMode::Piped | IoMode::Terminal);
        let live_log = if io_mode == IoMode::FullScreen { None } else { Some(log.try_clone()?) };
        let relay = Relay { job: stream, finish, traffic: traffic.clone(), log: live_log, show, keyboard };
        let raw_mode = if keyboard { Some(SavedMode::enter_raw()?) } else { None };
        let relay = Some((std::thread::Builder::new().spawn(|| relay.run())?, finisher));
        Ok(Job { processes, io_mode, terminal, raw_mode, traffic, relay, log, last_screen: None })
    }

    pub fn process_id(&self) -> Option<&ProcessId> {
        self.processes.id()
    }

    pub fn cpu_time(&self) -> CpuTime {
        self.processes.cpu_time()
    }

    /// Returns the first process's status, once it has exited. Call it on every wake-up: it also passes on a
    /// resize.
    pub fn poll(&mut self) -> Option<ExitStatus> {
        if let Some((_, size)) = &mut self.terminal
            && *size != terminal::size_for_child()
        {
            *size = terminal::size_for_child();
            self.traffic.get().emulate(*size);
            self.processes.resize(*size);
        }
        self.processes.poll()
    }

    pub fn bytes_printed(&self) -> u64 {
        self.traffic.get().bytes
    }

    /// Returns the end of its output as plain text, or the last screen of a full-screen program.
    pub fn last_output(&self) -> String {
        let traffic = self.traffic.get();
        match (&self.last_screen, &traffic.screen) {
            (Some(screen), _) => screen.clone(),
            (None, Some(parser)) if self.io_mode == IoMode::FullScreen => parser.screen().contents(),
            _ => text::from_terminal(&traffic.tail),
        }
    }

    pub fn since_last_key(&self) -> Option<Duration> {
        self.traffic.get().keys.last_pressed.map(|at| at.elapsed())
    }

    /// Counts the user's keys that could answer a question. Keys that move or scroll do not count.
    pub fn key_count(&self) -> u64 {
        self.traffic.get().keys.count
    }

    /// Estimates how many characters the user has typed into it and not yet sent.
    pub fn draft(&self) -> usize {
        self.traffic.get().keys.draft
    }

    pub fn set_draft(&self, characters: usize) {
        self.traffic.get().keys.draft = characters;
    }

    pub fn takes_input(&self) -> bool {
        self.terminal.is_some()
    }

    /// Pastes one line without submitting it, and returns `false` if the job takes no input.
    pub fn paste(&self, line: &str) -> bool {
        let bracketed = self.traffic.get().screen.as_ref().is_some_and(|it| it.screen().bracketed_paste());
        let line = text::sanitize_line(line);
        self.send(&if bracketed { format!("\x1b[200~{line}\x1b[201~") } else { line.into_owned() })
    }

    pub fn press_enter(&self) -> bool {
        self.send("\r")
    }

    fn send(&self, keys: &str) -> bool {
        self.terminal.as_ref().is_some_and(|(stream, _)| (&*stream).write_all(keys.as_bytes()).is_ok())
    }

    /// Returns the programs that still run, once its first process has exited.
    pub fn left_running(&mut self) -> Result<Vec<String>> {
        self.processes.left_running()
    }

    /// Stops all of its processes, verifies that they are gone, and restores the pane.
    pub fn stop(&mut self) -> Result<()> {
        let Some((relay, finisher)) = self.relay.take() else { return Ok(()) };
        let last_screen = self.last_output();
        let exited = self.poll().is_some();
        let stopped = self.processes.stop();
        drop(finisher);
        // A survivor could print for ever, and keep the relay from finishing.
        if stopped.is_ok() {
            let _ = relay.join();
        }
        if self.io_mode == IoMode::FullScreen {
            let screen = if exited { self.last_output() } else { last_screen };
            let _ = writeln!(self.log, "{}", screen.trim_end());
            self.last_screen = Some(screen);
        }
        self.restore_pane();
        self.processes.log_exit();
        stopped
    }

    fn restore_pane(&mut self) {
        let traffic = self.traffic.get();
        if let Some(raw_mode) = self.raw_mode.take() {
            // Leaving the alternate screen moves the cursor, even where it was never entered.
            if traffic.screen.as_ref().is_some_and(|parser| parser.screen().alternate_screen()) {
                console::write_stderr(terminal::LEAVE_ALTERNATE_SCREEN.as_bytes());
            }
            console::write_stderr(terminal::RESET_MODES.as_bytes());
            if self.io_mode == IoMode::FullScreen {
                console::write_stderr(b"\x1b[999B\r\n");
            }
            drop(raw_mode);
        }
        if self.io_mode != IoMode::FullScreen && traffic.tail.last().is_some_and(|&last| last != b'\n') {
            if self.io_mode != IoMode::Quiet {
                console::write_stderr(b"\n");
            }
            let _ = self.log.write_all(b"\n");
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
