//! Runs a script in Claude Code's sandbox without a model. It has no command for that, but serves its tools.

use anyhow::Result;
use serde_json::json;

use crate::agent::{Harness, Invocation, Launcher};
use crate::sys::{env::VERSION, files, text};

const CLIENT: &str = include_str!("run-in-sandbox.sh");
/// A day, so that crank's own limit for a check comes first.
const TIMEOUT_MS: u32 = 86_400_000;

/// Returns the client's command line, which ends with Claude Code's, so that its flags can follow.
pub fn begin(launcher: &Launcher, harness: &Harness, script: &str) -> Result<Invocation> {
    // The tool's reply is JSON and is cut short, so the output and the exit code come back as files.
    let results = harness.git.git_dir.join(format!("sandbox-trial-{}", text::random_name(6)));
    files::make_dir(&results)?;
    let results = results.to_string_lossy();
    let dir = text::quoted(&results);
    let command = format!("/bin/sh -c {} >{dir}/output 2>&1; echo $? >{dir}/status", text::quoted(script));

    let hello = json!({
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "crank", "version": VERSION},
    });
    let call = json!({"name": "Bash", "arguments": {"command": command, "timeout": TIMEOUT_MS}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    let requests = harness.private_dir.join("claude-requests.jsonl");
    files::write(&requests, messages.map(|message| format!("{message}\n")).concat())?;

    let mut invocation = Invocation { program: "/bin/sh".into(), ..Invocation::default() };
    invocation.add(["-c", CLIENT, "sh", &requests.to_string_lossy(), &results]);
    invocation.add([&*launcher.program.to_string_lossy()]);
    invocation.args.extend(launcher.args.iter().cloned());
    invocation.set("BASH_MAX_TIMEOUT_MS", TIMEOUT_MS.to_string());
    Ok(invocation)
}
