//! The adapter for opencode. It has plugins in place of hooks, and no sandbox.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::entry::{EntryKind, Part, text_of};
use super::hooks::{self, Dialogs, count};
use super::{Adapter, Harness, Invocation, Launcher, Request, SessionMode, outage};
use crate::config::Permissions;
use crate::error::failure;
use crate::run::TokenUsage;
use crate::run::agent_event::{AgentEvent, Dialog, Hook};
use crate::sys::{clock::Time, env, files};

pub const NAME: &str = "opencode";
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// A retry that comes sooner than this is left to opencode.
const LONG_RETRY: Duration = Duration::from_secs(45);
const DIALOGS: Dialogs =
    &[(Dialog::Login, &["connect a provider"]), (Dialog::Question, &["allow once", "esc dismiss"])];

pub struct Opencode(pub Launcher);

fn file_url(path: &Path) -> String {
    let encode = |&byte: &u8| match byte {
        b'/' | b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.as_os_str().as_encoded_bytes().iter().map(encode).collect::<String>())
}

fn rules(harness: &Harness) -> Map<String, Value> {
    let mut rules = Map::new();
    if harness.permissions == Permissions::Auto {
        // What opencode would ask about is denied, except for reading a long prompt.
        let outside = json!({"*": "deny", format!("{}/*", harness.private_dir.display()): "allow"});
        rules.insert("external_directory".into(), outside);
        rules.insert("read".into(), json!({"*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"}));
        rules.insert("doom_loop".into(), "deny".into());
    }
    if !harness.is_attended {
        rules.insert("question".into(), "deny".into());
    }
    rules
}

fn configure(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    let plugin = harness.private_dir.join("opencode-plugin.mjs");
    files::write(&plugin, include_str!("opencode-plugin.mjs"))?;
    let mut config: Map<String, Value> = serde_json::from_str(env::get(CONFIG).as_deref().unwrap_or("{}"))
        .map_err(|error| {
            failure(format!("{CONFIG} is not a JSON object: {error}"), "fix or unset that variable")
        })?;
    if let Value::Array(plugins) = config.entry("plugin").or_insert(json!([])) {
        plugins.push(file_url(&plugin).into());
    }
    if let Value::Object(own) = config.entry("permission").or_insert(json!({})) {
        *own = rules(harness).into_iter().chain(std::mem::take(own)).collect();
    }
    invocation.set(CONFIG, Value::from(config).to_string());
    invocation.set("CRANK_HOOK_PROGRAM", env::binary("crank").to_string_lossy());
    if harness.permissions == Permissions::Bypass {
        invocation.add(["--auto"]);
    }
    Ok(())
}

/// Tells a usage limit from any other retry.
fn retry(status: &Value) -> Option<AgentEvent> {
    let message = status["message"].as_str()?;
    let next = Time(status["next"].as_i64()?);
    let is_limit =
        ["limit", "quota", "too many requests"].iter().any(|word| message.to_lowercase().contains(word));
    if is_limit && next.remaining() >= LONG_RETRY {
        return Some(AgentEvent::Limited { until: Some(next) });
    }
    Some(AgentEvent::Retrying { error: outage::brief(message), at: Some(next) })
}

fn used(message: &Value) -> Option<AgentEvent> {
    let tokens = &message["tokens"];
    Some(AgentEvent::Used {
        reply: message["id"].as_str()?.to_owned(),
        tokens: TokenUsage {
            input: count(&tokens["input"]).saturating_add(count(&tokens["cache"]["write"])),
            cached: count(&tokens["cache"]["read"]),
            output: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
        },
        cost: message["cost"].as_f64(),
    })
}

fn failed(error: &Value, is_main: bool) -> AgentEvent {
    let message = &error["data"]["message"];
    if error["name"] == "ProviderAuthError" || error["data"]["statusCode"] == 401 {
        return AgentEvent::LoggedOut { said: hooks::message_tail(message) };
    }
    let message = message.as_str().unwrap_or_default();
    let is_outage = match error["data"]["statusCode"].as_u64() {
        Some(status) if status >= 400 => status >= 500,
        _ => outage::is_named_by(message),
    };
    if is_main && is_outage { outage::down(message) } else { AgentEvent::Alive }
}

impl Adapter for Opencode {
    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = self.0.begin(request);
        if let Some(harness) = request.harness {
            configure(&mut invocation, harness)?;
        }
        invocation.add_option("-m", request.model);
        // Without `--mini`, a message to an earlier conversation is lost.
        match request.mode {
            SessionMode::Start => {}
            SessionMode::Resume(id) => invocation.add(["--mini", "-s", id]),
            SessionMode::Fork(id) => invocation.add(["--mini", "-s", id, "--fork"]),
        }
        invocation.add(["--prompt", &request.prompt_argument()]);
        Ok(invocation)
    }

    fn read_hook(&self, payload: &Value) -> Option<Hook> {
        let properties = &payload["properties"];
        let is_main = payload["subagent"] != true;
        let event = match payload["type"].as_str()? {
            "chat.message" if is_main => AgentEvent::Prompted,
            "session.idle" if is_main => hooks::turn_ended(&Value::Null),
            "tool.execute.before" => AgentEvent::ToolStarted,
            "tool.execute.after" => AgentEvent::ToolEnded,
            "permission.asked" => hooks::permission(&[&properties["patterns"][0], &properties["permission"]]),
            "question.asked" => AgentEvent::DialogOpened(Dialog::Question),
            "permission.replied" | "question.replied" | "question.rejected" => AgentEvent::DialogClosed,
            "session.status" => retry(&properties["status"])?,
            "session.error" => failed(&properties["error"], is_main),
            "message.updated" => used(&properties["info"])?,
            _ => AgentEvent::Alive,
        };
        let conversation = properties["sessionID"].as_str().map(str::to_owned);
        Some(Hook { event, conversation, transcript: payload["transcript"].as_str().map(PathBuf::from) })
    }

    /// opencode keeps its conversations in a database, so crank's plugin writes these lines.
    fn read_parts(&self, line: &Value) -> Vec<Part> {
        let part = &line["part"];
        let state = &part["state"];
        if part["type"] != "tool" {
            let kind = EntryKind::ALL.iter().find(|kind| line["kind"] == kind.word());
            return kind.map(|&kind| Part::text(kind, &part["text"])).into_iter().collect();
        }
        let mut parts = vec![Part::call(&part["callID"], &part["tool"], &state["input"])];
        if let Some(output) = state.get("error").or(state.get("output")) {
            let code = state["metadata"]["exit"].as_i64().filter(|&code| code != 0);
            let output =
                code.map(|code| format!("Exit code {code}\n")).unwrap_or_default() + &text_of(output);
            parts.push(Part::Result { id: text_of(&part["callID"]), output });
        }
        parts
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        hooks::dialog_on(screen, DIALOGS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_wait_for_a_limit_is_a_usage_limit() {
        let soon = Time::now().plus(Duration::from_secs(4));
        let late = Time::now().plus(Duration::from_hours(1));
        let event = |message, next: Time| retry(&json!({"message": message, "next": next}));
        assert_eq!(event("Usage limit reached.", late), Some(AgentEvent::Limited { until: Some(late) }));
        for (message, next) in [("Rate limited", soon), ("The operation timed out", late)] {
            assert_eq!(
                event(message, next),
                Some(AgentEvent::Retrying { error: message.into(), at: Some(next) })
            );
        }
    }

    #[test]
    fn any_path_survives_as_a_url() {
        assert_eq!(file_url(Path::new("/a b/#1/é.mjs")), "file:///a%20b/%231/%C3%A9.mjs");
    }
}
