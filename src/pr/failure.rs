//! Describes a failed check for the agent, which cannot open its link: its annotations and the end of its log.

use anyhow::Result;
use serde::Deserialize;

use super::{checks::Check, quote};
use crate::sys::clock::Time;
use crate::sys::github::{self, Gh};
use crate::sys::text;

const MAX_ANNOTATIONS: usize = 20;
const MAX_LOG_LINES: usize = 100;

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: Option<u64>,
    annotation_level: Option<String>,
    title: Option<String>,
    message: Option<String>,
}

/// Returns the paragraphs that need no call.
pub fn outline(check: &Check) -> Vec<String> {
    let lines: Vec<&str> = check.details_url.iter().chain(&check.summary).map(|it| it.trim()).collect();
    let heading = format!("### The check {} failed", quote::name(&check.name));
    let summary = lines.join("\n");
    if summary.trim().is_empty() { vec![heading] } else { vec![heading, quote::start(&summary)] }
}

/// Fetches the remaining paragraphs. A part that cannot be read is replaced by the reason, unless that is an
/// outage and `may_retry` leaves it to the next poll.
pub fn details(gh: &Gh, check: &Check, may_retry: bool) -> Result<Vec<String>> {
    let Some(id) = check.id else { return Ok(Vec::new()) };
    let mut paragraphs = Vec::new();
    let mut add = |what: &str, quoted: Result<Option<String>>| {
        match quoted {
            Ok(quoted) => paragraphs.extend(quoted.map(|quoted| format!("{what}:\n\n{quoted}"))),
            Err(error) if may_retry && github::is_transient(&error) => return Err(error),
            Err(error) => {
                paragraphs.push(format!("{what} could not be read: {}", quote::name(&error.to_string())))
            }
        }
        Ok(())
    };
    let unless_empty = |text: String| Some(text).filter(|text| !text.trim().is_empty());
    let annotations = gh.get(&format!("/check-runs/{id}/annotations?per_page=100"));
    add("Its annotations", annotations.map(|all| unless_empty(list(all)).map(|it| quote::start(&it))))?;
    if check.workflow_run().is_some() {
        let log = gh.download(&format!("/actions/jobs/{id}/logs"));
        add("The end of its log", log.map(|log| unless_empty(end_of_log(&log)).map(|it| quote::end(&it))))?;
    }
    Ok(paragraphs)
}

/// Lists annotations as a compiler would, failures first.
fn list(mut annotations: Vec<Annotation>) -> String {
    annotations.sort_by_key(|it| it.annotation_level.as_deref() != Some("failure"));
    let line = |it: &Annotation| {
        let place = it.start_line.map_or(it.path.clone(), |line| format!("{}:{line}", it.path));
        let parts = [&Some(place), &it.annotation_level, &it.title, &it.message];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join(": ")
    };
    let mut lines: Vec<String> = annotations.iter().take(MAX_ANNOTATIONS).map(line).collect();
    if annotations.len() > MAX_ANNOTATIONS {
        lines.push("[cut]".to_owned());
    }
    lines.join("\n")
}

/// Returns the lines up to the job's last error, without times and colours. What follows is the runner's clean-up.
fn end_of_log(log: &str) -> String {
    let lines = || log.trim_start_matches('\u{feff}').lines().rev().map(without_time);
    let after_error = lines().position(|line| line.starts_with("##[error]")).unwrap_or(0);
    let mut kept: Vec<&str> =
        lines().skip(after_error).filter(|line| *line != "##[endgroup]").take(MAX_LOG_LINES).collect();
    kept.reverse();
    text::from_terminal(kept.join("\n").as_bytes())
}

fn without_time(line: &str) -> &str {
    match line.split_once(' ') {
        Some((time, rest)) if time.ends_with('Z') && Time::parse(time).is_some() => rest,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_log_ends_at_its_last_error() {
        let table = [
            (
                "\u{feff}@ \x1b[31mred\x1b[0m\r\n@ ##[endgroup]\r\n@ ##[error]Exit 1\r\n@ Cleaning up\r\n",
                "red\n##[error]Exit 1\n",
            ),
            ("@ ##[error]one\n@ two\n@ ##[error]three\n@ four", "##[error]one\ntwo\n##[error]three\n"),
            ("@ no error\nXYZ has no time\n", "no error\nXYZ has no time\n"),
            ("", ""),
        ];
        for (log, end) in table {
            assert_eq!(end_of_log(&log.replace('@', "2026-03-04T05:06:07.1234567Z")), end);
        }
        assert_eq!(end_of_log(&"line\n".repeat(1000)).lines().count(), MAX_LOG_LINES);
    }

    #[test]
    fn failures_come_before_any_number_of_warnings() {
        let annotation = |level| {
            let shown = json!({ "path": "a.rs", "start_line": 3, "annotation_level": level, "title": "", "message": "m" });
            serde_json::from_value(shown).unwrap()
        };
        let listed = list(["warning"; 50].into_iter().chain(["failure"]).map(annotation).collect());
        assert!(listed.starts_with("a.rs:3: failure: m\na.rs:3: warning: m\n") && listed.ends_with("[cut]"));
        assert_eq!(listed.lines().count(), MAX_ANNOTATIONS + 1);
    }
}
