//! `crank-alerts-popup`: shows the alert list, usually in a tmux popup.

use anyhow::Result;
use clap::Parser;

use super::{Format, alerts::show};
use crate::alert::Alerts;
use crate::sys::tmux::client::Client;

/// Shows the pending alerts, so that you can jump to, answer, review, land, retry or dismiss them
#[derive(Parser, Debug)]
#[command(name = "crank-alerts-popup", version = crate::sys::env::VERSION)]
pub struct Popup {
    /// Has no effect, because the list shows the alerts of all repositories
    #[arg(short = 'C', value_name = "DIR")]
    _dir: Option<std::path::PathBuf>,
    #[command(flatten)]
    format: Format,
    /// The tmux client in whose popup this runs, as JSON
    #[arg(long, hide = true, value_parser = |text: &str| serde_json::from_str::<Client>(text))]
    client: Option<Client>,
    /// The user has not asked for it, and may be typing
    #[arg(long, hide = true, requires = "client")]
    unasked: bool,
}

pub fn crank_alerts_popup() -> Result<()> {
    let Popup { format, client, unasked, .. } = Popup::parse();
    show(Alerts::open()?, format, client, unasked)
}
