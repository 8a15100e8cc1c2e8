//! The adapter for pi. It has extensions in place of hooks, and neither permissions nor a sandbox.

use anyhow::Result;
use serde_json::Value;

use super::entry::{EntryKind, Part, items, text_of};
use super::hooks::{self, Dialogs, count};
use super::{Adapter, Invocation, Launcher, Request, SessionMode, outage};
use crate::config::Permissions;
use crate::error::failure;
use crate::run::TokenUsage;
use crate::run::agent_event::{AgentEvent, Dialog, Hook};
use crate::sys::{env, files};

pub const NAME: &str = "pi";
const DIALOGS: Dialogs = &[(Dialog::Login, &["use /login"])];

pub struct Pi(pub Launcher);

fn error_in(reply: &Value) -> Option<&str> {
    reply["errorMessage"].as_str().filter(|_| reply["stopReason"] == "error")
}

impl Adapter for Pi {
    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = self.0.begin(request);
        if let Some(harness) = request.harness {
            let extension = harness.private_dir.join("pi-extension.mjs");
            files::write(&extension, include_str!("pi-extension.mjs"))?;
            // Trust in a repository does not extend to its worktrees.
            invocation.add(["--extension", &extension.to_string_lossy(), "--approve"]);
            invocation.set("CRANK_HOOK_PROGRAM", env::binary("crank").to_string_lossy());
        }
        invocation.add_option("--model", request.model);
        match request.mode {
            SessionMode::Start => {}
            SessionMode::Resume(id) => invocation.add(["--session", id]),
            SessionMode::Fork(id) => invocation.add(["--fork", id]),
        }
        invocation.add(["--", &request.prompt_argument()]);
        Ok(invocation)
    }

    fn require(&self, permissions: Permissions) -> Result<()> {
        if permissions == Permissions::Bypass {
            return Ok(());
        }
        Err(failure(
            format!(
                "pi cannot run with `{permissions}` permissions, because it runs every command without \
                 asking"
            ),
            "set `permissions` to \"bypass\" in .crank/config.toml, or choose another agent",
        ))
    }

    fn read_hook(&self, payload: &Value) -> Option<Hook> {
        let reply = &payload["reply"];
        let event = match payload["type"].as_str()? {
            "before_agent_start" => AgentEvent::Prompted,
            "tool_execution_start" => AgentEvent::ToolStarted,
            "tool_execution_end" => AgentEvent::ToolEnded,
            "ui_prompt_start" => AgentEvent::DialogOpened(Dialog::Question),
            "ui_prompt_end" => AgentEvent::DialogClosed,
            "agent_settled" => match error_in(reply) {
                Some(error) => outage::failed_turn(error),
                None => hooks::turn_ended(&text_of(&reply["content"]).into()),
            },
            _ => return None,
        };
        Some(hooks::hook(event, payload))
    }

    fn read_transcript(&self, line: &Value) -> Vec<AgentEvent> {
        let message = &line["message"];
        let (Some(reply), usage @ Value::Object(_)) = (line["id"].as_str(), &message["usage"]) else {
            return Vec::new();
        };
        let input = count(&usage["input"]).saturating_add(count(&usage["cacheWrite"]));
        let tokens =
            TokenUsage { input, cached: count(&usage["cacheRead"]), output: count(&usage["output"]) };
        let used =
            AgentEvent::Used { reply: reply.to_owned(), tokens, cost: usage["cost"]["total"].as_f64() };
        let error = error_in(message).filter(|error| outage::is_named_by(error));
        let retry = error.map(|error| AgentEvent::Retrying { error: outage::brief(error), at: None });
        [used].into_iter().chain(retry).collect()
    }

    fn read_parts(&self, line: &Value) -> Vec<Part> {
        let message = &line["message"];
        let content = &message["content"];
        match message["role"].as_str() {
            Some("user") => vec![Part::text(EntryKind::Prompt, content)],
            Some("toolResult") => vec![Part::result(&message["toolCallId"], content)],
            Some("assistant") => {
                let calls = items(content).filter(|block| block["type"] == "toolCall");
                let calls = calls.map(|call| Part::call(&call["id"], &call["name"], &call["arguments"]));
                let error = error_in(message).map(|error| Part::Text(EntryKind::Error, error.to_owned()));
                [Part::text(EntryKind::Reply, content)].into_iter().chain(calls).chain(error).collect()
            }
            _ => Vec::new(),
        }
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        hooks::dialog_on(screen, DIALOGS)
    }
}
