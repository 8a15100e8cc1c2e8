//! `services` and `teardown`.

use crate::support::{World, is_alive, landing::world_with_agent};

/// The service is a process that leaves its parent, as a daemon does. The check needs it.
fn world_with_service(more_config: &str, agent: &str) -> World {
    let world = world_with_agent("", agent);
    let services = world.script("services", "(sleep 999 & mark service $!); mark up \"$CRANK_PORT\"");
    let check = world.script("check", r#"kill -0 "$(tail -1 "$WORLD/marks/service")""#);
    let teardown = world.script("teardown", "test -e README.md && mark down \"$CRANK_PORT\"");
    world.configure(&format!(
        "services = '{services}'\ncheck = '{check}'\nteardown = '{teardown}'\n{more_config}"
    ));
    world
}

#[track_caller]
fn assert_all_down(world: &World, times: usize) {
    assert_eq!((world.marks("down"), world.marks("up").len()), (world.marks("up"), times));
    assert!(!world.marks("service").iter().any(|pid| is_alive(pid)));
}

#[test]
fn a_service_outlives_attempts_and_ends_with_the_run() {
    let world = world_with_service("", r#"touch a; [ "$CRANK_ATTEMPT" = 2 ] || exit 1"#);
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert_all_down(&world, 1);
}

#[test]
fn services_are_down_while_the_run_waits_and_up_again_for_its_check() {
    let world = world_with_service("[land]\nunsupervised = 'review'", "touch a");
    world.drain().ok();
    assert_all_down(&world, 1);
    world.write(world.worktree("a").join("fix"), "");
    world.crank(&["land", "a"]).ok();
    assert_all_down(&world, 2);
}

#[test]
fn the_teardown_runs_after_a_cancel_and_after_a_crash() {
    for is_crash in [false, true] {
        let world = world_with_service("", "mark started; await never");
        let worker = world.start_drain();
        world.wait_for_mark("started");
        if is_crash {
            worker.kill();
            world.crank(&["tick"]).ok();
        } else {
            world.crank(&["cancel", "a"]).ok();
            worker.wait();
        }
        assert_all_down(&world, 1);
    }
}

#[test]
fn failed_services_start_no_agent_and_a_failed_teardown_holds_nothing_up() {
    let world = world_with_agent("services = 'echo port taken; exit 3'", "mark ran; touch a");
    world.drain().exits(1);
    world.crank(&["why", "a"]).prints("failed with exit code 3").prints("port taken");
    assert!(world.marks("ran").is_empty());

    world.configure("check = 'true'\nteardown = 'echo no daemon >&2; exit 1'");
    world.crank(&["retry", "a"]).ok();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(world.alerts()[0]["message"].as_str().unwrap().contains("no daemon"));
}
