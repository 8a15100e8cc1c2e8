//! The interview, at a real terminal.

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
    world.add_loop("port", "Port it. Never edit `legacy/`.");
    let person = world.terminal(INIT);
    answer(&person, "Number or name", "2");
    person.wait_for("A number, or your own rule");
    assert!(!person.screen().contains("triggers"));
    answer(&person, "A number, or your own rule", "Keep $HOME out of it.");
    person.wait_for("Trigger 1");
    let menu = person.screen();
    assert!(menu.contains("When should it step in?") && menu.contains("  12  "), "it fits 80×24:\n{menu}");
    answer(&person, "Trigger 1", "1 7");
    answer(&person, "Trigger 3", "The disk fills");
    answer(&person, "Its response", "Empty target/");
    answer(&person, "Trigger 4", "");
    answer(&person, "Stance", "escalate-only");
    answer(&person, "Budget", "");
    person.wait_for("Already forbidden: legacy/");
    answer(&person, "Numbers and your own paths", "2, data/*.db");
    person.wait_for("exit 0");
    assert!(person.screen().contains("crank supervisor run port"));

    let runbook = world.runbook("port");
    runbook
        .has("Role", &["Keep $HOME out of it.", "`escalate-only`"])
        .has("Intervention", &["Three run-log entries", "loosens a test", "The disk fills", "Empty target/"])
        .has("Budgets", &["Interventions: 3"])
        .has("Out of scope", &["`tests/`", "`data/*.db`", "`legacy/`"])
        .lacks(&["usage limit", "migrations/", "never do its work for it"]);
    assert_eq!(runbook.0.matches("**Signal:**").count(), 3);
    assert_eq!(world.read_if_present("TASKS/docs/SUPERVISOR.md"), None);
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
    answer(&person, "A number, or your own rule", "1");
    person.wait_for("Trigger 1");
    person.press(&["C-d"]);
    person.wait_for("exit 130");
    assert_eq!(world.runbook("port").0, "mine");
}
