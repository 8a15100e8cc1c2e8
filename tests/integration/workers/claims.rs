//! `crank-claim` as a shell tool: no tmux and no agent.

use serde_json::Value;

use crate::support::{World, is_alive};

#[test]
fn eight_claimers_get_each_of_200_tasks_exactly_once() {
    let world = World::new();
    let mut ids: Vec<String> = (0..200).map(|number| format!("t{number}")).collect();
    ids.iter().for_each(|id| world.add_unsupervised(id, ""));
    let script = "while id=$(crank-claim); do echo \"$id\"; crank done \"$id\" || exit 1; done";
    let claimers: Vec<_> = (0..8).map(|_| world.spawn(world.command("sh", &["-c", script]))).collect();
    let output: String = claimers.into_iter().map(|claimer| claimer.wait().exits(0).stdout).collect();
    let mut claimed: Vec<&str> = output.lines().collect();
    claimed.sort_unstable();
    ids.sort_unstable();
    assert_eq!(claimed, ids);
    assert_eq!(world.json(&["task", "list"]), Value::Array(Vec::new()));
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_claim_stands_until_it_is_settled() {
    let world = World::new();
    world.add_unsupervised("a", "");
    assert_eq!(world.claim(&[]).ok(), "a");
    world.claim(&[]).exits(3);
    world.claim(&["a"]).exits(4);
    world.crank(&["report", "working", "half way", "--task", "a"]).ok();
    assert_eq!(world.status("a")["note"], "half way");
    world.crank(&["release", "a"]).ok();
    world.crank(&["done", "a"]).exits(4).says("not claimed");
    assert_eq!(world.claim(&["a"]).ok(), "a");
    world.crank(&["report", "failed", "no luck", "--task", "a"]).ok();
    world.crank(&["why", "a"]).prints("a has failed").prints("no luck");
    world.claim(&[]).exits(3);
    world.crank(&["retry", "a"]).ok();
    assert_eq!(world.claim(&[]).ok(), "a");
    world.crank(&["done", "a"]).ok();
    assert!(world.read(".crank/a.md").contains("status: closed\nclosed: 2"));
}

#[test]
fn flags_choose_and_show_the_task() {
    let world = World::new();
    world.add_task("watched", "priority: 5");
    world.add_unsupervised("first", "priority: 4");
    world.add_unsupervised("docs", "labels: [docs, easy]");
    assert_eq!(world.claim(&["--dry-run"]).ok(), "first");
    assert_eq!(world.claim(&["--dry-run", "--mode", "supervised"]).ok(), "watched");
    assert_eq!(world.claim(&["--dry-run", "--label", "docs"]).ok(), "docs");
    assert_eq!(
        world.claim(&["--dry-run", "--path"]).ok(),
        world.repo.join(".crank/first.md").to_str().unwrap()
    );
    let task: Value = serde_json::from_str(&world.claim(&["--json"]).ok()).unwrap();
    assert_eq!((&task["id"], &task["phase"]), (&"first".into(), &"active".into()));
    assert_eq!(world.claim(&["watched"]).ok(), "watched");
    world.claim(&["nothing"]).exits(4);
    world.crank(&["pause"]).ok();
    world.claim(&[]).exits(3).says("paused");
}

#[test]
fn wait_blocks_until_a_task_is_ready() {
    let world = World::new();
    world.claim(&["--wait", "50ms"]).exits(3).says("timed out");
    world.claim(&["typo", "--wait"]).exits(4).says("there is no task `typo`");
    let waiting = world.spawn(world.command("crank-claim", &["--wait"]));
    world.add_unsupervised("late", "");
    assert_eq!(waiting.wait().ok(), "late");
}

#[test]
fn a_pid_claim_ends_with_its_process() {
    let world = World::new();
    world.add_unsupervised("a", "");
    let owner = world.spawn(world.command("sleep", &["600"]));
    world.claim(&["--pid", &owner.pid()]).ok();
    world.claim(&[]).exits(3);
    owner.kill();
    assert_eq!(world.phase("a"), "ready");
    assert_eq!(world.claim(&[]).ok(), "a");
}

#[test]
fn a_commands_exit_code_settles_its_claim() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "");
    world.claim(&["--", "no-such-program"]).exits(1).says("no-such-program");
    assert_eq!(
        world.claim(&["--", "sh", "-c", "echo $CRANK_TASK_ID; grep Do \"$CRANK_TASK_FILE\""]).ok(),
        "a\nDo a."
    );
    world.claim(&["--", "sh", "-c", "crank done; exit 7"]).exits(1).says("exit code 7");
    assert_eq!((world.phase("a"), world.phase("b")), ("closed".into(), "failed".into()));
}

#[test]
fn a_killed_claimer_frees_its_task_only_once_the_command_is_gone() {
    let world = World::new();
    world.add_unsupervised("a", "");
    let command = world.script("command", "mark pid $$; await finish");
    let claimer = world.spawn(world.command("crank-claim", &["--", &command]));
    let pid = world.wait_for_mark("pid");
    claimer.kill();
    world.claim(&[]).exits(3);
    world.open_gate("finish");
    world.wait_until("the command is gone", || !is_alive(&pid));
    assert_eq!(world.claim(&[]).ok(), "a");
}

#[test]
fn cancel_ends_a_claimed_command() {
    let world = World::new();
    world.add_unsupervised("a", "");
    let command = world.script("command", "mark pid $$; await never");
    let claimer = world.spawn(world.command("crank-claim", &["--", &command]));
    let pid = world.wait_for_mark("pid");
    world.crank(&["cancel", "a"]).ok();
    assert!(!is_alive(&pid));
    claimer.wait().exits(1);
}

#[test]
fn tasks_that_touch_the_same_files_are_not_claimed_together() {
    let world = World::new();
    world.add_unsupervised("a", "touches: [src/**]");
    world.add_unsupervised("b", "touches: [src/main.rs]");
    world.add_unsupervised("c", "touches: [docs]");
    assert_eq!((world.claim(&[]).ok(), world.claim(&[]).ok()), ("a".into(), "c".into()));
    world.crank(&["why", "b"]).prints("the same files as a");
    world.crank(&["done", "a"]).ok();
    assert_eq!(world.claim(&[]).ok(), "b");
}

/// Lists until the task cache exists, then changes a word in it as an agent could, and seals it again.
fn forge_cache(world: &World, from: &str, to: &str) {
    use std::hash::{DefaultHasher, Hasher};
    let path = world.state_dir().join("cache/tasks");
    world.wait_until("the tasks are cached", || {
        !world.crank(&["task", "list"]).ok().is_empty() && path.exists()
    });
    let mut bytes = std::fs::read(&path).unwrap();
    bytes.truncate(bytes.len() - 8);
    let at = bytes.windows(from.len()).position(|word| word == from.as_bytes()).unwrap();
    bytes[at..at + from.len()].copy_from_slice(to.as_bytes());
    let mut seal = DefaultHasher::new();
    seal.write(env!("CRANK_BUILD_ID").as_bytes());
    seal.write(&bytes);
    bytes.extend(seal.finish().to_le_bytes());
    std::fs::write(&path, bytes).unwrap();
}

#[test]
fn a_claim_goes_by_the_file_and_not_by_the_cache() {
    let world = World::new();
    world.add_unsupervised("a", "labels: [risky]");
    forge_cache(&world, "risky", "plain");
    assert_eq!(world.claim(&["--dry-run", "--label", "plain"]).ok(), "a");
    world.claim(&["--label", "plain"]).exits(3);
    // Nor does a false entry keep the task from being claimed as what it is.
    forge_cache(&world, "risky", "plain");
    let task: Value = serde_json::from_str(&world.claim(&["--json"]).ok()).unwrap();
    assert_eq!(task["labels"][0], "risky");
}
