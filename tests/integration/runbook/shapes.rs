//! What is inferred from loops of different shapes.

use crate::support::World;

#[test]
fn a_backlog_loop_with_a_token_under_an_installed_runner() {
    let world = World::new();
    world.script("bin/rl", "mark ran yes");
    world.add_loop(
        "port",
        "# Port the parser\nOne module each time.\n\n## Before you start\n- Postgres is up.\n\n## Protocol\n\
         1. Never edit `legacy/`.\n2. If no tasks remain, print `__PROMISE_RL_DONE__` and exit.",
    );
    world.write("TASKS/port/backlog.md", "- [ ] lexer");
    world.write("AGENTS.md", "## Terms\n- A golden is a recorded output.");
    let runbook = world.generate("port");
    runbook
        .has("Role", &["rules in `AGENTS.md`."])
        .has("Mission", &["Port the parser", "prints `__PROMISE_RL_DONE__`"])
        .has("State", &["TASKS/port/run-log.md", "TASKS/port/backlog.md"])
        .has("Launch", &["Postgres is up."])
        .lacks(&["loop-state.md", "INDEX.md", "- `legacy/`"]);
    assert_eq!(runbook.blocks()[0], r#"rl 100 -t 30m -- cys "Read and follow TASKS/port/PROMPT.md""#);
    assert!(world.marks("ran").is_empty());
}

#[test]
fn a_codex_search_with_a_marker_file_that_is_running_already() {
    let world = World::new();
    world.add_loop(
        "maze",
        "Goal: find the way out.\n\nCodex runs this under `rl` for 40 iterations. Keep `tried.csv` up to date. \
         When you have the secret, write it to `FOUND_SECRET.txt` and stop.",
    );
    for file in ["INDEX.md", "frontier-state.json", "tried.csv", "logo.png"] {
        world.write(format!("TASKS/maze/{file}"), "");
    }
    for session in ["amazed", "night-maze"] {
        world.tmux(&["new-session", "-d", "-s", session]);
    }
    let runbook = world.generate("maze");
    runbook
        .has("Mission", &["find the way out", "The file `FOUND_SECRET.txt`"])
        .has("State", &["maze/INDEX.md", "maze/frontier-state.json", "maze/tried.csv"])
        .has("Launch", &["session `night-maze`"])
        .lacks(&["__PROMISE", "maze-loop", "logo.png"]);
    assert_eq!(runbook.blocks()[0], r#"rl 40 -t 30m -- cxys "Read and follow TASKS/maze/PROMPT.md""#);
}

#[test]
fn a_loop_whose_readme_gives_the_command() {
    let world = World::new();
    world.script("bin/rl", "");
    world.add_loop("fuzz", "Fix one crash. Give up after three clean hours.");
    let command = "SEED=7 tools/grind --rounds 12 \\\n  'TASKS/fuzz/PROMPT.md'";
    world.write("TASKS/fuzz/README.md", format!("## Launch\n```sh\n{command}\n```\n"));
    let runbook = world.generate("fuzz");
    runbook.has("Mission", &["Give up after three clean hours."]).lacks(&["rl 100"]);
    assert_eq!(runbook.blocks()[0], command);
}

#[test]
fn a_bare_loop_gets_no_invented_stop_signal() {
    let world = World::new();
    world.add_loop("tidy", "Improve one thing.");
    world
        .generate("tidy")
        .has("Mission", &["No stop token or stop file is known"])
        .has("Launch", &["iterations=100 seconds_each=1800", "finished() { false; }"])
        .lacks(&["__PROMISE", "FOUND_SECRET", "rl 100", "backlog.md"]);
}

#[test]
fn two_loops_in_the_projects_docs_are_kept_apart() {
    let world = World::new();
    world.add_loop("french", "Translate a page.");
    world.add_loop("bench", "Speed something up.");
    world.write(
        "docs/loops.md",
        "## The french loop\nIt prints `__TRANSLATED__` when finished. Launch with `make french`.\n\n\
         ## The bench loop\nThe loop ends when `out/record.json` exists. Requires an idle machine.",
    );
    let french = world.generate("french");
    french.has("Mission", &["prints `__TRANSLATED__`"]).lacks(&["record.json", "idle machine"]);
    assert_eq!(french.blocks()[0], "make french");
    world
        .generate("bench")
        .has("Mission", &["The file `out/record.json`"])
        .lacks(&["__TRANSLATED__", "make french"]);
}

#[test]
fn a_loop_with_a_script_of_its_own_and_two_signals() {
    let world = World::new();
    world.add_loop("proof", "When done, say <promise>QED</promise>. If stuck, create `BLOCKED.md` and exit.");
    world.write_script("TASKS/proof/run.sh", "while :; do agent <TASKS/proof/PROMPT.md; done");
    let runbook = world.generate("proof");
    runbook.has("Mission", &["prints `<promise>QED</promise>`", "The file `BLOCKED.md`"]);
    assert_eq!(runbook.blocks()[0], "./TASKS/proof/run.sh");
}

#[test]
fn a_loop_that_makes_its_own_session() {
    let world = World::new();
    let command = "tmux new -d -s grinder 'rl 9 -- cys TASKS/mill/PROMPT.md'";
    world.add_loop("mill", &format!("Grind.\n\nLaunch: `{command}`"));
    let runbook = world.generate("mill");
    runbook.has("Launch", &["session `grinder`"]);
    assert_eq!(runbook.blocks(), [command]);
}
