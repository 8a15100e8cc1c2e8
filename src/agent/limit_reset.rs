//! Parses the time at which a usage limit resets from the agent's notice.

use std::time::Duration;

use jiff::{Timestamp, ToSpan, ZonedDateTime, civil, fmt::strtime, tz::TimeZone};
use regex_lite::{Captures, Regex};

use crate::sys::clock::{self, Time};

/// The time has to follow such a word, or the timestamp of a log line would match.
const LEAD: &str = r"(?i)\b(?:resets?|again|retry|retrying|until|available)\b[ :]*(?:at |on |in |after )?";
/// No provider's window is longer than a month. A later time has been misread.
const MAX_WAIT: Duration = Duration::from_hours(32 * 24);
/// A time of day this recent is the reset that has just passed, not tomorrow's.
const JUST_PAST_MINUTES: i64 = 10;

pub fn time_in(notice: &str) -> Option<Time> {
    read(notice, &ZonedDateTime::now())
}

fn read(notice: &str, now: &ZonedDateTime) -> Option<Time> {
    let find = |pattern: &str| Regex::new(&format!("{LEAD}{pattern}")).ok()?.captures(notice);
    let start = Time(now.timestamp().as_millisecond());
    let exact = || Time::parse(&find(r"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))")?[1]);
    let unix = || Some(Time(find(r"(\d{10})\b")?[1].parse::<i64>().ok()? * 1000));
    let relative = || {
        let span = find(r"((?:\d+ ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s) ?)+)\b")?;
        Some(start.plus(clock::parse_duration(&span[1]).ok()?))
    };
    let by_clock = || {
        let date = r"(?:(?<month>[a-z]{3})[a-z]* (?<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?";
        let time = r"(?<hour>\d\d?)(?::(?<minute>\d\d))?(?::\d\d)? ?(?<half>[ap]m)?\b ?\(?(?<zone>[\w/+-]+)?";
        Some(Time(clock_time(&find(&format!("{date}{time}"))?, now)?.as_millisecond()))
    };
    exact().or_else(unix).or_else(relative).or_else(by_clock).filter(|time| time.since(start) <= MAX_WAIT)
}

fn clock_time(found: &Captures, now: &ZonedDateTime) -> Option<Timestamp> {
    let text = |name| found.name(name).map(|part| part.as_str().to_lowercase());
    let number = |name| text(name)?.parse::<i8>().ok();
    let hour = match text("half").as_deref() {
        Some(half) => number("hour")? % 12 + if half == "pm" { 12 } else { 0 },
        None => number("minute").and(number("hour"))?,
    };
    let time = civil::Time::new(hour, number("minute").unwrap_or(0), 0, 0).ok()?;
    // An abbreviation is ambiguous. The agent runs on this machine, and so means its zone.
    let named = text("zone").filter(|zone| zone == "utc" || zone.contains('/'));
    let zone = named.and_then(|zone| TimeZone::get(&zone).ok()).unwrap_or(now.time_zone().clone());
    let now = now.with_time_zone(zone);
    let (date, period) = match text("month") {
        None => (now.date(), 1.day()),
        Some(month) => {
            let month = strtime::parse("%b", month).ok()?.month()?;
            (civil::Date::new(now.year(), month, number("day")?).ok()?, 1.year())
        }
    };
    let mut reset = now.time_zone().to_zoned_datetime(date.to_datetime(time)).ok()?;
    if reset < now.checked_sub(JUST_PAST_MINUTES.minutes()).ok()? {
        reset = reset.checked_add(period).ok()?;
    }
    // The notice omits the seconds, so round up.
    reset.timestamp().checked_add(1.minute()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reset_table() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let now = "2030-12-30T08:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone);
        let rows = [
            ("You've hit your 5-hour limit · resets 9:51am (UTC)", Some("2030-12-30 09:52")),
            ("You’ve hit your usage limit. Try again at 1:05 PM.", Some("2030-12-30 11:06")),
            ("Access resets at 12:30 AM UTC.", Some("2030-12-31 00:31")),
            ("limit reached, resets 3pm", Some("2030-12-30 13:01")),
            ("blocked until 23:15", Some("2030-12-30 21:16")),
            ("resets 9:58am", Some("2030-12-30 07:59")),
            ("weekly limit · resets Jan 2, 9am (UTC)", Some("2031-01-02 09:01")),
            ("try again at Jan 2nd, 2031 9:00 AM", Some("2031-01-02 07:01")),
            ("quota exceeded; retry in 1 hour 30 minutes.", Some("2030-12-30 09:30")),
            ("resets in 2h5m", Some("2030-12-30 10:05")),
            ("resets at 2030-12-30T12:00:00+01:00", Some("2030-12-30 11:00")),
            ("reset: 1924851600", Some("2030-12-30 09:00")),
            ("09:14:02 quota exceeded", None),
            ("retry 3 of 5 failed", None),
            ("resets at 99:99", None),
            ("try again in 900 days", None),
        ];
        for (notice, expected) in rows {
            assert_eq!(read(notice, &now), expected.map(|time| Time::parse(time).unwrap()), "{notice}");
        }
    }
}
