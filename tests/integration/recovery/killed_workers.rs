//! A worker that dies loses nothing: after SIGKILL, a closed window or a reboot.

use crate::support::{World, is_alive};

/// The first attempt leaves a draft and a daemon and hangs, ignoring HUP. The next finds the draft.
const SURVIVOR: &str = r#"
if [ -e draft ]; then
  for pid in $(cat "$WORLD/marks/pids"); do
    case $(ps -o stat= -p $pid) in ''|Z*) ;; *) mark two-agents ;; esac
  done
  crank done; exit
fi
trap '' HUP
touch draft
perl -MPOSIX -e 'exit if fork; setsid; open F, ">>", $ARGV[0]; print F "$$\n"; close F; exec "sleep", 600' "$WORLD/marks/pids"
mark pids $$; await never
"#;

fn world_with_survivor() -> World {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\nmax_restarts = 0");
    world.add_unsupervised("a", "");
    world.script_agent(SURVIVOR);
    world
}

fn assert_recovered(world: &World) {
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.git(&["show", "--name-only", "--format="]), "draft");
    assert_eq!(world.events("a"), ["task_started", "requeued", "task_completed", "landed"]);
    assert!(world.marks("two-agents").is_empty());
    assert!(!world.marks("pids").iter().any(|pid| is_alive(pid)));
}

#[test]
fn an_idle_worker_takes_over_from_a_killed_one() {
    let world = world_with_survivor();
    let first = world.start_worker();
    world.wait_until("the agent runs", || world.marks("pids").len() == 2);
    let second = world.start_worker();
    world.wait_until("the second worker is idle", || second.output().contains("already running"));
    first.kill();
    world.wait_for_phase("a", "closed");
    assert_recovered(&world);
}

#[test]
fn crank_tmux_again_is_all_it_takes() {
    for loss in ["kill-window", "kill-server"] {
        let world = world_with_survivor();
        let start = || world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
        start();
        world.wait_until("the agent runs", || world.marks("pids").len() == 2);
        world.tmux(&[loss]);
        world.wait_for_phase("a", "queued");
        start();
        assert_recovered(&world);
    }
}

#[test]
fn a_worker_that_is_still_ending_its_agent_is_replaced() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent(
        "[ -e draft ] && crank done && exit; trap 'mark ending' TERM; touch draft; mark began; await never",
    );
    let mut worker = world.start_worker();
    world.wait_for_mark("began");
    worker.signal(rustix::process::Signal::HUP);
    world.wait_for_mark("ending");
    world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).exits(0).says("(1 new)");
    world.crank(&["wait", "a"]).ok();
}

#[test]
fn after_a_reboot_a_recorded_pid_is_somebody_elses() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("if [ -e draft ]; then crank done; else touch draft; mark pid $$; await reboot; fi");
    let worker = world.start_worker();
    let agent = world.wait_for_mark("pid");
    world.wait_until("the agent is on record", || world.status("a")["attempt"] == 1);
    worker.kill();
    world.open_gate("reboot");
    world.wait_until("the agent is gone", || !is_alive(&agent));
    assert_eq!(world.status("a")["liveness"], "dead");

    let mut stranger = world.spawn(world.command("sleep", &["600"]));
    let path = world
        .state_dir()
        .join("runs/work/active")
        .join(world.status("a")["run"].as_str().unwrap())
        .join("run.json");
    let mut record: serde_json::Value = serde_json::from_str(&world.read(&path)).unwrap();
    record["child"] =
        serde_json::to_value(crank::sys::process::ProcessId::of(stranger.pid().parse().unwrap())).unwrap();
    record["child"]["boot"] = "an earlier boot".into();
    world.write(path, record.to_string());
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(stranger.is_running());
}

#[test]
fn a_report_made_to_a_dead_worker_counts() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("mark starts; touch work; await go; crank done 2>/dev/null; mark reported $?");
    let worker = world.start_worker();
    world.wait_for_mark("starts");
    worker.kill();
    world.open_gate("go");
    assert_eq!(world.wait_for_mark("reported"), "0");
    world.drain().ok();
    assert_eq!((world.landed(), world.marks("starts").len()), (vec!["a".to_owned()], 1));
}

#[test]
fn no_child_keeps_a_dead_workers_locks() {
    let world = World::new();
    let check =
        world.script("check", "[ -e \"$WORLD/marks/pid\" ] && exit; sleep 600 & mark pid $!; await never");
    world.configure(&format!("check = '{check}'"));
    world.add_command("a", "touch a", "");
    let worker = world.start_worker();
    let background = world.wait_for_mark("pid");
    worker.kill();
    assert!(is_alive(&background));
    assert_eq!(world.phase("a"), "queued");
    // This also starts the tmux server while it holds a lock, which the second call then needs.
    for _ in 0..2 {
        world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
    }
    world.crank(&["wait", "a"]).ok();
    assert!(!is_alive(&background));
}

#[test]
fn of_eight_workers_exactly_one_gets_each_task() {
    let world = World::new();
    world.git(&["worktree", "add", "--quiet", "../linked"]);
    world.script_agent("mark starts; crank done --no-changes; exit");
    let start = |number: usize| {
        let place = ["../linked", "."][number % 2];
        world.spawn(world.command("crank", &["-C", place, "worker", "--mode", "unsupervised"]))
    };
    let workers: Vec<_> = (0..8).map(start).collect();
    world.wait_until("all are idle", || workers.iter().all(|worker| worker.output().contains("waiting for")));
    // Each new file wakes all eight at the same instant.
    let ids: Vec<String> = (0..50).map(|round| format!("t{round}")).collect();
    for id in &ids {
        world.add_unsupervised(id, "");
        world.wait_for_phase(id, "closed");
    }
    assert_eq!(world.marks("starts"), ids);
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 2);
    assert_eq!(world.git(&["branch", "--list", "crank/*"]), "");
}
