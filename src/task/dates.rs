//! Parses dates as people and their tools write them. A time without a zone is UTC.

use jiff::{fmt::strtime, tz::Offset};

use crate::sys::clock::Time;

/// These are matched after commas, slashes and dots have been normalized.
const DAYS: [&str; 10] = [
    "%Y-%m-%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%a %d %b %Y",
    "%A %B %d %Y",
];
const TIMES: [&str; 6] = ["", " %H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"];
const ZONES: [&str; 5] = ["", " %z", " %:z", " UTC", " GMT"];
/// What `date` and `git log` print.
const WHOLE: [&str; 2] = ["%a %b %d %H:%M:%S UTC %Y", "%a %b %d %H:%M:%S %Y %z"];

fn by_pattern(pattern: &str, text: &str) -> Option<Time> {
    let parsed = strtime::parse(pattern, text).ok()?;
    let civil = parsed.to_datetime().ok().filter(|civil| civil.year() >= 1000)?;
    Some(Time(parsed.offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok()?.as_millisecond()))
}

pub fn read(text: &str) -> Result<Time, String> {
    let unknown = || format!("`{text}` is not a date like 2026-12-25");
    if let Some(time) = Time::parse(text) {
        return Ok(time);
    }
    if text.len() > 64 || !text.contains(|c: char| c.is_ascii_digit()) {
        return Err(unknown());
    }
    let (day, time) = text.split_at(text.find(':').unwrap_or(text.len()));
    let normalized = day.replace(['/', '.'], "-").replace(',', " ") + time;
    let patterns = DAYS
        .iter()
        .flat_map(|day| TIMES.iter().flat_map(move |time| ZONES.map(|zone| format!("{day}{time}{zone}"))));
    let mut times = patterns.chain(WHOLE.map(String::from)).filter_map(|each| by_pattern(&each, &normalized));
    let first = times.next().ok_or_else(unknown)?;
    if times.any(|other| other != first) {
        return Err(format!("`{text}` could have the day or the month first; write it like 2026-12-25"));
    }
    Ok(first)
}
