//! Starts a tick in a child process when something is due, so that a slow tick blocks nobody.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::config::Config;
use crate::project::Project;
use crate::sys::clock::Time;

/// The shortest time between two ticks. Work can stay due because a tick is slow or cannot finish it.
const MIN_INTERVAL: Duration = Duration::from_secs(1);

pub struct Ticker {
    last_spawn: Cell<Option<Instant>>,
    last_asked: Cell<Instant>,
}

impl Default for Ticker {
    fn default() -> Ticker {
        Ticker { last_spawn: Cell::default(), last_asked: Cell::new(Instant::now()) }
    }
}

impl Ticker {
    /// Like [`Ticker::spawn_if_due`], for a busy process, which may call this as often as it likes.
    pub fn poll(&self, project: &Project, config: &Config) {
        if self.last_asked.get().elapsed() >= MIN_INTERVAL {
            self.spawn_if_due(project, config);
        }
    }

    /// Starts a tick if one is due, and returns how long to wait before calling this again.
    pub fn spawn_if_due(&self, project: &Project, config: &Config) -> Duration {
        self.last_asked.set(Instant::now());
        let Some(due) = super::next_due(project, config).ok().flatten() else { return config.limits.poll.0 };
        if due <= Time::now() && self.last_spawn.get().is_none_or(|last| last.elapsed() >= MIN_INTERVAL) {
            self.last_spawn.set(Some(Instant::now()));
            let _ = project.spawn_tick();
        }
        let wait = if due <= Time::now() { MIN_INTERVAL } else { due.remaining() };
        wait.min(config.limits.poll.0)
    }
}
