//! The supervised worker, and `crank start`.

use serde_json::Value;

use crate::support::{Client, World, is_alive};

fn supervised_worker(world: &World) -> Client<'_> {
    let client = world.terminal("crank tmux --mode supervised");
    client.wait_for("enter pick");
    client
}

/// Leaves the worker's pane without a client, so that no alert's popup covers it.
fn unwatched_worker(world: &World) -> String {
    world.crank(&["tmux", "--mode", "supervised", "--detach"]).ok();
    world.wait_for_screen("enter pick");
    world.panes("#{pane_id}").remove(0)
}

fn all_events(world: &World) -> Vec<String> {
    let name =
        |line: &str| serde_json::from_str::<Value>(line).unwrap()["event"].as_str().unwrap().to_owned();
    world.crank(&["events", "--json"]).ok().lines().map(name).collect()
}

#[test]
fn no_key_leaves_the_picker_and_nothing_is_claimed_unasked() {
    let world = World::new();
    world.add_unsupervised("a", "");
    let client = supervised_worker(&world);
    for key in ["Escape", "q", "C-c"] {
        client.press(&[key]);
        client.wait_for("`crank stop` to stop it");
        client.press(&["C-d", "C-g", "C-z", "j"]);
        client.wait_for_no("`crank stop` to stop it");
    }
    assert_eq!(world.phase("a"), "ready");
    world.crank(&["stop"]).ok();
    world.wait_until("the window has closed", || world.window_names().is_empty());
}

#[test]
fn a_report_ends_the_agent_raises_an_alert_and_brings_the_picker_back() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.script_agent(
        r#"stty raw -echo; printf '\033[?1049h\033[?1000h\033[?25l'; mark "$CRANK_TASK_ID" $$
        if [ "$CRANK_TASK_ID" = a ]; then echo made > file; crank done; else crank ask-for-help 'Which one?'; fi
        await never"#,
    );
    let pane = unwatched_worker(&world);
    for (id, said) in [("a", "a: needs review"), ("b", "b: question: Which one?")] {
        world.tmux(&["send-keys", "-t", &pane, "Enter"]);
        world.wait_until(&format!("the picker says `{said}`"), || {
            let screen = world.screen(&pane);
            screen.contains(said) && screen.contains("n new")
        });
        assert!(!is_alive(&world.wait_for_mark(id)));
        assert_eq!(world.panes("#{window_name} #{mouse_any_flag}"), ["pick 0"]);
    }
    let mut kinds: Vec<_> = world.alerts().iter().map(|alert| alert["kind"].to_string()).collect();
    kinds.sort();
    assert_eq!(kinds, [r#""completed""#, r#""needs_help""#]);
    assert_eq!(world.phase("a"), "review");
    world.crank(&["diff", "a"]).exits(0).prints("+made");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_supervised_worker_without_a_terminal_is_wrong_usage() {
    World::new().crank(&["worker", "--mode", "supervised"]).exits(2).says("needs a terminal");
}

#[test]
fn a_pick_that_cannot_start_says_why_in_the_picker() {
    let world = World::new();
    world.add_task("a", "coding_agent: nobody");
    let client = supervised_worker(&world);
    client.press(&["Enter"]);
    client.wait_for("`nobody`");
    client.wait_for("enter pick");
    assert_eq!(world.phase("a"), "ready");
}

#[test]
fn a_dead_workers_task_waits_at_the_top_of_the_picker() {
    let world = World::new();
    world.add_task("a", "priority: 1");
    world.script_agent("if [ -e half ]; then mark resumed; else touch half; mark began; fi; await never");
    world.crank(&["start", "a"]).ok();
    world.wait_for_mark("began");
    let window = world.status("a")["pane"].as_str().unwrap().to_owned();
    world.add_task("urgent", "priority: 5");
    let client = supervised_worker(&world);
    world.tmux(&["kill-window", "-t", &window]);
    client.wait_for("[queued] Task a");
    client.press(&["g", "Enter"]);
    assert_eq!(world.wait_for_mark("resumed"), "a");
}

#[test]
fn start_runs_one_task_at_a_time_and_cancel_frees_the_slot() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.add_task("later", "depends_on: [a]");
    world.script_agent(r#"mark "$CRANK_TASK_ID" $$; await never"#);
    world.crank(&["start", "later"]).exits(4).says("it is waiting");
    world.crank(&["start", "a", "--agent", "nobody"]).exits(1).says("`nobody`");
    world.crank(&["start", "a", "--agent", "fake"]).exits(0).says("a is running");
    let agent = world.wait_for_mark("a");
    let status = world.status("a");
    assert_eq!((&status["agent"], &status["attempt"]), (&"fake".into(), &1.into()));
    world.crank(&["status"]).exits(0).prints("fake");
    world.crank(&["start", "b"]).exits(4).says("a is running");
    world.crank(&["cancel", "a"]).ok();
    assert!(!is_alive(&agent));
    world.crank(&["start", "b"]).ok();
}

/// `a` has been answered while `b` holds the only slot, until the gate `b` opens.
fn answered_while_the_slot_is_busy() -> World {
    let world = World::new();
    ["a", "b", "c"].iter().for_each(|id| world.add_task(id, ""));
    world.script_agent(
        "case $CRANK_TASK_ID$CRANK_ATTEMPT in a1) crank ask-for-help 'May I?'; exit ;; b1) await b ;; esac
         touch $CRANK_TASK_ID; crank done",
    );
    world.crank(&["start", "a"]).ok();
    world.wait_for_phase("a", "needs_human");
    world.crank(&["start", "b"]).ok();
    world.crank(&["answer", "a", "yes"]).exits(0).says("a is queued in its own window").says("in use, by b");
    world
}

fn window_named(world: &World, name: &str) -> String {
    let panes = world.panes("#{window_name}=#{pane_id}");
    panes.iter().find_map(|pane| pane.strip_prefix(&format!("{name}="))).unwrap().to_owned()
}

#[test]
fn an_answered_task_waits_for_the_slot_in_its_window() {
    let world = answered_while_the_slot_is_busy();
    world.wait_for_screen("a is queued, and will continue here");
    world.crank(&["why", "a"]).prints("will continue automatically").prints("in use, by b");
    let tending = world.crank(&["tend"]).prints("running: b\n").prints("its own window: a\n");
    assert!(!tending.stdout.contains("crank start"));
    for id in ["a", "c"] {
        world.crank(&["start", id]).exits(4).says("b is running");
    }
    world.open_gate("b");
    world.wait_for_phase("a", "review");
}

#[test]
fn a_waiting_window_notices_a_death_and_closes_on_a_cancel() {
    let world = answered_while_the_slot_is_busy();
    world.crank(&["cancel", "a"]).ok();
    world.wait_until("its window has closed", || !world.window_names().contains(&"a queued".into()));
    world.crank(&["retry", "a"]).exits(0).says("a is queued in its own window");
    let worker =
        world.tmux(&["display-message", "-p", "-t", &window_named(&world, "b working"), "#{pane_pid}"]);
    let worker = rustix::process::Pid::from_raw(worker.parse().unwrap()).unwrap();
    rustix::process::kill_process(worker, rustix::process::Signal::KILL).unwrap();
    world.wait_for_phase("a", "needs_human");
    world.crank(&["tend"]).prints("b is queued").prints("crank start b");
}

#[test]
fn an_answer_without_tmux_says_what_runs_the_task() {
    let world = World::new();
    world.add_task("a", "status: needs_human");
    world.script("bin/tmux", "echo 'no server today' >&2; exit 1");
    world
        .crank(&["answer", "a", "yes"])
        .exits(0)
        .says("`crank worker --mode supervised`")
        .says("no server today");
    world.crank(&["tend"]).prints("crank start a");
}

#[test]
fn start_retries_while_the_check_fails_and_then_leaves_a_shell_in_the_worktree() {
    let world = World::new();
    world.configure("check = 'test $(cat attempt) = 2'");
    world.add_task("a", "");
    world.script_agent("echo $CRANK_ATTEMPT > attempt; crank done");
    world.crank(&["start", "a"]).ok();
    world.wait_for_screen("This is a shell in");
    let mut events = all_events(&world);
    events.retain(|event| ["task_started", "retry", "task_completed", "idle"].contains(&event.as_str()));
    assert_eq!(events, ["task_started", "retry", "task_completed", "idle"]);
    world.tmux(&["send-keys", r#"pwd > "$WORLD/marks/place""#, "Enter"]);
    assert_eq!(world.wait_for_mark("place"), world.worktree("a").to_str().unwrap());
    world.tmux(&["send-keys", "exit", "Enter"]);
    world.wait_until("the window has closed", || world.window_names().is_empty());
}

#[test]
fn start_gives_up_after_max_iterations() {
    let world = World::new();
    world.configure("check = 'false'\n[limits]\nmax_iterations = 2");
    world.add_task("a", "");
    world.add_task("b", "");
    world.script_agent("touch file; crank done");
    world.crank(&["start", "a"]).ok();
    world.wait_for_screen("This is a shell in");
    assert_eq!(all_events(&world), ["task_started", "retry", "task_failed", "idle"]);
    assert_eq!(world.phase("b"), "ready");
}

#[test]
fn a_question_opens_the_popup_over_the_picker() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.script_agent("echo 'agent here'; await ask; crank ask-for-help 'Which one?'; await never");
    let client = supervised_worker(&world);
    client.press(&["Enter"]);
    client.wait_for("agent here");
    world.open_gate("ask");
    client.wait_for("a answer");
    client.press(&["q"]);
    client.wait_for("enter pick");
    assert_eq!(world.phase("b"), "ready");
}

#[test]
fn a_window_whose_task_has_moved_on_closes_unless_it_is_in_use() {
    let world = World::new();
    world.add_task("a", "");
    world
        .script_agent("[ $CRANK_ATTEMPT = 1 ] && crank ask-for-help 'May I?' || { touch file; crank done; }");
    let windows_become = |names: &[&str]| {
        world.wait_until(&format!("the windows are {names:?}"), || world.window_names() == names);
    };
    world.crank(&["start", "a"]).ok();
    world.wait_for_screen("This is a shell in");
    windows_become(&["a question"]);
    world.crank(&["answer", "a", "yes"]).ok();
    windows_become(&["a needs review"]);
    world.wait_for_screen("This is a shell in");
    let job = world.script("job", "mark working; await never");
    world.tmux(&["send-keys", &format!("{job} &"), "Enter"]);
    world.wait_for_mark("working");
    world.crank(&["land", "a"]).ok();
    windows_become(&["a shell"]);
}
