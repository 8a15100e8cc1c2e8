//! The adapter for Gemini CLI. It reads hooks only from the worktree, and cannot resume with a message.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::entry::{EntryKind, Part, items, text_of};
use super::hooks::{self, Dialogs, count};
use super::outage;
use super::{Adapter, Harness, Invocation, Launcher, Request, limit_reset, prompt};
use crate::config::Permissions;
use crate::run::TokenUsage;
use crate::run::agent_event::{AgentEvent, Dialog, Hook};
use crate::sys::pattern::{Pattern, pattern};
use crate::sys::{env, files, text};

pub const NAME: &str = "gemini";
const EVENTS: [&str; 6] =
    ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "Notification", "AfterAgent"];
const SETTINGS: &str = ".gemini/settings.json";
const IGNORE: &str = ".gemini/.gitignore";
/// Also distinguishes crank's two files from a repository's own.
const IGNORE_RULES: &str = "# Written by crank, for one attempt.\n/.gitignore\n/settings.json\n";
/// The commands that `auto` allows, besides reports and the check.
const PLAIN_COMMANDS: [&str; 13] = [
    "git add",
    "git commit",
    "git diff",
    "git log",
    "git mv",
    "git restore",
    "git rm",
    "git show",
    "git status",
    "cat",
    "grep",
    "ls",
    "pwd",
];
const HIGH_DEMAND: &str = "We are currently experiencing high demand";
const DIALOGS: Dialogs = &[
    (Dialog::Trust, &["do you trust the "]),
    (Dialog::Login, &["how would you like to authenticate", "enter gemini api key"]),
    (Dialog::Question, &["allow once", "answer questions"]),
];
static RETRY: Pattern = pattern(
    r"^ ?[^│ ] (Trying to reach \S+|This is taking a bit longer|Rate limit reached).*\(esc to cancel",
);

pub struct Gemini(pub Launcher);

/// Writes the hook settings. Returns `false`, and changes nothing, if the repository has its own.
fn write_hooks(worktree: &Path) -> Result<bool> {
    let is_taken = |name| worktree.join(name).symlink_metadata().is_ok();
    if is_taken(SETTINGS) || is_taken(IGNORE) || worktree.join(".gemini").is_symlink() {
        return Ok(false);
    }
    files::write(&worktree.join(IGNORE), IGNORE_RULES)?;
    files::write_json(&worktree.join(SETTINGS), &json!({"hooks": hooks::settings(NAME, &EVENTS)}))?;
    Ok(true)
}

/// Returns the policy. `auto` is an allow list, as hooks and reports cannot leave its sandbox container.
fn policy(harness: &Harness) -> Result<String> {
    let mut allowed = hooks::REPORTS.to_vec();
    let mut denied = if harness.is_attended { vec![] } else { vec!["ask_user", "enter_plan_mode"] };
    if harness.permissions == Permissions::Auto {
        allowed.extend(PLAIN_COMMANDS);
        let parts = harness.check.into_iter().flat_map(|check| check.split(['&', '|', ';', '\n']));
        allowed.extend(parts.map(str::trim).filter(|part| !part.is_empty()));
        denied.extend(["run_shell_command", "activate_skill", "mcp_*"]);
    }
    // At the lowest priorities, so that the user's own rules come first.
    let allow = json!({"toolName": "run_shell_command", "commandPrefix": allowed, "decision": "allow", "priority": 1});
    let why =
        format!("Nobody can approve this. Use the file tools, and these commands: {}.", allowed.join(", "));
    let deny = denied
        .iter()
        .map(|tool| json!({"toolName": tool, "decision": "deny", "priority": 0, "denyMessage": why}));
    Ok(toml::to_string(&json!({"rule": deny.chain([allow]).collect::<Vec<_>>()}))?)
}

fn configure(invocation: &mut Invocation, harness: &Harness) -> Result<()> {
    invocation.has_hooks = write_hooks(harness.worktree)?;
    // Hooks run only in a trusted directory, and trust in a repository does not extend to its worktrees.
    invocation.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
    let file = harness.private_dir.join("gemini-policy.toml");
    files::write(&file, policy(harness)?)?;
    // The flag replaces the user's own policy directory, so that is passed too.
    let home = env::user_dir("GEMINI_CLI_HOME", "");
    let own = home.map(|home| home.join(".gemini/policies")).filter(|dir| dir.is_dir());
    for policy in own.iter().chain([&file]) {
        invocation.add(["--policy", &policy.to_string_lossy()]);
    }
    let mode = match harness.permissions {
        Permissions::Ask => "default",
        Permissions::Auto => "auto_edit",
        Permissions::Bypass => "yolo",
    };
    invocation.add(["--approval-mode", mode]);
    Ok(())
}

/// Detects a failed login or an outage. It shows such errors only on screen, and with no key no login dialog.
fn failed_request(screen: &str) -> Option<AgentEvent> {
    let (error, after) = screen.rsplit_once("✕ [API Error:")?.1.split_once(']')?;
    let said = error.split_whitespace().collect::<Vec<_>>().join(" ");
    // The error is stale once a message or a reply follows it.
    let is_later =
        |line: &str| line.trim_start().starts_with(['>', '✦']) && !line.contains("Type your message");
    if after.lines().any(is_later) {
        return None;
    }
    if ["default credentials", "API key"].iter().any(|words| said.contains(words)) {
        return Some(AgentEvent::LoggedOut { said: text::truncate(&said, 200) });
    }
    outage::is_named_by(&said).then(|| outage::down(&said))
}

/// Returns what follows `heading` in the dialog that offers to keep trying or to stop.
fn stop_dialog<'a>(screen: &'a str, heading: &str) -> Option<&'a str> {
    let (_, notice) = screen.rsplit_once(heading)?;
    // Its choices distinguish it from the same words in a task.
    (notice.contains("1. ") && notice.contains(". Stop")).then_some(notice)
}

impl Adapter for Gemini {
    fn can_resume(&self) -> bool {
        false
    }

    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let mut invocation = self.0.begin(request);
        let mut prompt = request.prompt_argument();
        if let Some(harness) = request.harness {
            configure(&mut invocation, harness)?;
            // It rewrites a prompt in which it sees `@path`, and reads only where it may write too.
            if prompt != request.prompt || prompt.contains('@') {
                let dir = harness.private_dir.join("gemini-prompt");
                files::write(&dir.join("prompt.md"), request.prompt)?;
                invocation.add(["--include-directories", &dir.to_string_lossy()]);
                prompt = prompt::pointer_to(&dir.join("prompt.md"));
            }
        }
        invocation.add_option("-m", request.model);
        invocation.add(["-i", &prompt]);
        Ok(invocation)
    }

    fn read_hook(&self, payload: &Value) -> Option<Hook> {
        let details = &payload["details"];
        let event = match payload["hook_event_name"].as_str()? {
            "BeforeAgent" => AgentEvent::Prompted,
            "BeforeTool" => AgentEvent::ToolStarted,
            "AfterTool" => AgentEvent::ToolEnded,
            "Notification" if details["type"] == "ask_user" => AgentEvent::DialogOpened(Dialog::Question),
            "Notification" if payload["notification_type"] == "ToolPermission" => {
                hooks::permission(&[&details["command"], &details["filePath"], &payload["message"]])
            }
            "AfterAgent" => hooks::turn_ended(&payload["prompt_response"]),
            _ => AgentEvent::Alive,
        };
        Some(hooks::hook(event, payload))
    }

    fn read_transcript(&self, line: &Value) -> Vec<AgentEvent> {
        let Some(reply) = line["id"].as_str() else { return Vec::new() };
        let usage @ Value::Object(_) = &line["tokens"] else { return Vec::new() };
        let cached = count(&usage["cached"]);
        let input = count(&usage["input"]).saturating_sub(cached);
        let output = count(&usage["output"]).saturating_add(count(&usage["thoughts"]));
        vec![AgentEvent::Used {
            reply: reply.to_owned(),
            tokens: TokenUsage { input, cached, output },
            cost: None,
        }]
    }

    fn read_parts(&self, line: &Value) -> Vec<Part> {
        let text = text_of(&line["content"]);
        let kind = match line["type"].as_str() {
            Some("user") if !text.starts_with("<session_context>") => EntryKind::Prompt,
            Some("gemini") => EntryKind::Reply,
            Some("error") => EntryKind::Error,
            _ => return Vec::new(),
        };
        let calls = || items(&line["toolCalls"]);
        // A result is written with its call, and again as the next message. Either can be missing.
        let blocks = calls().flat_map(|call| items(&call["result"])).chain(items(&line["content"]));
        let results = blocks.filter_map(|block| block.get("functionResponse")).map(|result| {
            let response = &result["response"];
            Part::result(&result["id"], response.get("error").unwrap_or(&response["output"]))
        });
        let calls = calls().map(|call| Part::call(&call["id"], &call["name"], &call["args"]));
        [Part::Text(kind, text)].into_iter().chain(calls).chain(results).collect()
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        if let Some(notice) = stop_dialog(screen, "Usage limit reached for") {
            return Some(AgentEvent::Limited { until: limit_reset::time_in(notice) });
        }
        if stop_dialog(screen, HIGH_DEMAND).is_some() {
            return Some(outage::down(HIGH_DEMAND));
        }
        failed_request(screen)
            .or_else(|| hooks::dialog_on(screen, DIALOGS))
            .or_else(|| outage::retry_on(screen, &RETRY))
    }

    fn tidy(&self, worktree: &Path) -> Result<()> {
        if files::read_text(&worktree.join(IGNORE)).is_ok_and(|rules| rules.as_deref() == Some(IGNORE_RULES))
        {
            files::remove(&worktree.join(SETTINGS))?;
            files::remove(&worktree.join(IGNORE))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_request_counts_until_something_follows_it() {
        let screen = |error: &str, later: &str| {
            failed_request(&format!(
                "> Do it\n✕ [API Error: {error}]\n{later}\n >   Type your message or @path"
            ))
        };
        let no_key = "Could not load the default\n  credentials.";
        let said = "Could not load the default credentials.".to_owned();
        assert_eq!(screen(no_key, "ℹ This request failed."), Some(AgentEvent::LoggedOut { said }));
        assert_eq!(screen(no_key, " > Go on"), None);
        assert_eq!(screen("The model is overloaded.", ""), Some(outage::down("The model is overloaded.")));
        assert_eq!(screen("The input is too long.", ""), None);
    }
}
