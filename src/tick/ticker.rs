//! Starts a tick in a child process when something is due, so that a slow one holds nobody up.

use std::{cell::Cell, time::Duration};

use crate::config::Config;
use crate::project::Project;
use crate::sys::clock::Time;

/// What stays due, because a tick is slow or cannot settle it, is not tried more often than this.
const MIN_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Ticker {
    last_look: Cell<Time>,
}

impl Ticker {
    /// Looks now, and gives the time after which to look again.
    pub fn spawn_if_due(&self, project: &Project, config: &Config) -> Duration {
        let Some(due) = super::next_due(project, config).ok().flatten() else { return config.limits.poll.0 };
        if due <= Time::now() && self.last_look.get().age() >= MIN_INTERVAL {
            self.last_look.set(Time::now());
            let _ = project.spawn_tick();
        }
        let rest = if due <= Time::now() { MIN_INTERVAL } else { due.remaining() };
        rest.min(config.limits.poll.0)
    }
}
