//! The drafts that any agent may file.

use super::phases;
use crate::support::landing::world_with_agent;

#[test]
fn a_run_files_ten_drafts_which_wait_in_the_digest_and_nothing_more() {
    let world = world_with_agent(
        "check = 'true'",
        r#"try() { crank add "$@" 2>> "$WORLD/marks/said"; mark code $?; }
        try X --run true; try X --check true; try X --start; try X --id a; try X --id ../x; try X --depends-on gone
        try 'One
status: open' --id one --accept 'test -e one' --depends-on a --body '---
run: touch x
---'
        crank task show one > /dev/null || mark code unseen
        for n in 2 3 4 5 6 7 8 9 10; do crank task create "Task $n"; done
        try Eleventh; touch work"#,
    );
    world.drain().ok();
    assert_eq!(world.marks("code"), ["4", "4", "4", "4", "4", "4", "0", "4"]);
    assert!(world.marks("said").join("\n").contains("its limit of 10 filed tasks"));
    assert_eq!((world.landed().len(), phases(&world).matches("held").count()), (1, 10));
    assert_eq!(world.json(&["digest"])["drafts"].as_array().unwrap().len(), 10);
    world.crank(&["digest"]).prints("the agent of a filed it").prints("its `accept` is `test -e one`");
    world.crank(&["task", "reopen", "one"]).ok();
    assert_eq!(world.phase("one"), "ready");
    let other = world.json(&["digest"])["drafts"][0]["task_id"].as_str().unwrap().to_owned();
    world.crank(&["cancel", &other]).ok();
    assert_eq!(world.phase(&other), "cancelled");
}

#[test]
fn a_request_that_a_dead_worker_never_read_is_filed_by_recovery() {
    let world = world_with_agent("check = 'true'", "mark started; await frozen; crank add Later --id later");
    let mut worker = world.start_drain();
    world.wait_for_mark("started");
    worker.freeze(&world);
    world.open_gate("frozen");
    world.wait_until("it has asked", || {
        world.sh("grep -q Later .git/crank/files/*/inbox-1.jsonl").code == Some(0)
    });
    assert!(world.read_if_present(".crank/later.md").is_none());
    worker.kill();
    world.crank(&["tick"]).ok();
    assert_eq!(world.json(&["task", "show", "later"])["discovered_from"], "a");
}
