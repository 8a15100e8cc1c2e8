//! Writes the log that `CRANK_LOG` turns on to standard error.

use std::io::{self, Write};

use rustix::termios::{self, OutputModes};

use super::{clock::Time, console, env, text};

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
