//! Trackers: labelled items become tasks, status updates are posted back, and replies answer questions.

mod github;
mod import;
mod link;
mod source;
mod status_update;
mod sync;

use anyhow::Result;

use self::{link::Links, source::Source, sync::Syncer};
use crate::alert::Cause;
use crate::config::{Config, Tracker, TrackerName, TrackerSource};
use crate::project::{BranchTrust, Project};
use crate::queue::Board;
use crate::run::Run;
use crate::store::polls::Poll;
use crate::sys::github::{Gh, Repo, is_transient};

pub fn schedule(project: &Project, name: &str) -> Poll {
    project.store.poll("tracker", name)
}

fn alert_name(name: &str) -> String {
    format!("tracker-{name}")
}

/// Alerts a person that the tracker is out of sync. Later polls keep trying.
pub fn alert(project: &Project, name: &str, error: &str) -> Result<()> {
    project.notice(&alert_name(name), &format!("tracker {name}"), error)
}

pub fn repo(project: &Project, config: &Config, tracker: &Tracker) -> Result<Repo> {
    if let Some(repo) = &tracker.repo { Ok(repo.clone()) } else { config.land.repo(&project.git()) }
}

/// Polls a configured tracker, and adds the runs that it queues to `queued`. The caller holds the poll's lock.
pub fn poll(
    project: &Project,
    config: &Config,
    name: &TrackerName,
    give_up: &dyn Fn() -> bool,
    queued: &mut Vec<Run>,
) -> Result<()> {
    let tracker = &config.trackers[name];
    let source: Box<dyn Source> = match tracker.source {
        TrackerSource::GitHub => Box::new(github::Issues(Gh::new(repo(project, config, tracker)?, give_up))),
    };
    let items = source.labelled(&tracker.label.0)?;
    let links = Links::of(project, &*source)?;
    // An error with one item does not block the others. A transient error affects them all.
    let mut first_error = None;
    let mut collect_error = |result: Result<()>| match result {
        Err(error) if is_transient(&error) => Err(error),
        result => {
            first_error = first_error.take().or(result.err());
            Ok(())
        }
    };
    for item in items.iter().filter(|item| !links.has(&item.key)) {
        let imported = import::import_item(project, &name.0, tracker, item);
        collect_error(imported.and_then(|link| links.save(&link)))?;
    }
    let board = Board::load(project)?;
    let trust = BranchTrust::load(project)?;
    let syncer = Syncer { project, tracker, source: &*source, links: &links, give_up };
    for link in links.all()? {
        collect_error(link.and_then(|link| {
            if trust.task_blocker(&link.task_id).is_none() {
                queued.extend(syncer.sync(&link, items.iter().find(|item| item.key == link.key), &board)?);
            }
            Ok(())
        }))?;
    }
    if let Some(error) = first_error {
        return Err(error);
    }
    project.clear_alert(Cause::Other(&alert_name(&name.0)))
}
