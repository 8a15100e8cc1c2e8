//! Runs a command to completion, within a time limit, and keeps what it printed.

use std::io::{self, Seek, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{fs::File, time::Duration};

use anyhow::Result;

use super::{Child, ProcessId, describe_exit, in_new_session, platform, tree::Tree};
use crate::sys::clock::{self, AwakeClock};
use crate::sys::{files, text};

const GIVE_UP_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub struct Limit<'a> {
    pub time: Duration,
    /// Is polled while the command runs. `true` stops the command early.
    pub give_up: &'a dyn Fn() -> bool,
}

impl From<Duration> for Limit<'_> {
    fn from(time: Duration) -> Self {
        Limit { time, give_up: &|| false }
    }
}

#[derive(Debug)]
pub struct Captured {
    /// The exit status, or `None` if the command had to be stopped.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    elapsed: Duration,
}

impl Captured {
    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    pub fn succeeded(&self) -> bool {
        self.code() == Some(0)
    }

    /// Returns standard output without its final line break.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.stdout);
        text.strip_suffix('\n').unwrap_or(&text).to_owned()
    }

    /// Returns why it failed: its last lines of output, or else its exit status.
    pub fn error_text(&self) -> String {
        let printed = if self.stderr.trim_ascii().is_empty() { &self.stdout } else { &self.stderr };
        let printed = text::last_lines(&text::from_terminal(printed), 12);
        match self.status {
            None => format!("timed out after {}\n{printed}", clock::brief(self.elapsed)).trim_end().into(),
            Some(status) if printed.is_empty() => describe_exit(status),
            Some(_) => printed,
        }
    }
}

pub(super) fn contents(mut file: File) -> io::Result<Vec<u8>> {
    file.rewind()?;
    files::read_open(file, 0, u64::MAX)
}

pub fn capture<'a>(command: Command, input: &[u8], limit: impl Into<Limit<'a>>) -> Result<Captured> {
    capture_up_to(command, input, limit.into(), u64::MAX)
}

/// Captures like [`capture`], and also stops a command once it has printed more than `max_bytes`.
pub fn capture_up_to(mut command: Command, input: &[u8], limit: Limit, max_bytes: u64) -> Result<Captured> {
    // Files, not pipes: a daemon that the command leaves behind would hold a pipe open for ever.
    let mut stdin = platform::scratch_file()?;
    let stdout = platform::scratch_file()?;
    let stderr = platform::scratch_file()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    in_new_session(&mut command);
    let mut child = Child::spawn(&mut command)?;
    let root = ProcessId::of(child.pid());
    let (sender, exited) = mpsc::channel();
    let wait = move || sender.send(child.inner.wait().inspect(|&status| child.log.exit(status)));
    std::thread::Builder::new().spawn(wait)?;
    let mut clock = AwakeClock::start();
    let size = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
    let must_stop = || size(&stdout) + size(&stderr) > max_bytes || (limit.give_up)();
    let status = loop {
        match exited.recv_timeout(GIVE_UP_INTERVAL.min(limit.time)) {
            Err(RecvTimeoutError::Timeout) if clock.read() < limit.time && !must_stop() => {}
            Err(_) => {
                Tree { root, ..Tree::default() }.stop()?;
                let _ = exited.recv();
                break None;
            }
            Ok(status) => break Some(status?),
        }
    };
    let elapsed = clock.read().min(limit.time);
    Ok(Captured { status, stdout: contents(stdout)?, stderr: contents(stderr)?, elapsed })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_gets_its_input_its_variables_a_session_and_sigpipe() {
        let script =
            r#"cat; echo "$ADDED ${HOME-gone}"; [ $(ps -o pgid= -p $$) = $$ ] && echo leads; kill -PIPE $$"#;
        let mut command = crate::sys::process::shell(script);
        command.env("ADDED", "added").env_remove("HOME");
        let output = capture(command, b"input ", Duration::from_mins(1)).unwrap();
        assert_eq!(output.text(), "input added gone\nleads");
        assert_eq!(output.status.map(describe_exit).unwrap(), "signal 13");
    }
}
