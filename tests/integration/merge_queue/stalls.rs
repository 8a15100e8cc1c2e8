//! A stopped process and a hook that hangs.

use crate::support::landing::{finish, join_queue, wait_for_check, wait_for_reason, world_with_queue};
use crate::support::{World, is_alive};

const IMPATIENT: &str = "[limits]\nwedge = '3s'";

fn wait_for_alert(world: &World, words: &str) {
    let says_it = |alert: &serde_json::Value| alert["message"].as_str().unwrap().contains(words);
    world.wait_until(&format!("an alert says `{words}`"), || world.alerts().iter().any(says_it));
}

#[test]
fn a_stopped_worker_is_named_loses_its_place_and_its_slot_and_lands_later() {
    let world = world_with_queue("[ $files != a ] || await go", "[limits]\ncheck_slots = 1", "");
    let mut first = join_queue(&world, "a", 1);
    wait_for_check(&world, "[a]");
    let second = join_queue(&world, "b", 2);
    first.freeze(&world);
    world.wait_for_phase("b", "closed");
    let remedy = format!("kill -CONT {}", first.pid());
    wait_for_alert(&world, &remedy);
    world.crank(&["tend"]).prints("stalled").prints("the landing of a is stalled").prints(&remedy);
    world.crank(&["why", "a"]).prints("is suspended");
    world.sh(&remedy).ok();
    world.open_gate("go");
    finish([first, second]);
    world.crank(&["tick"]).ok();
    assert_eq!((world.landed().join(""), world.alerts().len()), ("ba".into(), 0));
    assert_eq!(world.marks("checked").last().unwrap(), "[ab]");
}

#[test]
fn a_hung_hook_is_named_holds_up_no_start_and_yields_to_stop() {
    for hook in ["post-merge", "commit-msg"] {
        let world = world_with_queue("", IMPATIENT, "");
        let hangs = "[ -z \"$1\" ] || [ \"$1\" = 0 ] || grep -q Crank-Task \"$1\" || exit 0; mark hook $$; await mended";
        world.write_script(format!(".git/hooks/{hook}"), hangs);
        world.add_unsupervised("a", "");
        let first = world.start_drain();
        let hook_pid = world.wait_for_mark("hook");
        // The one worker is the one that hangs.
        wait_for_alert(&world, "the landing of a is stalled");
        let second = join_queue(&world, "b", 2);
        world.add_unsupervised("c", "");
        wait_for_reason(&world, "c", "number 3 of 3");
        world
            .crank(&["why", "b"])
            .prints("the landing of a is stalled")
            .prints(hook)
            .prints("crank stop --now");
        assert_eq!(world.json(&["tend"])["verdict"], "stalled");
        world.crank(&["stop", "--now"]).ok();
        finish([first, second]);
        assert!(!is_alive(&hook_pid) && world.alerts().is_empty());
        world.open_gate("mended");
        world.drain().ok();
        assert_eq!((world.landed().join(""), world.marks("author").len()), ("abc".into(), 3), "{hook}");
    }
}

#[test]
fn a_crank_land_that_is_stopped_while_it_moves_the_base_is_named_and_yields_to_stop() {
    let world = world_with_queue("", "", "[ $CRANK_TASK_ID != a ] || touch .crank/x");
    world.add_unsupervised("a", "");
    world.drain().ok();
    world.write_script(".git/hooks/post-merge", "mark hook; await go");
    let mut land = world.spawn(world.command("crank", &["land", "a"]));
    world.wait_for_mark("hook");
    land.freeze(&world);
    world.open_gate("go");
    let worker = join_queue(&world, "b", 2);
    wait_for_alert(&world, "is suspended");
    world.crank(&["why", "b"]).prints(&format!("its process {} is suspended", land.pid()));
    world.crank(&["stop", "--now"]).ok();
    finish([land, worker]);
    world.drain().ok();
    assert_eq!(world.landed(), ["a", "b"]);
}
