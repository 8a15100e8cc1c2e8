//! Starts a tick in a child process when something is due, so that a slow tick blocks nobody.

use std::{cell::Cell, time::Duration};

use crate::config::Config;
use crate::project::Project;
use crate::sys::clock::Time;

/// The shortest time between two ticks. Work can stay due because a tick is slow or cannot finish it.
const MIN_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Ticker {
    last_spawn: Cell<Time>,
}

impl Ticker {
    /// Starts a tick if one is due, and returns how long to wait before calling this again.
    pub fn spawn_if_due(&self, project: &Project, config: &Config) -> Duration {
        let Some(due) = super::next_due(project, config).ok().flatten() else { return config.limits.poll.0 };
        if due <= Time::now() && self.last_spawn.get().age() >= MIN_INTERVAL {
            self.last_spawn.set(Time::now());
            let _ = project.spawn_tick();
        }
        let wait = if due <= Time::now() { MIN_INTERVAL } else { due.remaining() };
        wait.min(config.limits.poll.0)
    }
}
