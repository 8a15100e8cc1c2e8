//! Takes the user to a task's pane or, if that is gone, to a window in its worktree that explains the task.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::screen;
use crate::alert::{Alert, Alerts};
use crate::error::failure;
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::store::workers::Worker;
use crate::sys::tmux::{self, Pane, Tmux, client::Client};
use crate::sys::{env, process::Probe, text};
use crate::words::Group;

/// Its arguments are crank, the repository and the task. A script's alert may name a task that does not exist.
const EXPLAIN_THEN_SHELL: &str = r#""$0" -C "$1" why -- "$2" 2>/dev/null; exec "${SHELL:-sh}""#;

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

/// Returns whether the alert's task needs a person, and whether a worker has reused this pane for other work.
fn task_facts(alert: &Alert, pane: Option<&Pane>) -> Option<(bool, bool)> {
    let (id, project) = (alert.task_id.as_ref()?, Project::find(alert.repo.as_ref()?).ok()?);
    let board = Board::load(&project).ok()?;
    let phase = board.phase(id)?;
    let workers = project.store.live_workers().ok()?;
    let is_reused = phase != Phase::Active && pane.is_some_and(|pane| is_workers(&workers, pane));
    Some((board.state_in(id, phase).group() == Group::NeedsYou, is_reused))
}

/// Returns whether a worker has this pane. It then shows that worker's current task, or none.
pub fn is_workers(workers: &[Worker], pane: &Pane) -> bool {
    workers.iter().any(|worker| worker.pane.as_ref() == Some(pane))
}

/// Jumps to what an alert is about. That dismisses it, unless its task still needs a person.
pub fn to_alert(alerts: &Alerts, alert: &Alert, client: Option<&str>) -> Result<Arrival> {
    let mut destination = Destination::of_alert(alert);
    let (needs_you, is_reused) = task_facts(alert, destination.pane.as_ref()).unwrap_or_default();
    destination.pane.take_if(|_| is_reused);
    let arrival = destination.go(client)?;
    if !needs_you {
        alerts.dismiss_firing(&alert.firing())?;
    }
    Ok(arrival)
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
            let hint = "dismiss the alert if you no longer need it";
            return Err(failure("there is no pane or directory to jump to", hint));
        };
        let (name, dir) =
            (text::truncate(self.task_id.as_deref().unwrap_or("crank"), 24), dir.to_string_lossy());
        let tmux = Tmux::default();
        let panes = tmux.rows(&["list-panes", "-a"], ["pane_id", "window_name", "pane_current_path"])?;
        let earlier = panes.iter().find(|[_, its_name, its_dir]| *its_name == name && *its_dir == dir);
        if let Some(pane) = earlier.and_then(|[id, ..]| Pane::find(id)) {
            return Ok(pane);
        }
        let (name, dir) = (tmux::literal(&name), tmux::literal(&dir));
        let mut window = vec!["-d", "-P", "-F", Pane::FORMAT, "-n", &name, "-c", &dir];
        let crank = env::binary("crank");
        let crank = crank.to_string_lossy();
        if let (Some(repo), Some(id)) = (self.repo.as_deref().and_then(Path::to_str), &self.task_id) {
            window.extend(["--", "sh", "-c", EXPLAIN_THEN_SHELL, &crank, repo, id]);
        }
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
