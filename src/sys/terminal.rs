//! Controls the terminal that crank runs in, and the pseudo-terminals that it gives to agents.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, Termios, Winsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl From<Size> for Winsize {
    fn from(Size { rows, columns }: Size) -> Winsize {
        Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
    }
}

/// Returns the size of the worker's own terminal, or a generous one if it has none.
pub(super) fn size_for_child() -> Size {
    size_of(io::stderr()).unwrap_or(Size { rows: 40, columns: 120 })
}

pub(in crate::sys) fn size_of(stream: impl AsFd) -> Option<Size> {
    let size = termios::tcgetwinsize(stream).ok().filter(|size| size.ws_col > 0)?;
    Some(Size { rows: size.ws_row, columns: size.ws_col })
}

/// Returns whether this process may read the keyboard. `crank worker &` may not.
pub fn has_keyboard() -> bool {
    io::stderr().is_terminal() && termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp())
}

/// Connects a command to the terminal where this process's own streams are pipes.
pub(super) fn attach(command: &mut Command) {
    let open_controlling = || std::fs::File::options().read(true).write(true).open("/dev/tty");
    if !io::stdin().is_terminal()
        && let Ok(tty) = open_controlling()
    {
        command.stdin(tty);
    }
    if !io::stdout().is_terminal() {
        command.stdout(open_controlling().map_or(Stdio::from(io::stderr()), Stdio::from));
    }
}

/// The terminal's settings, which are restored when this is dropped.
pub(super) struct SavedMode(Termios);

impl SavedMode {
    pub fn save() -> io::Result<SavedMode> {
        Ok(SavedMode(termios::tcgetattr(io::stdin())?))
    }

    /// Enters raw mode, in which the terminal interprets no key.
    pub fn enter_raw() -> io::Result<SavedMode> {
        let saved = SavedMode::save()?;
        let mut raw = saved.0.clone();
        raw.make_raw();
        // Flushing drops what was typed at an idle worker, which was not meant for this agent.
        termios::tcsetattr(io::stdin(), OptionalActions::Flush, &raw)?;
        Ok(saved)
    }
}

impl Drop for SavedMode {
    fn drop(&mut self) {
        // Flushing drops keys that were still meant for the agent, so that they pick nothing in the picker.
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}

pub(super) const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[?1049l";

/// Undoes what a killed full-screen program leaves on: held drawing, colours, a hidden cursor, mouse,
/// focus and paste reports, key modes and a scroll region.
pub(super) const RESET_MODES: &str = "\x1b[?2026l\x1b[0m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\
    \x1b[?1004l\x1b[?2004l\x1b[?1l\x1b>\x1b[>4m\x1b[?7h\x1b7\x1b[r\x1b8";

/// Makes a new pseudo-terminal the controlling terminal of `command`, and returns its master.
pub(super) fn give_pty(command: &mut Command, size: Winsize) -> io::Result<OwnedFd> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let name = pty::ptsname(&master, Vec::new())?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(name, flags, Mode::empty())?;
    termios::tcsetwinsize(&slave, size)?;
    command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
    let take_terminal = || {
        rustix::process::setsid()?;
        rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
        // tmux starts panes with these two ignored, and children would inherit that.
        for signal in [libc::SIGTTIN, libc::SIGTTOU] {
            // SAFETY: signal is async-signal-safe, and the default action needs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(take_terminal) };
    Ok(master)
}
