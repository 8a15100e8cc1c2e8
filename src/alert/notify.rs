//! What follows the writing of an alert: the user's `notify` command and the popup, in a detached helper.

use std::{io::Write, path::Path, time::Duration};

use anyhow::{Context, Result, bail};

use super::{Alert, Alerts, Call, popup};
use crate::config::Config;
use crate::sys::{clock::Time, env, files, process, text, tmux::Tmux};

const NOTIFY_LIMIT: Duration = Duration::from_secs(60);

/// Nobody is there to be told, so a failure goes to a file.
pub(super) fn log_failure(result: Result<()>) {
    let Err(error) = result else { return };
    if let Ok(mut log) = env::crank_home().and_then(|home| files::open_for_append(&home.join("alerts.log"))) {
        let line = format!("{} {}\n", Time::now().rfc3339(), text::sanitize_line(&format!("{error:#}")));
        let _ = log.write_all(line.as_bytes());
    }
}

/// Starts the helper, if there is anything for it to do.
pub(super) fn hand_over(alerts: &Alerts, alert: &Alert, call: Call) {
    let has_notify = || Config::of_user().map_or(true, |config| config.notify.is_some());
    if call == Call::Quiet && !has_notify() {
        return;
    }
    // The helper gets a copy, since the alert itself may be replaced or cleared before it has started.
    let copy = alerts.dir().join(".calls").join(text::random_name(12));
    let mut command = process::command(env::binary("crank-alert"));
    command.current_dir("/").arg("announce").arg(&copy).args((call == Call::Popup).then_some("--popup"));
    let started = files::write_json(&copy, alert).and_then(|()| process::detach(command));
    log_failure(started.inspect_err(|_| drop(files::remove(&copy))));
}

/// The helper: `crank-alert announce COPY`.
pub fn announce(copy: &Path, call: Call) -> Result<()> {
    let alert: Alert = files::read_json(copy)?.with_context(|| format!("{} is gone", copy.display()))?;
    files::remove(copy)?;
    let alerts = Alerts::open()?;
    std::thread::scope(|scope| {
        scope.spawn(|| log_failure(notify(&alert)));
        if call == Call::Popup {
            let tmux = alert.tmux_socket.as_deref().map(Tmux::at).unwrap_or_default();
            popup::call_everyone(&alerts, &tmux, &[alert.firing()]);
        }
    });
    Ok(())
}

fn notify(alert: &Alert) -> Result<()> {
    let Some(script) = Config::of_user()?.notify else { return Ok(()) };
    let json = serde_json::to_string(alert)? + "\n";
    let output = process::capture(process::shell(&script), json.as_bytes(), NOTIFY_LIMIT)?;
    if !output.succeeded() {
        bail!("`notify` failed for {}: {}", alert.id, output.error_text());
    }
    Ok(())
}
