//! Signs of life, on a clock that stands still while the machine sleeps.

use std::time::Duration;

use crate::config::Limits;
use crate::sys::process::Job;

/// A silent tree that uses less of a core than this is only polling.
const BUSY_SHARE: f64 = 0.05;

/// What of a job shows that it works, besides its messages and the user's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActivitySource {
    /// Its output and all its processes: it has no hooks.
    Everything,
    /// The processes of a tool call. The agent's own spinner prints and computes even while it hangs.
    Tools,
    Nothing,
}

#[derive(Default)]
pub struct Activity {
    pub last: Duration,
    pub sample_every: Duration,
    bytes: u64,
    /// When the CPU time was last read, and what it was.
    cpu_sample: Option<(Duration, Duration)>,
}

impl Activity {
    pub fn new(limits: &Limits) -> Activity {
        let sample_every = (limits.wedge.0.min(limits.fresh.0) / 4).min(Duration::from_secs(15));
        Activity { sample_every, ..Activity::default() }
    }

    /// Whether the job has printed, or has worked silently, since the last look.
    pub fn observe(&mut self, job: &Job, watched: ActivitySource, now: Duration) -> bool {
        let has_printed = std::mem::replace(&mut self.bytes, job.bytes_printed()) != self.bytes;
        if has_printed && watched == ActivitySource::Everything {
            return true;
        }
        // Reading the process table is too dear to do for a job that shows its life otherwise.
        let since = self.cpu_sample.map_or(self.last, |(at, _)| at.max(self.last));
        let used = match watched {
            _ if now - since < self.sample_every => return false,
            ActivitySource::Everything => job.tree().cpu_time().ok(),
            ActivitySource::Tools => job.tree().cpu_time_in_other_sessions().ok(),
            ActivitySource::Nothing => None,
        };
        let earlier = std::mem::replace(&mut self.cpu_sample, used.map(|used| (now, used)));
        earlier
            .zip(used)
            .is_some_and(|((at, before), used)| used.saturating_sub(before) > (now - at).mul_f64(BUSY_SHARE))
    }
}
