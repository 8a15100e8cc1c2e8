//! `crank-alert`: writes, lists and clears alerts, for scripts, status lines and key bindings.

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, builder::NonEmptyStringValueParser};

use super::{Format, RepoArg, alerts::print_list, powers, tips};
use crate::alert::{self, Alert, Alerts, Call, Cause, Kind, popup, summary::Bar};
use crate::error::failure;
use crate::sys::tmux::client::{self, Client};
use crate::sys::tmux::{Pane, Tmux};
use crate::sys::{console, env};
use crate::ui::jump;

/// Writes, lists and clears the alerts of all repositories
#[derive(Parser, Debug)]
#[command(name = "crank-alert", version = crate::sys::env::VERSION)]
pub struct Cli {
    #[command(flatten)]
    repo: RepoArg,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Add an alert and print its id; it replaces any pending alert for the same task
    Add(AddArgs),
    /// List the alerts, newest first
    List(Format),
    /// Print the number of pending alerts
    Count(Format),
    /// Print the text for a status line, which is empty when no alert is pending
    Status {
        /// The program that shows it
        #[arg(long = "format", value_name = "BAR", default_value_t, conflicts_with = "json")]
        bar: Bar,
        #[command(flatten)]
        format: Format,
    },
    /// Go to an alert's pane or worktree, and clear the alert unless its task still needs you
    Jump {
        /// The alert's id, or its task's
        id: String,
    },
    /// Clear an alert without changing its task
    Dismiss {
        /// The alert's id, or its task's
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Clear every alert
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },

    /// Open the list in a popup if alerts are pending, once the user is not typing
    #[command(hide = true)]
    Popup {
        /// On this tmux client alone
        #[arg(long, value_name = "NAME")]
        client: Option<String>,
        /// At once, and even if the list is empty
        #[arg(long)]
        now: bool,
    },
    #[command(hide = true)]
    Announce {
        copy: PathBuf,
        #[arg(long)]
        popup: bool,
    },
}

#[derive(clap::Args, Debug)]
struct AddArgs {
    /// The task that the alert is about
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    task: String,
    /// completed, needs_help, blocked, failed or notice
    #[arg(long, value_parser = str::parse::<Kind>)]
    kind: Kind,
    /// One line for the list [default: the task's title]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// The text that is shown in full
    #[arg(long, allow_hyphen_values = true)]
    message: Option<String>,
    /// The pane to jump to [default: $TMUX_PANE]
    #[arg(long, value_name = "%N", value_parser = pane_id)]
    pane: Option<String>,
    /// Count it in the status line, but open no popup
    #[arg(long)]
    no_popup: bool,
}

fn pane_id(text: &str) -> Result<String, &'static str> {
    match text.strip_prefix('%').map(str::parse::<u32>) {
        Some(Ok(_)) => Ok(text.to_owned()),
        _ => Err("a pane's id looks like %3; `echo $TMUX_PANE` prints one"),
    }
}

fn add(repo: &RepoArg, alerts: &Alerts, args: AddArgs) -> Result<()> {
    // Alerts also work outside a repository, but one that `-C` names has to exist.
    let project = if repo.dir.is_some() { Some(repo.project()?) } else { repo.project().ok() };
    let of_task = || Some(project.as_ref()?.tasks.task(&args.task).ok()?.title);
    let title = args.title.or_else(of_task).unwrap_or_else(|| args.task.clone());
    let home = project.as_ref().map(|project| project.home.as_path());
    let message = args.message.unwrap_or_default();
    let mut alert = Alert::new(home, Cause::Task(&args.task), args.kind, &title, &message);
    alert.tmux_pane = args.pane.or_else(|| env::get("TMUX_PANE"));
    if let Some(pane) = alert.tmux_pane.as_deref().and_then(Pane::find) {
        alert = alert.in_pane(&pane, &pane.format("#{window_name}").unwrap_or_default());
    }
    alerts.raise(&alert, if args.no_popup { Call::Quiet } else { Call::Popup })?;
    if args.no_popup && env::get("TMUX").is_some() {
        client::refresh_status_lines();
    }
    console::print(&alert.id)
}

/// Finds an alert by its own id, or by its task's id if that is unambiguous.
fn find(repo: &RepoArg, alerts: &Alerts, id: &str) -> Result<Alert> {
    let of_this_repository = || alerts.get(&Cause::Task(id).alert_id(Some(&repo.project().ok()?.home)));
    if let Some(alert) = alerts.get(id).or_else(of_this_repository) {
        return Ok(alert);
    }
    let mut found = alerts.list()?;
    found.retain(|alert| alert.task_id.as_deref() == Some(id));
    let problem = match found.len() {
        0 => "there is no alert",
        1 => return Ok(found.remove(0)),
        _ => "more than one alert is about",
    };
    Err(failure(format!("{problem} `{id}`"), "run `crank-alert list` to see the alert ids"))
}

fn open_popup(alerts: &Alerts, name: Option<&str>, now: bool) -> Result<()> {
    if now {
        let nobody = || failure("there is no such tmux client", "attach to tmux, or run `crank alerts`");
        return popup::open(&Client::of_user(name)?.ok_or_else(nobody)?, &[]);
    }
    if alerts.ids()?.is_empty() {
        return Ok(());
    }
    let mut clients = Client::all(&Tmux::default())?;
    clients.retain(|client| name.is_none_or(|name| client.name == name));
    popup::show_again(alerts, &clients)
}

pub fn crank_alert() -> Result<()> {
    // Status lines run this every few seconds, so skip building the parser.
    if std::env::args_os().skip(1).eq(["status"]) {
        return console::write(Bar::Tmux.show(&Alerts::open()?.list()?));
    }
    let Cli { repo, command } = tips::parse(Cli::command);
    if matches!(command, Command::Jump { .. } | Command::Dismiss { .. }) {
        powers::refuse_agent(&repo)?;
    }
    let alerts = Alerts::open()?;
    match command {
        Command::Add(args) => add(&repo, &alerts, args),
        Command::List(format) => print_list(&alerts, format),
        Command::Count(_) => console::print_json(&alerts.ids()?.len()),
        Command::Status { format: Format { json: true }, .. } => {
            let list = alerts.list()?;
            let text = Bar::Tmux.show(&list);
            console::print_json(&serde_json::json!({ "count": list.len(), "text": text.trim_end() }))
        }
        Command::Status { bar, .. } => console::write(bar.show(&alerts.list()?)),
        Command::Jump { id } => {
            let alert = find(&repo, &alerts, &id)?;
            let arrival = jump::to_alert(&alerts, &alert, None)?;
            client::refresh_status_lines();
            arrival.finish()
        }
        Command::Dismiss { id, .. } => {
            let ids = match id {
                Some(id) => vec![find(&repo, &alerts, &id)?.id],
                None => alerts.ids()?,
            };
            for id in ids {
                alerts.dismiss(&id)?;
            }
            client::refresh_status_lines();
            Ok(())
        }
        Command::Popup { client, now } => open_popup(&alerts, client.as_deref(), now),
        Command::Announce { copy, popup } => {
            alert::announce(&copy, if popup { Call::Popup } else { Call::Quiet })
        }
    }
}
