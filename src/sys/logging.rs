//! Writes the log that `CRANK_LOG` turns on to standard error.

use std::io::{self, Write};
use std::process::{Command, ExitStatus};
use std::time::Instant;

use rustix::termios::{self, OutputModes};

use super::{clock::Time, console, env, process, text};

/// An argument may be a whole prompt.
const MAX_ARGUMENT_COLUMNS: usize = 200;

/// Sets up the log. Every `main` calls this first.
pub fn init() {
    let Some(setting) = env::get(env::LOG) else { return };
    let Ok(level) = setting.parse() else {
        return console::say(&format!("crank: {}={setting} is ignored; use `debug` or `off`", env::LOG));
    };
    let mut logger = env_logger::Builder::new();
    // Libraries stay silent: the picker's would log what the user types.
    logger.filter_module("crank", level).format(|line, record| {
        // A terminal in raw mode shows a full-screen program, which a log line would garble.
        if termios::tcgetattr(io::stderr()).is_ok_and(|it| !it.output_modes.contains(OutputModes::OPOST)) {
            return Ok(());
        }
        let message = record.args().to_string();
        writeln!(
            line,
            "{} crank[{}]: {}",
            Time::now().rfc3339(),
            std::process::id(),
            text::sanitize_line(&message)
        )
    });
    logger.init();
}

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
        log::debug!(
            "{}: {} after {:.1?}",
            self.program,
            process::describe_exit(status),
            self.started.elapsed()
        );
    }
}
