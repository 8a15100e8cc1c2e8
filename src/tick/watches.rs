//! Polls watches and delivers their events. Delivery makes no outside call, and so waits for no check.

use anyhow::Result;

use crate::dispatch;
use crate::error;
use crate::project::Project;
use crate::sys::console;
use crate::watch::{Watch, Watches, stream};

/// Lists the valid watches. An unreadable directory must not stop the tick; `crank doctor` reports it.
pub(super) fn all(project: &Project) -> Vec<Watch<'_>> {
    Watches::load(project).unwrap_or_default().valid
}

pub(super) fn deliverable(project: &Project) -> impl Iterator<Item = Watch<'_>> {
    all(project).into_iter().filter(|watch| watch.is_deliverable().unwrap_or(false))
}

/// Delivers every stored event that can be delivered. A watch that fails blocks no other.
pub fn deliver_events(project: &Project) {
    for mut watch in deliverable(project) {
        deliver(project, &mut watch);
    }
}

fn deliver(project: &Project, watch: &mut Watch) {
    let delivered = watch.deliver().and_then(|queued| match queued {
        Some(run) if project.store.pause().is_none() => dispatch::dispatch_if_supervised(project, &run),
        _ => Ok(()),
    });
    if let Err(error) = delivered {
        console::say(&format!("watch {}: {}", watch.name, error::describe(&error)));
    }
}

pub(super) fn poll(project: &Project, name: &str, give_up: &dyn Fn() -> bool) -> Result<()> {
    let Some(mut watch) = Watch::find(project, name)? else { return Ok(()) };
    // The stream starts first, so that it misses nothing that follows the check.
    let streaming = watch.start_stream();
    let checked = watch.check(give_up);
    deliver(project, &mut watch);
    checked.and(streaming)
}

/// Runs `crank watch hold`, which a tick starts.
pub fn hold_stream(project: &Project, name: &str) -> Result<()> {
    stream::hold(Watch::require(project, name)?, |watch| deliver(project, watch))
}
