//! The Launch section of a loop's runbook.

use super::{blocks, fenced, quoted, quoted_sections};
use crate::runbook::facts::{self, Launch, LoopFacts};
use crate::runbook::generated::MAX_FAILURES;
use crate::runbook::infer::{Command, Findings};
use crate::sys::text;

/// Quotes one shell word in single quotes only, since a mix of styles is hard to read.
fn single_quoted(words: &str) -> String {
    format!("'{}'", words.replace('\'', r"'\''"))
}

/// Says how to start `command` in tmux. The shell is interactive, because the command may be an alias.
fn in_session(session: &str, command: &str) -> String {
    if facts::own_session(command).is_some() {
        return "It creates the session itself, so run it in your own shell, with `-d` if it would attach."
            .to_owned();
    }
    let name = text::quoted(session);
    let target = single_quoted(&format!("={session}:"));
    // tmux would take a final `;` for the end of its own command.
    let command = single_quoted(&format!("{command}{}", if command.ends_with(';') { " " } else { "" }));
    let script = format!(
        "(\n  cd \"$(git rev-parse --show-toplevel)\" || exit\n  \
         tmux has-session -t {target} 2>/dev/null || tmux new-session -d -s {name}\n  \
         tmux new-window -t {target} -P -F '#{{pane_id}}' \"${{SHELL:-/bin/sh}}\" -ic {command} \\; \\\n    \
         set-option -w -t {target} remain-on-exit on\n)"
    );
    blocks(&[
        "Do not run it in your own shell. The following starts it in a new window of the session, and prints the \
         pane's id, such as `%N`. It gets the environment of the tmux server, not yours. When the loop \
         exits, the pane keeps its output, and `tmux display -p -t %N '#{pane_dead}'` prints 1.",
        &fenced(&script),
    ])
}

fn unknown(candidates: &[Command]) -> String {
    let item = |it: &Command| format!("- `{}` ({})\n", text::sanitize_line(&it.text), it.origin);
    let items: String = candidates.iter().map(item).collect();
    blocks(&[
        "**The launch command is unknown.** Do not guess it or write one. Wherever this file tells you to launch or \
         restart the loop, escalate instead, and ask the person to start it and to add the command here.",
        if items.is_empty() { "" } else { "Nobody has confirmed these candidates. Put them in your report:" },
        &items,
    ])
}

fn command(facts: &LoopFacts) -> String {
    let (about, shown, typed) = match &facts.launch {
        Launch::Unknown(candidates) => return unknown(candidates),
        Launch::Own(Command { text, origin }) => (format!("The launch command ({origin}):"), text, text),
        Launch::Generated(made) => {
            let about = match made.script {
                None => "crank generated this launch command:".to_owned(),
                Some(_) => format!(
                    "crank generated this script to run the loop. Its own lines of output begin with `loop:`, and \
                     the last one says why it stopped. It gives up after {MAX_FAILURES} failed iterations in a row."
                ),
            };
            (about, made.script.as_ref().unwrap_or(&made.command), &made.command)
        }
    };
    blocks(&[&about, &fenced(shown), &in_session(&facts.session, typed)])
}

fn before_launch(findings: &Findings, facts: &LoopFacts) -> String {
    let mut parts = Vec::new();
    if let Some(script) = facts.script.as_ref().filter(|script| !script.header.is_empty()) {
        parts.push(quoted(&format!("The opening comment of `{}` says", script.path), &script.header));
    }
    parts.push(quoted_sections(&findings.sections.preconditions));
    if !facts.is_launch_unknown() {
        parts.push(
            "If a tool or service that the loop needs is missing, provide it if your stance allows, which counts as \
             an intervention. Otherwise escalate. Also escalate instead of launching if a task list or \
             specification that the prompt depends on is missing, empty or only a template, and the prompt does not \
             say how to create it, or if the project's documents ask for a precaution, such as a sandbox, that is \
             not in place."
                .to_owned(),
        );
    }
    blocks(&parts.iter().map(String::as_str).collect::<Vec<_>>())
}

pub fn section(findings: &Findings, facts: &LoopFacts) -> String {
    let session = &facts.session;
    let if_stopped = if facts.is_launch_unknown() {
        "- **If it is not, escalate.**"
    } else {
        "- **If it is not, launch it,** unless its files show that it has already succeeded or been told to stop. In \
         that case, only report. If it has run before and you cannot tell why it stopped, a person may have \
         stopped it: escalate. Within a minute of launching, check that an iteration has begun."
    };
    blocks(&[
        &format!(
            "This runbook uses the tmux session `{session}` (a person attaches with `tmux attach -t {}`). Someone may \
             have started the loop elsewhere, so also look for its process in this checkout, and make sure that \
             it runs this prompt and no other.",
            text::quoted(session)
        ),
        &format!(
            "- **If the loop is running, watch it** where it is, and do not start a second copy. An idle shell or a \
             dead pane is not a running loop. If it runs outside tmux, watch its files, and escalate when it needs \
             interrupting.\n{if_stopped}"
        ),
        &before_launch(findings, facts),
        &command(facts),
    ])
}
