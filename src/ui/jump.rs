//! Takes the user to a task's pane or, if that is gone, to a new window in its worktree.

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
    /// The main checkout.
    pub repo: Option<PathBuf>,
    pub task_id: Option<String>,
}

/// The rest of a jump: the pane to attach to, if the user is outside tmux.
#[derive(Default)]
#[must_use]
pub struct Arrival(Option<Pane>);

impl Arrival {
    /// Attaches if needed, and then returns when the user detaches. Call it after closing the screen.
    pub fn finish(self) -> Result<()> {
        let Some(pane) = self.0 else { return Ok(()) };
        pane.tmux().enter(&pane.id)
    }
}

/// Returns the alert's pane, unless a newer server has reused the id. A script may have given only the id.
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

    /// Switches the named tmux client, or else the user's, to the destination.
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
        let tmux = pane.tmux();
        match client {
            Some(client) => tmux.run(&["switch-client", "-c", &client.name, "-t", &pane.id])?,
            None => tmux.run_all(&[&["select-window", "-t", &pane.id], &["select-pane", "-t", &pane.id]])?,
        };
        Ok(Arrival(must_attach.then_some(pane)))
    }

    fn open_window(&self, client: Option<&Client>) -> Result<Pane> {
        let of_task = self.repo.as_ref().zip(self.task_id.as_ref()).and_then(|(repo, id)| worktree(repo, id));
        let Some(dir) = of_task.into_iter().chain(self.repo.clone()).find(|dir| dir.is_dir()) else {
            let hint = "dismiss the alert if it is of no more use";
            return Err(failure("there is neither a pane nor a folder to go to", hint));
        };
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
