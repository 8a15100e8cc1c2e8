//! Supervises a long-lived child: an agent, a check, a setup or a task's command.

use std::io::{self, PipeWriter, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::{fs::File, thread::JoinHandle, time::Duration};

use anyhow::{Context, Result};
use rustix::process::{WaitId, WaitIdOptions};
use rustix::termios::{self, Winsize};

use super::relay::{Relay, SharedTraffic};
use super::{
    Child, ChildLog, ProcessId, in_new_session, platform, reap,
    tree::{Seen, Tree},
};
use crate::sys::terminal::{self, SavedMode};
use crate::sys::{console, env, text};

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

pub struct Job {
    child: Child,
    tree: Tree,
    status: Option<ExitStatus>,
    io_mode: IoMode,
    pty: Option<(File, Winsize)>,
    raw_mode: Option<SavedMode>,
    traffic: SharedTraffic,
    relay: Option<(JoinHandle<()>, PipeWriter)>,
    log: File,
    /// The screen from before it was stopped, since stopping makes a program clear it.
    last_screen: Option<String>,
}

impl Job {
    /// Starts a job. All its processes inherit `mark`, by which recovery finds them if this process dies.
    pub fn start(mut command: Command, io_mode: IoMode, mark: &str, log: File) -> Result<Job> {
        let adopted = platform::adopt_orphans();
        let traffic = SharedTraffic::default();
        let (output, pty) = if matches!(io_mode, IoMode::Terminal | IoMode::FullScreen) {
            let size = terminal::size_for_child();
            traffic.get().emulate(size);
            let master = terminal::give_pty(&mut command, size).context("cannot open a pseudo-terminal")?;
            (master.try_clone()?, Some((File::from(master), size)))
        } else {
            let (reader, writer) = io::pipe()?;
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
            in_new_session(&mut command);
            (reader.into(), None)
        };
        rustix::io::ioctl_fionbio(&output, true)?;
        let keyboard = pty.is_some() && terminal::has_keyboard();
        let show = keyboard || matches!(io_mode, IoMode::Piped | IoMode::Terminal);
        let live_log = if io_mode == IoMode::FullScreen { None } else { Some(log.try_clone()?) };
        let (finish, finisher) = io::pipe()?;
        let relay =
            Relay { job: output.into(), finish, traffic: traffic.clone(), log: live_log, show, keyboard };
        // Raw mode silences `CRANK_LOG`, so the start is logged before it and the exit after it.
        let child_log = ChildLog::start(&command);
        let raw_mode = if keyboard { Some(SavedMode::enter_raw()?) } else { None };
        let relay = Some((std::thread::Builder::new().spawn(|| relay.run())?, finisher));
        let child = Child::spawn_logged(child_log, command.env(env::MARK, mark))?;
        let tree = Tree {
            root: ProcessId::of(child.pid()),
            mark: Some(mark.to_owned()),
            adopted,
            seen: Seen::in_session(child.pid()),
        };
        Ok(Job { child, tree, status: None, io_mode, pty, raw_mode, traffic, relay, log, last_screen: None })
    }

    pub fn process_id(&self) -> Option<&ProcessId> {
        self.tree.root.as_ref()
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Returns the first process's status, once it has exited. Call it on every wake-up: it also passes on a
    /// resize.
    pub fn poll(&mut self) -> Option<ExitStatus> {
        self.status = reap(Some(self.child.pid())).or(self.status);
        if let Some((pty, size)) = &mut self.pty
            && *size != terminal::size_for_child()
        {
            *size = terminal::size_for_child();
            self.traffic.get().emulate(*size);
            let _ = termios::tcsetwinsize(pty, *size);
        }
        self.status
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
        self.pty.is_some()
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
        self.pty.as_ref().is_some_and(|(pty, _)| (&*pty).write_all(keys.as_bytes()).is_ok())
    }

    /// With orphans adopted, having no child at all proves that nothing is left, with no look at other processes.
    fn has_surely_ended(&mut self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.poll().is_some() && self.tree.adopted && rustix::process::waitid(WaitId::All, peek).is_err()
    }

    /// Returns the programs that still run, once its first process has exited.
    pub fn left_running(&mut self) -> Result<Vec<String>> {
        if self.poll().is_none() || self.has_surely_ended() { Ok(Vec::new()) } else { self.tree.programs() }
    }

    /// Stops all of its processes, verifies that they are gone, and restores the pane.
    pub fn stop(&mut self) -> Result<()> {
        let Some((relay, finisher)) = self.relay.take() else { return Ok(()) };
        let last_screen = self.last_output();
        let exited = self.poll().is_some();
        let none_left = self.has_surely_ended();
        let stopped = if none_left { Ok(()) } else { self.tree.stop() };
        self.poll();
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
        if let Some(status) = self.status {
            self.child.log.exit(status);
        }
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
