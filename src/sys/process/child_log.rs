//! What `CRANK_LOG=debug` says about each child process.

use std::process::{Command, ExitStatus};
use std::time::Instant;

use super::describe_exit;
use crate::sys::text;

/// An argument may be a whole prompt.
const MAX_ARGUMENT_COLUMNS: usize = 200;

/// Logs the start and the exit of one child process.
pub struct ChildLog {
    pub(super) program: String,
    started: Instant,
}

impl ChildLog {
    /// Logs a command that is about to start. Its environment and input may hold secrets, and are omitted.
    pub fn start(command: &Command) -> ChildLog {
        let program = command.get_program().display().to_string();
        if log::log_enabled!(log::Level::Debug) {
            let words =
                command.get_args().map(|arg| text::truncate(&arg.to_string_lossy(), MAX_ARGUMENT_COLUMNS));
            let args: String = words.map(|word| format!(" {}", text::quoted(&word))).collect();
            let dir =
                std::path::absolute(command.get_current_dir().unwrap_or(".".as_ref())).unwrap_or_default();
            log::debug!("starting {program}{args} in {}", dir.display());
        }
        ChildLog { program, started: Instant::now() }
    }

    pub fn exit(&self, status: ExitStatus) {
        log::debug!("{}: {} after {:.1?}", self.program, describe_exit(status), self.started.elapsed());
    }
}
