//! Decides what a runbook says about a loop, from what was found and what the user corrected.

use super::answers::{Corrections, LaunchAnswer};
use super::generated::{self, DEFAULT_ITERATIONS, Generated, Machine};
use super::infer::{Command, Findings, StateFile};
use super::signal::{Form, Signal};
use super::{cap::Cap, script::Script};
use crate::sys::text;

const FROM_THE_USER: &str = "given by the user";

pub(super) enum Launch {
    Own(Command),
    Generated(Generated),
    /// It holds the candidates, if there are any.
    Unknown(Vec<Command>),
}

pub struct LoopFacts {
    pub(super) launch: Launch,
    /// The script that the launch command runs.
    pub(super) script: Option<Script>,
    pub(super) cap: Option<Cap>,
    pub(super) signals: Vec<Signal>,
    pub(super) state_files: Vec<StateFile>,
    pub(super) session: String,
}

/// Makes a name safe for a session: tmux changes `.` and `:`, and interprets `#` and `$`.
fn session_word(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

/// Finds the running session whose name contains the loop's, unless it fits another loop better.
fn running_session<'a>(name: &str, other_loops: &[String], sessions: &'a [String]) -> Option<&'a String> {
    let parts = |name: &str| format!("-{}-", session_word(name).to_lowercase().replace('_', "-"));
    let fits = |session: &&String| {
        let has = |name: &str| parts(session).contains(&parts(name));
        let is_cranks = session.starts_with("crank-") && !name.starts_with("crank");
        has(name) && !is_cranks && !other_loops.iter().any(|other| other.len() > name.len() && has(other))
    };
    let usual = parts(&format!("{name}-loop"));
    sessions.iter().filter(fits).min_by_key(|session| (parts(session) != usual, session.len()))
}

/// Returns the session that a command such as `tmux new -s NAME …` creates for itself.
pub(super) fn own_session(command: &str) -> Option<&str> {
    let new_session = pattern!(r#"(?m)^tmux new(?:-session)? [^'"]*?-[A-Za-z]*s ['"]?([\w-]+)"#);
    Some(new_session.captures(command)?.get(1)?.as_str())
}

fn session(findings: &Findings, machine: &Machine, command: Option<&Command>) -> String {
    let location = &findings.location;
    // Any other loop is named after its repository, and so is the user's everyday session.
    let running = running_session(&location.name, &findings.other_loops, &machine.sessions)
        .filter(|_| location.is_in_tasks());
    let known = command.and_then(|command| own_session(&command.text)).or(running.map(String::as_str));
    known.map_or_else(|| format!("{}-loop", session_word(&location.name)), str::to_owned)
}

fn signals(findings: &Findings, corrections: &Corrections) -> Vec<Signal> {
    let mut signals = findings.signals.clone();
    for (form, names) in [(Form::Token, &corrections.stop_tokens), (Form::File, &corrections.stop_files)] {
        if let Some(names) = names {
            signals.retain(|signal| signal.form != form);
            signals.extend(names.iter().map(|name| Signal { form, name: name.clone(), declared: None }));
        }
    }
    signals
}

impl LoopFacts {
    pub(super) fn settle(findings: &Findings, machine: &Machine, corrections: &Corrections) -> LoopFacts {
        let (command, is_generated) = match &corrections.launch {
            Some(LaunchAnswer::Command(text)) => {
                (Some(Command { text: text.clone(), origin: FROM_THE_USER.into() }), false)
            }
            Some(LaunchAnswer::Generate) => (None, true),
            Some(LaunchAnswer::Unknown) => (None, false),
            // A loop outside `TASKS/` came with a way to start it, even if none is written down.
            None => {
                (findings.launch.clone(), findings.candidates.is_empty() && findings.location.is_in_tasks())
            }
        };
        let script = command.as_ref().and_then(|command| findings.script_of(&command.text)).cloned();
        let given_cap = corrections.max_iterations.map(|count| Cap { count, origin: FROM_THE_USER.into() });
        let own_cap = command.as_ref().and_then(|command| Cap::of_command(&command.text, script.as_ref()));
        let mut cap = given_cap.or(own_cap).or(findings.cap.clone());
        let signals = signals(findings, corrections);
        let session = session(findings, machine, command.as_ref());
        let launch = match command {
            Some(command) => Launch::Own(command),
            None if is_generated => {
                let origin = "crank's default for a command that it generates".to_owned();
                let cap = cap.get_or_insert(Cap { count: DEFAULT_ITERATIONS, origin });
                Launch::Generated(generated::launch(findings, machine, cap.count, &signals))
            }
            None => Launch::Unknown(findings.candidates.clone()),
        };
        let state_files = match &corrections.state_files {
            Some(paths) => paths.iter().map(|path| StateFile::at(path)).collect(),
            None => findings.state_files.clone(),
        };
        LoopFacts { launch, script, cap, signals, state_files, session }
    }

    pub fn is_launch_unknown(&self) -> bool {
        matches!(self.launch, Launch::Unknown(_))
    }

    /// Returns a label and a line for each fact that the user can correct.
    pub fn summary(&self) -> [(&'static str, String); 5] {
        let list = |names: Vec<&str>| if names.is_empty() { "none found".into() } else { names.join(", ") };
        let signals =
            |form| list(self.signals.iter().filter(|it| it.form == form).map(|it| &*it.name).collect());
        let launch = match &self.launch {
            Launch::Own(command) => text::sanitize_line(&command.text).into_owned(),
            Launch::Generated(made) => format!("generated by crank, to repeat: {}", made.iteration),
            Launch::Unknown(_) => "unknown".to_owned(),
        };
        [
            ("Launch command", launch),
            ("Iteration cap", self.cap.as_ref().map_or("unknown".to_owned(), Cap::to_string)),
            ("Stop tokens", signals(Form::Token)),
            ("Stop files", signals(Form::File)),
            ("State files", list(self.state_files.iter().map(|file| &*file.path).collect())),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_matches_by_whole_words_and_belongs_to_the_loop_it_fits_best() {
        for (name, sessions, expected) in [
            ("port", &["main", "port"][..], Some("port")),
            ("port", &["port", "port-loop"], Some("port-loop")),
            ("port", &["night_port"], Some("night_port")),
            ("v1.2", &["v1_2"], Some("v1_2")),
            ("port", &["import", "port-v2-loop", "crank-port"], None),
        ] {
            let sessions: Vec<_> = sessions.iter().map(|name| name.to_string()).collect();
            let found = running_session(name, &["port-v2".to_owned()], &sessions);
            assert_eq!(found.map(String::as_str), expected, "{sessions:?}");
        }
    }

    #[test]
    fn a_command_and_a_cap_are_generated_only_for_a_bare_loop_in_tasks_or_on_request() {
        let script = ("TASKS/x/loop.sh", "while :; do agent <\"$1\"; done");
        for (files, launch, expected) in [
            (&[("TASKS/x/PROMPT.md", "Go.")][..], None, ["generated", "100"]),
            (&[("TASKS/x/PROMPT.md", "Max iterations: 8")], None, ["generated", "8"]),
            (&[("TASKS/x/PROMPT.md", "Go."), script], None, ["unknown", "unknown"]),
            (&[("go.md", "Go.")], None, ["unknown", "unknown"]),
            (&[("go.md", "Go.")], Some(LaunchAnswer::Generate), ["generated", "100"]),
            (&[("go.md", "Max iterations: 8")], Some(LaunchAnswer::Command("rl 3 -- x".into())), ["rl", "3"]),
        ] {
            let corrections = Corrections { launch, ..Corrections::default() };
            let summary =
                LoopFacts::settle(&Findings::sample(files), &Machine::default(), &corrections).summary();
            assert_eq!([0, 1].map(|row| summary[row].1.split(' ').next().unwrap()), expected, "{files:?}");
        }
    }
}
