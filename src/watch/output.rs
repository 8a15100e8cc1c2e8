//! Parses the output of a watch's check or stream.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::sys::text;

/// The cursor has to fit in an environment variable.
const MAX_CURSOR_BYTES: usize = 16 * 1024;

const MAX_EVENT_BYTES: usize = 256 * 1024;

/// A JSON object with a `seq`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Event(Value);

impl TryFrom<Value> for Event {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Event, Self::Error> {
        match value.get("seq") {
            Some(Value::Number(_)) => Ok(Event(value)),
            Some(Value::String(seq)) if !seq.is_empty() => Ok(Event(value)),
            _ => Err("an event must be an object whose `seq` is a number or a string"),
        }
    }
}

impl Event {
    pub fn seq(&self) -> &Value {
        &self.0["seq"]
    }

    /// Returns the key for deduplication. `7` and `"7"` are equal, since a check and its stream may differ.
    pub fn key(&self) -> String {
        word(self.seq())
    }

    /// Fails for a new event that is too large. One that an earlier release has stored is still read.
    pub(super) fn require_small(&self) -> Result<()> {
        let seq = text::truncate(&self.key(), 40);
        ensure!(
            self.json().len() <= MAX_EVENT_BYTES,
            "the event {seq} is larger than {} KiB",
            MAX_EVENT_BYTES / 1024
        );
        Ok(())
    }

    /// Returns the whole event on one line.
    pub fn json(&self) -> String {
        self.0.to_string()
    }
}

/// Formats a value for a shell command.
pub fn word(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct CheckOutput {
    pub cursor: Value,
    pub events: Vec<Event>,
    pub done: bool,
}

impl CheckOutput {
    pub fn parse(output: &[u8]) -> Result<CheckOutput> {
        ensure!(!output.trim_ascii().is_empty(), "it is empty");
        let mut keys: Map<String, Value> =
            serde_json::from_slice(output).context("it is not one JSON object")?;
        let cursor = keys.remove("cursor").context("it has no `cursor`")?;
        let text = word(&cursor);
        ensure!(text.len() <= MAX_CURSOR_BYTES, "`cursor` is longer than {MAX_CURSOR_BYTES} bytes");
        ensure!(!text.contains('\0'), "`cursor` contains a NUL character");
        let events: Option<Vec<Event>> =
            serde_json::from_value(keys.remove("events").unwrap_or_default()).context("`events`")?;
        events.iter().flatten().try_for_each(Event::require_small)?;
        let done: Option<bool> =
            serde_json::from_value(keys.remove("done").unwrap_or_default()).context("`done`")?;
        // If a misspelt `events` were ignored, the cursor would move past those events.
        if let Some(key) = keys.keys().find(|key| strsim::osa_distance(&key.to_lowercase(), "events") <= 1) {
            bail!("`{key}` should be `events`");
        }
        Ok(CheckOutput { cursor, events: events.unwrap_or_default(), done: done.unwrap_or_default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_cursor_is_required() {
        for output in [r#"{"cursor": 3}"#, r#"{"cursor": 3, "events": null, "done": null, "more": 1}"#] {
            let expected = CheckOutput { cursor: 3.into(), events: Vec::new(), done: false };
            assert_eq!(CheckOutput::parse(output.as_bytes()).unwrap(), expected);
        }
    }

    #[test]
    fn bad_output_is_named() {
        let long = format!(r#"{{"cursor": "{}"}}"#, "x".repeat(MAX_CURSOR_BYTES + 1));
        let large =
            format!(r#"{{"cursor": 1, "events": [{{"seq": 7, "x": "{}"}}]}}"#, "x".repeat(MAX_EVENT_BYTES));
        for (output, cause) in [
            (large.as_str(), "the event 7 is larger than 256 KiB"),
            (" \n", "it is empty"),
            ("[1]", "not one JSON object"),
            (r#"{"cursor": 1} {"cursor": 2}"#, "not one JSON object"),
            (r#"{"events": []}"#, "no `cursor`"),
            (r#"{"cursor": "\u0000"}"#, "NUL"),
            (&long, "longer than"),
            (r#"{"cursor": 1, "events": {}}"#, "`events`"),
            (r#"{"cursor": 1, "events": [{"seq": 1}, {"id": 2}]}"#, "`seq`"),
            (r#"{"cursor": 1, "events": [{"seq": null}]}"#, "`seq`"),
            (r#"{"cursor": 1, "event": [{"seq": 1}]}"#, "should be `events`"),
            (r#"{"cursor": 1, "done": "yes"}"#, "`done`"),
        ] {
            let error = format!("{:#}", CheckOutput::parse(output.as_bytes()).unwrap_err());
            assert!(error.contains(cause), "{output}: {error}");
        }
    }
}
