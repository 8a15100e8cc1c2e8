//! Scripted agents without hooks that crash, hang, exit silently, hit a limit or leave daemons behind.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{World, is_alive};

/// Leaves a child that ignores HUP and TERM, one in a session of its own, and one with no environment either.
const DAEMONS: &str = r#"
sh -c 'trap "" HUP TERM; echo $$ >> "$WORLD/marks/pids"; while [ -d "$WORLD" ]; do sleep 1; done' &
detach() { perl -MPOSIX -e 'exit if fork; setsid; %ENV = () if $ARGV[1]; open F, ">>", $ARGV[0]; print F "$$\n"; close F; exec "/bin/sleep", 600' "$WORLD/marks/pids" "$1"; }
detach 0
# Only Linux lets a supervisor adopt an orphan that has dropped its environment.
if [ "$(uname)" = Linux ]; then detach 1; else detach 0; fi
until [ "$(cat "$WORLD/marks/pids" | wc -l)" -ge 3 ]; do sleep 0.05; done
mark pids $$
"#;

fn with_resume(world: &World, config: &str) {
    let agent = world.root.join("agent");
    let argv = |how| format!("['{}', '{{prompt_file}}', '{how}', '{{conversation}}']", agent.display());
    world.configure(&format!(
        "{config}\n[agents.fake]\ncommand = {}\nresume = {}",
        argv("start"),
        argv("resume")
    ));
}

#[test]
fn a_dead_agent_is_resumed_in_its_conversation() {
    let world = World::new();
    with_resume(&world, "check = 'true'");
    world.add_unsupervised("a", "");
    world.script_agent("mark how $2; mark conversation $3; if [ $2 = start ]; then touch work; kill -KILL $$; fi; crank done");
    world.drain().ok();
    assert_eq!(world.marks("how"), ["start", "resume"]);
    let conversations = world.marks("conversation");
    assert_eq!(conversations[0], conversations[1]);
    assert_eq!(world.events("a"), ["task_started", "restarted", "task_completed", "landed"]);
}

#[test]
fn an_agent_that_cannot_resume_starts_cold_with_its_commits() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent(
        "if [ $CRANK_ATTEMPT = 1 ]; then touch one; git add one; git commit -qm 'the first half'; exit 1; fi
         cp \"$1\" prompt; crank done",
    );
    world.drain().ok();
    let prompt = world.read("prompt");
    assert!(prompt.contains("Do a.") && prompt.contains("the first half"), "{prompt}");
}

#[test]
fn a_silent_exit_is_no_report() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.add_command("b", "touch b", "depends_on: [a]");
    world.script_agent("echo 'Done! Shall I also do the rest?'; mark starts");
    world.drain().exits(1);
    assert_eq!(world.marks("starts").len(), 3);
    assert!(world.landed().is_empty());
    world.crank(&["why", "a"]).prints("after 2 restarts").prints("without reporting").prints("Shall I also");
    world.crank(&["why", "b"]).prints("b is waiting").prints("depends on a, which has failed");
    assert_eq!(world.alerts().len(), 1);
}

#[test]
fn printing_and_computing_are_activity() {
    let world = World::new();
    // A short `fresh` makes the worker sample the CPU time often.
    world.configure("check = 'true'\n[limits]\nfresh = '1s'");
    world.add_unsupervised("a", "");
    world.script_agent(
        r#"mark printing yes; until [ -e "$WORLD/marks/compute" ]; do echo still here; sleep 0.1; done
           mark computing yes; sh -c 'until [ -e "$WORLD/marks/go" ] || [ ! -d "$WORLD" ]; do :; done'
           touch a; crank done"#,
    );
    let _worker = world.start_worker();
    for (mark, gate) in [("printing", "compute"), ("computing", "go")] {
        world.wait_for_mark(mark);
        world.wait_for_activity("a");
        world.open_gate(gate);
    }
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.events("a"), ["task_started", "task_completed", "landed"]);
}

#[test]
fn an_idle_agent_is_restarted_and_then_fails() {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\nwedge = '1s'\nmax_restarts = 2");
    world.add_unsupervised("idle", "");
    world.script_agent("mark pids $$; exec sleep 600");
    let _worker = world.start_worker();
    world.crank(&["wait", "idle"]).exits(1);
    assert_eq!(world.events("idle"), ["task_started", "restarted", "restarted", "task_failed"]);
    world.crank(&["why", "idle"]).prints("silent for 1s");
    assert!(!world.marks("pids").iter().any(|pid| is_alive(pid)));
}

#[test]
fn time_spent_suspended_is_not_silence() {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\nwedge = '4s'");
    world.add_unsupervised("a", "");
    world.script_agent(
        "mark pid $$; until [ -e \"$WORLD/marks/go\" ]; do echo alive; sleep 0.1; done; touch a; crank done",
    );
    let mut worker = world.start_worker();
    let agent = Pid::from_raw(world.wait_for_mark("pid").parse().unwrap()).unwrap();
    let record = world
        .state_dir()
        .join("runs/work/active")
        .join(world.status("a")["run"].as_str().unwrap())
        .join("run.json");
    world.wait_until("the worker has the agent on record", || world.read(&record).contains(r#""child":{"#));
    {
        let _queue = crank::sys::lock::Lock::take(&world.state_dir().join("locks/queue")).unwrap();
        worker.freeze(&world);
        kill_process(agent, Signal::STOP).unwrap();
    }
    world.wait_until("the wall clock is past the limit", || world.status("a")["liveness"] == "wedged");
    // The worker wakes first, and is given something to look at while its agent is still silent.
    worker.signal(Signal::CONT);
    world.add_command("wake", "true", "status: draft");
    kill_process(agent, Signal::CONT).unwrap();
    world.open_gate("go");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.events("a"), ["task_started", "task_completed", "landed"]);
}

#[test]
fn an_attempt_has_a_time_limit_however_busy_it_is() {
    let world = World::new();
    world.configure("[limits]\nattempt = '1s'");
    world.add_unsupervised("a", "");
    world.script_agent("while :; do echo busy; sleep 0.1; done");
    world.drain().exits(1);
    world.crank(&["why", "a"]).prints("time limit of 1s");
}

#[test]
fn a_check_has_a_time_limit() {
    let world = World::new();
    world.configure("check = 'sleep 600'\n[limits]\ncheck = '5s'\nmax_iterations = 1");
    world.add_command("a", "touch a", "");
    world.drain().exits(1);
    world.crank(&["why", "a"]).prints("timed out after 5s");
}

#[test]
fn a_report_with_an_old_token_is_refused() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("touch a; mark tokens $CRANK_RUN; if [ $CRANK_ATTEMPT = 1 ]; then exit 1; fi; await go; crank report failed 'the real one'");
    let worker = world.start_drain();
    world.wait_until("the second attempt runs", || world.marks("tokens").len() == 2);
    let late_done = |token: &str| world.sh(&format!("CRANK_RUN={token} crank done"));
    late_done(&world.marks("tokens")[0]).exits(4).says("too late");
    world.open_gate("go");
    worker.wait().exits(1);
    late_done(&world.marks("tokens")[1]).exits(4);
    world.crank(&["why", "a"]).prints("the real one");
}

#[test]
fn a_usage_limit_holds_back_that_agent_and_costs_nothing() {
    let world = World::new();
    let limited = |wait| {
        format!(
            "check = 'true'\n[limits]\nmax_restarts = 0\n[agents.fake]\nusage_limit = 'quota exceeded'\nusage_wait = '{wait}'"
        )
    };
    world.configure(&limited("1h"));
    let ids = ["a", "b", "c", "d", "e"];
    ids.iter().for_each(|id| world.add_unsupervised(id, ""));
    world.add_command("no-agent", "touch x", "priority: 1");
    world.script_agent("mark starts; echo 'Error: Quota exceeded'; exit 1");
    let _worker = world.start_worker();
    world.crank(&["wait", "no-agent"]).ok();
    assert_eq!(world.marks("starts"), ["a"]);
    let status = world.status("a");
    assert_eq!((&status["bucket"], &status["state"]), (&"queued".into(), &"paused".into()));
    world.crank(&["why", "b"]).prints("fake is at its usage limit");
    assert_eq!(world.alerts().iter().map(|alert| &alert["kind"]).collect::<Vec<_>>(), ["notice"]);
    assert_eq!(world.json(&["tend"])["verdict"], "working");
    world.sh("mv .crank/a.md .crank/z.md").ok();
    world.crank(&["why", "z"]).prints("fake is at its usage limit");

    let world = World::new();
    world.configure(&limited("1s"));
    ids.iter().for_each(|id| world.add_unsupervised(id, ""));
    world.script_agent("mark starts; [ $(wc -l < $WORLD/marks/starts) -gt 2 ] || { echo quota exceeded; exit 1; }; touch $CRANK_TASK_ID; crank done");
    world.drain().ok();
    let mut landed = world.landed();
    landed.sort();
    assert_eq!(landed, ids);
    world.wait_until("the alert has gone with the limit", || world.alerts().is_empty());
}

#[test]
fn failures_in_a_row_pause_claiming() {
    let world = World::new();
    ["a", "b", "d", "e", "f"].iter().for_each(|id| world.add_command(id, "exit 1", ""));
    ["c", "g"].iter().for_each(|id| world.add_command(id, "touch $CRANK_TASK_ID", ""));
    world.drain().exits(1).says("3 runs failed in a row");
    assert_eq!((world.phase("f"), world.phase("g")), ("failed".into(), "ready".into()));
    let notices = || world.alerts().iter().filter(|alert| alert["kind"] == "notice").count();
    assert_eq!(notices(), 1);
    world.crank(&["resume"]).ok();
    world.drain().ok();
    assert_eq!((world.phase("g"), notices()), ("closed".into(), 0));
}

#[test]
fn a_cancel_comes_before_a_report() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("trap 'crank done; mark reported $?; exit' TERM; touch a; mark started; await never");
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.crank(&["cancel", "a"]).ok();
    worker.wait().ok();
    world.crank(&["why", "a"]).prints("cancelled by request");
    assert!(world.landed().is_empty());
}

#[test]
fn no_process_outlives_its_attempt() {
    for ending in ["crank done", "exit 0", "await never"] {
        let world = World::new();
        world.configure("check = 'true'\n[limits]\nmax_restarts = 0");
        world.add_unsupervised("a", "");
        world.script_agent(&format!("touch work\n{DAEMONS}\n{ending}"));
        let worker = world.start_drain();
        world.wait_until("all four run", || world.marks("pids").len() == 4);
        if ending == "await never" {
            std::fs::rename(world.root.join("agent"), world.root.join("renamed")).unwrap();
            world.crank(&["cancel", "a"]).ok();
            assert!(world.worktree("a").join("work").exists());
        } else {
            world.crank(&["wait", "a"]);
        }
        assert!(!world.marks("pids").iter().any(|pid| is_alive(pid)), "after `{ending}`");
        worker.wait();
    }
}

#[test]
fn the_users_own_agents_are_left_alone() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("trap 'mark signalled $$; exit' TERM HUP INT; mark pids $$; await never");
    let agent = world.root.join("agent").display().to_string();
    world.tmux(&["new-session", "-d", "-s", "mine", "sh", &agent]);
    let _by_hand = world.spawn(world.command(&agent, &[]));
    world.wait_until("both run", || world.marks("pids").len() == 2);
    world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
    world.wait_until("crank's runs too", || world.marks("pids").len() == 3);
    world.crank(&["stop", "--now"]).ok();
    let pids = world.marks("pids");
    assert_eq!(pids.iter().map(|pid| is_alive(pid)).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(world.marks("signalled"), pids[2..]);
}

#[test]
fn a_dependant_waits_for_a_slow_check_to_land() {
    let world = World::new();
    world.configure(&format!("check = '{}'", world.script("check", "mark checking; await pass")));
    world.add_command("a", "echo from a > a", "");
    world.add_command("b", "cp a b", "depends_on: [a]");
    let _workers = [world.start_worker(), world.start_worker()];
    world.wait_for_mark("checking");
    assert_eq!((world.status("a")["state"].clone(), world.phase("b")), ("done".into(), "waiting".into()));
    world.open_gate("pass");
    world.crank(&["wait", "b"]).ok();
    assert_eq!(world.read("b"), "from a\n");
}

#[test]
fn a_restart_is_told_why_the_check_failed() {
    let world = World::new();
    world.configure("check = 'test -e fixed || { expr 4000 + 711; false; }'");
    world.add_unsupervised("a", "");
    world.script_agent(
        r#"case $CRANK_ATTEMPT in 1) touch work;; 2|3) exit 1;; *) cp "$CRANK_PROMPT_FILE" fixed;; esac; crank done"#,
    );
    world.drain().ok();
    let prompt = world.read("fixed");
    assert!(prompt.contains("4711") && prompt.contains("ended without a report"), "{prompt}");
}
