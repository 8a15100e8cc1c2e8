//! Each way in which a runner or its link can fail.

use super::Scene;
use crate::support::Background;

/// Its first attempt writes until it is killed, and ignores a hang-up. At the gate `fault` it writes `late`, and runs `fault`.
/// Each line of the mark `writes` is the number of the attempt that wrote it.
fn scene_with_writer(fault: &str) -> (Scene, Background) {
    let scene = Scene::new("check = 'true'\n[limits]\nmax_restarts = 0", "lease = '3s'");
    scene.add_unsupervised("a", "");
    scene.script_agent(&format!(
        r#"trap '' HUP; mark writes $CRANK_ATTEMPT
        if [ -e "$WORLD/marks/fault" ]; then mark found "$(ls | tr '\n' ' ')"; touch second; exec crank done; fi
        touch early; far_end=$PPID
        (await fault; touch late; {fault}) &
        while :; do mark writes $CRANK_ATTEMPT; sleep 0.05; done"#
    ));
    let worker = scene.start_remote_drain();
    scene.wait_for_mark("writes");
    scene.wait_until("a snapshot has come home", || scene.worktree("a").join("early").exists());
    (scene, worker)
}

#[track_caller]
fn assert_landed_by_one_writer(scene: &Scene, found: &str) {
    let writes: Vec<u32> = scene.marks("writes").iter().map(|line| line.parse().unwrap()).collect();
    assert!(writes.is_sorted(), "{writes:?}");
    assert_eq!(
        (scene.landed(), scene.marks("found")),
        (vec!["a".to_owned()], vec![format!("README.md {found} ")])
    );
}

#[test]
fn a_cut_link_ends_the_job_with_its_lease_and_the_same_disk_loses_nothing() {
    let (scene, worker) = scene_with_writer("");
    scene.signal_ssh("STOP");
    scene.open_gate("fault");
    scene.wait_until("it waits in the queue", || {
        scene.crank(&["why", "a"]).stdout.contains("the connection to runner box was lost")
    });
    worker.wait().ok();
    assert_landed_by_one_writer(&scene, "early late");
}

#[test]
fn a_closed_lid_ends_the_job_too() {
    let (scene, mut worker) = scene_with_writer("");
    let is_far_end_gone =
        || scene.sh(r#"flock -n "$WORLD"/far/one/runner/repo/locks/1 true"#).code == Some(0);
    worker.freeze(&scene);
    scene.open_gate("fault");
    scene.wait_until("the far end has gone by itself", is_far_end_gone);
    worker.signal(rustix::process::Signal::CONT);
    worker.wait().ok();
    assert_landed_by_one_writer(&scene, "early late");
}

#[test]
fn after_a_killed_worker_even_a_local_one_waits_a_lease_and_leaves_the_run_on_its_runner() {
    let (scene, worker) = scene_with_writer("mark touched");
    scene.open_gate("fault");
    scene.wait_for_mark("touched");
    worker.kill();
    scene.drain().exits(0).says("until the lease expires").says("connecting to runner box");
    assert_landed_by_one_writer(&scene, "early late");
}

#[test]
fn a_deleted_pod_sends_a_last_snapshot() {
    let (scene, worker) = scene_with_writer("kill -TERM $far_end");
    scene.use_disk("two");
    scene.open_gate("fault");
    worker.wait().exits(0).says("it was told to stop");
    assert_landed_by_one_writer(&scene, "early late");
}

#[test]
fn a_vanished_machine_costs_only_what_came_after_the_last_snapshot() {
    let (scene, worker) = scene_with_writer("rm late; kill -KILL $far_end");
    scene.use_disk("two");
    scene.signal_ssh("STOP");
    scene.open_gate("fault");
    worker.wait().ok();
    assert_landed_by_one_writer(&scene, "early");
}

#[test]
fn work_that_a_killed_client_left_is_saved_once_another_machine_has_gone_on() {
    let (scene, worker) = scene_with_writer("mark touched");
    scene.write(".crank/config.local.toml", "land.unsupervised = 'review'");
    scene.use_disk("two");
    scene.signal_ssh("STOP");
    scene.open_gate("fault");
    scene.wait_for_mark("touched");
    scene.signal_ssh("KILL");
    worker.wait().ok();
    assert_eq!(scene.marks("found"), ["README.md early "]);
    scene.use_disk("one");
    scene.crank(&["answer", "a", "Once more."]).ok();
    scene.wait_until("it has run again", || scene.marks("found").len() == 2);
    assert_eq!(scene.marks("found")[1], "README.md early second ");
    let saved = scene.git(&["for-each-ref", "--format=%(refname)", "refs/crank/rescue/*/runner-*"]);
    scene.git(&["cat-file", "-e", &format!("{saved}:late")]);
}

#[test]
fn a_link_that_drops_during_the_check_gives_no_verdict() {
    let scene = Scene::new(
        "check = 'mkdir $WORLD/checked || exit 0; kill -TERM $PPID $$'\n[limits]\nmax_iterations = 1\ncheck_reruns = 0",
        "",
    );
    scene.add_unsupervised("a", "");
    scene.script_agent("mark ran; touch work; crank done");
    scene.start_remote_drain().wait().ok();
    assert_eq!((scene.landed().len(), scene.marks("ran").len()), (1, 1));
    assert_eq!(scene.events("a"), ["task_started", "requeued", "task_completed", "landed"]);
}

#[test]
fn a_runner_that_cannot_be_had_leaves_the_run_queued_with_one_alert_and_nothing_runs_here() {
    let scene = Scene::new("check = 'true'\n[limits]\npoll = '1s'", "");
    for id in ["a", "b"] {
        scene.add_command(id, &format!("touch {id}; mark ran $PWD"), "");
    }
    scene.write(scene.root.join("no-runner"), "");
    let worker = scene.start_remote_drain();
    scene.wait_until("it has tried twice", || {
        scene.events("a").iter().filter(|it| *it == "requeued").count() > 1
    });
    let alerts = scene.alerts();
    assert!(
        alerts.len() == 1 && alerts[0]["message"].as_str().unwrap().contains("no route to box"),
        "{alerts:?}"
    );
    assert_eq!((scene.phase("b"), scene.marks("ran").len()), ("ready".into(), 0));

    // It passes for the right crank, and then greets in another protocol.
    scene.script("far/bin/crank", "[ $# = 2 ] && echo 1 || echo crank-runner protocol 999");
    scene.set_far_path(&format!("{}/bin", scene.far_dir().display()));
    std::fs::remove_file(scene.root.join("no-runner")).unwrap();
    scene.wait_until("it is refused", || scene.crank(&["why", "a"]).stdout.contains("uses protocol 999"));

    scene.set_far_path(&crate::support::bin_dir().display().to_string());
    worker.wait().ok();
    assert!(scene.alerts().is_empty() && scene.marks("ran").iter().all(|dir| dir.contains("/far/")));
    assert_eq!(scene.landed(), ["a", "b"]);
}

#[test]
fn an_agent_that_the_runner_lacks_fails_the_task_with_the_cause() {
    let scene = Scene::new("agent = 'codex'", "");
    scene.add_unsupervised("a", "");
    scene.start_remote_drain().wait().exits(1).says("on the runner, agent `codex` cannot start");
}

#[test]
fn a_runner_that_cannot_write_its_worktree_fails_no_task() {
    let scene = Scene::new("check = 'true'", "");
    scene.add_command("a", "touch work", "");
    let git = which::which("git").unwrap();
    scene.script(
        "far/bin/git",
        &format!(
            r#"case "$*" in *read-tree*) mkdir "$WORLD/full" 2>/dev/null && echo 'No space left' >&2 && exit 1;; esac; exec {} "$@""#,
            git.display()
        ),
    );
    scene.set_far_path(&format!("{}/bin:{}", scene.far_dir().display(), crate::support::bin_dir().display()));
    scene.start_remote_drain().wait().exits(0).says("No space left");
    assert_eq!(scene.landed(), ["a"]);
}
