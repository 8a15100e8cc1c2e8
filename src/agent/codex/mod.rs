//! The adapter for Codex.

mod notices;
mod sandbox;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::entry::{EntryKind, Part};
use super::hooks::{self, Dialogs, count};
use super::outage;
use super::{Adapter, Harness, Invocation, Launcher, Request, SandboxTrial, SessionMode, limit_reset};
use crate::config::Permissions;
use crate::run::TokenUsage;
use crate::run::agent_event::{AgentEvent, Dialog, Hook, Windows};
use crate::sys::pattern::{Pattern, pattern};
use crate::sys::{env, files, text};

pub const NAME: &str = "codex";
/// Each event's name in the config, and its name in the record of reviewed hooks.
const EVENTS: [(&str, &str); 6] = [
    ("SessionStart", "session_start"),
    ("UserPromptSubmit", "user_prompt_submit"),
    ("PreToolUse", "pre_tool_use"),
    ("PostToolUse", "post_tool_use"),
    ("PermissionRequest", "permission_request"),
    ("Stop", "stop"),
];
const DIALOGS: Dialogs = &[
    (Dialog::Trust, &["trust this folder?"]),
    (Dialog::Login, &["sign in with chatgpt"]),
    (Dialog::Model, &["1. try new model", "keep current model (never show again)"]),
    (Dialog::Question, &["esc to cancel"]),
];
static RETRY: Pattern = pattern(r"^\S (Reconnecting\.\.\..*) \(.*esc to interrupt");

pub struct Codex(pub Launcher);

/// Quotes a string as JSON, which is also valid TOML.
fn string(text: &str) -> String {
    Value::from(text).to_string()
}

/// Defines crank's hooks and marks only those as reviewed. Otherwise a dialog blocks the start.
fn hook_settings(command: &str) -> Vec<String> {
    let command = string(command);
    let reviewed = EVENTS.map(|(_, event)| {
        let hook = format!(
            r#"{{"event_name":"{event}","hooks":[{{"async":false,"command":{command},"timeout":600,"type":"command"}}]}}"#
        );
        let hash = text::sha256_hex(hook.as_bytes());
        format!(r#""/<session-flags>/config.toml:{event}:0:0"={{trusted_hash="sha256:{hash}"}}"#)
    });
    let hooks = EVENTS
        .map(|(event, _)| format!(r#"hooks.{event}=[{{hooks=[{{type="command",command={command}}}]}}]"#));
    hooks.into_iter().chain([format!("hooks.state={{{}}}", reviewed.join(","))]).collect()
}

fn user_config() -> Option<toml::Table> {
    let file = env::user_dir("CODEX_HOME", ".codex")?.join("config.toml");
    files::read_text(&file).ok()??.parse().ok()
}

fn add_settings(invocation: &mut Invocation, settings: &[String]) {
    invocation.add(settings.iter().flat_map(|setting| ["-c", setting]));
}

fn configure(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    // The shared server would outlive the attempt, and a login shell could drop crank from PATH.
    let worktree = harness.worktree.to_string_lossy();
    invocation.add(["--no-daemon", "-C", &worktree, "-c", "allow_login_shell=false"]);
    add_settings(invocation, &hook_settings(&hooks::command(NAME)));
    match harness.permissions {
        Permissions::Ask => invocation.add(["-a", "on-request"]),
        Permissions::Auto => invocation.add(["-a", "never"]),
        Permissions::Bypass => invocation.add(["--dangerously-bypass-approvals-and-sandbox"]),
    }
    if harness.permissions != Permissions::Bypass {
        sandbox::add(invocation, harness)?;
    }
    Ok(())
}

fn token_count(payload: &Value) -> Vec<AgentEvent> {
    let last = &payload["info"]["last_token_usage"];
    let total = &payload["info"]["total_token_usage"];
    let cached = count(&last["cached_input_tokens"]);
    // A line can be repeated. The running total tells one reply from the next.
    let used = total["total_tokens"].as_u64().map(|total| AgentEvent::Used {
        reply: total.to_string(),
        tokens: TokenUsage {
            input: count(&last["input_tokens"]).saturating_sub(cached),
            cached,
            output: count(&last["output_tokens"]),
        },
        cost: None,
    });
    let limits = &payload["rate_limits"];
    let window = |name: &str| {
        let window = hooks::window(&limits[name]["used_percent"], &limits[name]["resets_at"])?;
        // Some models have limits of their own.
        Some((format!("{}/{name}", limits["limit_id"].as_str().unwrap_or(NAME)), window))
    };
    let windows: Windows = ["primary", "secondary"].into_iter().filter_map(window).collect();
    let reset = windows.values().filter(|it| it.used_percent >= 100.0).map(|it| it.resets).max();
    let totals = AgentEvent::Totals { cost: None, windows };
    used.into_iter().chain(reset.map(AgentEvent::ResetsAt)).chain([totals]).collect()
}

/// Reads a failed turn from the transcript, since no hook fires for it.
fn turn_failed(error: &Value) -> AgentEvent {
    let said = hooks::message_tail(&error["message"]);
    match error["codex_error_info"].as_str() {
        Some("usage_limit_exceeded") => AgentEvent::Limited { until: limit_reset::time_in(&said) },
        Some("unauthorized") => AgentEvent::LoggedOut { said },
        _ if said.contains("401 Unauthorized") => AgentEvent::LoggedOut { said },
        Some("server_overloaded" | "internal_server_error") => outage::down(&said),
        // The kinds that are objects carry an HTTP status, which may also be the request's own fault.
        Some("other") | None if outage::is_named_by(&said) => outage::down(&said),
        _ => hooks::turn_ended(&error["message"]),
    }
}

impl Adapter for Codex {
    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = self.0.begin(request);
        let (subcommand, conversation) = match request.mode {
            SessionMode::Start => (None, None),
            SessionMode::Resume(id) => (Some("resume"), Some(id)),
            SessionMode::Fork(id) => (Some("fork"), Some(id)),
        };
        invocation.add(subcommand);
        if let Some(harness) = request.harness {
            configure(&mut invocation, harness)?;
            add_settings(&mut invocation, &notices::settings(&self.0, request.model));
        }
        invocation.add_option("-m", request.model);
        invocation.add(["--"].into_iter().chain(conversation).chain([&*request.prompt_argument()]));
        Ok(invocation)
    }

    fn in_sandbox(&self, harness: &Harness, script: &str) -> Result<Option<SandboxTrial>> {
        let Launcher { program, args } = &self.0;
        let mut invocation =
            Invocation { program: program.clone(), args: args.clone(), ..Invocation::default() };
        invocation.add(["sandbox"]);
        sandbox::add(&mut invocation, harness)?;
        invocation.add(["--", "/bin/sh", "-c", script]);
        Ok(Some(SandboxTrial { invocation, through: "codex sandbox" }))
    }

    fn will_ask_for_trust(&self, main: &Path) -> bool {
        let decision = || user_config()?.get("projects")?.get(main.to_str()?)?.get("trust_level").map(drop);
        decision().is_none()
    }

    fn read_hook(&self, payload: &Value) -> Option<Hook> {
        let event = match payload["hook_event_name"].as_str()? {
            "UserPromptSubmit" => AgentEvent::Prompted,
            "PreToolUse" if payload["tool_name"] == "request_user_input" => {
                AgentEvent::DialogOpened(Dialog::Question)
            }
            "PreToolUse" => AgentEvent::ToolStarted,
            "PostToolUse" => AgentEvent::ToolEnded,
            "PermissionRequest" => {
                hooks::permission(&[&payload["tool_input"]["command"], &payload["tool_name"]])
            }
            "Stop" => hooks::turn_ended(&payload["last_assistant_message"]),
            _ => AgentEvent::Alive,
        };
        Some(hooks::hook(event, payload))
    }

    fn read_transcript(&self, line: &Value) -> Vec<AgentEvent> {
        let payload = &line["payload"];
        match payload["type"].as_str() {
            Some("token_count") => token_count(payload),
            Some("task_complete") if payload["error"].is_object() => vec![turn_failed(&payload["error"])],
            _ => Vec::new(),
        }
    }

    fn read_parts(&self, line: &Value) -> Vec<Part> {
        let payload = &line["payload"];
        let call = |input: &Value| Part::call(&payload["call_id"], &payload["name"], input);
        vec![match payload["type"].as_str().unwrap_or_default() {
            // The messages in the user's role also hold Codex's own instructions.
            "item_completed" if payload["item"]["type"] == "UserMessage" => {
                Part::text(EntryKind::Prompt, &payload["item"]["content"])
            }
            "message" if payload["role"] == "assistant" => Part::text(EntryKind::Reply, &payload["content"]),
            "function_call" => {
                let arguments: Option<Value> =
                    payload["arguments"].as_str().and_then(|json| json.parse().ok());
                call(arguments.as_ref().unwrap_or(&payload["arguments"]))
            }
            "custom_tool_call" => call(&payload["input"]),
            "function_call_output" | "custom_tool_call_output" => {
                Part::result(&payload["call_id"], &payload["output"])
            }
            "task_complete" => Part::text(EntryKind::Error, &payload["error"]["message"]),
            _ => return Vec::new(),
        }]
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        hooks::dialog_on(screen, DIALOGS).or_else(|| outage::retry_on(screen, &RETRY))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sys::clock::Time;

    #[test]
    fn any_path_survives_as_a_setting() {
        let command = "'/o'\\''brien/a \"b\"/crank' hook codex";
        let settings: toml::Table = hook_settings(command).join("\n").parse().unwrap();
        assert_eq!(settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str(), Some(command));
        assert_eq!(settings["hooks"]["state"].as_table().unwrap().len(), EVENTS.len());
    }

    #[test]
    fn a_failed_turn_is_an_outage_only_if_the_request_was_sound() {
        let rows = [
            (json!("server_overloaded"), "Selected model is at capacity.", true),
            (json!("other"), "stream disconnected before completion: error sending request", true),
            (json!({"http_connection_failed": {"http_status_code": 503}}), "unexpected status 503", true),
            (json!({"http_connection_failed": {"http_status_code": 404}}), "unexpected status 404", false),
            (json!("context_window_exceeded"), "internal error: out of room", false),
        ];
        for (kind, message, is_down) in rows {
            let event = turn_failed(&json!({"codex_error_info": kind, "message": message}));
            assert_eq!(matches!(event, AgentEvent::Down { .. }), is_down, "{message}");
        }
    }

    #[test]
    fn the_reset_is_that_of_the_window_that_is_full() {
        let window = |percent, at| json!({"used_percent": percent, "resets_at": at});
        let reset = |primary, secondary| {
            let limits = json!({"primary": window(primary, 5), "secondary": window(secondary, 9)});
            let mut events = token_count(&json!({"rate_limits": limits}));
            assert!(matches!(events.pop(), Some(AgentEvent::Totals { windows, .. }) if windows.len() == 2));
            events
        };
        assert_eq!(reset(100, 40), [AgentEvent::ResetsAt(Time(5000))]);
        assert_eq!(reset(100, 100), [AgentEvent::ResetsAt(Time(9000))]);
        assert_eq!(reset(99, 40), []);
    }
}
