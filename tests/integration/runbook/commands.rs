//! What `init`, `new-loop` and `run` write, refuse and say.

use super::ANSWERS;
use crate::support::World;

#[test]
fn init_writes_one_file_of_eight_sections_starts_nothing_and_hands_off() {
    let world = World::new();
    world.add_loop("port", "## Mission\nPort it.\n\n## Scope\n```\n## not a section\n```");
    world.commit_all();
    world
        .init_with(&ANSWERS.replace("'Hands off.'", r#""Hands\n## off.""#), &[])
        .exits(0)
        .prints("TASKS/port/SUPERVISOR.md")
        .prints("harness-only")
        .prints("The kettle boils\n    → Make tea")
        .prints("Read TASKS/port/SUPERVISOR.md and follow it.")
        .prints("crank supervisor run port");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? TASKS/port/SUPERVISOR.md");
    assert!(world.window_names().is_empty());

    let runbook = world.runbook("port");
    let headings: Vec<_> = runbook.0.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(
        headings.join("; "),
        "Role and golden rule; Mission and stop conditions; State files to watch; Intervention taxonomy; \
         Out of scope; Budgets; Escalation; Launch"
    );
    runbook
        .has("Role", &["Hands ## off.", "`harness-only`", "read-only during a run"])
        .has("Mission", &["Port it.", "Success", "Exhaustion", "Failure"])
        .has("Intervention", &["The kettle boils", "Make tea"])
        .has("Out of scope", &["`secrets/`"])
        .has("Budgets", &["Interventions: 3", "Count them", "Stop at the budget", "Poll cadence"])
        .has("Escalation", &["New kinds of failure"])
        .has("Launch", &["`port-loop`", "attach", "launch it"])
        .lacks(&["capture-pane", "send-keys", world.repo.to_str().unwrap()]);
    assert_eq!(runbook.0.matches("**Signal:**").count(), 1, "only what was chosen");
}

#[test]
fn each_stance_grants_only_its_own_authority() {
    let world = World::new();
    world.add_loop("port", "Port it.");
    let with = |stance| {
        world.init_with(&ANSWERS.replace("harness-only", stance), &["--force"]).ok();
        world.runbook("port")
    };
    with("escalate-only").has("Role", &["Change no file"]).lacks(&["git commit", "edit its prompt"]);
    with("harness-only").has("Role", &["edit its prompt", "Never write or correct the loop's own work"]);
    with("autonomous").has("Role", &["commit anything outside"]).lacks(&["Never write or correct"]);
}

#[test]
fn with_no_loop_nothing_is_written_and_new_loop_makes_one() {
    let world = World::new();
    world.init_with(ANSWERS, &[]).exits(1).says("no loop").says("crank supervisor new-loop NAME");
    world.crank(&["supervisor", "new-loop", "../out"]).exits(2);
    world.crank(&["supervisor", "new-loop", "a b"]).exits(2).says("`a-b`");
    assert!(!world.repo.join("TASKS").exists());

    world.crank(&["supervisor", "new-loop", "port"]).exits(0).prints("TASKS/port/PROMPT.md");
    world
        .generate("port")
        .has("Mission", &["prints `__PROMISE_RL_DONE__`"])
        .has("State", &["port/run-log.md", "port/backlog.md", "port/loop-state.md"]);
    world.crank(&["supervisor", "new-loop", "port"]).exits(4).says("already a loop");
}

#[test]
fn a_loop_needs_no_run_log_and_new_loop_adds_one_without_touching_its_prompt() {
    let world = World::new();
    world.write("TASKS/port/PROMPT.md", "Mine.");
    world.init_with(ANSWERS, &[]).ok();
    world.runbook("port").lacks(&["run-log", "run log"]);
    assert_eq!(world.crank(&["supervisor", "new-loop", "port"]).ok(), "TASKS/port/run-log.md");
    assert_eq!(world.read("TASKS/port/PROMPT.md"), "Mine.");
}

#[test]
fn without_a_terminal_nothing_is_asked() {
    let world = World::new();
    world.add_loop("docs", "Write.");
    world.add_loop("port", "Port it.");
    world.init_with(ANSWERS, &[]).exits(2).says("docs, port");
    world.init_with(ANSWERS, &["prot"]).exits(1).says("the loops in TASKS/ are docs, port");
    world.crank(&["supervisor", "init", "port"]).exits(2).says("--answers FILE");
    world.init_with("stance = 'boss'", &["port"]).exits(2).says("answers.toml: line 1").says("escalate-only");
    world.crank(&["supervisor", "init", "port", "--answers", "absent.toml"]).exits(2).says("absent.toml");
    assert_eq!(world.read_if_present("TASKS/port/SUPERVISOR.md"), None);
}

#[test]
fn a_runbook_is_kept_unless_forced() {
    let world = World::new();
    world.add_loop("port", "Port it.");
    world.write("TASKS/port/SUPERVISOR.md", "mine");
    world.init_with(ANSWERS, &[]).exits(4).says("--force");
    assert_eq!(world.runbook("port").0, "mine");
    world.init_with(ANSWERS, &["-C", "TASKS/port", "--force"]).ok();
    world.runbook("port").has("Role", &["Hands off."]);
}

#[test]
fn the_fleets_runbook_launches_workers_in_the_session_that_it_names() {
    let world = World::new();
    world.add_command("a1", "true", "");
    world.init_with(ANSWERS, &["--fleet"]).exits(0).prints("crank supervisor run fleet");
    let runbook = world.runbook("fleet");
    runbook.has("State", &["crank tend", "crank status", "crank why ID"]).lacks(&["PROMPT.md", "run-log"]);
    let session = world.sh(runbook.blocks()[0]).ok();
    runbook.has("Launch", &[&format!("`{session}`")]);
    world.wait_for_phase("a1", "closed");

    world.add_loop("port", "Port it.");
    world.init_with(ANSWERS, &["port", "--fleet", "--force"]).exits(4).says("is a loop");
}

#[test]
fn run_opens_a_window_whose_agent_is_told_to_follow_the_runbook_and_whose_report_stays() {
    let world = World::new();
    world.add_loop("port", "Port it.");
    world.crank(&["supervisor", "run", "port"]).exits(1).says("crank supervisor init port");
    world.generate("port");
    world.crank(&["supervisor", "run", "port", "--agent", "nobody"]).exits(1).says("nobody");
    assert!(world.window_names().is_empty());

    world.script_agent(r#"mark told "$PWD: $(cat "$1")"; echo 'my report'"#);
    world.crank(&["-C", "TASKS", "supervisor", "run", "port"]).exits(0).says("tmux attach -t");
    let told = format!("{}: Read TASKS/port/SUPERVISOR.md and follow it.", world.repo.display());
    assert_eq!(world.wait_for_mark("told"), told);
    world.wait_for_screen("my report\nThe supervisor has exited");
    world.tmux(&["send-keys", "echo still $((1 + 1))", "Enter"]);
    world.wait_for_screen("still 2");
    assert_eq!(world.window_names(), ["supervisor port"], "the loop is the supervisor's to launch");
}

#[test]
fn inside_tmux_the_window_opens_in_the_same_session() {
    let world = World::new();
    world.add_loop("port", "Port it.");
    world.generate("port");
    world.script_agent("mark started yes");
    world.tmux(&["new-session", "-d", "-s", "mine", "crank supervisor run port; sh"]);
    world.wait_for_mark("started");
    assert!(world.panes("#{session_name}/#{window_name}").contains(&"mine/supervisor port".to_owned()));
}
