//! `crank alerts`: shows the alert list, or watches for new alerts.

use anyhow::Result;

use super::table::{self, plain, styled};
use super::{Format, RepoArg, powers};
use crate::alert::{Alert, Alerts, Firing, popup};
use crate::sys::console::{self, Style};
use crate::sys::tmux::client::{self, Client};
use crate::sys::tmux::{self, Tmux};
use crate::sys::{clock, text, waker::Waker};
use crate::ui::{self, theme};

#[derive(clap::Args, Debug)]
pub struct AlertsArgs {
    /// Keep running, and open the list in a popup on every tmux client for each new alert
    #[arg(long)]
    pub(super) watch: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: AlertsArgs) -> Result<()> {
    let alerts = Alerts::open()?;
    if args.watch { watch(&alerts, args.format) } else { show(alerts, args.format, None, false) }
}

pub(super) fn show(alerts: Alerts, format: Format, client: Option<Client>, unasked: bool) -> Result<()> {
    if format.json || !ui::screen::is_available() {
        return print_list(&alerts, format);
    }
    powers::refuse_agent(&RepoArg::default())?;
    ui::alerts::run(alerts, client, unasked)
}

/// Returns the alert's label for a terminal, and its kind for a script.
pub(super) fn kind_word(alert: &Alert) -> &'static str {
    if console::is_terminal() { alert.label() } else { alert.kind.word() }
}

fn summary(alert: &Alert) -> String {
    match alert.heading() {
        heading if alert.message.is_empty() || alert.message == heading => heading.to_owned(),
        heading if console::is_terminal() => format!("{heading}: {}", alert.message.replace('\n', "; ")),
        heading => format!("{heading}: {}", alert.message),
    }
}

pub(super) fn print_list(alerts: &Alerts, format: Format) -> Result<()> {
    let list = alerts.list()?;
    let rows = list.iter().map(|alert| {
        [
            plain(&alert.id),
            styled(kind_word(alert), theme::of_kind(alert.kind)),
            styled(clock::age(alert.created_at), Style::Dim),
            plain(alert.task_id.as_deref().unwrap_or("-")),
            plain(summary(alert)),
        ]
    });
    format.print(&list, || table::print(["ID", "KIND", "AGE", "TASK", "ABOUT"], rows.collect()))
}

fn watch(alerts: &Alerts, format: Format) -> Result<()> {
    tmux::require()?;
    let mut waker = Waker::default();
    let reader = console::Reader::watch(waker.handle())?;
    alerts.watch(&mut waker);
    let firings = |list: &[Alert]| list.iter().map(Alert::firing).collect::<Vec<Firing>>();
    let mut known = firings(&alerts.list()?);
    console::say(&format!("watching {} for new alerts; press Ctrl-C to stop", alerts.dir().display()));
    loop {
        waker.wait(clock::FOREVER);
        reader.require()?;
        alerts.watch(&mut waker);
        let mut list = alerts.list()?;
        let before = std::mem::replace(&mut known, firings(&list));
        list.retain(|alert| !before.contains(&alert.firing()));
        if !list.is_empty() {
            let alerts = alerts.clone();
            let new = firings(&list);
            std::thread::Builder::new().spawn(move || popup::show_to_all(&alerts, &Tmux::default(), &new))?;
        } else if before != known {
            client::refresh_status_lines();
        }
        for alert in list.iter().rev() {
            let line =
                format!("{} {} {}", alert.created_at.local("%H:%M:%S"), kind_word(alert), summary(alert));
            format.print(alert, || console::print(&text::sanitize_line(&line)))?;
        }
    }
}
