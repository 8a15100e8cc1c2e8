//! `crank wait`: for scripts and supervising agents, in place of a polling loop.

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use super::Format;
use crate::alert::Alerts;
use crate::error::{Exit, failure};
use crate::project::Project;
use crate::queue::{Board, Phase, Runs};
use crate::sys::{clock, console, files, process, text, waker::Waker};
use crate::tick::Ticker;
use crate::watch::Watches;

#[derive(Args, Debug)]
pub struct Wait {
    /// Exit 0 once all are closed, 1 as soon as one fails or needs a person. Without ids, wait for an alert
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Exit 3 after this long
    #[arg(long, value_name = "DUR", value_parser = clock::parse_duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    format: Format,
}

/// `None` once the wait is over; else what is still awaited.
type Pending = Option<String>;

impl Wait {
    pub fn run(self, project: &Project) -> Result<()> {
        let (config, alerts) = (project.config()?, Alerts::open()?);
        let deadline = Instant::now() + self.timeout.unwrap_or(clock::FOREVER);
        let (mut waker, ticker) = (Waker::default(), Ticker::default());
        project.store.create()?;
        loop {
            project.watch(&mut waker);
            let pending = if self.ids.is_empty() {
                files::make_dir(alerts.dir())?;
                waker.watch(alerts.dir());
                self.look_for_alerts(project, &alerts)?
            } else {
                self.look_at_tasks(project)?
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

    fn look_at_tasks(&self, project: &Project) -> Result<Pending> {
        let board = Board::load(project)?;
        let phases = self.ids.iter().map(|id| Ok((id, board.require(id)?))).collect::<Result<Vec<_>>>()?;
        let stuck = phases
            .iter()
            .find(|(_, phase)| phase.needs_person() || matches!(phase, Phase::Cancelled | Phase::Invalid));
        let open: Vec<String> = phases
            .iter()
            .filter(|(_, phase)| *phase != Phase::Closed)
            .map(|(id, phase)| format!("{id} is {phase}"))
            .collect();
        if stuck.is_none() && !open.is_empty() {
            return Ok(Some(text::abbreviate_list(&open)));
        }
        if self.format.json {
            console::print_json(
                &phases
                    .iter()
                    .map(|(id, phase)| serde_json::json!({ "id": id, "phase": phase }))
                    .collect::<Vec<_>>(),
            )?;
        }
        stuck.map_or(Ok(None), |(id, phase)| {
            Err(failure(format!("{id} is {phase}"), format!("`crank why {id}` says why")))
        })
    }

    fn look_for_alerts(&self, project: &Project, alerts: &Alerts) -> Result<Pending> {
        let mut standing = alerts.list()?;
        standing.retain(|alert| alert.repo.as_ref().is_none_or(|repo| *repo == project.home));
        // Events stand until they are acknowledged, even if their alert is dismissed.
        for watch in Watches::load(project)?.sound {
            standing.extend(watch.alert()?.filter(|own| standing.iter().all(|alert| alert.id != own.id)));
        }
        if standing.is_empty() {
            return Ok(Some("no alert stands".to_owned()));
        }
        if self.format.json {
            return console::print_json(&standing).map(|()| None);
        }
        for alert in &standing {
            console::print(&text::sanitize_line(&format!(
                "{}: {}: {}",
                alert.task_id.as_ref().unwrap_or(&alert.title),
                alert.kind,
                alert.message
            )))?;
        }
        Ok(None)
    }
}
