//! Takes the terminal back from a shell that was killed, and so could not return it.

use std::{io, time::Duration};

use rustix::process::{getpgrp, test_kill_process_group};
use rustix::termios::{self, OptionalActions, Termios};

use crate::sys::{clock, terminal};

/// How long the shell's last processes may take to be reaped.
const REAP_TIMEOUT: Duration = Duration::from_secs(1);

/// Holds the terminal's settings, if this process had the keyboard. Drop it once no child is waited for any more.
pub struct TerminalGuard(Option<Termios>);

impl TerminalGuard {
    pub fn save() -> TerminalGuard {
        TerminalGuard(termios::tcgetattr(io::stdin()).ok().filter(|_| terminal::has_keyboard()))
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        let Some(settings) = self.0.as_ref().filter(|_| !terminal::has_keyboard()) else { return };
        super::reap_helpers();
        // A live owner is the user's own shell, which has put this process in the background.
        let is_abandoned = || test_kill_process_group(termios::tcgetpgrp(io::stdin()).ok()?).err();
        if clock::poll_until(REAP_TIMEOUT, is_abandoned).is_none() {
            return;
        }
        // SAFETY: ignoring a signal needs no handler. Otherwise the next call would stop this process.
        let before = unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
        let _ = termios::tcsetpgrp(io::stdin(), getpgrp());
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Flush, settings);
        // SAFETY: it is the action that the signal has just had.
        unsafe { libc::signal(libc::SIGTTOU, before) };
    }
}
