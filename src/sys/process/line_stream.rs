//! Runs a long-lived command, and reads its output line by line as it comes.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::{thread, time::Duration};

use anyhow::{Context, Result};

use super::{
    Child, ProcessId, in_new_session, reap,
    tree::{Seen, Tree},
};
use crate::sys::{env, text, waker::WakeHandle};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: u64 = 1 << 20;
/// A command that is this many lines ahead of its reader has to wait.
const BACKLOG: usize = 256;
const MAX_STDERR_BYTES: usize = 2048;
const MAX_STDERR_LINES: usize = 4;
/// The pipes close with the last process of the tree, unless one has escaped from it.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// A running command. All of its processes are stopped on drop.
pub struct LineStream {
    child: Child,
    tree: Tree,
    lines: Receiver<Vec<u8>>,
    stderr_tail: Receiver<Vec<u8>>,
}

fn next_line(from: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    from.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
    if !line.ends_with(b"\n") {
        from.skip_until(b'\n').ok()?;
    }
    Some(line)
}

fn tail(mut from: impl Read) -> Vec<u8> {
    let mut tail = Vec::new();
    let mut chunk = [0; MAX_STDERR_BYTES];
    while let Ok(length @ 1..) = from.read(&mut chunk) {
        tail.extend(&chunk[..length]);
        tail.drain(..tail.len().saturating_sub(MAX_STDERR_BYTES));
    }
    tail
}

impl LineStream {
    /// Starts the command, and wakes `wake_handle` for each line. All its processes inherit `mark`.
    pub fn start(mut command: Command, mark: &str, wake_handle: WakeHandle) -> Result<LineStream> {
        command.env(env::MARK, mark).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        in_new_session(&mut command);
        let mut child = Child::spawn(&mut command)?;
        let (line_sender, lines) = mpsc::sync_channel(BACKLOG);
        let (tail_sender, stderr_tail) = mpsc::channel();

        let tree = Tree {
            root: ProcessId::of(child.pid()),
            mark: Some(mark.to_owned()),
            adopted: false,
            seen: Seen::in_session(child.pid()),
        };
        let (stdout, stderr) =
            child.inner.stdout.take().zip(child.inner.stderr.take()).context("no pipes")?;
        let stream = LineStream { child, tree, lines, stderr_tail };
        thread::Builder::new().spawn(move || tail_sender.send(tail(stderr)))?;
        thread::Builder::new().spawn(move || {
            let mut stdout = BufReader::new(stdout);
            while next_line(&mut stdout).is_some_and(|line| line_sender.send(line).is_ok()) {
                wake_handle.wake();
            }
        })?;
        Ok(stream)
    }

    /// Returns the first process's status, once only. The caller must be waiting for no other child.
    pub fn poll(&mut self) -> Option<ExitStatus> {
        reap(Some(self.child.pid())).inspect(|&status| self.child.log.exit(status))
    }

    /// Returns a batch of the pending lines, which is empty only if there are none.
    pub fn lines(&self) -> Vec<Vec<u8>> {
        self.lines.try_iter().take(BACKLOG).collect()
    }

    /// Stops all of its processes, and returns the remaining lines.
    pub fn finish(&mut self) -> Result<Vec<Vec<u8>>> {
        self.tree.stop()?;
        let next = || self.lines.recv_timeout(CLOSE_TIMEOUT).ok();
        Ok(std::iter::from_fn(next).take(BACKLOG * BACKLOG).collect())
    }

    /// Returns the end of its standard error, after [`LineStream::finish`].
    pub fn stderr_tail(&self) -> String {
        let tail = self.stderr_tail.recv_timeout(CLOSE_TIMEOUT).unwrap_or_default();
        text::last_lines(&text::from_terminal(&tail), MAX_STDERR_LINES)
    }
}

impl Drop for LineStream {
    fn drop(&mut self) {
        let _ = self.tree.stop();
    }
}
