//! What a transcript holds, in one form for every agent.

use serde::Serialize;
use serde_json::Value;

use crate::sys::clock::Time;
use crate::words;

words! {
    EntryKind, "kind" {
        Prompt = "prompt",
        Reply = "reply",
        Tool = "tool",
        Error = "error",
        /// crank says what it has left out.
        Gap = "gap",
    }
}

/// One thing that a line of a transcript tells.
#[derive(Debug, PartialEq)]
pub enum Part {
    Text(EntryKind, String),
    Call { id: String, tool: String, input: String },
    Result { id: String, output: String },
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub kind: EntryKind,
    pub tool: Option<String>,
    /// For a tool, its command or its other input.
    pub text: String,
    pub result: Option<String>,
}

impl Entry {
    pub fn new(kind: EntryKind, text: String) -> Entry {
        Entry { kind, tool: None, text, result: None }
    }
}

/// Returns a string as it is, or the texts in a list of blocks.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Part {
    pub fn text(kind: EntryKind, content: &Value) -> Part {
        Part::Text(kind, text_of(content))
    }

    /// Shows a shell tool's command alone, and any other input in full.
    pub fn call(id: &Value, tool: &Value, input: &Value) -> Part {
        let command = [input, &input["command"], &input["cmd"]].into_iter().find_map(Value::as_str);
        let input = command.map_or_else(|| input.to_string(), str::to_owned);
        Part::Call { id: text_of(id), tool: text_of(tool), input }
    }

    pub fn result(id: &Value, output: &Value) -> Part {
        Part::Result { id: text_of(id), output: text_of(output) }
    }
}

pub fn time_of(line: &Value) -> Option<Time> {
    Time::parse(line["timestamp"].as_str()?)
}
