//! What an earlier release stored must open whole. Never change a fixture: add one for each new format.

use std::{
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use crate::support::World;

/// The name of the repository's directories under `~/.crank`. It is worked out here, since it is part of the format.
fn repository_key(world: &World) -> String {
    let hash = Sha256::digest(world.repo.join(".git").to_str().unwrap());
    let hex: String = hash[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("repo-{hex}")
}

/// A repository as it was left. Its worktrees are gone, unless `worktree.commands` makes them again.
fn restored(fixture: &str) -> World {
    let world = World::without_repository("repo");
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
    let key = repository_key(&world);
    let read = |path: &Path| {
        fs::read_to_string(path)
            .unwrap()
            .replace("@ROOT@", world.root.to_str().unwrap())
            .replace("@KEY@", &key)
    };
    world.git(&["init", "--quiet", "--initial-branch=main"]);
    let history = fixture.join("repository.fast-export");
    world.sh(&format!("git fast-import --quiet < '{}' && git reset -q --hard", history.display())).ok();
    let crank_home = world.home().join(".crank");
    let places = [
        ("state", world.state_dir()),
        ("alerts", crank_home.join("alerts")),
        ("private", crank_home.join("repos").join(&key)),
        ("untracked", world.repo.clone()),
        ("user-config.toml", crank_home.join("config.toml")),
    ];
    for (name, place) in places.iter().filter(|(name, _)| fixture.join(name).exists()) {
        let files = walkdir::WalkDir::new(fixture.join(name)).into_iter().map(Result::unwrap);
        for file in files.filter(|entry| entry.file_type().is_file()) {
            let below = file.path().strip_prefix(fixture.join(name)).unwrap();
            world.write(place.join(below).components().collect::<PathBuf>(), read(file.path()));
        }
    }
    let commands = fixture.join("worktree.commands");
    if commands.exists() {
        world.sh(&format!("set -e\n{}", read(&commands))).ok();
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
    world.crank(&["tend"]).prints("the queue is paused");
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

/// Task `a`, whose worker was killed part-way. Its agent had written `work` into `file`.
fn in_flight(sample: &str) -> World {
    let world = restored(&format!("state-1-in-flight/{sample}"));
    world.script_agent("mark started $CRANK_LANE; echo work > file; crank done");
    world
}

/// `starts` has the lane of each agent that was needed to get there.
#[track_caller]
fn assert_landed(world: &World, starts: &[&str]) {
    assert_eq!(world.phase("a"), "closed", "{}", world.crank(&["why", "a"]).stdout);
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.read("file"), "work\n");
    assert_eq!(world.read(".crank/a.md").matches("status: closed").count(), 1);
    assert_eq!(world.marks("started"), starts);
    assert_eq!(world.status("a")["commit"], world.git(&["rev-parse", "main"]));
    assert_eq!(world.git(&["status", "--porcelain", "--untracked-files=no"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

macro_rules! samples_that_land {
    ($($test:ident $sample:literal)*) => {$(
        #[test]
        fn $test() {
            let world = in_flight($sample);
            world.drain().ok();
            assert_landed(&world, &[]);
        }
    )*};
}

samples_that_land! {
    a_stored_run_with_an_unread_report_lands "reported"
    a_stored_run_at_its_check_lands "check"
    a_stored_run_at_its_landing_lands "land"
    a_stored_run_that_was_about_to_move_the_base_lands "move-base-before"
    a_stored_run_that_has_moved_the_base_lands_once "move-base-after"
    a_stored_run_that_was_closing_its_task_ends "close"
    a_stored_run_that_was_cleaning_up_ends "clean-up"
    a_stored_repair_at_its_check_lands "repair-check"
}

#[test]
fn a_stored_repair_whose_agent_was_running_starts_again_and_lands() {
    let world = in_flight("repair-running");
    assert_eq!(world.status("a")["gate"], "conflict-chore:a-chore1");
    world.drain().ok();
    assert_landed(&world, &["chore"]);
}

#[test]
fn a_stored_run_at_the_blocked_gate_lands_on_a_tick() {
    let world = in_flight("blocked");
    assert_eq!(world.status("a")["gate"], "blocked");
    world.crank(&["tick"]).ok();
    world.wait_for_phase("a", "closed");
    world.drain().ok();
    assert_landed(&world, &[]);
}

/// It changes the protected file `guarded`, and was killed during `crank land`.
#[test]
fn a_stored_run_that_was_approved_lands() {
    let world = in_flight("approved");
    world.drain().ok();
    assert_landed(&world, &[]);
    assert_eq!(world.read("guarded"), "secret\n");
}

#[test]
fn a_stored_run_that_was_being_parked_waits_for_its_answer() {
    let world = in_flight("park");
    world.drain().ok();
    world.crank(&["why", "a"]).prints("a is blocked").prints("Which port?");
    assert_eq!(world.alerted_tasks(), ["a"]);
    world.crank(&["answer", "a", "Port 81."]).ok();
    world.drain().ok();
    assert_landed(&world, &["work"]);
}

#[test]
fn a_stored_run_that_was_failing_fails_with_its_work_kept() {
    let world = in_flight("fail");
    world.crank(&["tick"]).ok();
    world.crank(&["why", "a"]).prints("a has failed").prints("No test data.");
    assert_eq!(world.read(world.worktree("a").join("file")), "work\n");
    world.crank(&["retry", "a"]).ok();
    world.drain().ok();
    assert_landed(&world, &["work"]);
}
