//! Helpers that the adapters share. Three of the agents have the same hook format.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::run::agent_event::{AgentEvent, Dialog, Hook, Window};
use crate::sys::{clock::Time, env, text};

/// The commands by which an agent reports and keeps its drafts. They never need the user's permission.
pub const REPORTS: [&str; 7] = [
    "crank done",
    "crank report",
    "crank ask-for-help",
    "crank add",
    "crank cancel",
    "crank task create",
    "crank task show",
];
const MAX_MESSAGE_CHARS: usize = 1000;

/// Dialogs, each with the lower-case phrases that show it on the screen.
pub type Dialogs = &'static [(Dialog, &'static [&'static str])];

/// Returns the hook command as shell text.
pub fn command(agent: &str) -> String {
    format!("{} hook {agent}", text::quoted(&env::binary("crank").to_string_lossy()))
}

/// Returns the `hooks` object of a settings file.
pub fn settings(agent: &str, events: &[&str]) -> Value {
    let entry = json!([{"hooks": [{"type": "command", "command": command(agent)}]}]);
    events.iter().map(|event| (*event, entry.clone())).collect()
}

pub fn hook(event: AgentEvent, payload: &Value) -> Hook {
    let is_subagent = payload["agent_id"].is_string();
    let transcript = payload["agent_transcript_path"].as_str().or(payload["transcript_path"].as_str());
    let conversation = if is_subagent { None } else { payload["session_id"].as_str().map(str::to_owned) };
    Hook { event, conversation, transcript: transcript.map(PathBuf::from) }
}

/// Returns the end of a message, where a question would be.
pub fn message_tail(message: &Value) -> String {
    let message = message.as_str().unwrap_or_default().trim();
    match message.char_indices().nth_back(MAX_MESSAGE_CHARS) {
        Some((cut, _)) => format!("…{}", &message[cut..]),
        None => message.to_owned(),
    }
}

pub fn turn_ended(message: &Value) -> AgentEvent {
    AgentEvent::TurnEnded { said: message_tail(message), in_background: false }
}

/// Returns a permission dialog about the first of `subjects` that is a string.
pub fn permission(subjects: &[&Value]) -> AgentEvent {
    let subject = subjects.iter().find_map(|subject| subject.as_str()).unwrap_or_default();
    AgentEvent::DialogOpened(Dialog::Permission(text::truncate(subject, 200)))
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Reads a usage window, whose reset is in Unix seconds.
pub fn window(used_percent: &Value, resets: &Value) -> Option<Window> {
    Some(Window { used_percent: used_percent.as_f64()?, resets: Time(resets.as_i64()?.saturating_mul(1000)) })
}

/// Returns the first dialog that has one of its phrases on the screen.
pub fn dialog_on(screen: &str, dialogs: Dialogs) -> Option<AgentEvent> {
    // A narrow pane breaks a phrase over two lines.
    let screen = screen.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let shown = dialogs.iter().find(|(_, phrases)| phrases.iter().any(|phrase| screen.contains(phrase)));
    shown.map(|(dialog, _)| AgentEvent::DialogOpened(dialog.clone()))
}
