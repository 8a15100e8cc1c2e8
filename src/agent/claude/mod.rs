//! The adapter for Claude Code.

mod sandbox;
mod status_line;
mod trial;

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::entry::{EntryKind, Part, items};
use super::hooks::{self, Dialogs, count};
use super::outage;
use super::{Adapter, Harness, Invocation, Launcher, Request, SandboxTrial, SessionMode, limit_reset};
use crate::config::Permissions;
use crate::run::TokenUsage;
use crate::run::agent_event::{AgentEvent, Dialog, Hook};
use crate::sys::pattern::{Pattern, pattern};
use crate::sys::{clock::Time, env, files};

pub const NAME: &str = "claude";
const EVENTS: [&str; 10] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Notification",
    "SubagentStop",
    "Stop",
    "StopFailure",
];
/// These tools wait for a person in every permission mode.
const ASKING_TOOLS: [&str; 3] = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"];
const DIALOGS: Dialogs = &[
    (Dialog::Trust, &["trust this repository?", "trust this folder"]),
    (Dialog::Login, &["select login method", "choose the text style", "use this api key?"]),
    (Dialog::Question, &["esc to cancel"]),
];
static RETRY: Pattern = pattern(r"^\S (.+) · [Rr]etrying .*attempt \d+/\d+");

pub struct Claude(pub Launcher);

fn configure(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    let mut settings = json!({"hooks": hooks::settings(NAME, &EVENTS), "statusLine": status_line::setting(harness.worktree)});
    let mut allowed: Vec<String> = hooks::REPORTS.iter().map(|report| format!("Bash({report}:*)")).collect();
    // A long task is read from a file, and after a resume from that of an earlier attempt.
    allowed.push(format!("Read(/{}/prompt-*.md)", harness.private_dir.display()));
    let mode = match harness.permissions {
        Permissions::Ask => "manual",
        Permissions::Auto => {
            settings["sandbox"] = sandbox::settings();
            sandbox::hide_placeholders(invocation, harness)?;
            sandbox::move_caches(invocation, harness)?;
            // Commands can read any file already, such as a dependency's source.
            allowed.extend(["Bash", "Read", "Edit(./**)"].map(str::to_owned));
            "dontAsk"
        }
        Permissions::Bypass => {
            settings["skipDangerousModePermissionPrompt"] = true.into();
            "bypassPermissions"
        }
    };
    let denied: &[&str] = if harness.is_attended { &[] } else { &ASKING_TOOLS };
    settings["permissions"] = json!({"allow": allowed, "deny": denied});
    let file = harness.private_dir.join("claude-settings.json");
    files::write_json(&file, &settings)?;
    invocation.add(["--settings", &file.to_string_lossy(), "--permission-mode", mode]);
    Ok(())
}

impl Adapter for Claude {
    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = self.0.begin(request);
        if let Some(harness) = request.harness {
            configure(&mut invocation, harness)?;
        }
        invocation.add_option("--model", request.model);
        match request.mode {
            SessionMode::Start => {}
            SessionMode::Resume(id) => invocation.add(["--resume", id]),
            SessionMode::Fork(id) => invocation.add(["--resume", id, "--fork-session"]),
        }
        invocation.add(["--", &request.prompt_argument()]);
        Ok(invocation)
    }

    fn in_sandbox(&self, harness: &Harness, script: &str) -> Result<Option<SandboxTrial>> {
        sandbox::require()?;
        let mut invocation = trial::begin(&self.0, harness, script)?;
        configure(&mut invocation, harness)?;
        Ok(Some(SandboxTrial { invocation, through: "claude mcp serve" }))
    }

    fn require(&self, permissions: Permissions) -> Result<()> {
        if permissions == Permissions::Auto { sandbox::require() } else { Ok(()) }
    }

    fn will_ask_for_trust(&self, main: &Path) -> bool {
        let dir = env::user_dir("CLAUDE_CONFIG_DIR", "");
        let known: Option<Value> = dir.and_then(|it| files::read_json(&it.join(".claude.json")).ok()?);
        known.is_none_or(|it| it["projects"][&*main.to_string_lossy()]["hasTrustDialogAccepted"] != true)
    }

    fn read_hook(&self, payload: &Value) -> Option<Hook> {
        let said = hooks::message_tail(&payload["last_assistant_message"]);
        let input = &payload["tool_input"];
        let Some(name) = payload["hook_event_name"].as_str() else {
            return Some(hooks::hook(status_line::read(payload)?, payload));
        };
        let event = match name {
            "UserPromptSubmit" => AgentEvent::Prompted,
            "PreToolUse" => AgentEvent::ToolStarted,
            "PostToolUse" | "PostToolUseFailure" => AgentEvent::ToolEnded,
            "PermissionRequest" if payload["tool_name"] == "AskUserQuestion" => {
                AgentEvent::DialogOpened(Dialog::Question)
            }
            "PermissionRequest" => {
                hooks::permission(&[&input["command"], &input["file_path"], &payload["tool_name"]])
            }
            "Notification" => match payload["notification_type"].as_str()? {
                "permission_prompt" => hooks::permission(&[]),
                "elicitation_dialog" => AgentEvent::DialogOpened(Dialog::Question),
                _ => return None,
            },
            "Stop" => AgentEvent::TurnEnded {
                said,
                in_background: payload["background_tasks"].as_array().is_some_and(|all| !all.is_empty()),
            },
            "StopFailure" => match payload["error"].as_str().unwrap_or_default() {
                "rate_limit" => AgentEvent::Limited { until: limit_reset::time_in(&said) },
                "authentication_failed" | "billing_error" => AgentEvent::LoggedOut { said },
                "server_error" | "overloaded" => outage::down(&said),
                "unknown" if outage::is_named_by(&said) => outage::down(&said),
                _ => AgentEvent::TurnEnded { said, in_background: false },
            },
            _ => AgentEvent::Alive,
        };
        Some(hooks::hook(event, payload))
    }

    fn read_transcript(&self, line: &Value) -> Vec<AgentEvent> {
        let mut events = Vec::new();
        let usage = &line["message"]["usage"];
        if usage.is_object()
            && let Some(reply) = line["message"]["id"].as_str()
        {
            let input =
                count(&usage["input_tokens"]).saturating_add(count(&usage["cache_creation_input_tokens"]));
            let cached = count(&usage["cache_read_input_tokens"]);
            let tokens = TokenUsage { input, cached, output: count(&usage["output_tokens"]) };
            events.push(AgentEvent::Used { reply: reply.to_owned(), tokens, cost: None });
        }
        if line["error"] == "rate_limit"
            && let Some(at) = line["quotaLimits"]["resetsAt"].as_i64()
        {
            events.push(AgentEvent::ResetsAt(Time(at.saturating_mul(1000))));
        }
        events
    }

    fn read_parts(&self, line: &Value) -> Vec<Part> {
        let kind = match line["type"].as_str() {
            Some("assistant") if line["isApiErrorMessage"] == true => EntryKind::Error,
            Some("assistant") => EntryKind::Reply,
            Some("user") if line["isMeta"] != true => EntryKind::Prompt,
            _ => return Vec::new(),
        };
        let content = &line["message"]["content"];
        let tools = items(content).filter_map(|block| match block["type"].as_str()? {
            "tool_use" => Some(Part::call(&block["id"], &block["name"], &block["input"])),
            "tool_result" => Some(Part::result(&block["tool_use_id"], &block["content"])),
            _ => None,
        });
        [Part::text(kind, content)].into_iter().chain(tools).collect()
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        hooks::dialog_on(screen, DIALOGS).or_else(|| outage::retry_on(screen, &RETRY))
    }

    fn tidy(&self, worktree: &Path) -> Result<()> {
        sandbox::remove_placeholders(worktree)
    }
}
