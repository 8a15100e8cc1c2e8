//! Writes to standard output and error, and never panics when the reader or the terminal has gone.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::{fs::FileType, io::Errno};

use super::{terminal, text, waker::WakeHandle};
use crate::error::{self, Exit};

/// Standard output was closed, as by `| head`. The program then ends quietly.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct ReaderGone;

/// Detects a closed standard output, for a command that may write nothing for a long time.
pub struct Reader(Arc<AtomicBool>);

impl Reader {
    /// Wakes `wake_handle` when the other end of standard output closes.
    pub fn watch(wake_handle: WakeHandle) -> Result<Reader> {
        let is_gone = Arc::new(AtomicBool::new(false));
        let reader = Reader(is_gone.clone());
        let kind = rustix::fs::fstat(io::stdout()).map(|stat| FileType::from_raw_mode(stat.st_mode));
        if matches!(kind, Ok(FileType::Fifo | FileType::Socket)) {
            std::thread::Builder::new().spawn(move || {
                let stdout = io::stdout();
                let mut fds = [PollFd::new(&stdout, PollFlags::HUP)];
                while poll(&mut fds, None) == Err(Errno::INTR) {}
                is_gone.store(fds[0].revents().intersects(PollFlags::ERR | PollFlags::HUP), Ordering::SeqCst);
                wake_handle.wake();
            })?;
        }
        Ok(reader)
    }

    pub fn require(&self) -> Result<(), ReaderGone> {
        if self.0.load(Ordering::SeqCst) { Err(ReaderGone) } else { Ok(()) }
    }
}

/// Writes a result unchanged. The caller must have sanitised it.
pub fn write(output: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints a sanitised result and a line break.
/// Reads all of standard input as text. `what` names it in an error.
/// It may quote code that is not UTF-8, which must not cost all the rest.
pub fn read_stdin(what: &str) -> Result<String> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut io::stdin(), &mut bytes)
        .with_context(|| format!("cannot read {what} from standard input"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn print(result: &str) -> Result<()> {
    write(text::sanitize(result) + "\n")
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    write(serde_json::to_string(value)? + "\n")
}

/// Prints a sanitised message to standard error.
pub fn say(message: &str) {
    write_stderr((text::sanitize(message) + "\n").as_bytes());
}

/// Prints like [`say`], in a style if standard error shows colour.
pub fn say_styled(style: Style, message: &str) {
    write_stderr((style.apply(&text::sanitize(message), wants_colour(&io::stderr())) + "\n").as_bytes());
}

/// Shows a child's own output.
pub fn write_stderr(output: &[u8]) {
    let _ = io::stderr().lock().write_all(output);
}

/// Returns whether a person reads standard output, and not a script.
pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Returns whether there is a terminal on which to ask a person.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks for one line, and returns `None` at the end of input.
pub fn ask(question: &str) -> Result<Option<String>> {
    write_stderr(format!("{} ", text::sanitize(question)).as_bytes());
    let mut answer = String::new();
    let length = io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok((length > 0).then(|| answer.trim().to_owned()))
}

/// Asks a yes-or-no question. Without a terminal nothing is asked, and the answer is no.
pub fn confirm(question: &str) -> Result<bool> {
    if !is_interactive() {
        return Ok(false);
    }
    let answer = ask(&format!("{question} [Y/n]"))?;
    Ok(answer.is_some_and(|answer| matches!(answer.to_lowercase().as_str(), "" | "y" | "yes")))
}

pub fn colour_allowed() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && colour_allowed()
}

/// Returns the width of standard output, if it is a terminal.
pub fn columns() -> Option<usize> {
    terminal::size_of(io::stdout()).map(|size| usize::from(size.columns))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Bad = 31,
    Good = 32,
    Warn = 33,
    Busy = 36,
}

impl Style {
    pub fn apply(self, text: &str, colour: bool) -> String {
        if colour && self != Style::Plain {
            format!("\x1b[{}m{text}\x1b[0m", self as u8)
        } else {
            text.into()
        }
    }
}

/// Prints the error, if any, and returns the exit code. Every `main` ends here.
pub fn report(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.is::<ReaderGone>() {
        return ExitCode::SUCCESS;
    }
    let message = format!("{error:#}");
    if !message.is_empty() {
        say(&format!("crank: {message}"));
    }
    if let Some(hint) = error::hint(&error) {
        say(&format!("hint: {hint}"));
    }
    ExitCode::from(Exit::of(&error) as u8)
}
