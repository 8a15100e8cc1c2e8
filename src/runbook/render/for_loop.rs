//! The parts of a runbook that are about one loop.

use super::{Parts, blocks, fenced, quoted, quoted_with_note, runbook};
use crate::runbook::answers::{Answers, Stance};
use crate::runbook::infer::{self, LoopFacts, MINUTES_EACH, Start};
use crate::runbook::locate::{PROMPT, RUN_LOG, RUNBOOK};
use crate::runbook::signal::{Form, Signal};
use crate::runbook::{markdown::Quote, shell_loop};
use crate::sys::text;

fn authority(stance: Stance, prompt: &str) -> String {
    match stance {
        Stance::EscalateOnly => {
            "You may read, interrupt the loop, and report. You may launch it at the start of \
            your run, but not again. Change no file and make no commit."
                .to_owned()
        }
        Stance::HarnessOnly => format!(
            "You may interrupt and launch the loop, edit its contract (`{prompt}`), and fix its infrastructure: \
             tools, services, locks and the scripts that run it. Never write or correct the loop's own work, or its \
             record of that work in the state files."
        ),
        Stance::Autonomous => {
            "You may interrupt and launch the loop, and change and commit anything outside the \
            paths under Out of scope. Make the smallest change that lets the loop go on by itself."
                .to_owned()
        }
    }
}

fn describe_signal(signal: &Signal, loop_dir: &str) -> String {
    let name = &signal.name;
    match signal.form {
        Form::Token => format!("the loop's agent prints `{name}` as its verdict, not as a quotation"),
        Form::Marker => format!("the file `{}` exists", signal.paths(loop_dir).join("` or `")),
    }
}

fn mission(facts: &LoopFacts) -> String {
    let signals_for = |success: bool| -> Vec<String> {
        let signals = facts.signals.iter().filter(|signal| signal.success == success);
        signals.map(|signal| describe_signal(signal, &facts.folder.relative(""))).collect()
    };
    let success = match &signals_for(true)[..] {
        [] => "the state files and the commits show that the mission is accomplished. The loop declares no stop \
               token or marker file, so do not wait for one."
            .to_owned(),
        signals => format!(
            "{}. Check that the state files bear it out. If all that they show open is blocked or set aside, \
             it is exhaustion. If they show other open work, answer the trigger that fits, or escalate.",
            signals.join(", or ")
        ),
    };
    let mut failures = signals_for(false);
    failures
        .push("the loop has ended early or cannot be launched, and no trigger covers the cause".to_owned());
    let mut stops = facts.rules.stop_conditions.clone();
    for Signal { declared, .. } in &facts.signals {
        if stops.iter().all(|known| !known.text.contains(&declared.text)) {
            stops.push(declared.clone());
        }
    }
    blocks(&[
        &quoted("The loop's mission", &facts.rules.mission),
        "Your run ends at the first of these. Interrupt the loop if it is still running, and report.",
        &format!(
            "- **Success:** {success}\n\
             - **Exhaustion:** short of success, the loop has used all its iterations, or has no work left that it \
             can do, even if it says that it is done. Do not launch it again. Call the person, as under Escalation.\n\
             - **Failure:** {}. Escalate.",
            failures.join("; or ")
        ),
        &quoted_with_note(
            "The loop's own stop conditions",
            &stops,
            "If one of them ends the whole loop and is met, your run ends too.",
        ),
    ])
}

fn state(facts: &LoopFacts) -> String {
    let purposes = [
        (pattern!("backlog|todo|queue|plan"), "the work that is left. See whether it shrinks"),
        (pattern!("index|frontier"), "what has been covered. See whether it advances"),
        (pattern!("state|status|progress"), "where the loop stands. See whether it moves on"),
    ];
    let purpose = |name: &str| match purposes.iter().find(|(words, _)| words.is_match(name)) {
        Some((_, purpose)) => purpose,
        None if name == RUN_LOG => "what each iteration did. Read the entries that are new",
        None => "see what has changed",
    };
    let item = |name: &String| {
        let path = facts.folder.relative(name);
        format!("- `{}`: {}.\n", text::sanitize_line(&path), purpose(&name.to_lowercase()))
    };
    format!(
        "At each look, compare these with the look before:\n\n{}\
         - `git log --stat` and `git status --short`: what really changed, against what the run log claims.\n\
         - The loop's output in the tmux session `{}`: whether it runs, which iteration it is in, and any error.",
        facts.state_files.iter().map(item).collect::<String>(),
        facts.session
    )
}

fn how_to(stance: Stance, prompt: &str, start: &Start) -> String {
    let interrupt = "To interrupt the loop, send Ctrl-C to its pane until the runner itself has ended, not just one \
                     iteration. Keep the session: its output is evidence.";
    if stance == Stance::EscalateOnly {
        return interrupt.to_owned();
    }
    // In `runner "$(cat PROMPT.md)"` the shell reads the prompt once, for all iterations.
    let effect = match start {
        Start::Given { command, .. } if command.text.contains("$(") && !command.text.contains("done") => {
            "shows only after a restart"
        }
        _ => "needs no restart, and shows from the next iteration that starts",
    };
    format!(
        "{interrupt} To restart it, interrupt it and follow Launch. If the trouble that you repaired has ended \
         the loop, launch it again as part of the same intervention.\n\n\
         An edit of `{prompt}` {effect}. The loop shares your checkout: commit each change of yours at once, by the project's \
         conventions and by path (`git add PATH && git commit -m MESSAGE -- PATH`), so that none of its unfinished work goes with it."
    )
}

/// Quotes one shell word in single quotes only, since a mix of styles is hard to read.
fn single_quoted(words: &str) -> String {
    format!("'{}'", words.replace('\'', r"'\''"))
}

/// Returns a script that types `command` into a new shell: it may be an alias, and its output must stay.
fn in_session(session: &str, folder: &str, command: &str) -> String {
    let name = text::quoted(session);
    let target = single_quoted(&format!("={session}:"));
    // tmux would take a final `;` for the end of its own command.
    let keys = single_quoted(&format!("{command}{}", if command.ends_with(';') { " " } else { "" }));
    format!(
        "dir=\"$(git rev-parse --show-toplevel)\"{folder}\n\
         pane=$(cd \"$dir\" && {{ tmux new-session -dP -F '#D' -s {name} 2>/dev/null || tmux new-window -P -F '#D' -t {target}; }}) &&\n  \
         tmux send-keys -t \"$pane\" -l {keys} &&\n  \
         tmux send-keys -t \"$pane\" Enter && echo \"the loop is in pane $pane\""
    )
}

fn launch(facts: &LoopFacts) -> String {
    let LoopFacts { session, folder, start, .. } = facts;
    let subdir = match start {
        Start::Given { in_folder: true, .. } => format!("/{}", text::quoted(&folder.relative(""))),
        _ => String::new(),
    };
    let (about, shown, typed) = match start {
        Start::Given { command: Quote { text, source }, .. } => {
            (format!("The command, from `{source}`:"), text, text.clone())
        }
        Start::Runner { command, .. } => ("The command:".to_owned(), command, command.clone()),
        Start::Shell { script, .. } => {
            let about = format!(
                "The command is this script. Its own lines of output begin with `loop:`, and the last says why it \
                 ended. It gives up after {} failed iterations in a row.",
                shell_loop::MAX_FAILURES
            );
            (about, script, shell_loop::command(&folder.relative(RUNBOOK)))
        }
    };
    let how = match infer::own_session(&typed) {
        Some(_) => "It makes the session itself, so run it in your own shell, with `-d` if it would attach."
            .to_owned(),
        None => format!(
            "Never run it in your own shell. This starts it in a new window of the session, which it makes if need \
             be:\n\n{}",
            fenced(&in_session(session, &subdir, &typed))
        ),
    };
    blocks(&[
        &format!("The loop runs in the tmux session `{session}`."),
        &format!(
            "- **If it is running there, attach:** watch it from where you are, and do not start a second copy. A \
             session with only idle shells is not a running loop. (A person attaches with `tmux attach -t {}`.)\n\
             - **If it is not, launch it,** unless the files show that it has succeeded or given up already: then just \
             report. Within a minute of launching, see that an iteration has begun.",
            text::quoted(session)
        ),
        &quoted_with_note(
            "Preconditions",
            &facts.rules.preconditions,
            "Check them before a launch. If one fails, meet it if your stance allows, which counts as an \
             intervention; otherwise escalate.",
        ),
        &about,
        &fenced(shown),
        &how,
    ])
}

pub fn for_loop(facts: &LoopFacts, answers: &Answers) -> String {
    let name = &facts.folder.name;
    let prompt = facts.folder.relative(PROMPT);
    let parts = Parts {
        folder: &facts.folder,
        title: name,
        subject: "the loop",
        role: &format!(
            "You supervise the loop `{name}`. It starts one fresh agent after another on `{prompt}`; each start is \
             an iteration. Read that file to know what the loop should do, but do not follow it: you operate the \
             harness, and you do not do the loop's work."
        ),
        authority: &authority(answers.stance, &prompt),
        conventions: &facts.conventions,
        mission: &mission(facts),
        state: &state(facts),
        how_to: &how_to(answers.stance, &prompt, &facts.start),
        forbidden: &facts.forbidden,
        limits: &quoted_with_note(
            "The limits that the loop works under",
            &facts.rules.scope,
            "Never loosen them. If the loop breaks one, that is damage.",
        ),
        other_budgets: &match facts.start {
            Start::Given { .. } => "- **Iterations:** as many as the command under Launch allows.".to_owned(),
            Start::Runner { iterations, .. } | Start::Shell { iterations, .. } => format!(
                "- **Iterations:** {iterations} for each launch, of at most {MINUTES_EACH} minutes each. The command \
                 under Launch enforces both."
            ),
        },
        launch: &launch(facts),
    };
    runbook(&parts, answers)
}
