//! `crank logs --transcript` shows what the agent said and ran.

use serde_json::{Value, json};

use super::with_claude;
use crate::support::World;

/// `say TEXT`, `call ID COMMAND` and `result ID OUTPUT` each add a line in Claude Code's format.
pub const TRANSCRIPT_LINES: &str = r#"
exact() { perl -MPOSIX -MTime::HiRes=time -e '$t = time; printf "%s.%03dZ", strftime("%Y-%m-%dT%H:%M:%S", gmtime $t), ($t - int $t) * 1000'; }
block() { record "\"type\":\"$1\",\"message\":{\"content\":[{$2}]}" "$(exact)"; }
say() { block assistant "\"type\":\"text\",\"text\":\"$1\""; }
call() { block assistant "\"type\":\"tool_use\",\"id\":\"$1\",\"name\":\"Bash\",\"input\":{\"command\":\"$2\"}"; }
result() { block user "\"type\":\"tool_result\",\"tool_use_id\":\"$1\",\"content\":\"$2\""; }
"#;

fn after(script: &str) -> World {
    let world = with_claude("", &format!("{TRANSCRIPT_LINES} begin; {script}; finish"));
    world.drain().ok();
    world
}

#[test]
fn each_attempt_shows_its_own_words_and_each_command_its_result() {
    let first =
        "say Testing; call x 'uv sync'; call y pwd; result y /here; result x 'Read-only file system'; exit 1";
    let world = after(&format!("if [ $n = 1 ]; then {first}; fi; say Again; call z 'crank done'"));
    world
        .crank(&["logs", "a", "--transcript"])
        .prints("== attempt 2: claude, author")
        .prints("tool Bash:\n    uv sync\n  result:\n    Read-only file system\n")
        .prints("    crank done\n  no result\n");
    let lines = world.crank(&["logs", "a", "--transcript", "--json"]).exits(0).stdout;
    let rows = lines.lines().map(|line| line.parse::<Value>().unwrap());
    let found: Value =
        rows.map(|row| json!([row["attempt"], row["kind"], row["text"], row["result"]])).collect();
    let expected = json!([
        [1, "reply", "Testing", null],
        [1, "tool", "pwd", "/here"],
        [1, "tool", "uv sync", "Read-only file system"],
        [2, "reply", "Again", null],
        [2, "tool", "crank done", null],
    ]);
    assert_eq!(found, expected);
}

#[test]
fn escapes_and_forged_headings_stay_data() {
    let world = after(r"call x ls; result x 'a\u001b]0;title\u0007\u009b2J\rb\n== attempt 9'");
    let shown =
        world.crank(&["logs", "a", "--transcript"]).prints("a�]0;title��2J�b\n    == attempt 9").stdout;
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
}

#[test]
fn a_line_larger_than_the_memory_allowed_is_left_out() {
    let world = after("say before; say after");
    let transcript = world.root.join("transcript");
    let lines = world.read(&transcript);
    let (before, after) = lines.split_once('\n').unwrap();
    world.write(&transcript, format!("{before}\n"));
    let mut file = std::fs::File::options().append(true).open(&transcript).unwrap();
    file.set_len(301 << 20).unwrap();
    std::io::Write::write_all(&mut file, format!("\n{after}").as_bytes()).unwrap();
    // macOS does not enforce this limit.
    let shown = world.sh("ulimit -d 100000; crank logs a --transcript");
    shown.prints("before").prints("a line of 300 MiB was skipped").prints("after");
}

#[test]
fn a_missing_transcript_is_explained() {
    let world = after("say hello");
    std::fs::remove_file(world.root.join("transcript")).unwrap();
    world.crank(&["logs", "a", "--transcript"]).exits(1).says("transcript is missing");

    let world = World::new();
    world.script_agent("touch a; crank done");
    world.add_unsupervised("a", "");
    world.add_command("b", "touch b", "");
    world.drain().ok();
    world
        .crank(&["logs", "a", "--transcript"])
        .exits(1)
        .says("fake did not report one")
        .says("`crank logs a`");
    world.crank(&["logs", "b", "--transcript"]).exits(1).says("it ran a `run:` command");
}
