//! What an agent has used is on record while it runs: tokens and money.

use serde_json::{Value, json};

use super::with_claude;
use crate::support::World;

/// `totals DOLLARS [FIELDS]` runs the status line's command, as Claude Code would.
pub(super) const TOTALS: &str = r#"
line=$(perl -MJSON::PP -e 'print decode_json(<>)->{statusLine}{command}' "$settings")
totals() { printf '{"cost":{"total_cost_usd":%s}%s}' "$1" "${2:+,$2}" | sh -c "$line"; }
"#;

fn attempts(world: &World, bucket: &str) -> Value {
    let run = world.status("a")["run"].as_str().unwrap().to_owned();
    let record = world.read(world.state_dir().join(format!("runs/work/{bucket}/{run}/run.json")));
    serde_json::from_str::<Value>(&record).unwrap()["attempts"].take()
}

#[test]
fn tokens_and_cost_are_saved_while_the_agent_runs() {
    let script =
        format!("{TOTALS} totals 0; begin; reply one; totals 0.25; totals 0.5; mark said yes; await never");
    let world = with_claude("", &script);
    let _worker = world.start_worker();
    world.wait_for_mark("said");
    world.wait_until("the cost is on record", || attempts(&world, "active")[0]["cost"] == 0.5);
    assert_eq!(world.status("a")["tokens"], json!({"input": 100, "cached": 20, "output": 3}));
}

#[test]
fn each_attempt_has_its_own_cost_and_an_unknown_one_is_null() {
    let script = "case $n in 1) totals 0; begin; totals 2; exit 1;; 2) totals 2; begin; totals 2.5; exit 1;; esac; begin; finish";
    let world = with_claude("", &format!("{TOTALS}{script}"));
    world.drain().ok();
    let attempts = attempts(&world, "done");
    assert_eq!([0, 1, 2].map(|at| attempts[at]["cost"].as_f64()), [Some(2.0), Some(0.5), None]);
    assert!(world.status("a")["tokens"].is_null());
    world.crank(&["digest"]).prints("tokens unknown, cost $2.50 (unknown for 1 of 3 attempts)");
}

#[test]
fn the_users_own_status_line_is_still_drawn() {
    let world = with_claude("", &format!("{TOTALS} totals 0; begin; totals 3 > drawn; finish"));
    let own = json!({"statusLine": {"type": "command", "command": "printf \"it's \"; tr -cd 0-9 # mine"}});
    world.write(world.home().join(".claude/settings.json"), own.to_string());
    world.drain().ok();
    assert_eq!(world.read("drawn"), "it's 3");
    assert_eq!(attempts(&world, "done")[0]["cost"], 3.0);
}

#[test]
fn a_redrawn_status_line_is_no_activity() {
    let script = format!(r#"{TOTALS} begin; while [ -d "$WORLD" ]; do totals 1; sleep 0.2; done"#);
    with_claude("[limits]\nwedge = '3s'\nmax_restarts = 0", &script)
        .drain()
        .exits(1)
        .says("was silent for 3s");
}
