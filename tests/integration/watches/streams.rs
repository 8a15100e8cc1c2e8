//! `--stream`, and the process that holds it.

use super::*;
use crate::support::is_alive;

/// The stream prints the lines of a file as they come. Its pids: a daemon's, its holder's and its own.
fn add_stream(world: &World, flags: &[&str]) {
    world.write(world.root.join("lines"), "");
    let script =
        r#"(sleep 600 & mark pids $!); mark pids $1; mark pids $$; exec tail -n +1 -f "$WORLD/lines""#;
    let stream = world.script("stream", script) + " $PPID";
    add_watch(world, &[&["--stream", &stream, "--every", "2h"], flags].concat());
}

fn streaming(world: World, flags: &[&str]) -> World {
    add_stream(&world, flags);
    world.crank(&["tick"]).ok();
    world.wait_until("the stream runs", || world.marks("pids").len() == 3);
    world
}

fn send(world: &World, line: &str) {
    world.sh(&format!(r#"echo '{line}' >> "$WORLD/lines""#)).ok();
}

fn are_gone(pids: &[String]) -> bool {
    !pids.iter().any(|pid| is_alive(pid))
}

#[test]
fn a_line_is_delivered_without_a_check_and_only_once() {
    let world = streaming(World::new(), &[]);
    send(&world, "hello");
    world.wait_until("the line is reported", || last_error(&world, "ci").contains("hello"));
    send(&world, r#"{"seq": 2}"#);
    world.wait_until("an alert stands", || !world.alerts().is_empty());
    assert_eq!((world.marks("cursors").len(), &row(&world, "ci")["cursor"]), (1, &json!("")));
    tick_with(&world, with_events(&[1, 2]));
    send(&world, r#"{"seq": 1}"#);
    send(&world, r#"{"seq": 3}"#);
    world.wait_until("the last has come", || pending(&world).contains(&3));
    assert_eq!((pending(&world), last_error(&world, "ci")), (vec![2, 1, 3], String::new()));
    world.crank(&["watch", "rm", "ci"]).exits(0).says("3 events");
    assert!(world.marks("pids").len() == 3 && are_gone(&world.marks("pids")));
}

#[test]
fn a_line_continues_a_task() {
    let world = World::new();
    world.add_command("a", NOTE_EVENTS, "status: closed");
    let world = streaming(world, &["--owner", "task:a"]);
    send(&world, r#"{"seq": 1, "text": "news-1"}"#);
    world.wait_for_phase("a", "queued");
    world.drain().ok();
    assert_eq!(world.marks("got"), ["[news-1]"]);
}

#[test]
fn a_stream_outlives_the_attempt_during_which_it_was_started() {
    let world = World::new();
    world.add_command("a", "mark started; await go", "");
    let drain = world.start_drain();
    world.wait_for_mark("started");
    add_stream(&world, &[]);
    world.wait_until("the stream runs", || world.marks("pids").len() == 3);
    world.wait_until("the worker's tick has checked", || row(&world, "ci")["cursor"] == "");
    world.open_gate("go");
    drain.wait().ok();
    send(&world, r#"{"seq": 1}"#);
    world.wait_until("the line has come", || pending(&world) == [1]);
}

#[test]
fn done_ends_the_stream() {
    let world = streaming(World::new(), &[]);
    tick_with(&world, finally(with_events(&[1])));
    assert!(are_gone(&world.marks("pids")));
    assert_eq!((pending(&world), &row(&world, "ci")["streaming"]), (vec![1], &json!(false)));
}

#[test]
fn the_next_tick_replaces_a_killed_holder_and_its_command() {
    let world = streaming(World::new(), &[]);
    let first = world.marks("pids");
    world.sh(&format!("kill -9 {}", first[1])).ok();
    world.wait_until("the holder is gone", || row(&world, "ci")["streaming"] == false);
    world.crank(&["tick"]).ok();
    world.wait_until("the stream runs again", || world.marks("pids").len() == 6);
    assert!(are_gone(&first));
}

#[test]
fn a_stream_that_fails_says_why_and_keeps_its_last_line() {
    let world = watched(&["--stream", r#"printf '{"seq": 1}'; echo 'hung up' >&2; exit 3"#]);
    world.crank(&["tick"]).ok();
    world.wait_until("it is reported", || last_error(&world, "ci").contains("exit code 3: hung up"));
    assert_eq!(pending(&world), [1]);
}

#[test]
fn a_stream_ends_when_its_folders_go() {
    let world = streaming(World::new(), &[]);
    let (pids, root) = (world.marks("pids"), world.root.clone());
    drop(world);
    assert!(
        crank::sys::clock::poll_until(crate::support::PATIENCE, || are_gone(&pids).then_some(())).is_some()
    );
    assert!(!root.exists());
}
