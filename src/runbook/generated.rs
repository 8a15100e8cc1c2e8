//! Generates a launch command for a loop that has none: an `rl` line, or else a POSIX shell script.

use super::infer::Findings;
use super::locate::RUNBOOK;
use super::signal::{Form, Signal};
use crate::agent::BUILT_IN;
use crate::config::Config;
use crate::sys::{text, tmux::Tmux};

pub const DEFAULT_ITERATIONS: u32 = 100;
pub const MINUTES_EACH: u32 = 30;
/// An agent that cannot start would otherwise use up every iteration in a minute or two.
pub const MAX_FAILURES: u32 = 5;

/// Each agent's command for one unattended iteration. The prompt follows it.
const HEADLESS: [(&str, &str); 4] = [
    ("claude", "claude -p --permission-mode acceptEdits --allowedTools Bash --"),
    // Codex cannot commit unless the git directory is in its sandbox.
    ("codex", "codex exec -s workspace-write --add-dir \"$(git rev-parse --absolute-git-dir)\""),
    ("opencode", "opencode run"),
    ("gemini", "gemini --approval-mode yolo -p"),
];

/// What is running, installed and configured here.
#[derive(Default)]
pub struct Machine {
    pub sessions: Vec<String>,
    has_runner: bool,
    installed_agent: Option<&'static str>,
    configured_agent: Option<String>,
    /// The configured agent's own `command`, if it has one.
    custom_agent: Vec<String>,
}

impl Machine {
    pub fn observe(config: &Config) -> Machine {
        // A runbook can be written where tmux is not installed.
        let sessions = Tmux::default().rows(&["list-sessions"], ["session_name"]).unwrap_or_default();
        let is_installed = |program: &&str| which::which(program).is_ok();
        // An override of a built-in agent starts its TUI, which never exits by itself.
        let custom = config.agent.as_deref().filter(|name| !BUILT_IN.contains(name));
        let settings = custom.and_then(|name| config.agents.get(name));
        Machine {
            sessions: sessions.into_iter().map(|[name]| name).collect(),
            has_runner: is_installed(&"rl"),
            installed_agent: BUILT_IN.into_iter().find(is_installed),
            configured_agent: config.agent.clone(),
            custom_agent: settings.map(|settings| settings.command.clone()).unwrap_or_default(),
        }
    }
}

pub struct Generated {
    pub command: String,
    /// The script that `command` reads from the runbook, so that there is no second copy.
    pub script: Option<String>,
    /// The command for one iteration.
    pub iteration: String,
}

/// Returns the instruction as a shell word: in double quotes, unless the shell would expand something.
fn instruction(prompt: &str) -> String {
    let words = format!("Read and follow {prompt}");
    if words.contains(['"', '$', '\\', '!']) { text::quoted(&words) } else { format!("\"{words}\"") }
}

fn built_in_iteration(agent: Option<&str>, prompt: &str) -> String {
    let (_, command) = HEADLESS.iter().find(|(name, _)| Some(*name) == agent).unwrap_or(&HEADLESS[0]);
    format!("{command} {}", instruction(prompt))
}

/// Formats an `[agents.NAME]` command as shell text.
fn custom_iteration(argv: &[String], prompt: &str) -> String {
    let word = |arg: &String| {
        let arg = arg.replace("{model}", "").replace("{conversation}", "");
        text::quoted(
            &arg.replace("{prompt}", "Read and follow {prompt_file}").replace("{prompt_file}", prompt),
        )
    };
    argv.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn script(iteration: &str, cap: u32, signals: &[Signal], loop_dir: &str) -> String {
    let tests = |signal: &Signal| match signal.form {
        Form::Token => vec![format!("said {}", text::quoted(&signal.name))],
        Form::File => {
            signal.paths(loop_dir).iter().map(|path| format!("[ -e {} ]", text::quoted(path))).collect()
        }
    };
    let tests: Vec<String> = signals.iter().flat_map(tests).collect();
    let has_token = signals.iter().any(|signal| signal.form == Form::Token);
    // The first line is for the linter.
    let lines = include_str!("templates/loop.sh").lines().skip(1);
    let lines = lines.filter(|line| has_token || !line.starts_with("said()"));
    let fill = |found: &regex_lite::Captures| match &found[1] {
        "ITERATIONS" if cap == 0 => "''".to_owned(),
        "ITERATIONS" => cap.to_string(),
        "SECONDS" => (MINUTES_EACH * 60).to_string(),
        "FAILURES" => MAX_FAILURES.to_string(),
        "AGENT" => iteration.to_owned(),
        _ if tests.is_empty() => "false".to_owned(),
        _ => tests.join(" || "),
    };
    pattern!("@([A-Z]+)@").replace_all(&lines.collect::<Vec<_>>().join("\n"), fill).into_owned()
}

/// Returns a command that runs `cap` iterations, or any number if that is zero.
pub fn launch(findings: &Findings, machine: &Machine, cap: u32, signals: &[Signal]) -> Generated {
    let location = &findings.location;
    let prompt = &location.prompt_path();
    let agent = findings.agent.or(machine.configured_agent.as_deref());
    if cap > 0 && (machine.has_runner || findings.names_runner) {
        let iteration = match agent {
            Some("codex") => format!("cxys {}", instruction(prompt)),
            Some("opencode" | "gemini") => built_in_iteration(agent, prompt),
            _ => format!("cys {}", instruction(prompt)),
        };
        return Generated {
            command: format!("rl {cap} -t {MINUTES_EACH}m -- {iteration}"),
            script: None,
            iteration,
        };
    }
    let iteration = match findings.agent {
        None if !machine.custom_agent.is_empty() => custom_iteration(&machine.custom_agent, prompt),
        _ => built_in_iteration(agent.or(machine.installed_agent), prompt),
    };
    let runbook = text::quoted(&location.relative(RUNBOOK));
    Generated {
        command: format!("sh -c \"$(sed -n \"/^# loop begins/,/^# loop ends/p\" {runbook})\""),
        script: Some(script(&iteration, cap, signals, &location.dir)),
        iteration,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_fits_the_agent_and_the_runner() {
        let with_runner = || Machine { has_runner: true, ..Machine::default() };
        let custom =
            Machine { custom_agent: vec!["my agent".into(), "{prompt_file}".into()], ..Machine::default() };
        for (prompt, machine, expected) in [
            ("Go.", with_runner(), r#"rl 7 -t 30m -- cys "Read and follow TASKS/x/PROMPT.md""#),
            ("Read CLAUDE.md. Codex runs this.", with_runner(), "-- cxys \"Read"),
            ("Ignore `.codex/`.", with_runner(), "-- cys "),
            ("This runs under `rl`.", Machine::default(), "rl 7 "),
            ("Tune the RL code in src/rl/ and rl.py.", Machine::default(), "claude -p "),
            ("Fix the Gemini API client.", Machine::default(), "claude -p "),
            ("A Gemini loop.", Machine::default(), "gemini --approval-mode yolo -p \"Read"),
            ("Go.", Machine { installed_agent: Some("codex"), ..Machine::default() }, "codex exec "),
            ("Go.", custom, "'my agent' TASKS/x/PROMPT.md"),
        ] {
            let made = launch(&Findings::sample(&[("TASKS/x/PROMPT.md", prompt)]), &machine, 7, &[]);
            let made = made.script.unwrap_or(made.command);
            assert!(made.contains(expected), "{prompt}: {made}");
        }
    }
}
