//! While an agent is at its limit or down, the next of `fallback` takes its tasks.

use super::with_claude;
use crate::support::World;

const LIMITED: &str = r#"fire StopFailure '"error":"rate_limit"'; await never"#;

/// The fallback records its task and model, and saves its prompt as its work.
fn with_fallback(config: &str, script: &str) -> World {
    let spare = "[agents.spare]\ncommand = ['spare', '{prompt_file}', '{model}']";
    let world = with_claude(&format!("fallback = ['nosuch', 'spare']\n{config}\n{spare}"), script);
    world.script("bin/spare", r#"mark spare "$CRANK_TASK_ID:$2"; cp "$1" $CRANK_TASK_ID.prompt; crank done"#);
    world
}

#[test]
fn the_fallback_finishes_half_done_work_and_the_first_agent_returns() {
    let half = "touch half; git add half; git commit -qm 'first half'; touch uncommitted";
    let world = with_fallback("", &format!("begin; is_open back && finish; {half}; {LIMITED}"));
    world.add_unsupervised("a", "model: big");
    world.add_unsupervised("b", "coding_agent: claude");
    world.add_unsupervised("c", "");
    let _worker = world.start_worker();
    world.crank(&["wait", "a", "c"]).ok();
    assert!(world.arguments(1).contains("--model\nbig\n"));
    assert_eq!(world.marks("spare"), ["a:", "c:"]);
    let prompt = world.read("a.prompt");
    assert!(prompt.contains("Do a.") && prompt.contains("first half"), "{prompt}");
    assert!(world.repo.join("half").exists() && world.repo.join("uncommitted").exists());
    assert_eq!(world.count_events("a", "restarted"), 0);
    world.crank(&["why", "b"]).prints("claude is at its usage limit");

    world.open_gate("back");
    world.crank(&["resume"]).ok();
    world.add_unsupervised("d", "");
    world.crank(&["wait", "b", "d"]).ok();
    assert_eq!([&world.status("b")["agent"], &world.status("d")["agent"]], ["claude", "claude"]);
}

#[test]
fn the_fallback_takes_over_from_an_agent_that_is_down_or_keeps_retrying() {
    for script in ["begin; overloaded", "begin; retrying; await never"] {
        let world = with_fallback("[limits]\nfresh = '3s'\nmax_restarts = 0", script);
        world.open_workers("1");
        world.crank(&["wait", "a"]).ok();
        assert_eq!(world.status("a")["agent"], "spare");
        assert!(world.count_events("a", "outage") > 0);
    }
}

#[test]
fn the_dry_run_names_the_fallback_without_the_tasks_model() {
    let world = with_fallback("", &format!("begin; {LIMITED}"));
    world.add_unsupervised("a", "coding_agent: claude");
    let worker = world.start_worker();
    world.wait_for_alert("usage limit");
    world.crank(&["stop"]).ok();
    worker.wait();
    world.add_unsupervised("b", "model: enormous");
    let plan = world.crank(&["tmux", "--mode", "unsupervised", "--dry-run"]).prints("spare").stdout;
    assert!(!plan.contains("enormous"), "{plan}");
}

#[test]
fn the_doctor_names_a_fallback_that_cannot_run() {
    let world = with_fallback("", "");
    world.crank(&["doctor"]).prints("spare (a fallback)").prints("`fallback` skips nosuch: unknown agent");
}
