//! Claude Code tells its cost and its usage windows only to the command that draws its status line.

use std::path::Path;

use serde_json::{Value, json};

use super::NAME;
use crate::agent::hooks;
use crate::run::agent_event::AgentEvent;
use crate::sys::{env, files, text};

/// Returns the status line that Claude Code would use without crank's settings.
fn users_own(worktree: &Path) -> Option<Value> {
    let in_project = ["settings.local.json", "settings.json"].map(|name| worktree.join(".claude").join(name));
    let in_home = env::user_dir("CLAUDE_CONFIG_DIR", ".claude").map(|dir| dir.join("settings.json"));
    let settings =
        in_project.into_iter().chain(in_home).filter_map(|file| files::read_json::<Value>(&file).ok()?);
    settings.map(|settings| settings["statusLine"].clone()).find(|line| line["command"].is_string())
}

/// Returns the setting. There is only one status line, so the user's own command gets the input too.
pub fn setting(worktree: &Path) -> Value {
    let hook = hooks::command(NAME);
    let Some(mut own) = users_own(worktree) else { return json!({"type": "command", "command": hook}) };
    let command = text::quoted(own["command"].as_str().unwrap_or_default());
    let feed = r#"printf '%s\n' "$crank_input""#;
    own["command"] = format!("crank_input=$(cat); {feed} | {hook}; {feed} | eval {command}").into();
    own
}

pub fn read(payload: &Value) -> Option<AgentEvent> {
    let cost = payload["cost"]["total_cost_usd"].as_f64()?;
    let windows = payload["rate_limits"].as_object().into_iter().flatten().filter_map(|(name, window)| {
        Some((name.clone(), hooks::window(&window["used_percentage"], &window["resets_at"])?))
    });
    Some(AgentEvent::Totals { cost: Some(cost), windows: windows.collect() })
}
