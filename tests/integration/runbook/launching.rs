//! The commands under Launch, run exactly as written.

use crate::support::{Outcome, World, is_alive};

/// Counts the iterations in `$n`.
const COUNT: &str = r#"mark turn "$*"; n=$(($(wc -l <"$WORLD/marks/turn")))"#;

fn world_with(prompt: &str, agent: &str) -> World {
    let world = World::new();
    // As on macOS, there is none to use.
    world.script("bin/timeout", "exit 127");
    world.add_loop("port", prompt);
    world.script_agent(&format!("{COUNT}\n{agent}"));
    world
}

fn run_script(world: &World, shell: &str) -> Outcome {
    world.run(shell, &["-c", world.generate("port").blocks()[0]])
}

#[test]
fn the_shell_loop_ends_on_the_token_and_not_on_a_mention_of_it() {
    for shell in ["sh", "bash"] {
        let agent = "if [ $n = 2 ]; then echo '**ALL_DONE**'; else echo 'not yet ALL_DONE'; fi";
        let world = world_with("When finished, print `ALL_DONE`.", agent);
        run_script(&world, shell).exits(0).prints("not yet").prints("stop signal seen");
        assert_eq!(world.marks("turn"), ["TASKS/port/PROMPT.md"; 2]);
    }
}

#[test]
fn the_shell_loop_ends_on_the_marker_file_and_does_not_start_again() {
    let world = world_with("Stop when `FOUND.txt` exists.", "[ $n = 1 ] || touch TASKS/port/FOUND.txt");
    run_script(&world, "sh").exits(0);
    run_script(&world, "sh").exits(0);
    assert_eq!(world.marks("turn").len(), 2);
}

#[test]
fn the_shell_loop_runs_the_named_agent_as_often_as_the_loop_says() {
    let world = world_with("Codex runs for 2 iterations.", "");
    world.script("bin/codex", COUNT);
    run_script(&world, "sh").exits(3).prints("all 2 iterations used");
    let turns = world.marks("turn");
    assert_eq!(turns.len(), 2);
    assert!(turns[0].starts_with("exec ") && turns[0].ends_with(" Read and follow TASKS/port/PROMPT.md"));
}

#[test]
fn a_shell_loop_without_a_cap_runs_until_the_stop_file_that_the_user_gave() {
    let world = world_with("Run 1 iterations.", "[ $n = 1 ] || touch over");
    let runbook = world.generate_at("TASKS/port/PROMPT.md", "max_iterations = 0\nstop_files = ['over']");
    world.sh(runbook.blocks()[0]).exits(0).prints("iteration 2, ");
}

#[test]
fn the_shell_loop_gives_up_on_an_agent_that_keeps_failing() {
    let world = world_with("Go.", "[ $n = 2 ]");
    run_script(&world, "sh").exits(1).prints("gave up after 5 failed iterations");
    assert_eq!(world.marks("turn").len(), 7);
}

#[test]
fn a_time_out_ends_the_whole_iteration_and_the_next_one_starts() {
    let stubborn = r#"trap '' TERM; [ $n != 1 ] || { sleep 600 & mark child $!; touch expired; wait; }"#;
    let world = world_with("Run 2 iterations.", stubborn);
    // A clock that jumps past the limit once the agent has started its child.
    world.script("bin/date", "if [ -e expired ]; then echo 1801; else echo 0; fi");
    run_script(&world, "sh").exits(3).prints("iteration 1 timed out").prints("iteration 2 of 2");
    world.wait_until("the child is gone", || !is_alive(&world.marks("child")[0]));
}

#[test]
fn launch_starts_the_loop_in_its_session_where_ctrl_c_ends_it_and_it_can_start_again() {
    let world = World::named("a #(repo)");
    let name = "it's $x; v1.2";
    world.add_loop(name, "Go.");
    world.script_agent(r#"cat "$1" && mark agent $$ && await never"#);
    let runbook = world.generate(name);
    let launch = format!("cd TASKS && {}", runbook.blocks()[1]);
    let pane = world.sh(&launch).ok();
    let agent = world.wait_for_mark("agent");
    runbook.has("Launch", &[&format!("session `{}`", world.panes("#{session_name}")[0])]);

    let text = world.read(format!("TASKS/{name}/SUPERVISOR.md"));
    let interrupt = text.split('`').find(|code| code.starts_with("kill ")).unwrap();
    world.sh(&interrupt.replace("%N", &pane)).ok();
    world.wait_until("the loop has exited", || world.panes("#{pane_dead}").contains(&"1".to_owned()));
    assert!(world.tmux(&["capture-pane", "-p", "-S", "-", "-t", &pane]).contains("loop: interrupted"));
    world.wait_until("the agent is gone", || !is_alive(&agent));
    world.sh(&launch).ok();
    world.wait_until("it has started again", || world.marks("agent").len() == 2);
}

#[test]
fn a_given_command_runs_unchanged_in_the_directory_that_it_expects() {
    let world = World::new();
    world.script("bin/amp", r#"mark got "$1 $(cat)""#);
    world.add_loop("port", "Go.");
    world.write("TASKS/port/README.md", "```\nfor n in 1 2; do\n  amp \"it's $n\" <PROMPT.md\ndone;\n```");
    world.sh(world.generate("port").blocks()[1]).ok();
    world.wait_until("both have run", || world.marks("got") == ["it's 1 Go.", "it's 2 Go."]);
}
