//! Defines alerts. Each is one JSON file in the alerts directory, which all repositories share.

mod notify;
pub mod popup;
mod store;
pub mod summary;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{notify::announce, store::Alerts};
use crate::run::RunId;
use crate::sys::{clock::Time, env, files, text, tmux::Pane};
use crate::words;
use crate::words::State;

words! {
    #[derive(Default)]
    Kind, "alert kind" {
        Completed = "completed",
        NeedsHelp = "needs_help",
        Blocked = "blocked",
        Failed = "failed",
        #[default]
        Notice = "notice",
    }
}

/// What an alert is about. A repository has at most one pending alert for each cause.
#[derive(Clone, Copy, Debug)]
pub enum Cause<'a> {
    Task(&'a str),
    /// Anything else, by a fixed name such as `pause`.
    Other(&'a str),
}

/// The name of the cause of the notice that sums up a night.
pub const SUMMARY: &str = "summary";

impl Cause<'_> {
    /// Returns the alert's id. Every firing gets the same one, so a new alert replaces the old in one rename.
    pub fn alert_id(self, repo: Option<&Path>) -> String {
        let (sort, name) = match self {
            Cause::Task(id) => ("task", id),
            Cause::Other(name) => ("other", name),
        };
        let key = format!("{}\0{sort}\0{name}", repo.unwrap_or(Path::new("")).display());
        format!("{}-{}", text::slug(name), &text::sha256_hex(key.as_bytes())[..8])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Alert {
    pub id: String,
    pub task_id: Option<String>,
    pub title: String,
    pub kind: Kind,
    pub message: String,
    /// The main checkout.
    pub repo: Option<PathBuf>,
    pub tmux_socket: Option<PathBuf>,
    pub tmux_window_id: Option<String>,
    pub tmux_window_name: Option<String>,
    pub tmux_pane: Option<String>,
    /// The server's pid and start time, since pane ids start again with each server.
    pub tmux_server: Option<String>,
    pub created_at: Time,
    /// The run that waits or has failed, if crank has raised it for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// The state of its task, if crank has raised it for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
}

impl Alert {
    pub fn new(repo: Option<&Path>, cause: Cause, kind: Kind, title: &str, message: &str) -> Alert {
        Alert {
            id: cause.alert_id(repo),
            task_id: if let Cause::Task(id) = cause { Some(id.to_owned()) } else { None },
            title: title.to_owned(),
            kind,
            message: message.to_owned(),
            repo: repo.map(Path::to_owned),
            created_at: Time::now(),
            ..Alert::default()
        }
    }

    /// Returns `state` if crank has raised the alert. A script's file may have a key of that name too.
    pub fn own_state(&self) -> Option<State> {
        self.state.filter(|_| self.task_id.as_ref().is_some_and(|id| self.has_cause(Cause::Task(id))))
    }

    /// Returns the state that it reports. Older alerts and those of scripts have only a kind.
    pub fn reported_state(&self) -> Option<State> {
        self.own_state().or(match self.kind {
            Kind::Completed => self.run.as_ref().map(|_| State::NeedsReview),
            Kind::NeedsHelp => Some(State::Question),
            Kind::Blocked => Some(State::Blocked),
            Kind::Failed => Some(State::Failed),
            Kind::Notice => None,
        })
    }

    /// Returns the word shown in the list and the status line.
    pub fn label(&self) -> &'static str {
        let of_kind = if self.kind == Kind::Completed { "done" } else { self.kind.word() };
        self.reported_state().map_or(of_kind, State::word)
    }

    pub fn has_cause(&self, cause: Cause) -> bool {
        self.id == cause.alert_id(self.repo.as_deref())
    }

    pub fn in_pane(self, pane: &Pane, window_name: &str) -> Alert {
        Alert {
            tmux_socket: Some(pane.socket.clone()),
            tmux_window_id: Some(pane.window.clone()),
            tmux_window_name: Some(window_name.to_owned()),
            tmux_pane: Some(pane.id.clone()),
            tmux_server: Some(pane.server.clone()),
            ..self
        }
    }

    /// Returns the title, or else the message's first line, the task's id or the alert's id.
    pub fn heading(&self) -> &str {
        let first_line = self.message.lines().next();
        let names = [Some(self.title.as_str()), first_line, self.task_id.as_deref()];
        names.into_iter().flatten().find(|name| !name.trim().is_empty()).unwrap_or(&self.id)
    }

    pub fn firing(&self) -> Firing {
        Firing(self.id.clone(), self.created_at)
    }

    /// Parses JSON that a script may have written: a null counts as missing, and an id may be a number.
    fn from_keys(mut keys: Map<String, Value>) -> serde_json::Result<Alert> {
        keys.remove("id");
        keys.retain(|_, value| !value.is_null() && value != "");
        // A script's own `state` key must not make its alert unreadable.
        keys.retain(|key, value| key != "state" || State::deserialize(&*value).is_ok());
        if let Some(id) = keys.get_mut("task_id").filter(|id| id.is_number()) {
            *id = id.to_string().into();
        }
        serde_json::from_value(keys.into())
    }
}

/// One occurrence of an alert. A reminder has the same id, but is a new firing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing(String, Time);

/// Whether an alert interrupts the user, or only counts in the status line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Popup,
    Quiet,
}

/// Appends the error, if there is one, to `alerts.log`. The detached helper has no terminal to show it on.
fn log_failure(result: anyhow::Result<()>) {
    let Err(error) = result else { return };
    if let Ok(mut log) = env::crank_home().and_then(|home| files::open_for_append(&home.join("alerts.log"))) {
        let line = format!("{} {}\n", Time::now().rfc3339(), text::sanitize_line(&format!("{error:#}")));
        let _ = log.write_all(line.as_bytes());
    }
}
