//! A process dies just after each step that writes. Every event still reaches its owner.

use super::*;

fn crash_at(world: &World, point: &str, args: &str) {
    let crashed = world.sh(&format!("ulimit -c 0; CRANK_CRASH_AT={point} exec crank {args}"));
    assert_eq!(crashed.code, None, "it never came to `{point}`: {}", crashed.stderr);
}

/// Like a real source, it gives nothing again once the cursor has moved.
fn with_one_time_source(world: &World, flags: &[&str]) {
    add_watch(world, flags);
    let (first, later) = (finally(with_events(&[1, 2])), finally(json!({ "cursor": 2 })));
    world.script("check", &format!(r#"if [ -z "$1" ]; then echo '{first}'; else echo '{later}'; fi"#));
}

#[test]
fn a_person_gets_each_event_once() {
    for point in ["watch-check", "watch-event", "watch-cursor", "alert"] {
        let world = World::new();
        with_one_time_source(&world, &[]);
        crash_at(&world, point, "tick");
        world.crank(&["tick"]).ok();
        assert_eq!((pending(&world), world.alerts().len()), (vec![1, 2], 1), "{point}");
    }
}

#[test]
fn an_acknowledgement_that_is_cut_short_still_retires_the_watch() {
    for point in ["watch-consumed", "watch-erase"] {
        let world = World::new();
        with_one_time_source(&world, &[]);
        world.crank(&["tick"]).ok();
        crash_at(&world, point, "watch events --ack");
        world.crank(&["tick"]).ok();
        assert!(row(&world, "ci").is_null() && world.alerts().is_empty(), "{point}");
        with_one_time_source(&world, &[]);
        world.crank(&["tick"]).ok();
        assert_eq!(pending(&world), [1, 2], "{point}");
    }
}

#[test]
fn a_task_gets_each_event_at_least_once() {
    const DRAIN: &str = "worker --mode unsupervised --drain";
    let in_tick =
        ["watch-check", "watch-event", "watch-cursor", "watch-queued", "watch-consumed", "watch-erase"];
    for (point, args) in in_tick.map(|point| (point, "tick")).into_iter().chain([("claim", DRAIN)]) {
        let world = World::new();
        world.add_command("a", NOTE_EVENTS, "status: closed");
        with_one_time_source(&world, &["--owner", "task:a"]);
        if args == DRAIN {
            world.crank(&["tick"]).ok();
        }
        crash_at(&world, point, args);
        world.crank(&["tick"]).ok();
        world.drain().ok();
        let got = world.marks("got").concat();
        assert!(got.contains("news-1") && got.contains("news-2"), "{point}: {got}");
        assert!(row(&world, "ci").is_null() && world.phase("a") == "closed", "{point}");
    }
}
