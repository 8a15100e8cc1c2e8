//! Logs the failures of the detached helper, which has no terminal.

use std::io::Write;

use anyhow::Result;

use crate::sys::{clock::Time, env, files, text};

/// Appends the error, if there is one, to `alerts.log`.
pub(super) fn log_failure(result: Result<()>) {
    let Err(error) = result else { return };
    if let Ok(mut log) = env::crank_home().and_then(|home| files::open_for_append(&home.join("alerts.log"))) {
        let line = format!("{} {}\n", Time::now().rfc3339(), text::sanitize_line(&format!("{error:#}")));
        let _ = log.write_all(line.as_bytes());
    }
}
