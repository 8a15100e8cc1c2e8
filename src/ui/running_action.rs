//! Acting on a task from a screen, by running the very command that a person would type.
//!
//! The command is a process of its own, so a long check neither freezes the screen nor ends with it.

use std::path::Path;

use anyhow::Result;

use crate::error;
use crate::sys::process::{self, DetachedCommand};
use crate::sys::{env, text};

/// A running `crank` command. Its end wakes the screen; dropping it lets it run on.
pub struct RunningAction(DetachedCommand);

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Ended {
    pub succeeded: bool,
    /// All that it printed.
    pub output: String,
}

impl RunningAction {
    /// `crank COMMAND -- OPERANDS`, such as `["answer"]` and `[id, text]`, in the repository at `home`.
    pub fn start(home: &Path, command: &[&str], operands: &[&str]) -> Result<RunningAction> {
        let mut crank = process::command(env::binary("crank"));
        crank.arg("-C").arg(home).args(command).arg("--").args(operands);
        // What an agent may not do by a command, it may not do by a screen.
        crank.envs(env::get(env::RUN).map(|token| (env::RUN, token)));
        DetachedCommand::start(crank).map(RunningAction)
    }

    /// `None` while it runs.
    pub fn poll(&mut self) -> Option<Ended> {
        Some(match self.0.poll().transpose()? {
            Ok((status, output)) if output.is_empty() && !status.success() => Ended {
                succeeded: false,
                output: format!("it ended with {}", process::describe_exit(status)),
            },
            Ok((status, output)) => {
                Ended { succeeded: status.success(), output: String::from_utf8_lossy(&output).into_owned() }
            }
            Err(error) => Ended { succeeded: false, output: error::describe(&error) },
        })
    }
}

impl Ended {
    /// Its last word on one line: what it did, or the error and its hint.
    pub fn summary(&self) -> String {
        let said = text::from_terminal(self.output.as_bytes());
        let said = said.trim_end();
        let error =
            said.rsplit_once("\ncrank: ").map(|(_, error)| error).or_else(|| said.strip_prefix("crank: "));
        match error.filter(|_| !self.succeeded) {
            Some(error) => text::sanitize_line(&error.replace("\nhint: ", "; ")).into_owned(),
            None => text::last_lines(said, 1),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_summary_is_the_last_word() {
        for (succeeded, output, summary) in [
            (true, "a: checking\na: closed\n", "a: closed"),
            (false, "a: checking\ncrank: a has not landed\nhint: ask why\n", "a has not landed; ask why"),
            (false, "crank: no\n", "no"),
        ] {
            assert_eq!(super::Ended { succeeded, output: output.into() }.summary(), summary);
        }
    }
}
