//! Runs a child that has the worker's terminal to itself: the picker, or the user's shell.

use std::process::{Command, ExitStatus};

use anyhow::Result;

use super::{Child, ProcessId, reap, tree::Tree};
use crate::sys::console;
use crate::sys::terminal::{self, SavedMode};

pub struct Foreground {
    child: Child,

    saved_mode: Option<SavedMode>,
}

impl Foreground {
    pub fn start(mut command: Command) -> Result<Foreground> {
        let saved_mode = SavedMode::save().ok();
        Ok(Foreground { child: Child::spawn(&mut command)?, saved_mode })
    }

    /// Returns its status on the first call after it has exited.
    pub fn poll(&mut self) -> Option<ExitStatus> {
        reap(Some(self.child.pid())).inspect(|&status| self.child.log.exit(status))
    }

    fn tree(&self) -> Tree {
        Tree { root: ProcessId::of(self.child.pid()), ..Tree::default() }
    }

    /// Returns whether it is certain to have no child.
    pub fn is_alone(&self) -> bool {
        self.tree().members().is_ok_and(|members| members.len() <= 1)
    }

    /// Reads what it wrote to a piped standard output.
    pub fn output(self) -> Result<String> {
        let Some(stdout) = self.child.inner.stdout else { return Ok(String::new()) };
        Ok(std::io::read_to_string(stdout)?)
    }

    /// Stops it, and restores the terminal.
    pub fn stop(mut self) -> Result<()> {
        self.tree().stop()?;
        self.poll();
        if self.saved_mode.is_some() {
            console::write_stderr(
                [terminal::LEAVE_ALTERNATE_SCREEN, terminal::RESET_MODES].concat().as_bytes(),
            );
        }
        Ok(())
    }
}
