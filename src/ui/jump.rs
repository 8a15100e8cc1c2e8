//! Taking the user to a task: to its pane, or where that has gone, to a new window in its worktree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::screen;
use crate::alert::Alert;
use crate::error::failure;
use crate::project::Project;
use crate::queue::Runs;
use crate::sys::tmux::{self, Pane, Tmux, client::Client};
use crate::sys::{env, process::Probe, text};

#[derive(Debug)]
pub struct Destination {
    pub pane: Option<Pane>,
    /// The home checkout.
    pub repo: Option<PathBuf>,
    pub task_id: Option<String>,
}

/// A jump that is complete, unless the user is outside tmux and has yet to attach.
#[must_use]
pub struct Arrival(Option<Pane>);

impl Arrival {
    /// Call it once the screen is closed. Outside tmux it returns when the user detaches.
    pub fn finish(self) -> Result<()> {
        self.0.map_or(Ok(()), |pane| pane.tmux().enter(&pane.id))
    }
}

/// The pane that an alert names, if it is still that very pane. A script may have named only its id.
fn pane_of(alert: &Alert) -> Option<Pane> {
    let tmux = alert.tmux_socket.as_deref().map(Tmux::at).unwrap_or_default();
    let id = alert.tmux_pane.as_ref()?;
    let panes = tmux.run(&["list-panes", "-a", "-F", Pane::FORMAT]).ok()?;
    let pane = panes.lines().filter_map(Pane::parse).find(|pane| pane.id == *id)?;
    let is_same_server = match &alert.tmux_server {
        Some(server) => *server == pane.server,
        None => pane.format("#{start_time}").ok()?.parse::<i64>().ok()? * 1000 <= alert.created_at.0,
    };
    is_same_server.then_some(pane)
}

fn worktree(repo: &Path, task_id: &str) -> Option<PathBuf> {
    let project = Project::find(repo).ok()?;
    let of_run = Runs::load(&project).ok()?.of(task_id).and_then(|open| open.run.worktree.clone());
    Some(of_run.or_else(|| project.store.ledger_entry(task_id).worktree)?.path)
}

impl Destination {
    pub fn of_alert(alert: &Alert) -> Destination {
        Destination { pane: pane_of(alert), repo: alert.repo.clone(), task_id: alert.task_id.clone() }
    }

    /// Moves the named tmux client there, or else the user's.
    pub fn go(self, client: Option<&str>) -> Result<Arrival> {
        let must_attach = env::get("TMUX").is_none() && screen::is_available();
        let client = if must_attach { None } else { Client::of_user(client)? };
        // A client cannot be switched to another server.
        let is_in_reach = |pane: &&Pane| {
            client.as_ref().is_none_or(|client| client.socket == pane.socket) && pane.exists() == Probe::Yes
        };
        let pane = match self.pane.as_ref().filter(is_in_reach) {
            Some(pane) => pane.clone(),
            None => self.open_window(client.as_ref())?,
        };
        match client {
            Some(client) => pane.tmux().run(&["switch-client", "-c", &client.name, "-t", &pane.id])?,
            None => pane
                .tmux()
                .run_all(&[&["select-window", "-t", &pane.id], &["select-pane", "-t", &pane.id]])?,
        };
        Ok(Arrival(must_attach.then_some(pane)))
    }

    fn open_window(&self, client: Option<&Client>) -> Result<Pane> {
        let of_task = self.repo.as_ref().zip(self.task_id.as_ref()).and_then(|(repo, id)| worktree(repo, id));
        let dir = of_task.into_iter().chain(self.repo.clone()).find(|dir| dir.is_dir()).ok_or_else(|| {
            failure(
                "there is neither a pane nor a folder to go to",
                "dismiss the alert if it is of no more use",
            )
        })?;
        let name = tmux::literal(&text::truncate(self.task_id.as_deref().unwrap_or("crank"), 24));
        let window =
            ["-d", "-P", "-F", Pane::FORMAT, "-n", &name, "-c", &tmux::literal(&dir.to_string_lossy())];
        let tmux = Tmux::default();
        let session = match client {
            Some(client) => Some(client.session.clone()),
            None => tmux.rows(&["list-sessions"], ["session_id"])?.pop().map(|[id]| id),
        };
        let line = match session {
            Some(id) => tmux.run(&[&["new-window", "-t", &format!("{id}:")], &window[..]].concat())?,
            None => tmux.run(&[&["new-session"], &window[..]].concat())?,
        };
        Pane::parse(&line).context("tmux did not name the new pane")
    }
}
