//! Whose fault a failed check is.

use crate::support::landing::{finish, join_queue, wait_for_reason, world_with_queue};

const FAILS_ONCE: &str = "! mkdir \"$WORLD/flaked\" 2> /dev/null";

#[test]
fn a_flake_calls_no_agent_and_is_counted_in_every_mode() {
    for (mode, phase) in [("merge", "closed"), ("review", "review")] {
        let world = world_with_queue(FAILS_ONCE, &format!("[land]\nunsupervised = '{mode}'"), "");
        world.add_unsupervised("a", "");
        world.drain().ok();
        assert_eq!((world.phase("a"), world.marks("author").len()), (phase.into(), 1));
        assert_eq!(world.marks("checked"), ["[a]", "[a]"]);
        assert_eq!(world.json(&["digest"])["flakes"], 1);
        world.crank(&["digest"]).prints("1 flaky check");
        assert!(world.events("a").contains(&"flaked".into()));
    }
}

#[test]
fn check_reruns_says_how_often_a_check_may_fail() {
    for (reruns, failures, attempts) in [(0, 1, 2), (2, 2, 1)] {
        let check = format!("[ $files = base ] || [ $(wc -l < \"$WORLD/marks/checked\") -gt {failures} ]");
        let world = world_with_queue(&check, &format!("[limits]\ncheck_reruns = {reruns}"), "");
        world.add_unsupervised("a", "");
        world.drain().ok();
        assert_eq!((world.landed().len(), world.marks("author").len()), (1, attempts));
    }
}

#[test]
fn what_a_failed_check_leaves_does_not_help_its_rerun() {
    let world = world_with_queue("[ $files = base ] || [ -e left ] || { touch left; false; }", "", "");
    world.add_unsupervised("a", "");
    world.drain().exits(1);
    assert!(world.landed().is_empty());
}

#[test]
fn a_failure_behind_a_broken_task_costs_nothing() {
    let check = "[ $files != a ] || await go; ! grep -qs broken *.txt";
    let work = "[ $CRANK_TASK_ID$CRANK_ATTEMPT = a1 ] && echo broken > a.txt || : > $CRANK_TASK_ID.txt";
    let world = world_with_queue(check, "", work);
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting to see why the check fails for a");
    world.open_gate("go");
    finish(workers);
    assert_eq!((world.landed().len(), world.marks("author")), (2, ["a", "b", "a"].map(String::from).into()));
    assert!(world.marks("repair").is_empty() && world.alerts().is_empty());
    assert_eq!(world.events("b"), ["task_started", "task_completed", "landed"]);
    assert_eq!(world.git(&["log", "--oneline", "-Sbroken", "main"]), "");
}

#[test]
fn broken_work_does_not_land_on_the_pass_of_the_work_behind_it() {
    let world = world_with_queue(
        "[ $files != a ] || { await go; false; }",
        "",
        "[ $CRANK_ATTEMPT = 1 ] || await b-in",
    );
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting for a to land");
    world.open_gate("go");
    world.wait_for_phase("b", "closed");
    assert_eq!(world.read_if_present("a.txt"), None);
    world.crank(&["cancel", "a"]).ok();
    finish(workers);
}

#[test]
fn work_that_fails_only_with_anothers_is_repaired_and_told_how() {
    let check = "[ $files != a ] || await go; [ $files != ab ] || [ -e glue ] || { echo they clash; false; }";
    let world = world_with_queue(
        check,
        "",
        "[ $CRANK_ROLE = author ] || { grep -q 'they clash' \"$1\" && touch glue; }",
    );
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting to see why");
    world.open_gate("go");
    finish(workers);
    assert_eq!((world.landed().join(""), world.marks("author").len()), ("ab".into(), 2));
    assert_eq!(world.marks("repair"), ["b"]);
    assert_eq!(world.events("b"), ["task_started", "task_completed", "chore_queued", "landed"]);
}

#[test]
fn work_that_passed_only_with_a_cancelled_task_goes_back_to_its_agent() {
    let world = world_with_queue(
        "[ $files != a ] || await never; [ $files != b ] || [ -e own ]",
        "",
        "[ $CRANK_ATTEMPT = 1 ] || touch own",
    );
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting for a to land");
    world.crank(&["cancel", "a"]).ok();
    finish(workers);
    assert_eq!((world.landed().join(""), world.marks("author").join("")), ("b".into(), "abb".into()));
}
