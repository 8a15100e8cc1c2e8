//! `crank add`, and several ids in one command.

use serde_json::json;

use crate::support::World;

#[test]
fn add_writes_each_flag_and_the_configs_supervision() {
    let world = World::new();
    world.configure("supervision = 'unsupervised'");
    for id in ["a", "b", "odd,name"] {
        world.add_task(id, "");
    }
    let add = "crank add X --id x --depends-on 'a, b,' --depends-on odd,name --touches '*.{c,h},docs' --touches lib \
        --accept 'test -e x' --check 'make: all' --agent codex";
    assert_eq!(world.sh(add).ok(), "x");
    let task = world.json(&["task", "show", "x"]);
    assert_eq!(
        json!([task["depends_on"], task["touches"], task["accept"], task["supervision"]]),
        json!([["a", "b", "odd,name"], ["*.{c,h}", "docs", "lib"], "test -e x", "unsupervised"])
    );
    assert!(world.read(".crank/x.md").contains("coding_agent: codex\ncheck: \"make: all\"\n"));
    let refused = [
        ("--id x", 4, "already"),
        ("--id 'a b'", 2, "not a valid task id"),
        ("--id README", 2, "not a valid task id"),
        ("--agent nobody", 1, "unknown agent"),
        ("--touches '{a'", 2, "never closed"),
        ("--depends-on a,gone", 1, "no task `gone`"),
    ];
    for (flags, code, words) in refused {
        world.sh(&format!("crank add Y {flags}")).exits(code).says(words);
    }
    assert_eq!(world.json(&["list"]).as_array().unwrap().len(), 4);
}

#[test]
fn add_start_runs_it_and_parallel_needs_no_slot() {
    let world = World::new();
    world.script_agent("mark started; await never");
    let first = world.crank(&["add", "Fix the header", "--start"]).ok();
    world.crank(&["add", "More", "--id", "b", "--start"]).exits(4).says("b is saved, but has not started");
    world.add_task("c", "");
    world.crank(&["start", "b", "c", "--parallel"]).ok();
    world.wait_until("all three run", || world.marks("started").len() == 3);
    world.crank(&["cancel", &first, "b,c"]).ok();
    assert_eq!([&*first, "b", "c"].map(|id| world.phase(id)), ["failed"; 3]);
}

#[test]
fn a_command_goes_on_after_one_id_fails_and_says_so() {
    let world = World::new();
    world.configure("check = 'true'\nland.unsupervised = 'review'");
    for id in ["a", "b"] {
        world.add_command(id, &format!("touch {id}"), "");
    }
    world.add_task("c", "");
    world.crank(&["task", "set", "a,b", "priority", "5"]).ok();
    world.crank(&["task", "dep", "add", "c", "a", "b"]).ok();
    let shown = world.json(&["task", "show", "b", "c"]);
    assert_eq!(json!([shown[0]["priority"], shown[1]["depends_on"]]), json!([5, ["a", "b"]]));
    world.drain().ok();
    world.crank(&["diff", "a", "b"]).prints("b/a").prints("b/b");
    assert_eq!(world.json(&["status", "a", "b"]).as_array().unwrap().len(), 2);
    world.crank(&["land", "a", "b", "-m", "One"]).exits(2).says("one task at a time");
    world.crank(&["land", "a", "c", "gone", "b"]).exits(4).says("cannot land c").says("no task `gone`");
    assert_eq!(world.landed(), ["a", "b"]);
}
