//! A dialog that holds up a run is an alert, never a restart, and crank never answers it.

use super::with_claude;
use crate::support::World;

/// Anything but `yes` quits, a bare Enter too.
const ASK_TRUST: &str =
    "echo 'Trust this repository?'; read -r answer; [ \"$answer\" = yes ] || exit 1; printf '\\033[2J'";
const ASK_PERMISSION: &str = r#"begin; fire PreToolUse; echo 'Esc to cancel'
    fire PermissionRequest '"tool_name":"Bash","tool_input":{"command":"rm -r build"}'"#;

#[test]
fn the_trust_dialog_waits_for_the_user() {
    let world = with_claude("[limits]\nwedge = '8s'", &format!("{ASK_TRUST}; mark prompts; begin; finish"));
    world.open_workers("1");
    assert_eq!(world.wait_for_alert("whether to trust")["kind"], "blocked");
    world.wait_until("it has been silent past `wedge`", || world.status("a")["liveness"] == "unknown");
    assert_eq!([&world.status("a")["phase"], &world.status("a")["state"]], ["active", "blocked"]);
    assert_eq!(world.window_names(), ["a blocked"]);
    world.crank(&["why", "a"]).prints("whether to trust").prints("tmux attach -t %");
    world.crank(&["tend"]).prints("needs-attention").prints("a is blocked");
    world.crank(&["nudge", "a"]).exits(4).says("a dialog is open");
    world.press_in("a", &["yes", "Enter"]);
    world.wait_for_phase("a", "closed");
    assert_eq!((world.marks("prompts").len(), world.count_events("a", "needs_help")), (1, 1));
    assert_eq!((world.count_events("a", "restarted"), world.alerts().len()), (0, 0));
}

#[test]
fn trust_given_in_one_window_frees_the_others() {
    let remember =
        r#"echo "{\"projects\":{\"$WORLD/repo\":{\"hasTrustDialogAccepted\":true}}}" > ~/.claude.json"#;
    let script = format!("[ -e ~/.claude.json ] || {{ {ASK_TRUST}; {remember}; }}; begin; finish");
    let world = with_claude("[limits]\nmax_restarts = 0", &script);
    world.add_unsupervised("b", "");
    world.open_workers("2");
    world.wait_until("both ask", || world.alerts().len() == 2);
    world.press_in("a", &["yes", "Enter"]);
    world.crank(&["wait", "a", "b"]).ok();
}

#[test]
fn an_agent_without_hooks_that_asks_for_trust_gets_an_alert_too() {
    let world = World::new();
    world.script_agent(&format!("{ASK_TRUST}; await never"));
    world.add_unsupervised("a", "");
    world.open_workers("1");
    world.wait_for_alert("whether to trust");
    world.press_in("a", &["yes", "Enter"]);
    world.wait_until("the alert has gone", || world.alerts().is_empty());
    assert_eq!(world.status("a")["attempt"], 1);
}

#[test]
fn a_start_that_stops_at_an_unknown_screen_is_an_alert() {
    let world = with_claude("[limits]\nwedge = '5s'", "echo 'New terms'; await accepted; begin; await never");
    world.open_workers("1");
    world.wait_for_alert("has not accepted its prompt");
    world.open_gate("accepted");
    world.wait_until("the alert has gone", || world.alerts().is_empty());
    assert_eq!(world.status("a")["attempt"], 1);
}

#[test]
fn a_permission_alert_goes_with_the_key_that_answers_it() {
    let one_key = "stty raw; dd bs=1 count=1; stty -raw; printf '\\033[2J'";
    let script =
        format!("{ASK_PERMISSION}; {one_key}; await built; end_turn ''; read -r line; begin; finish");
    let world = with_claude("[limits]\nfresh = '5s'", &script);
    world.open_workers("1");
    world.wait_for_alert("is asking for permission: rm -r build");
    world.press_in("a", &["1"]);
    world.wait_until("the alert has gone", || world.alerts().is_empty());
    // That key began no message, which would keep the nudge away.
    world.open_gate("built");
    world.wait_for_phase("a", "closed");
}

#[test]
fn the_alert_goes_when_the_worker_dies() {
    let world = with_claude("", &format!("{ASK_PERMISSION}; await never"));
    world.open_workers("1");
    world.wait_for_alert("is asking for permission");
    world.tmux(&["kill-server"]);
    world.wait_until("the run is queued", || {
        world.crank(&["tick"]);
        world.status("a")["bucket"] == "queued"
    });
    assert!(world.alerts().is_empty());
    assert_ne!(world.status("a")["state"], "blocked");
}

#[test]
fn with_no_terminal_a_login_parks_the_run_and_cannot_burn_the_queue() {
    let refusal =
        r#"fire StopFailure '"error":"authentication_failed","last_assistant_message":"Token expired"'"#;
    let world = with_claude("[limits]\nmax_failures = 1", &format!("begin; {refusal}; await never"));
    world.add_unsupervised("b", "");
    world.drain().ok();
    assert_eq!([world.phase("a"), world.phase("b")], ["needs_human", "ready"]);
    world.wait_for_alert("claude needs you to log in: Token expired");
    world.crank(&["why", "b"]).prints("the queue is paused");
}

/// A world whose Codex has one outdated model, and otherwise runs this script.
fn with_codex(script: &str) -> World {
    let world = World::new();
    world.configure("agent = 'codex'\ncheck = 'true'");
    let catalog = r#"{"models":[{"slug":"v5.1","upgrade":{"model":"v6"}},{"slug":"v6","upgrade":null}]}"#;
    world.script("bin/codex", &format!("[ $1 != debug ] || exec echo '{catalog}'\n{script}"));
    world.add_unsupervised("a", "model: v5.1");
    world
}

#[test]
fn codex_is_started_without_its_offers() {
    let world = with_codex(r#"printf '%s\n' "$@" > args; crank done"#);
    world.drain().ok();
    let args = world.read("args");
    for setting in [r#"notice.model_migrations={"v5.1"="v6"}"#, "notice.hide_rate_limit_model_nudge=true"] {
        assert!(args.contains(&format!("-c\n{setting}\n")), "{args}");
    }
    assert!(!world.home().join(".codex").exists());
}

#[test]
fn an_offer_of_another_model_is_an_alert_and_no_nudge_answers_it() {
    let after_turn = r#"for event in UserPromptSubmit Stop; do echo "{\"hook_event_name\":\"$event\"}" | crank hook codex; done"#;
    for script in [
        "echo '> 1. Try new model'".to_owned(),
        format!("echo '3. Keep current model (never show again)'; {after_turn}"),
    ] {
        let world = with_codex(&format!("{script}; read -r _; mark answered; await never"));
        world.open_workers("1");
        world.wait_for_alert("whether to switch to another model");
        world.crank(&["nudge", "a"]).exits(4).says("a dialog is open");
        assert_eq!((world.count_events("a", "nudged"), world.marks("answered").len()), (0, 0));
    }
}
