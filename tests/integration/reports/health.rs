//! `crank tend`, `crank doctor`, and `crank why` for every phase.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::World;

fn verdict(world: &World) -> String {
    world.json(&["tend"])["verdict"].as_str().unwrap().to_owned()
}

/// `status: detail` for each finding of one check.
fn findings(world: &World, flags: &[&str], check: &str) -> String {
    let all: Vec<Value> =
        serde_json::from_str(&world.crank(&[&["doctor", "--json"], flags].concat()).stdout).unwrap();
    let line =
        |it: &Value| format!("{}: {}\n", it["status"].as_str().unwrap(), it["detail"].as_str().unwrap());
    all.iter().filter(|finding| finding["check"] == check).map(line).collect()
}

#[test]
fn the_verdict_follows_a_task_through_its_life() {
    let world = World::new();
    assert_eq!(verdict(&world), "idle");
    world.add_command("a", "mark started; await fail; exit 1", "");
    world.crank(&["tend"]).prints("workers-down").prints("crank tmux --mode unsupervised");
    let worker = world.start_worker();
    world.wait_for_mark("started");
    assert_eq!(verdict(&world), "working");
    worker.kill();
    assert_eq!(verdict(&world), "workers-down");
    world.open_gate("fail");
    world.drain().exits(1);
    world.crank(&["tend"]).prints("needs-attention").prints("crank why a");
}

#[test]
fn a_frozen_worker_is_a_stall_and_a_pause_is_not() {
    let world = World::new();
    let mut worker = world.start_worker();
    world.wait_until("the worker is idle", || worker.output().contains("waiting for"));
    {
        // Frozen while it held this lock, it would block every look.
        let _queue = crank::sys::lock::Lock::take(&world.state_dir().join("locks/queue")).unwrap();
        worker.freeze(&world);
    }
    world.add_command("a", "true", "");
    assert_eq!(verdict(&world), "stalled");
    world.crank(&["pause"]).ok();
    assert_eq!(verdict(&world), "idle");
    worker.signal(Signal::CONT);
}

#[test]
fn a_cancelled_task_needs_no_attention() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.claim(&[]).ok();
    world.crank(&["cancel", "a"]).ok();
    assert_eq!((world.phase("a"), verdict(&world)), ("failed".into(), "idle".into()));
}

#[test]
fn why_names_the_way_out_of_every_phase() {
    let world = World::new();
    world.configure("");
    world.script_agent("case $CRANK_TASK_ID in review) touch x; crank done ;; needs_human) crank report blocked ;; failed) crank report failed ;; *) mark started; await never ;; esac");
    ["review", "needs_human", "failed"].iter().for_each(|id| world.add_unsupervised(id, "priority: 5"));
    world.add_unsupervised("queued", "");
    let _worker = world.start_worker();
    world.wait_for_mark("started");
    world.crank(&["stop", "--now"]).ok();
    let files =
        [("ready", ""), ("active", ""), ("waiting", "depends_on: [ready]"), ("held", "status: draft")];
    let more = [("closed", "status: closed"), ("cancelled", "status: cancelled"), ("invalid", "status: eh")];
    files.iter().chain(&more).for_each(|(id, frontmatter)| world.add_task(id, frontmatter));
    world.claim(&["active"]).ok();
    let ways_out = [
        ("ready", "is ready", "start"),
        ("waiting", "is waiting", "task dep rm"),
        ("queued", "is queued", "start"),
        ("active", "is in progress", "release"),
        ("review", "needs review", "land"),
        ("needs_human", "is blocked", "answer"),
        ("failed", "has failed", "retry"),
        ("held", "is a draft", "task reopen"),
        ("closed", "is closed", "task reopen"),
        ("cancelled", "is cancelled", "task reopen"),
        ("invalid", "is invalid", "task edit"),
    ];
    for (phase, state, command) in ways_out {
        world
            .crank(&["why", phase])
            .prints(&format!("{phase} {state}\n"))
            .prints(&format!("crank {command} {phase}"));
    }
}

#[test]
fn doctor_names_each_fault_and_exits_1() {
    let world = World::new();
    world.configure("");
    world.add_task("broken", "status: open\nstatus: closed");
    world.add_task("a", "coding_agent: nobody\ndepends_on: [b, gone]");
    world.add_task("b", "depends_on: [a]");
    world.write_script(world.root.join("bin/crank-claim"), "echo crank-claim 0.0.1");
    world.crank(&["doctor"]).exits(1);
    let expected = [
        ("tasks", "broken.md: line 4"),
        ("tasks", "warn: a depends on gone"),
        ("tasks", "warn: a dependency cycle blocks a, b"),
        ("agent", "fail: for a: unknown agent `nobody`"),
        ("check", "warn: none"),
        ("binaries", "crank-claim is 0.0.1"),
        ("git", "ok: git version"),
        ("tmux", "ok: tmux"),
    ];
    for (check, words) in expected {
        let found = findings(&world, &[], check);
        assert!(found.contains(words), "{check}: {found}");
    }
    world.configure("nonsense = 1");
    assert!(findings(&world, &[], "config").contains("nonsense"));
}

#[test]
fn doctor_warns_of_a_check_in_the_main_checkout_and_of_keeping_tracked_files() {
    let world = World::new();
    world.write("vendor/lib.c", "");
    world.commit_all();
    world.configure(&format!("check = 'make -C {}'\nkeep = ['target', 'vendor']", world.repo.display()));
    assert!(findings(&world, &[], "check").contains("the path of the main checkout"));
    assert!(findings(&world, &[], "keep").starts_with("warn: `keep` matches tracked files (vendor/lib.c)"));
    world.configure("check = 'make'\nkeep = ['target']");
    assert_eq!(findings(&world, &[], "check"), "ok: make\n");
    assert_eq!(findings(&world, &[], "keep"), "");
}

#[test]
fn doctor_runs_the_projects_commands_only_when_asked() {
    let world = World::new();
    world.configure("setup = 'echo x >> $WORLD/marks/setup; touch built'\ncheck = 'test -e built && echo no tests >&2; false'");
    assert_eq!(findings(&world, &[], "try-check"), "");
    assert!(world.marks("setup").is_empty());
    let finding = findings(&world, &["--try"], "try-check");
    assert!(
        finding.starts_with("fail: in a fresh worktree, the check") && finding.ends_with("\nno tests\n"),
        "{finding}"
    );
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_failed_task_stays_in_view_when_its_finished_record_is_damaged() {
    let world = World::new();
    world.add_command("a", "exit 1", "");
    world.drain().exits(1);
    let folder = world.state_dir().join("runs/work/done").join(world.status("a")["run"].as_str().unwrap());
    world.write(folder.join("run.json"), "{");
    let found = findings(&world, &[], "state");
    assert!(found.starts_with("fail: ") && found.contains("run.json") && found.contains("crank retry a"));
    assert_eq!(world.json(&["status"])[0]["phase"], "failed");
    world.crank(&["status", "a"]).prints("run.json");
    world.crank(&["task", "close", "a"]).ok();
    assert!(findings(&world, &[], "state").starts_with("warn: "));
    std::fs::remove_dir_all(folder).unwrap();
    assert!(findings(&world, &[], "state").starts_with("ok: "));
    world.crank(&["status", "a"]).says("the record of its last run has been removed");
}
