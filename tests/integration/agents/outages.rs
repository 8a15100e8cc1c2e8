//! A server error, an overload or a lost network is a wait, and costs a task nothing.

use super::with_claude;

const NO_SLACK: &str = "[limits]\nmax_nudges = 0\nmax_restarts = 0\nmax_failures = 1";

#[test]
fn a_short_outage_costs_nothing_and_raises_no_alert() {
    let script =
        r#"begin; [ $n = 3 ] || overloaded; mark alerts "$(ls ~/.crank/alerts | grep -c json)"; finish"#;
    let world = with_claude(&format!("{NO_SLACK}\nfresh = '1h'\n[agents.claude]\nusage_wait = '1s'"), script);
    world.drain().ok();
    assert_eq!(world.events("a"), ["task_started", "outage", "outage", "task_completed", "landed"]);
    assert!(world.arguments(3).contains("--resume\ntalk-2\n"));
    assert_eq!(world.marks("alerts"), ["0"]);
}

#[test]
fn an_outage_holds_back_other_tasks_and_is_not_called_a_usage_limit() {
    let world = with_claude(NO_SLACK, "begin; is_open back && finish; overloaded");
    world.add_unsupervised("b", "");
    let _worker = world.start_worker();
    for args in [&["why", "a"][..], &["why", "b"], &["status", "a"], &["tend"]] {
        let mut said = String::new();
        world.wait_until("it says that claude is down", || {
            said = world.crank(args).stdout;
            said.contains("claude is down")
        });
        assert!(said.contains("529 Overloaded") && !said.contains("usage limit"), "{said}");
    }
    assert_eq!(world.phase("b"), "ready");
    world.open_gate("back");
    world.crank(&["resume"]).ok();
    world.crank(&["wait", "a", "b"]).ok();
}

#[test]
fn a_lasting_outage_raises_one_alert_which_goes_with_the_first_reply() {
    let script = "begin; is_open back || overloaded; reply one; await end; finish";
    let world = with_claude(&format!("{NO_SLACK}\nfresh = '2s'\n[agents.claude]\nusage_wait = '1s'"), script);
    let _worker = world.start_worker();
    let alert = world.wait_for_alert("claude has been down since");
    let tries = world.count_events("a", "outage");
    world.wait_until("it has tried twice more", || world.count_events("a", "outage") >= tries + 2);
    assert_eq!(world.alerts(), [alert]);
    world.open_gate("back");
    world.wait_until("the alert has gone", || world.alerts().is_empty());
    assert_eq!(world.phase("a"), "active");
    world.open_gate("end");
    world.crank(&["wait", "a"]).ok();
}

#[test]
fn an_agent_that_retries_by_itself_is_neither_hung_nor_out_of_time() {
    let script = r"begin; retrying; await back; printf '\033[2J'; fire PreToolUse; finish";
    // The alert comes only after both limits have passed.
    let world = with_claude(&format!("{NO_SLACK}\nwedge = '6s'\nattempt = '8s'\nfresh = '10s'"), script);
    world.open_workers("1");
    world.wait_for_alert("crank keeps trying: 529 Overloaded");
    assert_eq!(world.status("a")["liveness"], "busy");
    world.open_gate("back");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.events("a"), ["task_started", "task_completed", "landed"]);
    assert!(world.alerts().is_empty());
}

#[test]
fn an_error_in_the_request_is_no_outage() {
    let error = r#"'"error":"invalid_request","last_assistant_message":"Prompt is too long"'"#;
    let world = with_claude(NO_SLACK, &format!("begin; fire StopFailure {error}; await never"));
    world.open_workers("1");
    world.wait_for_phase("a", "failed");
    world.crank(&["why", "a"]).prints("Prompt is too long");
}
