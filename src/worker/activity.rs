//! Detects whether a job is active. Times are on a clock that stops while the machine sleeps.

use std::time::Duration;

use crate::config::Limits;

/// A silent process tree that uses less than this share of a core is only polling.
const BUSY_SHARE: f64 = 0.05;

/// What counts as a job's activity, besides its messages and the user's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActivitySource {
    /// Its output and all its processes, since it has no hooks.
    Everything,
    /// The processes of a tool call. The agent's own spinner prints and computes even while it hangs.
    Tools,
    /// A tool call's process that is alive at all. It may wait for a container or another machine.
    Command,
    Nothing,
}

#[derive(Default)]
pub struct Activity {
    pub last: Duration,
    pub sample_interval: Duration,
    bytes_printed: u64,
    /// When the CPU time was last read, and what it was.
    cpu_sample: Option<(Duration, Duration)>,
}

impl Activity {
    pub fn new(limits: &Limits) -> Activity {
        let sample_interval = (limits.wedge.0.min(limits.fresh.0) / 4).min(Duration::from_secs(15));
        Activity { sample_interval, ..Activity::default() }
    }

    /// Returns whether the job has been active since the last call. Both figures are totals, and `cpu_time`
    /// is `None` where there is no process to measure.
    pub fn observe(
        &mut self,
        source: ActivitySource,
        now: Duration,
        bytes_printed: u64,
        cpu_time: impl FnOnce() -> Option<Duration>,
    ) -> bool {
        let has_printed = std::mem::replace(&mut self.bytes_printed, bytes_printed) != bytes_printed;
        if has_printed && source == ActivitySource::Everything {
            return true;
        }
        // Reading the process table is slow, so skip it while there is other activity.
        let since = self.cpu_sample.map_or(self.last, |(at, _)| at.max(self.last));
        if now - since < self.sample_interval {
            return false;
        }
        let used = if source == ActivitySource::Nothing { None } else { cpu_time() };
        let earlier = std::mem::replace(&mut self.cpu_sample, used.map(|used| (now, used)));
        if source == ActivitySource::Command {
            return used.is_some();
        }
        let (Some((at, before)), Some(used)) = (earlier, used) else { return false };
        used.saturating_sub(before) > (now - at).mul_f64(BUSY_SHARE)
    }
}

#[cfg(test)]
mod tests {
    use super::{ActivitySource::*, *};

    #[test]
    fn a_tool_call_without_a_process_is_no_activity() {
        assert!(!Activity::new(&Limits::default()).observe(Command, Duration::from_mins(1), 10, || None));
    }

    #[test]
    fn observe_table() {
        // Seconds between calls, bytes and milliseconds of CPU per second, and the results of three calls.
        let rows = [
            ("printing", Everything, 1, 10, 0, [true, true, true]),
            ("computing", Everything, 15, 0, 1000, [false, true, true]),
            ("computing, with no sample due", Everything, 1, 0, 1000, [false; 3]),
            ("polling", Everything, 15, 0, 40, [false; 3]),
            ("idle", Everything, 15, 0, 0, [false; 3]),
            ("a busy tool call", Tools, 15, 0, 60, [false, true, true]),
            ("a spinner over a hung tool call", Tools, 15, 10, 0, [false; 3]),
            ("a quiet command", Command, 15, 0, 0, [true; 3]),
            ("busy outside a tool call", Nothing, 15, 10, 1000, [false; 3]),
        ];
        for (name, source, interval, bytes, cpu, expected) in rows {
            let mut activity = Activity::new(&Limits::default());
            let found = [interval, 2 * interval, 3 * interval].map(|seconds| {
                let cpu_time = || Some(Duration::from_millis(cpu * seconds));
                activity.observe(source, Duration::from_secs(seconds), bytes * seconds, cpu_time)
            });
            assert_eq!(found, expected, "{name}");
        }
    }
}
