//! Starts a short command in a session of its own, and waits for it.

use std::process::{Command, ExitStatus};
use std::{fs::File, io, os::unix::process::ExitStatusExt};

use rustix::process::{Pid, WaitOptions};

use super::{in_new_session, platform};

/// `streams` become its input, output and errors. The command must not have had its environment cleared.
pub(super) fn start(command: &mut Command, streams: [&File; 3]) -> io::Result<Pid> {
    if let Some(pid) = platform::start_without_fork(command, streams) {
        return Ok(pid);
    }
    let [stdin, stdout, stderr] = streams.map(File::try_clone);
    command.stdin(stdin?).stdout(stdout?).stderr(stderr?);
    in_new_session(command);
    command.spawn().map(|child| Pid::from_child(&child))
}

pub(super) fn wait(pid: Pid) -> io::Result<ExitStatus> {
    let ended = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()))?;
    ended
        .map(|(_, status)| ExitStatus::from_raw(status.as_raw()))
        .ok_or_else(|| io::ErrorKind::NotFound.into())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::sys::process::{self, capture};

    /// With a folder of its own, a command is forked.
    #[test]
    fn both_ways_give_the_same_start() {
        let script =
            r#"cat; echo "$ADDED ${HOME-gone}"; [ $(ps -o pgid= -p $$) = $$ ] && echo leads; kill -PIPE $$"#;
        for dir in [None, Some("/")] {
            let mut command = process::shell(script);
            command.env("ADDED", "added").env_remove("HOME");
            dir.map(|dir| command.current_dir(dir));
            let output = capture(command, b"input ", Duration::from_mins(1)).unwrap();
            assert_eq!(output.text(), "input added gone\nleads", "{dir:?}");
            assert_eq!(output.status.map(process::describe_exit).unwrap(), "signal 13", "{dir:?}");
        }
    }
}
