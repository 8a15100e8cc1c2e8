//! `crank shell`.

use crate::support::{Background, World, is_alive, landing::world_with_agent};

const VARIABLES: &str = "$PWD $CRANK_PORT $CRANK_SLOT $COMPOSE_PROJECT_NAME";

/// The agent has run `script`. The service leaves a process and a file behind.
fn world_after(script: &str) -> World {
    let world = world_with_agent("", &format!("mark agent \"{VARIABLES}\"; touch work; {script}"));
    let services = world.script("services", "sleep 999 & mark service $!; touch service-$!.pid");
    let teardown = world.script("teardown", "mark down");
    world.configure(&format!("services = '{services}'\nteardown = '{teardown}'"));
    world.drain();
    world
}

/// Returns once the shell is open. Its mark `open` holds the pid of a server that it has started.
fn open_shell(world: &World) -> Background {
    let script = world.script("try", "mark slot $CRANK_SLOT; sleep 999 & mark open $!; await never");
    let shell = world.spawn(world.command("crank", &["shell", "a", "--", &script]));
    world.wait_for_mark("open");
    shell
}

#[track_caller]
fn assert_all_stopped(world: &World) {
    assert_eq!(world.marks("down").len(), world.marks("service").len());
    assert!(!world.marks("service").iter().chain(&world.marks("open")).any(|pid| is_alive(pid)));
}

#[test]
fn a_command_gets_the_runs_variables_and_services_but_not_the_agents_identity() {
    let world = world_after("");
    let before = world.status("a");
    let script = format!(
        r#"mark person "{VARIABLES}$CRANK_RUN$CRANK_ROLE"
        kill -0 "$(tail -1 "$WORLD/marks/service")" && ! crank done && touch fix && exit 7"#
    );
    world.crank(&["shell", "a", "--", &world.script("try", &script)]).exits(7);
    assert_eq!(world.marks("person"), world.marks("agent"));
    world.crank(&["shell", "a", "--", "no-such-program"]).exits(1).says("cannot start no-such-program");
    assert_all_stopped(&world);
    assert_eq!(
        (&world.status("a")["gate"], &world.status("a")["since"]),
        (&before["gate"], &before["since"])
    );
    assert_eq!(world.json(&["diff", "a"])["files"], serde_json::json!(["fix", "work"]));
}

#[test]
fn an_open_shell_is_the_only_writer_and_a_killed_one_is_cleaned_up() {
    let world = world_after("");
    let shell = open_shell(&world);
    for command in [&["land", "a"][..], &["answer", "a", "more"], &["retry", "a"], &["shell", "a"]] {
        world.crank(command).exits(4).says("`crank shell` is open");
    }
    world.crank(&["tick"]).ok();
    world.crank(&["why", "a"]).prints("`crank shell` is open");
    assert_eq!((world.phase("a").as_str(), world.marks("down").len()), ("review", 1));
    shell.kill();
    world.crank(&["tick"]).ok();
    assert_all_stopped(&world);
    world.crank(&["land", "a"]).ok();
}

#[test]
fn a_cancel_ends_the_shell_and_the_kept_worktree_opens_with_a_slot_of_its_own() {
    let world = world_after("");
    world.crank(&["shell", "a", "--", "crank", "cancel", "a"]).exits(1).says("was cancelled");
    assert_eq!(world.phase("a"), "failed");
    let mut shell = open_shell(&world);
    world.add_command("b", "mark slot $CRANK_SLOT", "");
    world.crank(&["shell", "b"]).exits(4).says("it has no worktree");
    world.drain();
    assert_eq!(world.marks("slot"), ["1", "2"]);
    shell.signal(rustix::process::Signal::HUP);
    shell.wait();
    assert_all_stopped(&world);
}
