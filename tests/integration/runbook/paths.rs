//! Loops outside `TASKS/`, given by the path of their prompt.

use crank::sys::encoding::Encoding;

use super::ANSWERS;
use crate::support::World;

#[test]
fn a_loop_with_no_script_keeps_its_cap_and_gets_no_command_unless_asked() {
    let world = World::new();
    let path = ".my loop/PROMPT.md";
    let prompt = "# Tidy\n\n## Goal\nEmpty `todo.md`.\n\n## Max Iterations\n\n12";
    world.write(path, prompt);
    world.init_with(ANSWERS, &[]).exits(1).says(path);
    let runbook = world.generate_at(path, "");
    runbook
        .has("Budgets", &["cap:** 12"])
        .has("State", &["`todo.md`: the prompt names it"])
        .has("Launch", &["launch command is unknown"])
        .lacks(&["100", "run-log", "```"]);

    for encoding in [Encoding::Utf8WithBom, Encoding::Utf16Little] {
        world.write(path, encoding.encode(&prompt.replace('\n', "\r\n")));
        assert_eq!(world.generate_at(path, "").0, runbook.0, "{encoding:?}");
    }
    world.generate_at(path, "generate_launch = true").has("Launch", &["iterations=12 "]);
}

#[test]
fn a_loops_own_script_is_launched_with_its_own_cap_even_if_git_ignores_it() {
    let world = World::new();
    world.write(".gitignore", "tools/");
    world.write("tools/job.md", "Go.");
    let script = "MAX_ITERATIONS=${1:-2}\nfor n in $(seq $MAX_ITERATIONS); do mark got $(cat job.md); done";
    world.write_script("tools/loop.sh", script);
    let runbook = world.generate_at("tools/job.md", "");
    runbook.has("Budgets", &["cap:** 2 (set in `tools/loop.sh`)"]).lacks(&["send-keys"]);
    assert!(world.marks("got").is_empty());
    world.sh(runbook.blocks()[1]).ok();
    world.wait_until("both iterations have run", || world.marks("got") == ["Go."; 2]);

    world.generate_at("tools/job.md", "launch = 'cd tools && ./loop.sh 9'").has("Budgets", &["cap:** 9 "]);
}

#[test]
fn a_path_that_is_no_prompt_of_this_repository_is_refused() {
    let world = World::new();
    world.write("loop.sh", "true");
    world.write("src/a.bin", "\0");
    world.init_with(ANSWERS, &["a/go.md"]).exits(2).says("there is no file `a/go.md`");
    world.init_with(ANSWERS, &["go.md"]).exits(1).says("there is no file `go.md`");
    world.init_with(ANSWERS, &["src"]).exits(1).says("there is no file src/PROMPT.md");
    world.init_with(ANSWERS, &["src/a.bin"]).exits(1).says("not text");
    world.init_with(ANSWERS, &["loop.sh"]).exits(2).says("not a prompt");
    world.init_with(ANSWERS, &["../answers.toml"]).exits(2).says("outside this repository");
    world.init_with(&format!("launch = 'x'\n{ANSWERS}"), &["--fleet"]).exits(2).says("describe a loop");
    assert!(!world.git(&["status", "--porcelain", "-uall"]).contains("SUPERVISOR"));
}

#[test]
fn run_takes_the_prompt_the_runbook_or_their_directory_but_not_another_prompt() {
    let world = World::new();
    world.write("a/build.md", "Build.");
    world.write("a/plan.md", "Plan.");
    world.crank(&["supervisor", "run", "a/build.md"]).exits(1).says("crank supervisor init a/build.md");
    world.init_with(ANSWERS, &["a/build.md"]).exits(0).prints("crank supervisor run a/build.md");
    world.crank(&["supervisor", "run", "a/plan.md"]).exits(1).says("is the runbook for a/build.md");

    world.script_agent(r#"mark told "$(cat "$1")""#);
    world.sh("crank supervisor run a/build.md && crank supervisor run a && cd a && crank supervisor run SUPERVISOR.md").ok();
    world.wait_until("all were told", || world.marks("told") == ["Read a/SUPERVISOR.md and follow it."; 3]);
}
