//! Generates a loop script for a machine without a loop runner. It is POSIX sh, and needs no `timeout`.

use super::signal::{Form, Signal};
use crate::sys::text;

/// An agent that cannot start would otherwise use up every iteration in a minute or two.
pub const MAX_FAILURES: u32 = 5;

/// Returns the script. `turn` is the shell command for one iteration.
pub fn script(turn: &str, iterations: u32, seconds: u32, signals: &[Signal], loop_dir: &str) -> String {
    let tests = |signal: &Signal| match signal.form {
        Form::Token => vec![format!("said {}", text::quoted(&signal.name))],
        Form::Marker => {
            signal.paths(loop_dir).iter().map(|path| format!("[ -e {} ]", text::quoted(path))).collect()
        }
    };
    let tests: Vec<String> = signals.iter().flat_map(tests).collect();
    let has_token = signals.iter().any(|signal| signal.form == Form::Token);
    // The first line is for the linter.
    let lines = include_str!("templates/loop.sh").lines().skip(1);
    let lines = lines.filter(|line| has_token || !line.starts_with("said()"));
    let fill = |found: &regex_lite::Captures| match &found[1] {
        "ITERATIONS" => iterations.to_string(),
        "SECONDS" => seconds.to_string(),
        "FAILURES" => MAX_FAILURES.to_string(),
        "AGENT" => turn.to_owned(),
        _ if tests.is_empty() => "false".to_owned(),
        _ => tests.join(" || "),
    };
    pattern!("@([A-Z]+)@").replace_all(&lines.collect::<Vec<_>>().join("\n"), fill).into_owned()
}

/// Returns a command that runs the script straight from the runbook, so that there is no second copy.
pub fn command(runbook: &str) -> String {
    format!("sh -c \"$(sed -n \"/^# loop begins/,/^# loop ends/p\" {})\"", text::quoted(runbook))
}
