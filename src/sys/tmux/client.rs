//! Lists a tmux server's attached clients, and shows popups and sends keys on their screens.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{COMMAND_TIMEOUT, Tmux};
use crate::error::failure;
use crate::sys::{clock::Time, env, process, text};

/// An attached client. An old process may pass one to a newer binary, so add fields only with defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    /// Such as `/dev/pts/3`.
    pub name: String,
    pub socket: PathBuf,
    /// The ids of the session and pane that it shows.
    pub session: String,
    pub pane: String,
    /// The time of its last key, rounded down to a second. Keys typed in a popup do not count.
    pub active: Time,
    columns: u16,
    rows: u16,
}

/// Returns a popup's length along one side of a screen: nearly all of a small one, and most of a large one.
fn popup_length(screen: u16, min: u16, max: u16) -> u16 {
    (screen / 5 * 4).clamp(min, max).min(screen)
}

impl Client {
    /// Lists the clients with a screen and a keyboard, the most recently active first.
    pub fn all(tmux: &Tmux) -> Result<Vec<Client>> {
        let variables = [
            "client_control_mode",
            "client_readonly",
            "client_name",
            "session_id",
            "pane_id",
            "client_activity",
            "client_width",
            "client_height",
            "socket_path",
        ];
        let read = |row: [String; 9]| {
            let [control, readonly, name, session, pane, active, columns, rows, socket] = row;
            // A popup on a control-mode client runs unseen.
            (control != "1" && readonly != "1").then_some(Client {
                name,
                socket: socket.into(),
                session,
                pane,
                active: Time(active.parse::<i64>().ok()? * 1000),
                columns: columns.parse().ok()?,
                rows: rows.parse().ok()?,
            })
        };
        let mut clients: Vec<Client> =
            tmux.rows(&["list-clients"], variables)?.into_iter().filter_map(read).collect();
        clients.sort_by_key(|client| std::cmp::Reverse(client.active));
        Ok(clients)
    }

    pub fn named(tmux: &Tmux, name: &str) -> Result<Option<Client>> {
        Ok(Client::all(tmux)?.into_iter().find(|client| client.name == name))
    }

    /// Returns the named client, or else the one whose user most likely gave the command.
    pub fn of_user(name: Option<&str>) -> Result<Option<Client>> {
        let tmux = Tmux::default();
        if let Some(name) = name {
            return Client::named(&tmux, name);
        }
        let clients = Client::all(&tmux)?;
        let session = Tmux::current_session();
        let here = clients.iter().find(|client| Some(&client.session) == session.as_ref());
        Ok(here.or(clients.first()).cloned())
    }

    pub fn tmux(&self) -> Tmux {
        Tmux::at(&self.socket)
    }

    /// Runs one of crank's binaries in a popup, until that closes.
    /// Where the client has a popup open already, tmux runs nothing and reports success.
    pub fn popup(&self, binary: &str, args: &[&str]) -> Result<()> {
        let program = env::binary(binary);
        if !program.exists() {
            return Err(failure(format!("{} is missing", program.display()), "reinstall crank"));
        }
        let setting = |name: &str, dir: &Path| format!("{name}={}", dir.display());
        let home = setting("CRANK_HOME", &env::crank_home()?);
        let alerts = setting("CRANK_ALERTS_DIR", &env::alerts_dir()?);
        let width = popup_length(self.columns, 76, 120).to_string();
        let height = popup_length(self.rows, 20, 36).to_string();
        // With a second -E, a popup that fails stays open and its error can be read.
        let geometry =
            ["display-popup", "-EE", "-c", &self.name, "-t", &self.pane, "-w", &width, "-h", &height];
        // `-e` needs tmux 3.3. A server that was started inside another would pass on that one's TMUX_PANE.
        let run = ["--", "env", "-u", "TMUX_PANE", &home, &alerts, &program.to_string_lossy()];
        let popup = [&geometry[..], &run, args].concat();
        let mut command = self.tmux().command(&[&["refresh-client", "-S", "-t", &self.name], &popup]);
        let output = process::run(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()))?;
        // A hang-up is tmux closing the popup, as when its client detaches.
        if !output.status.success() && output.status.code() != Some(128 + libc::SIGHUP) {
            let stderr = String::from_utf8_lossy(&output.stderr);
            bail!("the popup ended with {} {}", process::describe_exit(output.status), stderr.trim());
        }
        Ok(())
    }

    /// Reruns the status line's commands now, and not at the next `status-interval`.
    pub fn refresh_status_line(&self) {
        let _ = self.tmux().run(&["refresh-client", "-S", "-t", &self.name]);
    }

    /// Presses a key, by its tmux name, in the pane that the client showed.
    pub fn press(&self, key: &str) -> Result<()> {
        self.tmux().run(&["send-keys", "-t", &self.pane, "--", key]).map(drop)
    }

    pub fn type_text(&self, text: &str) -> Result<()> {
        self.tmux().run(&["send-keys", "-t", &self.pane, "-l", "--", text]).map(drop)
    }

    pub fn paste(&self, text: &str) -> Result<()> {
        let buffer = format!("crank-{}", text::random_name(8));
        let paste = format!("paste-buffer -dp -b {buffer} -t {}", self.pane);
        let delete = format!("delete-buffer -b {buffer}");
        // A paste into a dead pane kills a server before tmux 3.4.
        let unless_dead = ["if-shell", "-F", "-t", &self.pane, "#{pane_dead}", &delete, &paste];
        let command = self.tmux().command(&[&["load-buffer", "-b", &buffer, "-"], &unless_dead]);
        let output = process::capture(command, text.as_bytes(), COMMAND_TIMEOUT)?;
        if output.succeeded() { Ok(()) } else { bail!("tmux could not paste: {}", output.error_text()) }
    }
}

pub fn refresh_status_lines() {
    for client in Client::all(&Tmux::default()).unwrap_or_default() {
        client.refresh_status_line();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_popup_is_never_larger_than_the_screen() {
        assert_eq!([40, 80, 120, 300].map(|screen| super::popup_length(screen, 76, 120)), [40, 76, 96, 120]);
    }
}
