//! A watch has events for a task that lands through pull requests.

use super::Scene;
use crate::support::watches::{NOTE_EVENTS, add_watch, tick_with, with_events};

const WORK: &str = "echo more >> work; crank done";

/// Task `a`, whose file is committed, is at pull request 1 and owns the watch. Its agent runs `script` from now on.
fn watched(script: &str) -> Scene {
    let scene = Scene::new("");
    scene.add_unsupervised("a", "");
    scene.commit_all();
    scene.git(&["push", "--quiet", "origin", "main"]);
    scene.work("a");
    scene.script_agent(&format!("{NOTE_EVENTS}\n{script}"));
    add_watch(&scene, &["--owner", "task:a", "--every", "2h"]);
    scene
}

fn merge(scene: &Scene, number: usize) {
    scene.github.data().merge(number, "");
    scene.tick();
}

#[test]
fn a_closed_task_gets_another_pull_request_and_stays_closed() {
    let scene = watched(WORK);
    merge(&scene, 1);
    let closed_file = scene.read(".crank/a.md");
    tick_with(&scene, with_events(&[1]));
    scene.work("a");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("waiting-approval", "review"));
    scene.crank(&["status", "a"]).prints("pull/2");
    merge(&scene, 2);
    assert_eq!((&*scene.gate(), &*scene.phase("a"), &*scene.read("work")), ("merged", "closed", "more\n"));
    assert_eq!(
        (scene.read(".crank/a.md"), scene.git(&["status", "--porcelain"])),
        (closed_file, String::new())
    );
    assert!(scene.marks("got") == ["[news-1]"] && scene.alerts().is_empty());
}

#[test]
fn a_merge_reaches_the_base_after_a_closed_tasks_continuation_has_failed() {
    let scene = watched(&format!("[ -e work ] && crank report failed no || {{ {WORK}; }}"));
    merge(&scene, 1);
    tick_with(&scene, with_events(&[1]));
    scene.work("a");
    tick_with(&scene, with_events(&[2]));
    scene.drain().exits(1);
    merge(&scene, 2);
    assert_eq!(scene.git(&["rev-parse", "main"]), scene.github.data().tip("main"));
}

#[test]
fn events_that_a_merge_overtakes_start_a_run_from_the_base() {
    for verb in [None, Some("blocked"), Some("failed")] {
        let scene = watched(&format!("crank report {} no", verb.unwrap_or_default()));
        tick_with(&scene, with_events(&[1]));
        if verb.is_some() {
            scene.drain();
        }
        merge(&scene, 1);
        assert_eq!((&*scene.phase("a"), &*scene.read("file")), ("queued", "a 1\n"), "{verb:?}");
        assert!(scene.read(".crank/a.md").contains("status: closed"));
        scene.script_agent(&format!("{NOTE_EVENTS}; {WORK}"));
        scene.work("a");
        assert_eq!(scene.marks("got"), vec!["[news-1]"; 1 + verb.iter().len()]);
        merge(&scene, 2);
        assert_eq!((&*scene.phase("a"), &*scene.read("work")), ("closed", "more\n"));
    }
}

#[test]
fn events_that_are_dealt_with_do_not_come_again_after_the_merge() {
    let scene = watched(WORK);
    tick_with(&scene, with_events(&[1]));
    scene.work("a");
    scene.github.data().review(1, "writer", "COMMENTED", "One more thing", &[]);
    scene.tick();
    merge(&scene, 1);
    assert_eq!(scene.phase("a"), "closed");
}

#[cfg(feature = "crash-points")]
#[test]
fn overtaken_events_outlive_a_tick_that_dies() {
    let scene = watched(WORK);
    tick_with(&scene, with_events(&[1]));
    scene.github.data().merge(1, "");
    assert_ne!(scene.sh("CRANK_CRASH_AT=finish crank tick").code, Some(0));
    scene.tick();
    scene.work("a");
    assert_eq!(scene.marks("got"), ["[news-1]"]);
}
