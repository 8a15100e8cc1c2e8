//! The check, its cursor, and events that stand for a person.

use rustix::process::Signal;
use serde_json::json;

use super::*;
use crate::support::{is_alive, landing};

#[test]
fn add_refuses_what_could_not_work() {
    let world = watched(&[]);
    for (args, code, cause) in [
        (&["../up", "--check", "true"][..], 2, "not a valid name for a watch"),
        (&["new", "--check", " "], 2, "--check is empty"),
        (&["new", "--check", "echo 'open"], 2, "not a valid shell command"),
        (&["new", "--check", "true", "--stream", "if"], 2, "--stream is not a valid"),
        (&["new", "--check", "true", "--every", "0s"], 2, "above zero"),
        (&["new", "--check", "true", "--owner", "me"], 2, "`man` or `task:ID`"),
        (&["new", "--check", "true", "--owner", "task:gone"], 1, "gone"),
        (&["ci", "--check", "true"], 4, "already"),
    ] {
        world.crank(&[&["watch", "add"], args].concat()).exits(code).says(cause);
    }
    assert_eq!(world.json(&["watch", "list"]).as_array().unwrap().len(), 1);
    world.crank(&["watch", "rm", "new"]).exits(1).says("no watch `new`");
    world.crank(&["watch", "events", "new"]).exits(1).says("no watch `new`");
}

#[test]
fn looking_runs_nothing_and_the_state_holds_no_command() {
    let world = watched(&[]);
    for args in
        [&["watch", "list"][..], &["watch", "events"], &["status"], &["doctor"], &["plugin", "closed"]]
    {
        world.crank(args);
    }
    assert!(world.marks("cursors").is_empty());
    world.crank(&["tick"]).ok();
    world.sh("grep -rl '{cursor}' .git/crank .crank").exits(1);
    world.sh("grep -rl '{cursor}' ~/.crank/repos").ok();
}

#[test]
fn the_cursor_comes_back_as_one_word_and_events_once() {
    let (world, odd) = (watched(&[]), "it's  $(touch run) *");
    tick_with(&world, json!({ "cursor": odd, "events": [{ "seq": 5 }, { "seq": 5 }] }));
    tick_with(&world, with_events(&[5, 4]));
    assert_eq!(pending(&world), [5, 4]);
    world.crank(&["watch", "events", "--ack"]).prints("news-4").ok();
    tick_with(&world, json!({ "cursor": 6, "events": [{ "seq": "4" }, { "seq": 6, "text": "new" }] }));
    let only_new = json!([{ "watch": "ci", "seq": 6, "data": { "seq": 6, "text": "new" } }]);
    assert_eq!(world.json(&["watch", "events", "ci"]), only_new);
    assert_eq!(world.marks("cursors"), ["1:", &format!("1:{odd}"), "1:4"]);
    assert_eq!((&row(&world, "ci")["cursor"], &row(&world, "ci")["owner"]), (&json!(6), &json!("man")));
}

#[test]
fn a_bad_check_records_its_error_and_advances_nothing() {
    let world = watched(&[]);
    tick_with(&world, with_events(&[1]));
    let good = format!("echo '{}'", finally(with_events(&[2])));
    for (script, cause) in [
        ("echo hello", "not one JSON object"),
        (r#"echo '{"cursor": 9, "events": [{"seq": 9}, {}]}'"#, "`seq`"),
        (&format!("{good}; echo 'no route' >&2; exit 7"), "exit code 7: no route"),
        ("yes", "printed more than"),
    ] {
        world.script("check", script);
        world.crank(&["tick"]).exits(0).says(cause);
        assert!(last_error(&world, "ci").contains(cause), "{script}");
        assert_eq!((pending(&world), &row(&world, "ci")["cursor"]), (vec![1], &json!(1)));
    }
    let findings: Value = serde_json::from_str(&world.crank(&["doctor", "--json"]).stdout).unwrap();
    let finding = findings.as_array().unwrap().iter().find(|it| it["check"] == "watches").unwrap();
    assert!(finding["status"] == "warn" && finding["detail"].as_str().unwrap().contains("printed more than"));
    world.script("check", &good);
    world.crank(&["tick"]).ok();
    assert_eq!((pending(&world), last_error(&world, "ci")), (vec![1, 2], String::new()));
}

#[test]
fn a_check_that_hangs_is_ended_with_all_its_processes() {
    let world = watched(&["--timeout", "1s"]);
    world.script("check", &format!("echo '{}'; (sleep 600 & mark pids $!); await never", with_events(&[1])));
    world.wait_until("a check has got as far as its daemon", || {
        world.crank(&["tick"]).ok();
        !world.marks("pids").is_empty()
    });
    assert!(last_error(&world, "ci").contains("timed out"));
    assert!(pending(&world).is_empty() && !world.marks("pids").iter().any(|pid| is_alive(pid)));
}

#[test]
fn events_stand_and_end_a_wait_until_they_are_acknowledged() {
    let world = watched(&["--every", "100ms"]);
    let wait = world.spawn(world.command("crank", &["wait"]));
    world.wait_until("the wait has polled twice", || world.marks("cursors").len() >= 2);
    reply(&world, with_events(&[1]));
    wait.wait().prints("news-1").ok();
    world.crank(&["tick"]).ok();
    assert_eq!(world.alerts()[0]["kind"], "notice");
    world.run("crank-alert", &["dismiss", "--all"]).ok();
    world.crank(&["tick"]).ok();
    assert!(world.alerts().is_empty(), "old events raise no new alert");
    world.crank(&["wait"]).prints("news-1").ok();
    tick_with(&world, with_events(&[2]));
    assert_eq!(world.alerts().len(), 1);
    world.crank(&["watch", "events", "ci", "--ack"]).ok();
    assert!(world.alerts().is_empty() && pending(&world).is_empty());
    world.crank(&["wait", "--timeout", "1ms"]).exits(3);
}

#[test]
fn only_a_tick_by_hand_checks_before_the_time() {
    let world = watched(&["--every", "2h"]);
    for args in [&["tick", "--due"][..], &["tick", "--due"], &["tick"]] {
        world.crank(args).ok();
    }
    assert_eq!(world.marks("cursors").len(), 2);
}

#[test]
fn done_retires_a_watch_once_its_events_are_seen() {
    let world = watched(&[]);
    tick_with(&world, finally(with_events(&[1])));
    world.crank(&["tick"]).ok();
    assert_eq!((world.marks("cursors").len(), &row(&world, "ci")["done"]), (1, &json!(true)));
    world.crank(&["watch", "events", "--ack"]).ok();
    assert!(row(&world, "ci").is_null());
    add_watch(&world, &[]);
    tick_with(&world, with_events(&[1]));
    assert_eq!(pending(&world), [1], "a new watch of that name remembers nothing");
    world.crank(&["watch", "events", "--ack"]).ok();
    tick_with(&world, finally(with_events(&[1])));
    assert!(row(&world, "ci").is_null());
}

#[test]
fn slow_and_damaged_watches_hold_up_nothing() {
    let world = watched(&[]);
    let (slow, names) = (world.script("slow", "mark slow $$; await never"), ["a1", "a2", "a3", "a4", "a5"]);
    for name in names.iter().chain(&["broken"]) {
        world.crank(&["watch", "add", name, "--check", &slow, "--timeout", "1h"]).ok();
    }
    world.sh("cd ~/.crank/repos/*/watches/broken && echo '{' > definition.json").ok();
    reply(&world, with_events(&[1]));
    let tick = world.spawn(world.command("crank", &["tick"]));
    world.wait_until("all have been asked", || world.marks("slow").len() == 5 && pending(&world) == [1]);
    world.add_command("a", "touch a", "");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(last_error(&world, "broken").contains("crank watch rm broken"));
    for name in names.iter().chain(&["broken", "ci"]) {
        world.crank(&["watch", "rm", name]).ok();
    }
    tick.wait().ok();
    assert!(!world.marks("slow").iter().any(|pid| is_alive(pid)));
    assert!(world.alerts().is_empty() && world.json(&["watch", "list"]) == json!([]));
}

#[test]
fn a_tick_that_is_interrupted_in_a_landing_polls_nothing() {
    for signal in [Signal::INT, Signal::TERM] {
        let world = landing::world_with_task();
        world.write("theirs", "uncommitted\n");
        world.drain();
        landing::assert_blocked(&world, "theirs");
        world.git(&["checkout", "theirs"]);
        world.configure(&format!("check = '{}'", world.script("slow", "mark landing; await never")));
        world.commit_all();
        add_watch(&world, &[]);
        let mut tick = world.spawn(world.command("crank", &["tick"]));
        world.wait_for_mark("landing");
        tick.signal(signal);
        tick.wait();
        assert!(world.marks("cursors").is_empty(), "{signal:?}");
    }
}
