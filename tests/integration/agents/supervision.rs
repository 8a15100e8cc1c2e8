//! What rests on hooks: activity, conversations, usage limits and token use.

use serde_json::json;

use super::with_claude;

#[test]
fn a_dead_agent_is_resumed_and_each_token_counts_once() {
    let script = r#"if [ $n = 1 ]; then begin; reply one; reply one; reply two; kill -9 $$; fi
        rm "$WORLD/transcript"; reply one 2020-01-01T00:00:00Z; begin; reply one; reply three; finish"#;
    let world = with_claude("", script);
    world.drain().ok();
    assert!(world.arguments(2).contains("--resume\ntalk-1\n--\n") && !world.arguments(2).contains("Do a."));
    assert_eq!(world.status("a")["tokens"], json!({"input": 300, "cached": 60, "output": 9}));
}

#[test]
fn a_failed_resume_starts_cold_and_costs_no_restart() {
    let script = "case $n in 1) begin; git commit --allow-empty -qm 'first half'; exit 1;; 2) exit 1;; esac; begin; finish";
    let world = with_claude("[limits]\nmax_restarts = 1", script);
    world.drain().ok();
    let cold = world.arguments(3);
    assert!(!cold.contains("--resume") && cold.contains("Do a.") && cold.contains("first half"), "{cold}");
}

#[test]
fn a_spinner_is_no_activity_and_a_wedged_conversation_is_forked() {
    let script =
        "begin; [ $n = 1 ] || finish; fire PreToolUse; while [ -d \"$WORLD\" ]; do printf '\\r%s' spin; done";
    let world = with_claude("[limits]\nwedge = '4s'", script);
    world.drain().ok();
    assert!(world.arguments(2).contains("--resume\ntalk-1\n--fork-session\n"));
    assert!(world.arguments(2).contains("hung and was stopped"));
}

#[test]
fn hook_events_and_a_busy_tool_call_are_activity() {
    let script = r#"begin; mark hooks yes
        until [ -e "$WORLD/marks/build" ]; do fire PostToolUse; sleep 0.1; done
        fire PreToolUse; mark tool yes
        perl -MPOSIX -e 'setsid; 1 until -e "$ARGV[0]/marks/go" or !-d $ARGV[0]' "$WORLD"
        fire PostToolUse; finish"#;
    // A short `fresh` makes the worker sample the CPU time often.
    let world = with_claude("[limits]\nfresh = '1s'", script);
    let _worker = world.start_worker();
    for (mark, gate) in [("hooks", "build"), ("tool", "go")] {
        world.wait_for_mark(mark);
        world.wait_for_activity("a");
        world.open_gate(gate);
    }
    world.wait_for_phase("a", "closed");
    assert_eq!(world.status("a")["attempt"], 1);
}

#[test]
fn a_reply_in_the_transcript_is_activity() {
    let script = "begin; mark replying yes; until is_open go; do reply $((i += 1)); sleep 0.2; done; finish";
    let world = with_claude("", script);
    let _worker = world.start_worker();
    world.wait_for_mark("replying");
    world.wait_until("it has begun", || world.status("a")["tokens"].is_object());
    world.wait_for_activity("a");
    world.open_gate("go");
    world.crank(&["wait", "a"]).ok();
}

#[test]
fn a_quiet_command_is_no_hang_for_as_long_as_a_check_may_take() {
    let quiet =
        |seconds| format!("begin; fire PreToolUse; perl -MPOSIX -e 'setsid; sleep {seconds}'; finish");
    with_claude("[limits]\nwedge = '4s'\nmax_restarts = 0", &quiet(10)).drain().ok();
    let world = with_claude("[limits]\nwedge = '2s'\ncheck = '3s'\nmax_restarts = 0", &quiet(600));
    world.drain().exits(1).says("was silent for 2s");
}

#[test]
fn a_busy_leftover_outside_a_tool_call_is_no_activity() {
    // It computes in a session of its own, as a tool's command does.
    let script = "begin; perl -MPOSIX -e 'setsid; 1 until time > $^T + 80'";
    let world = with_claude("[limits]\nwedge = '2s'\nmax_restarts = 0", script);
    world.drain().exits(1).says("was silent for 2s");
}

#[test]
fn a_usage_limit_pauses_the_run_until_the_reset_and_costs_no_restart() {
    let script = r#"begin; [ $n = 1 ] || { mark resumed "$(date +%s)"; finish; }
        reset=$(($(date +%s) + 4)); mark reset $reset
        record "\"error\":\"rate_limit\",\"quotaLimits\":{\"resetsAt\":$reset}"
        fire StopFailure '"error":"rate_limit"'; await never"#;
    // `usage_wait` is for a machine so slow that the reset has passed before crank reads of it.
    let world = with_claude("[limits]\nmax_restarts = 0\n[agents.claude]\nusage_wait = '1s'", script);
    world.drain().ok();
    assert!(world.marks("resumed") >= world.marks("reset"));
    assert!(world.arguments(2).contains("--resume\ntalk-1\n"));
    assert_eq!(world.count_events("a", "usage_limit"), 1);
}

#[test]
fn the_reset_time_is_read_from_the_notice_and_holds_back_other_tasks() {
    let notice = r#"fire StopFailure '"error":"rate_limit","last_assistant_message":"Try again in 3 days."'"#;
    let world =
        with_claude("", &format!("begin; [ -e $WORLD/marks/upgraded ] && finish; {notice}; await never"));
    world.add_unsupervised("b", "");
    let _worker = world.start_worker();
    let alert = world.wait_for_alert("usage limit");
    let until: serde_json::Value =
        serde_json::from_str(&world.read(".git/crank/signals/limit-claude")).unwrap();
    let hours = (until["until"].as_f64().unwrap() - alert["created_at"].as_f64().unwrap()) / 3.6e6;
    assert_eq!(hours.round(), 72.0);
    world.wait_for_phase("a", "queued");
    assert_eq!(world.status("a")["state"], "paused");
    world.crank(&["why", "b"]).prints("claude is at its usage limit");
    // A person may know better.
    world.open_gate("upgraded");
    world.crank(&["start", "a"]).ok();
    world.wait_for_phase("a", "closed");
    assert_eq!(world.phase("b"), "ready");
    world.crank(&["resume"]).ok();
    world.wait_for_phase("b", "closed");
}
