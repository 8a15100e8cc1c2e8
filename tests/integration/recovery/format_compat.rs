//! What an earlier release stored must open whole. Never change a fixture: add one for each new format.

use std::path::Path;

use crate::support::World;

/// A repository as it was left with a run in each condition, less its worktrees.
fn restored(fixture: &str) -> World {
    let (world, fixture) = (
        World::without_repository("repo"),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture),
    );
    world.git(&["init", "--quiet", "--initial-branch=main"]);
    world
        .sh(&format!(
            "git fast-import --quiet < '{}' && git reset -q --hard",
            fixture.join("repository.fast-export").display()
        ))
        .ok();
    let crank_home = world.home().join(".crank");
    let places = [
        ("state", world.state_dir()),
        ("alerts", crank_home.join("alerts")),
        ("user-config.toml", crank_home.join("config.toml")),
    ];
    for (name, place) in places {
        let files = walkdir::WalkDir::new(fixture.join(name)).into_iter().map(Result::unwrap);
        for file in files.filter(|entry| entry.file_type().is_file()) {
            let text =
                std::fs::read_to_string(file.path()).unwrap().replace("@ROOT@", world.root.to_str().unwrap());
            let below = file.path().strip_prefix(fixture.join(name)).unwrap();
            world.write(place.join(below).components().collect::<std::path::PathBuf>(), text);
        }
    }
    world
}

#[test]
fn format_1_reads_as_it_did() {
    let world = restored("state-1");
    let expected = [
        ("landed", "closed", "All done."),
        ("review", "review", "Please look."),
        ("asking", "needs_human", "Which port?"),
        ("failed", "failed", "No test data."),
        ("queued", "queued", "Half way."),
        ("orphaned", "queued", "Half way."),
        ("claimed", "active", ""),
    ];
    for (id, phase, note) in expected {
        let row = world.status(id);
        assert_eq!(row["phase"], phase, "{row}");
        assert!(row["note"].as_str().unwrap_or_default().contains(note), "{row}");
    }
    assert_eq!(world.status("landed")["commit"], world.git(&["rev-parse", "main"]));
    assert_eq!(world.events("landed"), ["task_started", "task_completed", "landed"]);
    world
        .run("crank-alert", &["list"])
        .exits(0)
        .prints("Task asking")
        .prints("Task review")
        .prints("Task failed");
    world.crank(&["logs", "failed"]).prints("attempt 1");
    world.crank(&["tend"]).prints("claiming is paused");
}

#[test]
fn every_run_of_format_1_can_be_finished() {
    let world = restored("state-1");
    world.script_agent("test -e $CRANK_TASK_ID.txt && crank done");
    world.crank(&["land", "review"]).ok();
    world.crank(&["done", "claimed"]).ok();
    let worker = world.start_worker();
    world.wait_until("the worker has seen the pause", || worker.output().contains("paused"));
    world.crank(&["answer", "asking", "Port 81."]).ok();
    world.crank(&["retry", "failed"]).ok();
    world.crank(&["resume"]).ok();
    world.crank(&["wait", "review", "claimed", "asking", "failed", "queued", "orphaned"]).ok();
    assert_eq!(world.landed().len(), 6);
    world.crank(&["undo", "landed"]).ok();
    assert!(!world.repo.join("landed.txt").exists());
}
