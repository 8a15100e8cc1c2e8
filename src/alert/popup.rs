//! Calling people to the list: each client once for each firing, and only while its user is not typing.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;

use super::{Alert, Alerts, Firing, notify::log_failure};
use crate::sys::tmux::{Tmux, client::Client};
use crate::sys::{files, lock::Lock, text, waker::Waker};

/// tmux rounds the time of the last key down, so this is a pause of two to three seconds.
const IDLE: Duration = Duration::from_secs(3);
/// Nothing signals that another popup has closed.
const LOOK_AGAIN: Duration = Duration::from_millis(500);
const PROGRAM: &str = "crank-alerts-popup";

/// What a client's popup has shown. The popup itself writes it: tmux does not say whether one opened.
pub struct Shown(PathBuf);

impl Shown {
    pub fn on(alerts: &Alerts, client: &Client) -> Shown {
        let key = text::sha256_hex(format!("{}\0{}", client.socket.display(), client.name).as_bytes());
        Shown(alerts.dir().join(".calls").join(format!("client-{}", &key[..12])))
    }

    pub fn record(&self, list: &[Alert]) -> Result<()> {
        files::write_json(&self.0, &list.iter().map(Alert::firing).collect::<Vec<_>>())
    }

    fn read(&self) -> Vec<Firing> {
        files::read_json(&self.0).ok().flatten().unwrap_or_default()
    }
}

/// Returns once the client has been shown these firings, or they or the client have gone.
fn call(alerts: &Alerts, client: &Client, firings: &[Firing]) -> Result<()> {
    let (shown, mut waker) = (Shown::on(alerts, client), Waker::default());
    let is_owed = || {
        let shown = shown.read();
        firings.iter().any(|firing| !shown.contains(firing) && alerts.stands(firing))
    };
    // Only the first look is fresh enough to go by.
    let mut first_look = Some(client.clone());
    while is_owed() {
        let (fresh, mut nap) = (first_look.take(), LOOK_AGAIN);
        // Of many callers, one asks tmux; the others find their alerts shown by its popup.
        if let Some(_turn) = Lock::try_take(&shown.0.with_extension("lock"))? {
            let look = || Client::named(&client.tmux(), &client.name);
            let Some(client) = fresh.map_or_else(look, |client| Ok(Some(client)))? else { break };
            match IDLE.saturating_sub(client.active.age()) {
                Duration::ZERO => open(&client, &["--unasked"])?,
                left => {
                    client.refresh_status_line();
                    nap = left;
                }
            }
        }
        if is_owed() {
            waker.wait(nap);
        }
    }
    Ok(())
}

fn call_each(alerts: &Alerts, clients: &[Client], firings: &[Firing]) {
    std::thread::scope(|scope| {
        for client in clients {
            scope.spawn(move || log_failure(call(alerts, client, firings)));
        }
    });
}

/// Calls every client of a server to new alerts.
pub fn call_everyone(alerts: &Alerts, tmux: &Tmux, firings: &[Firing]) {
    log_failure(Client::all(tmux).map(|clients| call_each(alerts, &clients, firings)));
}

/// Calls clients to the standing alerts, whatever they have been shown before.
pub fn call_again(alerts: &Alerts, clients: &[Client]) -> Result<()> {
    for client in clients {
        files::remove(&Shown::on(alerts, client).0)?;
    }
    call_each(alerts, clients, &alerts.list()?.iter().map(Alert::firing).collect::<Vec<_>>());
    Ok(())
}

/// Opens the list for a user who has asked for it.
pub fn open_now(client: &Client) -> Result<()> {
    open(client, &[])
}

fn open(client: &Client, flags: &[&str]) -> Result<()> {
    // All of the client, so that the list need not ask tmux before it draws.
    client.popup(PROGRAM, &[&["--client", &serde_json::to_string(client)?], flags].concat())
}
