//! The tick's part in watches. Delivery calls nothing outside, and so waits for no check.

use anyhow::Result;

use crate::dispatch;
use crate::error;
use crate::project::Project;
use crate::sys::console;
use crate::watch::{Watch, Watches, stream};

/// A folder that cannot be read must not stop the rest of the tick; `crank doctor` tells of it.
pub(super) fn all(project: &Project) -> Vec<Watch<'_>> {
    Watches::load(project).unwrap_or_default().valid
}

fn deliverable(project: &Project) -> impl Iterator<Item = Watch<'_>> {
    all(project).into_iter().filter(|watch| watch.is_deliverable().unwrap_or(false))
}

pub(super) fn is_delivery_due(project: &Project) -> bool {
    deliverable(project).next().is_some()
}

/// Hands on all the stored events that can be. A watch that fails holds up no other.
pub fn deliver_events(project: &Project) {
    deliverable(project).for_each(|mut watch| deliver(project, &mut watch));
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

pub(super) fn poll(project: &Project, name: &str, must_quit: &dyn Fn() -> bool) -> Result<()> {
    let Some(mut watch) = Watch::find(project, name)? else { return Ok(()) };
    // The stream comes first, so that it is not late for what follows the check.
    let streaming = watch.start_stream();
    let checked = watch.check(must_quit);
    deliver(project, &mut watch);
    checked.and(streaming)
}

/// `crank watch hold`, which a tick starts.
pub fn hold_stream(project: &Project, name: &str) -> Result<()> {
    stream::hold(Watch::require(project, name)?, |watch| deliver(project, watch))
}
