//! Handles time: stored instants, durations as people write them, and polling.

use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

/// A wall-clock instant in Unix milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Time {
        SystemTime::now().into()
    }

    pub fn minus(self, duration: Duration) -> Time {
        Time(self.0.saturating_sub(duration.as_millis().try_into().unwrap_or(i64::MAX)).max(0))
    }

    pub fn plus(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)))
    }

    /// Returns the time since `earlier`, or zero if that is in fact later.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }

    pub fn age(self) -> Duration {
        Time::now().since(self)
    }

    /// Returns when something that was last done at this time is due again. A time in the future shows that the
    /// clock has been set back, and makes it due at once.
    pub fn due_after(self, wait: Duration) -> Time {
        if self > Time::now() { Time(0) } else { self.plus(wait) }
    }

    /// Returns the time until this one, or zero once it has come.
    pub fn remaining(self) -> Duration {
        self.since(Time::now())
    }

    fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }

    /// Formats it as RFC 3339 in UTC, with milliseconds.
    pub fn rfc3339(self) -> String {
        format!("{:.3}", self.timestamp())
    }

    /// Formats it in the user's time zone, by a `strftime` pattern.
    pub fn local(self, pattern: &str) -> String {
        jiff::tz::TimeZone::system().to_datetime(self.timestamp()).strftime(pattern).to_string()
    }

    /// Reads RFC 3339, or a date with an optional time of day, taken as UTC.
    pub fn parse(text: &str) -> Option<Time> {
        let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
        text.parse::<jiff::Timestamp>().ok().or_else(civil).map(|at| Time(at.as_millisecond()))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Time {
        Time(0).plus(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}

/// Serialises a time as text, for JSON that people and scripts read: `#[serde(with = "clock::as_text")]`.
pub mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use super::Time;

    pub fn serialize<S: Serializer>(time: &Time, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&time.rfc3339())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Time, D::Error> {
        Time::parse(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("not a time"))
    }
}

/// Longer than anyone waits, and short enough that adding it to an `Instant` cannot overflow.
pub const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(&text.trim().to_lowercase())
        .map(|duration| duration.min(FOREVER))
        .map_err(|_| format!("`{text}` is not a duration: write it like 500ms, 45s, 10m or 2h"))
}

/// Formats a duration coarsely: `45s`, `3m`, `2h05m`.
pub fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        0 if !duration.is_zero() => format!("{}ms", duration.as_millis()),
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86400),
    }
}

/// Formats how long ago `time` was, in whole seconds at the finest.
pub fn age(time: Time) -> String {
    brief(Duration::from_secs(time.age().as_secs()))
}

/// Polls a condition that sends no event, and returns `None` once `limit` has passed.
pub fn poll_until<T>(limit: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let before = Instant::now();
        if let Some(found) = check() {
            return Some(found);
        }
        let waited = start.elapsed();
        if waited >= limit {
            return None;
        }
        // The pause is a small fraction of the wait so far, and is longer if the check is slow.
        let pause = (waited / 64).max(before.elapsed().min(waited / 8));
        #[expect(clippy::disallowed_methods, reason = "the only polling loop")]
        std::thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

/// Counts only the time during which this process ran, so that a laptop's sleep causes no timeout.
pub struct AwakeClock {
    last_reading: Instant,
    total: Duration,
}

impl AwakeClock {
    /// Read the clock more often than this; a longer gap is taken for a suspension.
    const MAX_STEP: Duration = Duration::from_secs(2);

    pub fn start() -> AwakeClock {
        AwakeClock { last_reading: Instant::now(), total: Duration::ZERO }
    }

    pub fn read(&mut self) -> Duration {
        let step = std::mem::replace(&mut self.last_reading, Instant::now()).elapsed();
        if step <= Self::MAX_STEP {
            self.total += step;
        }
        self.total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suspension_is_not_counted() {
        let mut clock = AwakeClock::start();
        clock.last_reading -= AwakeClock::MAX_STEP * 2;
        assert_eq!(clock.read(), Duration::ZERO);
    }

    #[test]
    fn dates_and_times_are_read() {
        assert_eq!(Time::parse("1970-01-02"), Some(Time(86_400_000)));
        assert_eq!(Time::parse("1970-01-01 00:01"), Some(Time(60_000)));
        assert_eq!(Time::parse("1970-01-01T02:00:00+02:00"), Some(Time(0)));
        assert_eq!(Time::parse("01/02/1970"), None);
    }
}
