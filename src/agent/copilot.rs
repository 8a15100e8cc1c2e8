//! The adapter for GitHub Copilot CLI. Its hooks come in a plugin, and it cannot fork a conversation.

use anyhow::Result;
use serde_json::{Value, json};

use super::entry::{EntryKind, Part};
use super::hooks::{self, Dialogs, count};
use super::{Adapter, Harness, Invocation, Launcher, Request, SessionMode, outage};
use crate::config::Permissions;
use crate::error::failure;
use crate::run::TokenUsage;
use crate::run::agent_event::{AgentEvent, Dialog, Hook};
use crate::sys::env;
use crate::sys::files;

pub const NAME: &str = "copilot";
/// Under these names, its events have the fields that Claude Code's have.
const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "Stop",
];
const DIALOGS: Dialogs = &[
    (Dialog::Trust, &["confirm folder trust"]),
    (Dialog::Login, &["use /login"]),
    (Dialog::Question, &["esc to cancel"]),
];

pub struct Copilot(pub Launcher);

fn configure(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    let plugin = harness.private_dir.join("copilot-plugin");
    let entry = json!([{"type": "command", "bash": hooks::command(NAME)}]);
    let events: Value = EVENTS.iter().map(|event| (*event, entry.clone())).collect();
    files::write_json(&plugin.join("plugin.json"), &json!({"name": "crank", "hooks": "hooks.json"}))?;
    files::write_json(&plugin.join("hooks.json"), &json!({"version": 1, "hooks": events}))?;
    invocation.add(["--plugin-dir", &plugin.to_string_lossy()]);
    // Its rules match no subcommand of crank's. crank itself limits an agent to reports, looks and drafts.
    invocation.add(["--allow-tool=shell(crank:*)"]);
    if !harness.is_attended {
        invocation.add(["--no-ask-user"]);
    }
    if harness.permissions == Permissions::Bypass {
        invocation.add(["--allow-all"]);
        // This exact value also trusts the worktree, for one start.
        invocation.set("COPILOT_ALLOW_ALL", "true");
    }
    Ok(())
}

fn used(line: &Value) -> Option<AgentEvent> {
    let usage = &line["data"]["usage"];
    let cached = count(&usage["cacheReadTokens"]);
    let input = count(&usage["inputTokens"]).saturating_sub(cached);
    let tokens = TokenUsage { input, cached, output: count(&usage["outputTokens"]) };
    // Its `cost` is not in dollars.
    Some(AgentEvent::Used { reply: line["id"].as_str()?.to_owned(), tokens, cost: None })
}

impl Adapter for Copilot {
    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = self.0.begin(request);
        if let Some(harness) = request.harness {
            configure(&mut invocation, harness)?;
        }
        invocation.add_option("--model", request.model);
        if let SessionMode::Resume(id) | SessionMode::Fork(id) = request.mode {
            invocation.add([&*format!("--resume={id}")]);
        }
        invocation.add(["-i", &request.prompt_argument()]);
        Ok(invocation)
    }

    fn require(&self, permissions: Permissions) -> Result<()> {
        if permissions != Permissions::Auto {
            return Ok(());
        }
        Err(failure(
            "copilot cannot run with `auto` permissions, because it stops to ask about anything that is \
             not allowed",
            "set `permissions` to \"ask\" or \"bypass\" in .crank/config.toml, or choose another agent",
        ))
    }

    fn read_hook(&self, payload: &Value) -> Option<Hook> {
        let event = match payload["hook_event_name"].as_str()? {
            "UserPromptSubmit" => AgentEvent::Prompted,
            "PreToolUse" => AgentEvent::ToolStarted,
            "PostToolUse" | "PostToolUseFailure" => AgentEvent::ToolEnded,
            "Notification" => match payload["notification_type"].as_str()? {
                "permission_prompt" => hooks::permission(&[&payload["message"]]),
                "elicitation_dialog" => AgentEvent::DialogOpened(Dialog::Question),
                _ => return None,
            },
            "Stop" => hooks::turn_ended(&Value::Null),
            _ => AgentEvent::Alive,
        };
        let mut hook = hooks::hook(event, payload);
        // Only `Stop` names the transcript, and a turn that fails has none.
        let dir = env::user_dir("COPILOT_HOME", ".copilot").zip(hook.conversation.as_ref());
        hook.transcript = dir.map(|(dir, id)| dir.join("session-state").join(id).join("events.jsonl"));
        Some(hook)
    }

    fn read_transcript(&self, line: &Value) -> Vec<AgentEvent> {
        let event = match line["type"].as_str() {
            Some("session.usage_record") => used(line),
            Some("session.error") if line["agentId"].is_null() => {
                line["data"]["message"].as_str().map(outage::failed_turn)
            }
            _ => None,
        };
        event.into_iter().collect()
    }

    fn read_parts(&self, line: &Value) -> Vec<Part> {
        let data = &line["data"];
        vec![match line["type"].as_str().unwrap_or_default() {
            "user.message" => Part::text(EntryKind::Prompt, &data["content"]),
            "assistant.message" => Part::text(EntryKind::Reply, &data["content"]),
            "session.error" => Part::text(EntryKind::Error, &data["message"]),
            "tool.execution_start" => Part::call(&data["toolCallId"], &data["toolName"], &data["arguments"]),
            "tool.execution_complete" => Part::result(
                &data["toolCallId"],
                data["result"].get("content").unwrap_or(&data["error"]["message"]),
            ),
            _ => return Vec::new(),
        }]
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        hooks::dialog_on(screen, DIALOGS)
    }
}
