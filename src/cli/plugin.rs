//! `crank plugin`: what the tmux plugin's keys and hooks run.
//!
//! After an update the new scripts/plugin.sh calls the old binary until the rebuild is done, so the
//! arguments of `key` and `closed` must stay as they are.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::RepoArg;
use crate::alert::popup;
use crate::dispatch::{StartOptions, panes};
use crate::doctor::plugin_keys::Action;
use crate::error::{self, Exit, failure};
use crate::project::Project;
use crate::sys::tmux::{Tmux, client::Client};
use crate::sys::{console, env, git::paths::RepoPaths, process};
use crate::ui::picker::{Choice, WhenBusy};
use crate::worker::launch;

#[derive(Subcommand, Debug)]
#[command(defer = true)]
pub enum Command {
    /// Open a key's popup. plugin.sh shows any error
    Key { action: Action, client: String, pane: String },
    /// Be what a key's popup shows
    Screen { action: Action, pane: String },
    /// Recover the runs of workers whose pane has closed
    Closed,
}

pub fn run(repo: &RepoArg, command: Command) -> Result<()> {
    match command {
        Command::Key { action, client, pane } => open_popup(action, &client, &pane),
        Command::Screen { action, pane } => screen(action, repo, &pane).or_else(hold_open),
        Command::Closed => panes::recover_closed(&Tmux::default()),
    }
}

fn open_popup(action: Action, client: &str, pane: &str) -> Result<()> {
    let client = Client::named(&Tmux::default(), client)?
        .ok_or_else(|| failure(format!("the tmux client {client} cannot show a popup"), ""))?;
    if action == Action::Alerts {
        return popup::open(&client, &[]);
    }
    let home = project_of(pane)?.home;
    client.popup("crank", &["-C", &home.to_string_lossy(), "plugin", "screen", action.word(), pane])
}

fn project_of(pane: &str) -> Result<Project> {
    let tmux = Tmux::default();
    let dir = PathBuf::from(tmux.run(&["display-message", "-p", "-t", pane, "#{pane_current_path}"])?);
    // A task's leftover shell is in its worktree, which is removed when the task lands.
    let dir = Some(dir).filter(|dir| dir.is_dir()).or_else(|| panes::repository_of(&tmux, pane));
    let hint = "crank's keys act on the repository of the current pane, so `cd` into one first";
    let dir = dir.ok_or_else(|| failure("this pane's directory no longer exists", hint))?;
    // The usual hint suggests -C, which a key binding cannot pass.
    RepoPaths::locate(&dir).map_err(|error| failure(error.to_string(), hint))?;
    Project::find(&dir)
}

/// Shows the error and waits for Enter, since the popup closes when this process exits.
fn hold_open(error: anyhow::Error) -> Result<()> {
    console::report(Err(error));
    console::ask("\nPress Enter.").map(drop)
}

fn screen(action: Action, repo: &RepoArg, pane: &str) -> Result<()> {
    let project = &repo.project()?;
    let message = match action {
        Action::Pick => pick_and_start(project)?,
        Action::New => {
            let Some(id) = project.create_task_in_editor()? else { return Ok(()) };
            Some(format!("created {id}: {}", project.tasks.task(&id)?.title))
        }
        Action::Alerts | Action::Dash => {
            let mut command = process::command(env::binary("crank"));
            let status = process::run(command.current_dir(&project.home).arg(action.word()))?.status;
            return if status.success() { Ok(()) } else { Err(Exit::Failure.quietly()) };
        }
    };
    if let Some(message) = message {
        // Ignore a failure: the pane may be gone by now.
        let _ = Tmux::default().display_message(pane, &format!("crank: {message}"));
    }
    Ok(())
}

/// Shows the picker and starts the chosen task. If that fails, the picker reopens with the reason.
fn pick_and_start(project: &Project) -> Result<Option<String>> {
    let mut message = None;
    loop {
        let picked = process::run(launch::picker(project, message.as_deref()).arg("--to-start"))?;
        let choice = match picked.status.code() {
            Some(0) => Choice::parse(String::from_utf8_lossy(&picked.stdout).trim_end_matches('\n')),
            Some(code) if code == Exit::Cancelled as i32 => return Ok(None),
            _ => return Err(Exit::Failure.quietly()),
        };
        console::say(&format!("starting {}…", choice.id));
        match start(project, &choice) {
            Ok(sentence) => return Ok(Some(sentence)),
            Err(error) => message = Some(error::describe(&error)),
        }
    }
}

fn start(project: &Project, Choice { id, when_busy }: &Choice) -> Result<String> {
    if *when_busy == Some(WhenBusy::Queue) {
        return launch::queue(project, id);
    }
    let pane = launch::start(
        project,
        id,
        &StartOptions { parallel: *when_busy == Some(WhenBusy::Parallel), ..StartOptions::default() },
    )?;
    let window = pane.format("#{window_index}").map(|index| format!(" in window {index}"));
    Ok(format!("{id} is running{}", window.unwrap_or_default()))
}
