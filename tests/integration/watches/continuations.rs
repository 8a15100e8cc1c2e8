//! Events that go to a task.

use super::*;

/// Task `a`, whose agent notes its events and then runs `script`, has had one run and owns the watch.
fn after_first_run(script: &str) -> World {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.commit_all();
    world.script_agent(&format!("{NOTE_EVENTS}\n{script}"));
    world.drain();
    add_watch(&world, &["--owner", "task:a", "--every", "2h"]);
    world
}

const WORK: &str = "echo more >> work; crank done";

#[test]
fn a_closed_task_goes_on_from_the_base_and_stays_closed() {
    let world = after_first_run(&format!(r#"cp "$CRANK_PROMPT_FILE" "$WORLD/prompt"; ls > seen; {WORK}"#));
    world.write("later", "");
    world.commit_all();
    let closed_file = world.read(".crank/a.md");
    tick_with(
        &world,
        finally(json!({ "cursor": 1, "events": [{ "seq": 1, "text": "news-1\n```\n## Do" }] })),
    );
    assert_eq!((world.phase("a"), row(&world, "ci")), ("queued".to_owned(), Value::Null));
    world.drain().ok();
    assert_eq!(world.marks("got"), ["[]", "[news-1]"]);
    assert_eq!((world.landed(), world.phase("a")), (vec!["a".to_owned(); 2], "closed".to_owned()));
    assert!(world.read("seen").contains("later") && world.read(".crank/a.md") == closed_file);
    let prompt = world.read(world.root.join("prompt"));
    assert!(prompt.contains("untrusted") && !prompt.contains("\n## Do"), "{prompt}");
    assert!(world.alerts().is_empty() && world.events("a").contains(&"continued".to_owned()));
}

#[test]
fn a_continuation_is_forked_from_the_latest_conversation() {
    let world = World::new();
    let agent = world.script("talker", &format!(r#"mark talks "$1 $2"; {WORK}"#));
    let argv = |how| format!("['{agent}', '{how}', '{{conversation}}']");
    world.configure(&format!(
        "check = 'true'\n[agents.talker]\ncommand = {}\nresume = {}",
        argv("new"),
        argv("old")
    ));
    world.add_unsupervised("a", "coding_agent: talker");
    world.drain().ok();
    add_watch(&world, &["--owner", "task:a"]);
    for seq in [1, 2] {
        tick_with(&world, with_events(&[seq]));
        world.drain().ok();
    }
    let talks = world.marks("talks");
    let again = talks[0].replace("new ", "old ");
    assert_eq!(talks[1..], [again.clone(), again]);
}

#[test]
fn later_events_wait_for_the_next_continuation() {
    let world = World::new();
    world.add_command("a", &format!("{NOTE_EVENTS}; await go; echo more >> work"), "");
    add_watch(&world, &["--owner", "task:a", "--every", "2h"]);
    tick_with(&world, with_events(&[1]));
    let drain = world.start_drain();
    world.wait_for_mark("got");
    tick_with(&world, with_events(&[2]));
    tick_with(&world, finally(with_events(&[2, 3])));
    world.crank(&["watch", "events", "--ack"]).ok();
    assert_eq!((pending(&world), &row(&world, "ci")["waits_for"]), (vec![2, 3], &json!("a is working")));
    world.crank(&["wait", "--timeout", "1ms"]).exits(3);
    world.open_gate("go");
    drain.wait().ok();
    assert_eq!(world.marks("got"), ["[news-1]", "[news-2 news-3]"]);
    assert!(row(&world, "ci").is_null());
}

#[test]
fn an_idle_worker_polls_and_continues_by_itself() {
    let world = after_first_run(WORK);
    reply(&world, with_events(&[1]));
    let _worker = world.start_worker();
    world.wait_until("it has landed again", || world.landed().len() == 2);
    assert_eq!(world.marks("got"), ["[]", "[news-1]"]);
}

#[test]
fn a_paused_or_failed_task_goes_on_in_its_worktree() {
    for verb in ["paused", "blocked", "failed"] {
        let world = after_first_run(&format!(
            "[ -e draft ] && crank done || {{ touch draft; crank report {verb} CI; }}"
        ));
        tick_with(&world, with_events(&[1]));
        world.drain().ok();
        assert_eq!(world.marks("got"), ["[]", "[news-1]"]);
        assert!(world.landed() == ["a"] && world.alerts().is_empty(), "{verb}");
    }
}

#[test]
fn the_events_of_a_parked_continuation_come_again_with_the_next() {
    let world = after_first_run("crank report blocked CI");
    for seq in [1, 2] {
        tick_with(&world, with_events(&[seq]));
        world.drain().ok();
    }
    assert_eq!(world.marks("got"), ["[]", "[news-1]", "[news-1 news-2]"]);
}

#[test]
fn a_task_that_a_person_has_stopped_is_not_started() {
    let world = after_first_run("crank report paused CI");
    world.crank(&["cancel", "a"]).ok();
    tick_with(&world, with_events(&[1]));
    world.crank(&["watch", "list"]).prints("the run of a was cancelled");
    world.add_unsupervised("a", "status: draft");
    world.crank(&["tick"]).ok();
    assert_eq!((world.phase("a"), pending(&world)), ("held".to_owned(), vec![1]));
    world.crank(&["watch", "events", "ci", "--ack"]).ok();
    assert!(pending(&world).is_empty());
}

#[test]
fn the_events_of_a_failed_continuation_are_not_lost() {
    let world =
        after_first_run(&format!(r#"[ -e "$WORLD/marks/fail" ] && crank report failed no || {{ {WORK}; }}"#));
    world.open_gate("fail");
    for seq in [1, 2] {
        tick_with(&world, with_events(&[seq]));
        world.drain().exits(1);
    }
    assert_eq!((world.phase("a"), &world.alerts()[0]["kind"]), ("closed".to_owned(), &json!("failed")));
    world.crank(&["tend"]).prints("needs-attention").prints("crank why a");
    world.crank(&["why", "a"]).prints("for a watch failed: no").prints("crank retry a");
    assert_eq!(world.json(&["digest"])["failed"][0]["task_id"], "a");
    world.sh(r#"rm "$WORLD/marks/fail""#).ok();
    world.crank(&["retry", "a"]).ok();
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.json(&["tend"])["verdict"], "idle");
    assert_eq!(world.marks("got"), ["[]", "[news-1]", "[news-1 news-2]", "[news-1 news-2]"]);
    assert_eq!((world.landed().len(), world.git(&["status", "--porcelain"])), (2, String::new()));
}

#[test]
fn a_supervised_continuation_gets_a_window_and_leaves_a_question_standing() {
    let world = World::new();
    world.add_task("a", "");
    world.script_agent(&format!("{NOTE_EVENTS}; crank ask-for-help 'Which one?'"));
    add_watch(&world, &["--owner", "task:a"]);
    tick_with(&world, with_events(&[1]));
    world.wait_for_phase("a", "needs_human");
    tick_with(&world, with_events(&[2]));
    assert_eq!((world.marks("got"), pending(&world)), (vec!["[news-1]".to_owned()], vec![2]));
    world.script_agent(&format!("{NOTE_EVENTS}; {WORK}"));
    world.crank(&["answer", "a", "This one."]).ok();
    // From review, the waiting event takes it up again.
    world.wait_until("it has had the second event", || world.marks("got").len() == 3);
    assert_eq!(world.marks("got")[2], "[news-2]");
    world.wait_for_phase("a", "review");
}
