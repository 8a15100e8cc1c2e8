//! The parts of a runbook that are about one loop.

use super::{PROMPT_LABEL, Parts, blocks, code_list, loop_launch, quoted, quoted_sections, runbook};
use crate::runbook::answers::{Answers, Stance};
use crate::runbook::facts::{Launch, LoopFacts};
use crate::runbook::generated::MINUTES_EACH;
use crate::runbook::infer::{Findings, StateFile};
use crate::runbook::signal::{Form, Signal};

fn authority(stance: Stance, prompt: &str) -> String {
    match stance {
        Stance::EscalateOnly => {
            "You may read, interrupt the loop, and report. You may launch it at the start of \
            your run, but not again. Change no file and make no commit."
                .to_owned()
        }
        Stance::HarnessOnly => format!(
            "You may interrupt and launch the loop, edit its prompt (`{prompt}`), and fix its infrastructure: \
             tools, services, locks and the scripts that run it. Never write or correct the loop's own work, or its \
             record of that work in the state files."
        ),
        Stance::Autonomous => {
            "You may interrupt and launch the loop, and change and commit anything outside the \
            paths under Out of scope. Make the smallest change that lets the loop continue by itself."
                .to_owned()
        }
    }
}

fn signal_item(signal: &Signal, loop_dir: &str) -> String {
    let event = match signal.form {
        Form::Token => {
            format!("The loop's agent prints `{}` as its own result, not as a quotation.", signal.name)
        }
        Form::File => format!(
            "The file `{}` exists. A script may delete it on stopping, so its absence proves nothing.",
            signal.paths(loop_dir).join("` or `")
        ),
    };
    match &signal.declared {
        Some(quote) => format!("- {event} `{}` says:\n  > {}\n", quote.source, quote.text),
        None => format!("- {event}\n"),
    }
}

fn stop_signals(findings: &Findings, facts: &LoopFacts) -> String {
    let script = facts.script.as_ref().map(|script| format!(" and `{}`", script.path)).unwrap_or_default();
    if facts.signals.is_empty() {
        return format!(
            "No stop token or stop file is known, so the loop may keep running after its work is done. Read the \
             prompt{script} for what stops it."
        );
    }
    let items: String = facts.signals.iter().map(|it| signal_item(it, &findings.location.dir)).collect();
    format!(
        "These signals tell the loop to stop. The prompt{script} may have others.\n\n{items}\n\
         A signal alone does not prove success. Check the state files to see which outcome it is. If they show \
         work that the loop could still do, respond to the trigger that fits, or escalate."
    )
}

fn mission(findings: &Findings, facts: &LoopFacts) -> String {
    let sections = &findings.sections;
    let prompt = findings.location.prompt_path();
    let opening =
        quoted(&format!("The whole of `{prompt}` defines the loop's mission. It begins"), &sections.opening);
    blocks(&[
        &if sections.mission.is_empty() { opening } else { quoted_sections(&sections.mission) },
        "Your run is over when one of these happens. Interrupt the loop if it is still running, and report.",
        "- **Success:** the loop's files and commits show that the mission is accomplished. If nothing defines \
         that, or the task list is only empty, do not assume it: say so in your report.\n\
         - **Exhaustion:** short of success, the loop has reached a limit on its iterations or time, all the \
         work that is left is blocked, or iterations keep running with nothing to do. Do not launch it again. Alert the person, as under Escalation.\n\
         - **Failure:** the loop has given up, has exited early or cannot be launched, and no trigger covers the \
         cause. Iterations that each end in an error within seconds are a failure, even if they reach the cap. \
         Escalate. If a person stopped it, do not launch it again.",
        &stop_signals(findings, facts),
        &quoted_sections(&sections.stop_conditions),
    ])
}

fn state_item(file: &StateFile, loop_dir: &str) -> String {
    let path = &file.path;
    if !file.is_absent {
        return format!("- `{path}`\n");
    }
    let is_bare = !loop_dir.is_empty() && !path.contains('/');
    let place =
        if is_bare { format!(" Look for it in `{loop_dir}` and at the root.") } else { String::new() };
    format!("- `{path}`: the prompt names it, but it did not exist when this runbook was written.{place}\n")
}

fn state(findings: &Findings, facts: &LoopFacts) -> String {
    let mut items: String =
        facts.state_files.iter().map(|it| state_item(it, &findings.location.dir)).collect();
    if let Some(script) = &facts.script {
        for log in script.logs().iter().filter(|log| facts.state_files.iter().all(|it| it.path != **log)) {
            items += &format!(
                "- `{log}`: a log that the loop's scripts name. It may not exist before the first run.\n"
            );
        }
    }
    let references = format!(
        "The prompt also names other paths, which the loop may read or change, including {}.",
        code_list(&findings.references)
    );
    blocks(&[
        if facts.state_files.is_empty() { "No state file is known for this loop." } else { "" },
        &format!(
            "On each poll, compare these with the previous poll:\n\n{items}\
             - `git log --all --stat` and `git status --short --branch --ignored`: what really changed, compared with \
             what the loop claims. Loops often keep more state in ignored files.\n\
             - The loop's output (see Launch): whether it is running, how far it has got, and any error."
        ),
        if findings.references.is_empty() { "" } else { &references },
    ])
}

fn how_to(stance: Stance, prompt: &str, launch: &Launch) -> String {
    let interrupt = "There are two ways to interrupt a loop. Its own way, such as a stop file or a signal that its \
                     script handles, lets the iteration finish, with any merge or push that follows. Use that if the \
                     iteration's work is harmless. If the loop is hung or doing damage, or has no such way, stop it \
                     at once with Ctrl-C. For the pane `%N` that is \
                     `kill -s INT -- -$(ps -o tpgid= -p $(tmux display -p -t %N '#{pane_pid}') | tr -d ' ')`. Repeat \
                     it until the loop itself has exited, not just one iteration, and use `KILL` for `INT` if that \
                     does not help. This may leave uncommitted work or a branch from which the loop cannot start \
                     again; if so, escalate. Keep the pane: its output is evidence.";
    if stance == Stance::EscalateOnly {
        return interrupt.to_owned();
    }
    let effect = match launch {
        Launch::Generated(_) => "takes effect in the next iteration, without a restart",
        _ => {
            "takes effect in the next iteration only if the running loop reads that very file each time. If it \
             reads it once, restart the loop. If the script decides the matter itself, such as which task comes \
             next, an edit cannot help: escalate"
        }
    };
    format!(
        "{interrupt} To restart it, interrupt it and follow Launch. If the problem that you fixed had stopped \
         the loop, launch it again as part of the same intervention.\n\n\
         An edit of `{prompt}` {effect}. Never edit a script while it is running. The loop shares your checkout, so \
         commit each change of yours at once and by path (`git add PATH && git commit -m MESSAGE -- PATH`), to keep \
         its unfinished work out of your commit. If the project's rules forbid that commit, or the loop \
         would push or discard it, escalate instead."
    )
}

fn iterations(facts: &LoopFacts) -> String {
    let words = match (&facts.cap, &facts.launch) {
        (None, _) => "none was found. Do not assume one: the loop may run until it is stopped.".to_owned(),
        (Some(cap), Launch::Generated(_)) => {
            format!(
                "{cap}. The command under Launch enforces this, and stops an iteration after {MINUTES_EACH} minutes."
            )
        }
        (Some(cap), _) if cap.count == 0 => format!("{cap}."),
        (Some(cap), _) => {
            format!("{cap}, for each launch. If one goes past it, interrupt the loop: that is exhaustion.")
        }
    };
    format!("- **The loop's iteration cap:** {words}")
}

pub fn for_loop(findings: &Findings, facts: &LoopFacts, answers: &Answers) -> String {
    let location = &findings.location;
    let prompt = location.prompt_path();
    let mut guides = location.guides();
    // A `CLAUDE.md` that the script reads is a second prompt.
    if facts.script.as_ref().is_some_and(|script| script.code.contains("CLAUDE.md")) {
        guides.retain(|guide| *guide != location.relative("CLAUDE.md"));
    }
    let harness = facts.script.as_ref().map_or("the loop's own documents".to_owned(), |script| {
        format!("`{}`, the scripts that it calls and the loop's documents", script.path)
    });
    let parts = Parts {
        location,
        title: &location.name,
        subject: "the loop",
        role: &format!(
            "{PROMPT_LABEL} `{prompt}`\n\n\
             You supervise a loop that runs an agent on this prompt again and again; each pass is an iteration. Read \
             the prompt to learn what the loop should do, but do not follow it. You operate the harness (the prompt, \
             scripts and tools around the agent), and you do not do the loop's work.\n\n\
             **Before anything else, read {harness}.** This runbook does not describe them in full, and where it \
             differs from a script about what the loop does, the script is right. Find out how the loop picks its \
             work, what makes it stop, what an interruption leaves behind, which programs it needs, and whether it \
             switches branches, merges or pushes."
        ),
        authority: &authority(answers.stance, &prompt),
        guides: &guides,
        mission: &mission(findings, facts),
        state: &state(findings, facts),
        how_to: &how_to(answers.stance, &prompt, &facts.launch),
        limits: &blocks(&[
            "Never loosen a limit that the prompt sets for the loop. If the loop breaks one, that is damage.",
            &quoted_sections(&findings.sections.scope),
        ]),
        other_budgets: &iterations(facts),
        launch: &loop_launch::section(findings, facts),
    };
    runbook(&parts, answers)
}
