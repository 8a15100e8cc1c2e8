//! The interview, at a real terminal.

use super::Runbook;
use crate::support::{Client, World};

const INIT: &str = "crank supervisor init; echo \"exit $?\"; read -r _";

/// Waits until the last line is this prompt, and answers it.
#[track_caller]
fn answer(person: &Client, prompt: &str, reply: &str) {
    let is_waiting = |line: &str| line.starts_with(prompt) && line.ends_with(':');
    person.wait_until(prompt, |screen| screen.trim_end().lines().last().is_some_and(is_waiting));
    person.type_text(reply);
    person.press(&["Enter"]);
}

#[test]
fn one_question_at_a_time_mixes_examples_with_the_persons_own_words() {
    let world = World::new();
    world.add_loop("docs", "Write.");
    world.add_loop("port", "Port it.");
    let person = world.terminal(INIT);
    answer(&person, "Number or name", "2");
    answer(&person, "A number to change", "");
    person.wait_for("A number, or your own rule");
    assert!(!person.screen().contains("triggers"));
    answer(&person, "A number, or your own rule", "Keep $HOME out of it.");
    person.wait_for("Trigger 1");
    let menu = person.screen();
    assert!(menu.contains("When should it step in?") && menu.contains("  12  "), "it fits 80×24:\n{menu}");
    answer(&person, "Trigger 1", "1 7");
    answer(&person, "Trigger 3", "The disk fills");
    answer(&person, "What the supervisor should do", "Empty target/");
    answer(&person, "Trigger 4", "");
    answer(&person, "Stance", "escalate-only");
    answer(&person, "Budget", "");
    answer(&person, "Numbers and your own paths", "2, data/*.db");
    person.wait_for("exit 0");
    assert!(person.screen().contains("crank supervisor run port"));

    let runbook = world.runbook("port");
    runbook
        .has("Role", &["Keep $HOME out of it.", "`escalate-only`"])
        .has(
            "Intervention",
            &["Three iterations in a row", "loosens a test", "The disk fills", "Empty target/"],
        )
        .has("Budgets", &["Interventions: 3"])
        .has("Out of scope", &["`tests/`", "`data/*.db`"])
        .lacks(&["usage limit", "migrations/", "never do its work for it"]);
    assert_eq!(runbook.0.matches("**Signal:**").count(), 3);
    assert_eq!(world.read_if_present("TASKS/docs/SUPERVISOR.md"), None);
}

#[test]
fn an_uncertain_command_is_asked_for_and_the_other_facts_can_be_corrected() {
    let world = World::new();
    world.write("go.md", "## Supervision\n- Golden rule: Wait.\n- Stance: autonomous\n- Never touch `a/`.");
    for script in ["loop.sh", "ralph.sh"] {
        world.write_script(script, "while :; do agent <go.md; done");
    }
    let person = world.terminal(&INIT.replace("init", "init go.md"));
    answer(&person, "A number, or the command", "2");
    person.wait_for("Iteration cap   unknown");
    answer(&person, "A number to change", "2");
    answer(&person, "Maximum number", "14");
    answer(&person, "A number to change", "3");
    answer(&person, "What the agent prints", "'all done'");
    answer(&person, "A number to change", "");
    answer(&person, "Trigger 1", "1 2 3 4 5");
    answer(&person, "Budget", "");
    person.wait_for("exit 0");
    let runbook = Runbook(world.read("SUPERVISOR.md"));
    runbook.has("Budgets", &["cap:** 14"]).has("Mission", &["prints `all done`"]);
    assert_eq!(runbook.blocks()[0], "./ralph.sh");
}

#[test]
fn what_the_loop_has_answered_is_not_asked() {
    let world = World::new();
    world.add_loop("port", "Port it.");
    world.write(
        "TASKS/port/README.md",
        "## Supervision\n- Golden rule: No hints.\n- Stance: autonomous\n- Intervention budget: 5\n- Never touch `corpus/`.",
    );
    let person = world.terminal(INIT);
    answer(&person, "A number to change", "");
    answer(&person, "Trigger 1", "1 2 3 4 5");
    person.wait_for("exit 0");
    world
        .runbook("port")
        .has("Role", &["No hints.", "`autonomous`"])
        .has("Budgets", &["Interventions: 5"])
        .has("Out of scope", &["- `corpus/`"]);
}

#[test]
fn leaving_the_interview_keeps_the_old_runbook() {
    let world = World::new();
    world.add_loop("port", "Port it.");
    world.write("TASKS/port/SUPERVISOR.md", "mine");
    let person = world.terminal(&INIT.replace("init", "init --force"));
    answer(&person, "A number to change", "");
    answer(&person, "A number, or your own rule", "1");
    person.wait_for("Trigger 1");
    person.press(&["C-d"]);
    person.wait_for("exit 130");
    assert_eq!(world.runbook("port").0, "mine");
}
