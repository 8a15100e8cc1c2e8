//! Each agent's lines for one failing command and one reply, with only the keys that crank reads.

use serde_json::{Value, json};

use super::*;
use crate::sys::files;

fn entries(agent: &str, lines: &Value) -> Vec<(EntryKind, String, Option<String>)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    for line in lines.as_array().unwrap() {
        let mut line = line.clone();
        line["timestamp"] = "2030-01-01T00:00:00Z".into();
        files::append_json(file.path(), &line).unwrap();
    }
    let adapter = built_in(agent, Launcher::default()).unwrap();
    let transcript = Transcript { adapter, files: Vec::new(), period: Time(0)..Time(i64::MAX) };
    let mut found = Vec::new();
    let keep = |entry: Entry| {
        found.push((entry.kind, entry.text, entry.result));
        Ok(())
    };
    transcript.read(file.path(), keep).unwrap();
    found
}

#[test]
fn every_agents_format_gives_the_same_entries() {
    let text = |text| json!([{"type": "text", "text": text}]);
    let input = json!({"command": "make"});
    let response = json!([{"functionResponse": {"id": "c", "response": {"error": "denied"}}}]);
    let codex = json!([
        {"payload": {"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": r#"{"cmd":"make"}"#}},
        {"payload": {"type": "function_call_output", "call_id": "c", "output": "denied"}},
        {"payload": {"type": "message", "role": "developer", "content": text("Be brief.")}},
        {"payload": {"type": "message", "role": "assistant", "content": text("Stuck.")}},
    ]);
    let opencode = json!([
        {"part": {"type": "tool", "callID": "c", "tool": "bash", "state": {"input": input}}},
        {"part": {"type": "tool", "callID": "c", "tool": "bash", "state": {"input": input, "error": "denied"}}},
        {"kind": "reply", "part": {"type": "text", "text": "Stuck."}},
    ]);
    let gemini = json!([
        {"id": "1", "type": "gemini", "toolCalls": [{"id": "c", "name": "sh", "args": input}]},
        {"id": "1", "type": "gemini", "toolCalls": [{"id": "c", "name": "sh", "args": input, "result": response}]},
        {"id": "2", "type": "user", "content": response},
        {"id": "3", "type": "gemini", "content": "Stuck."},
        {"id": "3", "type": "gemini", "content": "Stuck."},
    ]);
    let copilot = json!([
        {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": "bash", "arguments": input}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c", "result": {"content": "denied"}}},
        {"type": "assistant.message", "data": {"content": "Stuck."}},
    ]);
    let pi = json!([
        {"message": {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": "bash", "arguments": input}]}},
        {"message": {"role": "toolResult", "toolCallId": "c", "content": text("denied")}},
        {"message": {"role": "assistant", "content": text("Stuck.")}},
    ]);
    let expected =
        [(EntryKind::Tool, "make".into(), Some("denied".into())), (EntryKind::Reply, "Stuck.".into(), None)];
    for (agent, lines) in
        [("codex", codex), ("opencode", opencode), ("gemini", gemini), ("copilot", copilot), ("pi", pi)]
    {
        assert_eq!(entries(agent, &lines), expected, "{agent}");
    }
}
