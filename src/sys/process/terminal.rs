//! The terminal that crank runs in, and the pseudo-terminals that it gives to agents.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::{fs::OpenOptionsExt, process::CommandExt};
use std::{num::NonZeroU16, process::Command};

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, Termios, Winsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl Size {
    /// The size of the worker's own terminal, or a roomy one where it has none.
    pub(super) fn for_child() -> Size {
        size_of(io::stderr()).unwrap_or(Size { rows: 40, columns: 120 })
    }

    pub(super) fn at_least_one(self) -> (NonZeroU16, NonZeroU16) {
        let positive = |length| NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN);
        (positive(self.rows), positive(self.columns))
    }

    pub(super) fn apply(self, pty: impl AsFd) -> io::Result<()> {
        let size = Winsize { ws_row: self.rows, ws_col: self.columns, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(termios::tcsetwinsize(pty, size)?)
    }
}

pub fn size_of(stream: impl AsFd) -> Option<Size> {
    let size = termios::tcgetwinsize(stream).ok().filter(|size| size.ws_col > 0)?;
    Some(Size { rows: size.ws_row, columns: size.ws_col })
}

/// Whether the keyboard is this process's to read. It is not for `crank worker &`.
pub fn has_keyboard() -> bool {
    io::stderr().is_terminal() && termios::tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp())
}

pub fn open_controlling() -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open("/dev/tty")
}

/// Gives a command the terminal where this process's own streams are pipes.
pub(super) fn attach(command: &mut Command) {
    if let Some(tty) = open_controlling().ok().filter(|_| !io::stdin().is_terminal()) {
        command.stdin(tty);
    }
    if !io::stdout().is_terminal() {
        match open_controlling() {
            Ok(tty) => command.stdout(tty),
            Err(_) => command.stdout(io::stderr()),
        };
    }
}

/// The terminal's settings, put back when this is dropped.
pub(super) struct SavedMode(Termios);

impl SavedMode {
    pub fn save() -> io::Result<SavedMode> {
        Ok(SavedMode(termios::tcgetattr(io::stdin())?))
    }

    /// Passes every key through unread from now on.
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
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}

pub(super) const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[?1049l";

/// Undoes what a killed full-screen program leaves on: held drawing, colours, a hidden cursor, mouse,
/// focus and paste reports, key modes and a scroll region.
pub(super) const RESET_MODES: &str = "\x1b[?2026l\x1b[0m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\
    \x1b[?1004l\x1b[?2004l\x1b[?1l\x1b>\x1b[>4m\x1b[?7h\x1b7\x1b[r\x1b8";

/// Makes a new pseudo-terminal the controlling terminal of `command`, and gives its other end.
pub(super) fn give_pty(command: &mut Command, size: Size) -> io::Result<OwnedFd> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let name = pty::ptsname(&master, Vec::new())?;
    let slave = OpenOptions::new()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open(&*name.to_string_lossy())?;
    size.apply(&slave)?;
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
