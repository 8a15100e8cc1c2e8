//! Relays a job's output to the worker's pane and the log, and the user's keys to the job.

use std::io::{self, PipeReader, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs::File, num::NonZeroU16};

use rustix::event::{PollFd, PollFlags, poll};

use super::key_tracker::KeyTracker;
use crate::sys::{console, terminal::Size};

const MAX_TAIL_BYTES: usize = 32 * 1024;
/// One job that prints without end must not fill the disk.
const MAX_LOG_BYTES: u64 = 16 * 1024 * 1024;

/// Answers a job's terminal queries when the worker has no terminal. Full-screen programs wait for that.
#[derive(Default)]
pub(super) struct QueryReplies(Vec<u8>);

impl vt100::Callbacks for QueryReplies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        lead: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        end: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (lead, params, end) {
            (None, [[6]], 'n') => self.0.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes()),
            (None, _, 'c') => self.0.extend(b"\x1b[?1;2c"),
            _ => {}
        }
    }
}

/// What has been relayed so far. The relay thread and the job's owner share it.
#[derive(Default)]
pub(super) struct Traffic {
    pub bytes: u64,
    pub tail: Vec<u8>,
    pub screen: Option<vt100::Parser<QueryReplies>>,
    pub keys: KeyTracker,
    pub unsent_input: Vec<u8>,
}

#[derive(Clone, Default)]
pub(super) struct SharedTraffic(Arc<Mutex<Traffic>>);

impl SharedTraffic {
    pub fn get(&self) -> MutexGuard<'_, Traffic> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Traffic {
    /// Keeps a copy of the job's screen at this size from now on.
    pub fn emulate(&mut self, size: Size) {
        let [rows, columns] = [size.rows, size.columns].map(|it| it.try_into().unwrap_or(NonZeroU16::MIN));
        let new = || vt100::Parser::new_with_callbacks(rows, columns, 0, QueryReplies::default());
        self.screen.get_or_insert_with(new).screen_mut().set_size(rows, columns);
    }

    /// Returns how many bytes the job has printed so far.
    fn record_output(&mut self, output: &[u8], answer_queries: bool) -> u64 {
        self.bytes += output.len() as u64;
        self.tail.extend(output);
        if self.tail.len() > 2 * MAX_TAIL_BYTES {
            self.tail.drain(..self.tail.len() - MAX_TAIL_BYTES);
        }
        if let Some(screen) = &mut self.screen {
            screen.process(output);
            let replies = std::mem::take(&mut screen.callbacks_mut().0);
            // A job that asks and never reads must not fill the memory.
            if answer_queries && self.unsent_input.len() < MAX_TAIL_BYTES {
                self.unsent_input.extend(replies);
            }
        }
        self.bytes
    }
}

pub(super) struct Relay {
    /// A pipe or the master of a pseudo-terminal, set not to block.
    pub job: File,
    /// Closed once all of the job's processes are gone.
    pub finish: PipeReader,
    pub traffic: SharedTraffic,
    pub log: Option<File>,
    pub show: bool,
    pub keyboard: bool,
}

impl Relay {
    pub fn run(mut self) {
        let mut buffer = [0; 16 * 1024];
        let mut finishing = false;
        loop {
            match self.job.read(&mut buffer) {
                Ok(length @ 1..) => self.pass_output(&buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !finishing => {}
                _ => break,
            }
            finishing = finishing || self.wait(&mut buffer);
        }
        let traffic = self.traffic.get();
        if traffic.bytes > MAX_LOG_BYTES
            && let Some(log) = &mut self.log
        {
            let _ = log.write_all(&[b"\n[output truncated; it ended with]\n", &traffic.tail[..]].concat());
        }
    }

    fn pass_output(&mut self, output: &[u8]) {
        let total = self.traffic.get().record_output(output, !self.keyboard);
        if total <= MAX_LOG_BYTES
            && let Some(log) = &mut self.log
        {
            let _ = log.write_all(output);
        }
        if self.show {
            console::write_stderr(output);
        }
    }

    /// Waits for more output, and passes input on meanwhile. Returns `true` once it is time to finish.
    fn wait(&mut self, buffer: &mut [u8]) -> bool {
        let has_input = !self.traffic.get().unsent_input.is_empty();
        let job_events = if has_input { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        let stdin = rustix::stdio::stdin();
        let mut fds = [
            PollFd::new(&self.finish, PollFlags::IN),
            PollFd::new(&self.job, job_events),
            PollFd::new(&stdin, PollFlags::IN),
        ];
        let _ = poll(&mut fds[..if self.keyboard { 3 } else { 2 }], None);
        let [finish, _, keys] = fds.map(|fd| !fd.revents().is_empty());
        let mut traffic = self.traffic.get();
        if keys {
            match rustix::io::read(stdin, &mut *buffer) {
                Ok(length @ 1..) => {
                    traffic.unsent_input.extend(&buffer[..length]);
                    traffic.keys.record(&buffer[..length]);
                }
                Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => {}
                _ => self.keyboard = false,
            }
        }
        if !traffic.unsent_input.is_empty() {
            let sent = self.job.write(&traffic.unsent_input).unwrap_or(0);
            traffic.unsent_input.drain(..sent);
        }
        finish
    }
}
