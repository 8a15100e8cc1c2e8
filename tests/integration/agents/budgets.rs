//! `task_tokens`, `daily_tokens` and `reserve`. Each `reply` uses 103 tokens, and 20 more from the cache.

use super::{CLAUDE, usage::TOTALS, with_claude};
use crate::support::World;

fn set_limits(world: &World, limits: &str) {
    world.write(".crank/config.local.toml", format!("[limits]\n{limits}"));
}

#[test]
fn task_tokens_parks_the_run_and_counts_over_restarts_and_retries() {
    let script =
        "mark started $n; begin; is_open enough && finish; touch half; reply $CRANK_RUN; fire PreToolUse
        [ $n = 1 ] && exit 1; await never";
    let world = with_claude("", script);
    set_limits(&world, "task_tokens = 200");
    world.drain().ok();
    assert_eq!(world.status("a")["phase"], "needs_human");
    world.crank(&["why", "a"]).prints("has used 206 tokens, and `task_tokens` is 200");
    world.wait_for_alert("task_tokens");

    let _worker = world.start_worker();
    world.crank(&["retry", "a"]).ok();
    world.wait_until("it is parked again", || world.status("a")["phase"] == "needs_human");
    assert_eq!(world.marks("started"), ["1", "2"]);

    set_limits(&world, "task_tokens = 1000");
    world.open_gate("enough");
    world.crank(&["retry", "a"]).ok();
    world.crank(&["wait", "a"]).ok();
    assert!(world.repo.join("half").exists());
}

#[test]
fn daily_tokens_pauses_claiming_until_it_is_raised() {
    let world = with_claude("", "begin; reply $CRANK_RUN; finish");
    set_limits(&world, "daily_tokens = 100");
    world.add_unsupervised("b", "depends_on: [a]");
    world.add_unsupervised("c", "depends_on: [a]\nrun: touch c");
    world.drain().ok();
    world.drain().ok();
    assert_eq!(["a", "b", "c"].map(|id| world.phase(id)), ["closed", "ready", "closed"]);
    let said = "agents have used 103 tokens in 24 hours, and `daily_tokens` is 100";
    world.wait_for_alert(said);
    for command in
        [&["why", "b"][..], &["tend"], &["digest"], &["tmux", "--mode", "unsupervised", "--dry-run"]]
    {
        let output = world.crank(command);
        assert!(format!("{}{}", output.stdout, output.stderr).contains(said), "{command:?}");
    }
    world.crank(&["resume"]).says(said);
    world.crank(&["digest"]).prints("tokens 123, cost unknown");

    set_limits(&world, "daily_tokens = 1000");
    world.crank(&["tick"]).ok();
    assert!(world.alerts().is_empty());
    world.drain().ok();
    assert_eq!(world.phase("b"), "closed");
}

#[test]
fn task_tokens_hands_finished_work_to_a_person_and_blames_no_reviewer() {
    let script = "begin; reply $n; [ $CRANK_ROLE = review ] || finish; fire PreToolUse; await never";
    let world = with_claude("[review]\n[limits]\ntask_tokens = 200", script);
    world.drain().ok();
    assert_eq!(world.phase("a"), "review");
    let why = world.crank(&["why", "a"]).prints("`task_tokens` is 200").stdout;
    assert!(!why.contains("reported `blocked`") && !why.contains("then retry"), "{why}");
    world.crank(&["land", "a"]).ok();
}

#[test]
fn task_tokens_counts_what_a_killed_worker_had_not_yet_seen() {
    let script = "mark started $n; begin; mark begun; await stopped; reply one; mark replied; await never";
    let world = with_claude("[limits]\ntask_tokens = 100", script);
    let mut worker = world.start_worker();
    world.wait_for_mark("begun");
    worker.freeze(&world);
    world.open_gate("stopped");
    world.wait_for_mark("replied");
    worker.kill();
    world.drain().ok();
    world.crank(&["why", "a"]).prints("has used 103 tokens");
    assert_eq!(world.marks("started"), ["1"]);
}

#[test]
fn a_new_task_does_not_inherit_the_tokens_of_a_closed_one_with_its_id() {
    let world = with_claude("", "begin; echo $CRANK_RUN > work; reply $CRANK_RUN; finish");
    world.drain().ok();
    world.write(".crank/a.md", "---\ntitle: Another\nsupervision: unsupervised\n---\n");
    world.script("bin/claude", &format!("{CLAUDE}begin; echo more > work; finish"));
    set_limits(&world, "task_tokens = 100");
    world.drain().ok();
    assert_eq!(world.landed(), ["a", "a"]);
}

#[test]
fn daily_tokens_holds_back_the_next_attempt_of_a_claimed_run() {
    let world = with_claude("", "mark started $n; begin; reply $n; [ $n = 1 ] && exit 1; finish");
    set_limits(&world, "daily_tokens = 100");
    world.drain().ok();
    assert_eq!((world.phase("a").as_str(), world.marks("started").len()), ("queued", 1));
    world.crank(&["why", "a"]).prints("`daily_tokens` is 100");
    set_limits(&world, "daily_tokens = 1000");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_usage_limit_does_not_replace_the_reserve() {
    let window = r#"'"rate_limits":{"seven_day":{"used_percentage":85,"resets_at":4000000000}}'"#;
    let limit = r#"'"error":"rate_limit","last_assistant_message":"resets in 1h"'"#;
    let script =
        format!("{TOTALS} begin; totals 0 {window}; await go; fire StopFailure {limit}; await never");
    let world = with_claude("[limits]\nreserve = 20", &script);
    world.add_unsupervised("b", "");
    world.tmux(&["new-session", "-d"]);
    world.crank(&["start", "a"]).ok();
    world.wait_for_alert("workers will not use claude");
    world.open_gate("go");
    world.wait_for_alert("is at its usage limit");
    world.crank(&["why", "b"]).prints("until 2096-");
}

fn with_window_at_85_percent(config: &str) -> World {
    let window = r#"'"rate_limits":{"five_hour":{"used_percentage":85,"resets_at":4000000000}}'"#;
    let script = format!("{TOTALS} begin; touch half; totals 0 {window}; mark told $n; await go; finish");
    with_claude(config, &script)
}

#[test]
fn workers_leave_the_reserve_and_a_person_may_use_it() {
    let world = with_window_at_85_percent("[limits]\nreserve = 20");
    world.add_unsupervised("b", "");
    let _worker = world.start_worker();
    world.wait_for_alert("workers will not use claude");
    world.wait_until("it is queued", || world.phase("a") == "queued");
    world.crank(&["why", "b"]).prints("`reserve`");
    world.crank(&["start", "a"]).ok();
    world.wait_until("it has run again", || world.marks("told").contains(&"2".to_owned()));
    world.open_gate("go");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.phase("b"), "ready");
}

#[test]
fn the_fallback_takes_over_at_the_reserve() {
    let spare = "fallback = ['spare']\n[agents.spare]\ncommand = ['sh', '-c', 'crank done', '{prompt_file}']";
    let world = with_window_at_85_percent(&format!("{spare}\n[limits]\nreserve = 15"));
    world.drain().ok();
    assert_eq!(world.status("a")["agent"], "spare");
    world.crank(&["digest"]).prints("2 attempts by claude and spare");
    assert!(world.repo.join("half").exists());
}

#[test]
fn a_reserve_must_be_a_percentage() {
    for value in ["100", "-1", "0.2", "'20%'"] {
        with_claude(&format!("[limits]\nreserve = {value}"), "").drain().says("from 0 to 99");
    }
}
