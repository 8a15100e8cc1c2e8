//! Looking runs nothing, and nor does checking out someone's branch.

use crate::support::World;

const RUNS: &str = "echo x >> $WORLD/marks/ran";

#[test]
fn a_checked_out_branchs_own_tasks_are_passed_over() {
    let world = World::new();
    world.add_command("changed", "touch changed", "");
    world.add_command("ours", "touch ours", "");
    world.commit_all();
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.add_command("added", RUNS, "");
    world.add_command("changed", RUNS, "");
    world.commit_all();
    world.add_command("typed-here", "touch typed", "");
    world.drain().exits(0).says("added, changed: the checked-out branch");
    world.claim(&[]).exits(3).says("checked-out branch");
    world.crank(&["why", "added"]).prints("switch back to `main`");
    assert_eq!(world.landed(), ["ours", "typed-here"]);
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .crank/typed-here.md");

    world.git(&["switch", "--quiet", "main"]);
    world.drain().ok();
    assert_eq!(world.landed(), ["ours", "typed-here", "changed"]);
    assert!(world.marks("ran").is_empty());
}

#[test]
fn a_branchs_config_is_waited_out_even_if_it_names_itself_the_base() {
    let world = World::new();
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.write(".crank/config.toml", format!("base = 'theirs'\nsetup = '{RUNS}'\n"));
    world.commit_all();
    world.add_command("a", "touch a", "");
    let worker = world.start_worker();
    world.wait_until("the worker says why it waits", || worker.output().contains("changes crank's config"));
    world.crank(&["tick"]).ok();
    world.claim(&[]).exits(3);
    world.git(&["switch", "--quiet", "main"]);
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(world.marks("ran").is_empty());
}

#[test]
fn a_worker_takes_nothing_from_a_switch_that_is_half_done() {
    let world = World::new();
    world.write(".gitattributes", "zzz filter=slow\n");
    world.commit_all();
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.add_command("added", RUNS, "");
    world.write("zzz", "git writes this file last\n");
    world.commit_all();
    world.git(&["switch", "--quiet", "main"]);
    world.git(&["config", "filter.slow.smudge", &world.script("smudge", "await go; cat")]);
    let worker = world.start_worker();
    world.wait_until("the worker is idle", || worker.output().contains("waiting for"));
    let switch = world.spawn(world.command("git", &["switch", "--quiet", "theirs"]));
    world.wait_until("it holds back", || worker.output().contains("added: git is updating"));
    world.open_gate("go");
    switch.wait().ok();
    world.wait_until("it knows why", || worker.output().contains("added: the checked-out branch"));
    assert!(world.marks("ran").is_empty());
}

#[test]
fn a_switch_of_branch_does_not_change_what_a_running_task_runs() {
    let world = World::new();
    world.add_command("a", "mark started; await go; touch a", "");
    world.commit_all();
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.configure(&format!("check = '{RUNS}'"));
    world.add_command("a", RUNS, &format!("check: {RUNS}"));
    world.commit_all();
    world.open_gate("go");
    worker.wait().ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(world.marks("ran").is_empty());
    world.git(&["switch", "--quiet", "--force", "main"]);
    assert_eq!(world.phase("a"), "closed");
}

#[test]
fn looking_at_a_foreign_branch_runs_nothing() {
    let world = World::new();
    let agent = world.script("theirs", RUNS);
    world.configure(&format!("setup = '{RUNS}'\ncheck = '{RUNS}'\n[agents.fake]\ncommand = ['{agent}']"));
    world.add_command("a", RUNS, "");
    world.add_unsupervised("b", "");
    for command in
        ["task list", "task show a", "why a", "why b", "status", "tend", "doctor", "events", "plugin closed"]
    {
        assert!(!world.sh(&format!("crank {command}; echo ended")).ok().is_empty());
    }
    world.claim(&["--dry-run"]).ok();
    assert!(world.marks("ran").is_empty());
}
