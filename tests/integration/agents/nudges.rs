//! A turn that ends with no report, and `crank nudge`.

use super::with_claude;
use crate::support::World;

/// Reads one message as an agent's input box does: an Enter within 500 ms of text is a part of the text.
const READ_MESSAGE: &str = r#"stty raw -echo
read_message() { perl -MTime::HiRes=time -e 'while (sysread STDIN, $key, 1) {
    if ($key ne "\r") { $text .= $key; $at = time } elsif ($text and time - $at > 0.5) { print $text; exit } } exit 1'; }
"#;

#[test]
fn a_silent_turn_end_is_nudged_until_the_agent_reports() {
    let world = with_claude("", "begin; end_turn Done.; read -r line; mark heard \"$line\"; begin; finish");
    world.drain().ok();
    assert!(world.marks("heard")[0].contains("crank done"));
    assert_eq!((world.count_events("a", "nudged"), world.count_events("a", "restarted")), (1, 0));
}

#[test]
fn after_the_last_nudge_the_run_fails_with_the_agents_words() {
    let world = with_claude(
        "",
        "while begin; end_turn 'Red or blue?'; do until read -r line && [ -n \"$line\" ]; do :; done; done",
    );
    world.drain().exits(1);
    assert_eq!(
        world.status("a")["note"],
        "after 2 nudges, claude has ended its turn without a report: Red or blue?"
    );
    assert_eq!((world.count_events("a", "nudged"), world.landed().len()), (2, 0));
}

#[test]
fn a_supervised_turn_end_is_an_alert_that_goes_with_the_reply() {
    let script = "begin; end_turn 'Red or blue?'; read -r line; mark heard \"$line\"; begin; await never";
    let world = with_claude("[limits]\nwedge = '500ms'", script);
    world.crank(&["start", "a"]).ok();
    assert_eq!(world.wait_for_alert("Red or blue?")["kind"], "needs_help");
    assert_eq!([&world.status("a")["state"], &world.status("a")["liveness"]], ["needs-decision", "unknown"]);
    world.press_in("a", &["blue", "Enter"]);
    world.wait_until("the alert has gone", || world.alerts().is_empty());
    assert_eq!(world.marks("heard"), ["blue"]);
    assert_eq!(world.status("a")["attempt"], 1);
}

#[test]
fn each_message_is_sent_once_and_in_order() {
    let script = "begin; while end_turn ''; text=$(read_message); do mark heard \"$text\"; fire UserPromptSubmit; done";
    let world = with_claude("", &format!("{READ_MESSAGE}{script}"));
    world.crank(&["start", "a"]).ok();
    world.wait_for_alert("without a report");
    for text in ["first $(touch x);", "--second"] {
        world.crank(&["nudge", "a", text]).ok();
    }
    world.wait_until("both are heard", || world.marks("heard").len() == 2);
    assert_eq!(world.marks("heard"), ["first $(touch x);", "--second"]);
}

#[test]
fn a_message_that_is_not_taken_is_not_called_delivered() {
    let world = with_claude("", "begin; end_turn ''; await never");
    world.crank(&["start", "a"]).ok();
    world.wait_for_alert("without a report");
    world.crank(&["nudge", "a"]).exits(1).says("has not accepted it");
}

#[test]
fn nothing_is_typed_over_the_user() {
    let script = "begin; echo ready; await go; end_turn ''; mark ended; read -r line; mark heard \"$line\"; begin; finish";
    let world = with_claude("[limits]\nfresh = '100ms'", script);
    world.open_workers("1");
    world.wait_for_screen("ready");
    world.press_in("a", &["half a tho"]);
    world.wait_for_screen("half a tho");
    world.open_gate("go");
    world.wait_for_mark("ended");
    // Each refusal is a look of the worker's, in which it could have nudged by itself.
    let since = std::time::Instant::now();
    world.wait_until("the user has been still for a while", || {
        world.crank(&["nudge", "a"]).exits(4).says("someone is typing");
        since.elapsed().as_secs() >= 4
    });
    world.press_in("a", &["ught", "Enter"]);
    assert_eq!(world.wait_for_mark("heard"), "half a thought");
}

#[test]
fn an_agent_without_hooks_gets_the_message_unconfirmed() {
    let world = World::new();
    world.script_agent("echo ready; read -r line; mark heard \"$line\"; await never");
    world.add_task("a", "");
    world.crank(&["nudge", "a"]).exits(4).says("it is ready");
    world.crank(&["start", "a"]).ok();
    world.wait_for_screen("ready");
    world.crank(&["nudge", "a", &"long ".repeat(300)]).exits(2);
    world.crank(&["nudge", "a", "two\nlines"]).exits(0).says("cannot confirm");
    assert_eq!(world.wait_for_mark("heard"), "two lines");
}
