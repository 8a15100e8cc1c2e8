//! Opens the alert popup: once for each client and firing, and only while the user is not typing.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;

use super::{Alert, Alerts, Firing, log_failure};
use crate::sys::tmux::{Tmux, client::Client};
use crate::sys::{files, lock::Lock, text, waker::Waker};

/// tmux rounds the time of the last key down, so this is a pause of two to three seconds.
const IDLE_TIME: Duration = Duration::from_secs(3);
/// tmux does not signal that another popup has closed, so poll.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const PROGRAM: &str = "crank-alerts-popup";

/// The file of firings that a client has seen. The popup writes it, as tmux does not say whether one opened.
pub struct ShownAlerts(PathBuf);

impl ShownAlerts {
    pub fn on(alerts: &Alerts, client: &Client) -> ShownAlerts {
        let key = text::sha256_hex(format!("{}\0{}", client.socket.display(), client.name).as_bytes());
        ShownAlerts(alerts.dir().join(".calls").join(format!("client-{}", &key[..12])))
    }

    pub fn record(&self, list: &[Alert]) -> Result<()> {
        files::write_json(&self.0, &list.iter().map(Alert::firing).collect::<Vec<_>>())
    }
}

/// Shows the popup on one client. Returns once it has seen these firings, or they or the client are gone.
fn show_to(alerts: &Alerts, client: &Client, firings: &[Firing]) -> Result<()> {
    let shown = ShownAlerts::on(alerts, client);
    let mut waker = Waker::default();
    let has_unshown = || {
        let shown: Vec<Firing> = files::read_json(&shown.0).ok().flatten().unwrap_or_default();
        firings.iter().any(|firing| !shown.contains(firing) && alerts.is_pending(firing))
    };
    // The caller's `client` is fresh enough only for the first poll.
    let mut fresh = Some(client.clone());
    while has_unshown() {
        let known = fresh.take();
        let mut timeout = POLL_INTERVAL;
        // Only one caller at a time asks tmux. Its popup shows the other callers' alerts too.
        if let Some(_lock) = Lock::try_take(&shown.0.with_extension("lock"))? {
            let current = if known.is_some() { known } else { Client::named(&client.tmux(), &client.name)? };
            let Some(client) = current else { break };
            match client.active.due_after(IDLE_TIME).remaining() {
                Duration::ZERO => open(&client, &["--unasked"])?,
                left => {
                    client.refresh_status_line();
                    timeout = left;
                }
            }
        }
        if has_unshown() {
            waker.wait(timeout);
        }
    }
    Ok(())
}

fn show_to_each(alerts: &Alerts, clients: &[Client], firings: &[Firing]) {
    std::thread::scope(|scope| {
        for client in clients {
            scope.spawn(move || log_failure(show_to(alerts, client, firings)));
        }
    });
}

/// Shows new alerts to every client of a server.
pub fn show_to_all(alerts: &Alerts, tmux: &Tmux, firings: &[Firing]) {
    log_failure(Client::all(tmux).map(|clients| show_to_each(alerts, &clients, firings)));
}

/// Shows the pending alerts to these clients, even if they have seen them before.
pub fn show_again(alerts: &Alerts, clients: &[Client]) -> Result<()> {
    for client in clients {
        files::remove(&ShownAlerts::on(alerts, client).0)?;
    }
    show_to_each(alerts, clients, &alerts.list()?.iter().map(Alert::firing).collect::<Vec<_>>());
    Ok(())
}

/// Opens the list at once, passing it `flags`.
pub fn open(client: &Client, flags: &[&str]) -> Result<()> {
    // Pass the whole client, so that the list can draw without asking tmux first.
    client.popup(PROGRAM, &[&["--client", &serde_json::to_string(client)?], flags].concat())
}
