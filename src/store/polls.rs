//! Records when each pull request or tracker was last polled, the result, and when it is due again.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::sys::{clock::Time, files, text};

const MAX_BACKOFF: Duration = Duration::from_mins(15);

/// The polling of one pull request or one tracker.
pub struct Poll {
    record: PathBuf,
    /// Asks for a poll now. It is a separate file, so that a poll in progress cannot overwrite it.
    request: PathBuf,
    /// Held for the length of a poll. No other lock is held while it is taken.
    pub lock: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PollStatus {
    next: Time,
    /// When `next` was set.
    scheduled: Time,
    /// The time of the last successful poll.
    pub seen: Option<Time>,
    /// The number of failures in a row.
    pub failures: u32,
    pub last_error: Option<String>,
}

impl Store {
    pub fn poll(&self, kind: &str, name: &str) -> Poll {
        let name = format!("{kind}-{}", text::safe_name(name));
        let file = |extension| self.dir().join("polls").join(format!("{name}.{extension}"));
        Poll { record: file("json"), request: file("soon"), lock: self.dir().join("locks/polls").join(&name) }
    }
}

fn backoff(failures: u32, interval: Duration) -> Duration {
    interval.saturating_mul(1 << failures.saturating_sub(1).min(16)).min(MAX_BACKOFF).max(interval)
}

impl Poll {
    /// Reads the record. It only schedules polls, so a damaged one counts as missing.
    pub fn status(&self) -> PollStatus {
        files::read_json(&self.record).ok().flatten().unwrap_or_default()
    }

    pub fn is_requested(&self) -> bool {
        self.request.exists()
    }

    pub fn due(&self) -> Time {
        let PollStatus { next, scheduled, seen, .. } = self.status();
        let last = scheduled.max(seen.unwrap_or_default());
        if self.is_requested() { Time(0) } else { last.due_after(next.since(last)) }
    }

    /// Makes it due now.
    pub fn poll_now(&self) -> Result<()> {
        files::touch(&self.request, SystemTime::now())
    }

    pub fn begin(&self, interval: Duration) -> Result<()> {
        files::remove(&self.request)?;
        let (now, before) = (Time::now(), self.status());
        let seen = before.seen.map(|seen| seen.min(now));
        files::write_json(
            &self.record,
            &PollStatus { next: now.plus(interval), scheduled: now, seen, ..before },
        )
    }

    /// Records why a poll was skipped. That is not a failure, so it adds no backoff.
    pub fn skip(&self, reason: String) -> Result<()> {
        files::write_json(&self.record, &PollStatus { last_error: Some(reason), ..self.status() })
    }

    /// Records a poll's result, and returns the number of failures in a row.
    pub fn end(&self, interval: Duration, error: Option<String>) -> Result<u32> {
        let before = self.status();
        let (seen, failures) = match error {
            None => (Some(Time::now()), 0),
            Some(_) => (before.seen, before.failures.saturating_add(1)),
        };
        let scheduled = Time::now();
        let next = scheduled.plus(backoff(failures, interval));
        files::write_json(&self.record, &PollStatus { next, scheduled, seen, failures, last_error: error })?;
        Ok(failures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_double_the_pause_up_to_a_bound() {
        let pause = |failures, seconds| backoff(failures, Duration::from_secs(seconds)).as_secs();
        assert_eq!([0, 1, 2, 3, 99].map(|failures| pause(failures, 45)), [45, 45, 90, 180, 900]);
        assert_eq!(pause(5, 3600), 3600);
    }
}
