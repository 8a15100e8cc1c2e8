//! Holds off the machine's idle sleep.

use std::process::{ChildStdin, Stdio};

use super::{Child, command, in_new_session};
use crate::sys::env;

/// Each holds off sleep for as long as the command after it runs.
#[cfg(target_os = "macos")]
const INHIBITOR: [&str; 2] = ["caffeinate", "-i"];
#[cfg(not(target_os = "macos"))]
const INHIBITOR: [&str; 4] =
    ["systemd-inhibit", "--what=idle:sleep", "--who=crank", "--why=Tasks are running or queued"];

/// It lasts until this is dropped or the process dies: that closes a pipe, which ends the `cat` that is waited for.
pub struct Awake {
    _pipe: Option<ChildStdin>,
}

impl Awake {
    /// Does nothing on a machine that lacks the program, or refuses it.
    pub fn hold() -> Awake {
        let mut inhibitor = command(INHIBITOR[0]);
        inhibitor.args(&INHIBITOR[1..]).arg("cat").current_dir("/");
        inhibitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // This keeps it from being stopped with the processes of an attempt.
        inhibitor.env(env::DETACHED_FROM, std::process::id().to_string());
        in_new_session(&mut inhibitor);
        Awake { _pipe: Child::spawn(&mut inhibitor).ok().and_then(|mut child| child.inner.stdin.take()) }
    }
}
