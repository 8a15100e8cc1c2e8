//! Raises an alert. A detached helper then runs the user's `notify` command and opens the popup.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};

use super::{Alert, Alerts, Call, log_failure, popup};
use crate::config::Config;
use crate::sys::{env, files, process, text, tmux::Tmux};

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(60);

impl Alerts {
    /// Writes the alert and announces it. Callers hold the queue lock, so the slow part is left to a helper.
    pub fn raise(&self, alert: &Alert, call: Call) -> Result<()> {
        self.write(alert)?;
        let has_notify = || Config::of_user().map_or(true, |config| config.notify.is_some());
        if call == Call::Quiet && !has_notify() {
            return Ok(());
        }
        // The helper gets a copy, since the alert itself may be replaced or cleared before it has started.
        let copy = self.dir().join(".calls").join(text::random_name(12));
        let mut command = process::command(env::binary("crank-alert"));
        command.current_dir("/").arg("announce").arg(&copy);
        if call == Call::Popup {
            command.arg("--popup");
        }
        let started = files::write_json(&copy, alert).and_then(|()| process::detach(command));
        log_failure(started.inspect_err(|_| drop(files::remove(&copy))));
        Ok(())
    }
}

/// Runs the helper, which is `crank-alert announce COPY`.
pub fn announce(copy: &Path, call: Call) -> Result<()> {
    let alert: Alert =
        files::read_json(copy)?.with_context(|| format!("{} no longer exists", copy.display()))?;
    files::remove(copy)?;
    let alerts = Alerts::open()?;
    std::thread::scope(|scope| {
        scope.spawn(|| log_failure(notify(&alert)));
        if call == Call::Popup {
            let tmux = alert.tmux_socket.as_deref().map(Tmux::at).unwrap_or_default();
            popup::show_to_all(&alerts, &tmux, &[alert.firing()]);
        }
    });
    Ok(())
}

fn notify(alert: &Alert) -> Result<()> {
    let Some(script) = Config::of_user()?.notify else { return Ok(()) };
    let json = serde_json::to_string(alert)? + "\n";
    let output = process::capture(process::shell(&script), json.as_bytes(), NOTIFY_TIMEOUT)?;
    if !output.succeeded() {
        bail!("`notify` failed for {}: {}", alert.id, output.error_text());
    }
    Ok(())
}
