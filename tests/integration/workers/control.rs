//! `cancel`, `retry`, `pause`, `resume`, `stop`, `wait` and `events`.

use crate::support::{World, is_alive};

#[test]
fn cancel_ends_the_agent_and_keeps_its_work() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("touch draft; crank report working 'on it'; mark pid $$; await never");
    let worker = world.start_drain();
    let pid = world.wait_for_mark("pid");
    let status = world.status("a");
    let shown = ["lane", "bucket", "mode", "state", "liveness", "note", "branch"]
        .map(|key| status[key].as_str().unwrap());
    assert_eq!(shown, ["work", "active", "unsupervised", "working", "busy", "on it", "crank/a"]);
    world.crank(&["cancel", "a"]).ok();
    assert!(!is_alive(&pid));
    assert!(!worker.wait().exits(0).stderr.contains("waiting for you"));
    world.crank(&["why", "a"]).prints("a is cancelled").prints("cancelled by request");
    assert!(world.worktree("a").join("draft").exists());
    assert!(world.alerts().is_empty());
    world.crank(&["cancel", "a"]).exits(4);
}

#[test]
fn cancel_gives_up_a_task_whose_file_asks_for_a_person() {
    let world = World::new();
    world.add_task("a", "status: needs_human");
    world.crank(&["why", "a"]).prints("crank cancel a");
    world.crank(&["cancel", "a"]).exits(0).says("crank task reopen a");
    assert_eq!(world.phase("a"), "cancelled");
}

#[test]
fn retry_adopts_the_worktree_and_fresh_saves_it_first() {
    let world = World::new();
    world.configure("[limits]\nmax_failures = 0");
    world.add_command(
        "a",
        "echo try >> tries; mark seen $(wc -l < tries); test -e \"$WORLD/marks/pass\"",
        "",
    );
    let _worker = world.start_worker();
    world.crank(&["wait", "a"]).exits(1);
    world.crank(&["retry", "a"]).ok();
    world.crank(&["wait", "a"]).exits(1);
    world.open_gate("pass");
    world.crank(&["retry", "a", "--fresh"]).ok();
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.marks("seen"), ["1", "2", "1"]);
    let rescued = world.git(&["for-each-ref", "--format=%(refname)", "refs/crank/rescue/*/uncommitted-*"]);
    assert_eq!(world.git(&["show", &format!("{rescued}:tries")]), "try\ntry");
    assert!(world.alerts().is_empty());
    world.crank(&["retry", "a"]).exits(4);
}

#[test]
fn pause_holds_claims_until_resume() {
    let world = World::new();
    world.add_command("a", "touch a", "");
    world.crank(&["pause"]).ok();
    world.drain().exits(0).says("paused");
    let worker = world.start_worker();
    world.wait_until("the worker says that it is paused", || worker.output().contains("paused"));
    world.crank(&["wait", "a", "--timeout", "50ms"]).exits(3).says("a is ready");
    world.crank(&["resume"]).ok();
    world.crank(&["wait", "a"]).ok();
}

#[test]
fn stop_lets_the_current_task_finish() {
    let world = World::new();
    world.add_command("a", "mark started; await go; touch a", "");
    world.add_command("b", "touch b", "");
    let worker = world.start_worker();
    world.wait_for_mark("started");
    world.crank(&["stop"]).ok();
    world.open_gate("go");
    worker.wait().ok();
    assert_eq!((world.phase("a"), world.phase("b")), ("closed".into(), "ready".into()));
}

#[test]
fn stop_now_queues_the_run_again_with_its_worktree() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("if [ -e draft ]; then crank done; else touch draft; mark pid $$; await never; fi");
    let worker = world.start_worker();
    let pid = world.wait_for_mark("pid");
    world.crank(&["stop", "--now"]).ok();
    assert!(!is_alive(&pid));
    worker.wait().ok();
    assert_eq!(world.phase("a"), "queued");
    world.drain().ok();
    assert_eq!(world.events("a"), ["task_started", "requeued", "task_completed", "landed"]);
}

#[test]
fn events_can_be_followed() {
    let world = World::new();
    let follower = world.spawn(world.command("crank", &["events", "--follow"]));
    world.add_command("a", "touch a", "");
    world.drain().ok();
    world.wait_until("the landing is shown", || follower.output().contains("landed"));
}

#[test]
fn following_ends_when_the_reader_has_gone() {
    let world = World::new();
    world.crank(&["pause"]).ok();
    world.sh("{ crank events --follow; mark code $?; } | head -n 1").exits(0).prints("paused");
    world.sh("{ crank alerts --watch; mark code $?; } | true").ok();
    assert_eq!(world.marks("code"), ["0", "0"]);
}

#[test]
fn wait_without_ids_returns_on_an_alert() {
    let world = World::new();
    world.crank(&["wait", "--timeout", "50ms"]).exits(3);
    let waiting = world.spawn(world.command("crank", &["wait"]));
    world.add_command("a", "exit 1", "");
    world.drain().exits(1);
    waiting.wait().exits(0).prints("a: failed");
}

#[test]
fn waiting_for_the_task_files_holds_up_no_look_and_no_claim() {
    for (command, phase) in [(&["task", "close", "a"][..], "closed"), (&["retry", "a"], "queued")] {
        let world = World::new();
        world.add_task("a", "status: needs_human");
        world.add_task("b", "");
        world.script("bin/tmux", "exit 1");
        let landing = crank::project::Project::find(&world.repo).unwrap().tasks.lock().unwrap();
        let waiting = world.spawn(world.command("crank", command));
        world.wait_until("it waits", || waiting.output().contains("waiting for a landing"));
        assert_eq!(world.phase("a"), "needs_human");
        world.claim(&["b"]).ok();
        drop(landing);
        waiting.wait().ok();
        assert_eq!(world.phase("a"), phase);
    }
}

#[test]
fn a_retry_gets_a_fix_from_the_base_however_far_its_worktree_had_come() {
    for is_deleted in [false, true] {
        let world = World::new();
        world.configure("check = 'true'\nsetup = 'sh prepare'");
        world.write("prepare", "touch lock junk; exit 1\n");
        world.add_command("a", "touch work", "");
        world.commit_all();
        world.drain().exits(1);
        if is_deleted {
            std::fs::remove_dir_all(world.worktree("a")).unwrap();
        }
        world.write("prepare", "exit 0\n");
        world.write("lock", "fixed\n");
        world.commit_all();
        let _worker = world.start_worker();
        world.crank(&["retry", "a"]).ok();
        world.wait_until("the retry is over", || ["closed", "failed"].contains(&&*world.phase("a")));
        assert_eq!(world.landed(), ["a"]);
        assert!(!world.repo.join("junk").exists());
    }
}

#[test]
fn a_renamed_task_keeps_its_work_through_every_command() {
    for commands in [
        "crank answer b this",
        "crank retry b",
        "crank retry a",
        "crank cancel b && ! crank-claim b && crank retry b",
    ] {
        let world = World::new();
        world.add_unsupervised("a", "");
        world.script_agent("if [ -e first ]; then touch second; crank done; else touch first; crank report blocked which; fi");
        world.drain().ok();
        world.sh("mv .crank/a.md .crank/b.md").ok();
        let _worker = world.start_worker();
        world.sh(commands).ok();
        world.wait_for_phase("b", "closed");
        assert!(world.repo.join("first").exists() && world.repo.join("second").exists(), "{commands}");
        assert_eq!(world.landed().len(), 1);
        assert!(world.alerts().is_empty(), "{commands}");
    }
}

#[test]
fn a_cancel_wins_until_a_task_with_nothing_to_land_is_closed() {
    for mode in ["merge", "pr"] {
        let world = World::new();
        world.configure(&format!("check = 'true'\n[land]\nunsupervised = '{mode}'"));
        world.add_command("a", "true", "");
        // The landing stops at its first comparison of trees, after the driver has last asked for a cancel.
        let in_landing = r#"grep -qs '"name":"land"' "$WORLD"/repo/.git/crank/runs/work/active/*/run.json"#;
        let stop = format!("case $* in *diff-tree*) {in_landing} && mark landing && await go;; esac");
        world.script("bin/git", &format!("{stop}; exec '{}' \"$@\"", which::which("git").unwrap().display()));
        let _worker = world.start_worker();
        world.wait_for_mark("landing");
        let request =
            world.state_dir().join("files").join(world.status("a")["run"].as_str().unwrap()).join("cancel");
        let cancel = world.spawn(world.command("crank", &["cancel", "a"]));
        world.wait_until("the cancel is requested", || request.exists());
        world.open_gate("go");
        cancel.wait().says("cancelled a").ok();
        assert_eq!(world.phase("a"), "failed", "{mode}");
    }
}
