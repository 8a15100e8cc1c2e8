//! `crank wait`: blocks until tasks close or an alert is pending, so that scripts need no polling loop.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Format;
use crate::alert::{Alert, Alerts};
use crate::error::{Exit, failure};
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::sys::{clock, console, files, process, text, waker::Waker};
use crate::tick::Ticker;
use crate::watch::Watches;

#[derive(clap::Args, Debug)]
pub struct WaitArgs {
    /// Exit 0 once all are closed, or 1 as soon as one fails or needs you. Without ids, wait for an alert
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Exit 3 after this long
    #[arg(long, value_name = "DUR", value_parser = clock::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    format: Format,
}

/// A description of what is still awaited, or `None` once the wait is over.
type Pending = Option<String>;

pub fn run(project: &Project, args: WaitArgs) -> Result<()> {
    let config = project.config()?;
    let alerts = Alerts::open()?;
    let deadline = Instant::now() + args.timeout.unwrap_or(clock::FOREVER);
    let mut waker = Waker::default();
    let ticker = Ticker::default();
    project.store.create()?;
    loop {
        project.watch(&mut waker);
        let pending = if args.ids.is_empty() {
            files::make_dir(alerts.dir())?;
            waker.watch(alerts.dir());
            poll_alerts(&args, project, &alerts)?
        } else {
            poll_tasks(&args, project)?
        };
        let Some(pending) = pending else { return Ok(()) };
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(Exit::Nothing.because(format!("timed out: {pending}"), ""));
        }
        process::reap_helpers();
        let longest = Runs::load(project)?.max_sleep(left);
        waker.wait(ticker.spawn_if_due(project, &config).min(longest));
    }
}

fn poll_tasks(args: &WaitArgs, project: &Project) -> Result<Pending> {
    let board = Board::load(project)?;
    let phases = args.ids.iter().map(|id| Ok((id, board.require(id)?))).collect::<Result<Vec<_>>>()?;
    let stuck = phases
        .iter()
        .find(|(_, phase)| phase.needs_person() || matches!(phase, Phase::Cancelled | Phase::Invalid));
    let open = phases.iter().filter(|(_, phase)| *phase != Phase::Closed);
    let open: Vec<String> = open.map(|(id, _)| board.describe(id)).collect();
    if stuck.is_none() && !open.is_empty() {
        return Ok(Some(text::abbreviate_list(&open)));
    }
    if args.format.json {
        let rows = phases.iter().map(|(id, phase)| serde_json::json!({ "id": id, "phase": phase }));
        console::print_json(&rows.collect::<Vec<_>>())?;
    }
    let Some((id, _)) = stuck else { return Ok(None) };
    Err(failure(board.describe(id), format!("run `crank why {}` for details", text::quoted(id))))
}

fn poll_alerts(args: &WaitArgs, project: &Project, alerts: &Alerts) -> Result<Pending> {
    let mut pending = alerts.list()?;
    pending.retain(|alert| alert.repo.as_ref().is_none_or(|repo| *repo == project.home));
    // Events are pending until they are acknowledged, even if their alert is dismissed.
    for watch in Watches::load(project)?.valid {
        pending.extend(watch.alert()?.filter(|own| pending.iter().all(|alert| alert.id != own.id)));
    }
    if pending.is_empty() {
        return Ok(Some("no pending alerts".to_owned()));
    }
    let line = |alert: &Alert| {
        let name = alert.task_id.as_ref().unwrap_or(&alert.title);
        console::print(&text::sanitize_line(&format!(
            "{name}: {}: {}",
            super::alerts::kind_word(alert),
            alert.message
        )))
    };
    args.format.print(&pending, || pending.iter().try_for_each(line))?;
    Ok(None)
}
