//! Runs a screen's action through the same `crank` command that a person would type.
//!
//! The command is a separate process, so a long check neither freezes the screen nor ends with it.

use std::{path::Path, process::Command};

use anyhow::Result;

use super::{action::Action, theme::Tone};
use crate::error;
use crate::sys::process::{self, DetachedCommand};
use crate::sys::{env, text};

/// A running `crank` command. Its exit wakes the screen, and dropping it leaves it running.
pub struct RunningAction<T> {
    pub action: Action,
    /// The alert, the row or the task that it was started on.
    pub subject: T,
    process: DetachedCommand,
}

#[derive(Clone, Debug)]
pub struct ActionResult {
    pub succeeded: bool,
    /// Everything that the command printed.
    pub output: String,
}

/// Returns the command `crank -C HOME`.
pub fn crank_in(home: &Path) -> Command {
    let mut crank = process::command(env::binary("crank"));
    crank.arg("-C").arg(home);
    // Pass the run's token on, so that an agent cannot use a screen to get round a refused command.
    crank.envs(env::get(env::RUN).map(|token| (env::RUN, token)));
    crank
}

impl<T> RunningAction<T> {
    /// Starts `crank ACTION -- ID [TEXT]` in the repository at `home`.
    pub fn start(action: Action, subject: T, home: &Path, id: &str, text: &str) -> Result<Self> {
        let mut crank = crank_in(home);
        crank.args(action.command()).args(["--", id]);
        if action.takes_text() && !text.is_empty() {
            crank.arg(text);
        }
        Ok(RunningAction { action, subject, process: DetachedCommand::start(crank)? })
    }

    /// Returns the result once the command has exited.
    pub fn poll(&mut self) -> Option<ActionResult> {
        let (succeeded, output) = match self.process.poll().transpose()? {
            Ok((status, output)) if output.is_empty() && !status.success() => {
                (false, format!("it ended with {}", process::describe_exit(status)))
            }
            Ok((status, output)) => (status.success(), String::from_utf8_lossy(&output).into_owned()),
            Err(error) => (false, error::describe(&error)),
        };
        Some(ActionResult { succeeded, output })
    }
}

impl ActionResult {
    /// Returns how to show the summary. One that names a command leaves something for the user to do.
    pub fn tone(&self) -> Tone {
        match self.succeeded {
            false => Tone::Bad,
            true if self.summary().contains("`crank ") => Tone::Warn,
            true => Tone::Good,
        }
    }

    /// Returns one line: the last line of output, or the error and its hint.
    pub fn summary(&self) -> String {
        let said = text::from_terminal(self.output.as_bytes());
        let said = said.trim_end();
        let error =
            said.rsplit_once("\ncrank: ").map(|(_, error)| error).or_else(|| said.strip_prefix("crank: "));
        match error {
            Some(error) if !self.succeeded => {
                text::sanitize_line(&error.replace("\nhint: ", "; ")).into_owned()
            }
            _ => text::last_lines(said, 1),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_summary_is_the_last_line_or_the_error() {
        for (succeeded, output, summary) in [
            (true, "a: checking\na: closed\n", "a: closed"),
            (false, "a: checking\ncrank: a has not landed\nhint: ask why\n", "a has not landed; ask why"),
            (false, "crank: no\n", "no"),
        ] {
            assert_eq!(super::ActionResult { succeeded, output: output.into() }.summary(), summary);
        }
    }
}
