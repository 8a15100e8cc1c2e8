//! Worlds with one task that is about to land.

use super::{Background, World};

/// `a` changes `theirs` and adds `dir/new`. `mine` and `staged` are tracked files that it leaves alone.
pub fn world_with_task() -> World {
    let world = World::new();
    for file in ["theirs", "mine", "staged"] {
        world.write(file, "old\n");
    }
    world.add_command("a", "mark ran; echo new > theirs; mkdir -p dir; echo new > dir/new", "");
    world.commit_all();
    world
}

#[track_caller]
pub fn assert_blocked(world: &World, cause: &str) {
    let status = world.status("a");
    assert_eq!(status["gate"], "blocked", "{status}");
    assert!(status["note"].as_str().unwrap().contains(cause), "{status}");
    let alerts = world.alerts();
    assert!(alerts.len() == 1 && alerts[0]["message"].as_str().unwrap().contains(cause), "{alerts:?}");
    assert!(world.landed().is_empty());
}

#[track_caller]
pub fn assert_lands_on_a_tick(world: &World) {
    world.crank(&["tick"]).ok();
    world.wait_for_phase("a", "closed");
    assert_eq!((world.landed(), world.marks("ran").len()), (vec!["a".to_owned()], 1));
    assert!(world.alerts().is_empty());
}

/// An unsupervised `a`, whose agent runs `script` and reports done. `user CMD` runs in the user's checkout.
pub fn world_with_agent(config: &str, script: &str) -> World {
    let world = World::new();
    world.configure(config);
    world.add_unsupervised("a", "");
    world.commit_all();
    world.script_agent(&format!("user() {{ (cd \"$WORLD/repo\" && eval \"$1\"); }}\n{script}\ncrank done"));
    world
}

/// Makes every commit fail as it does with a locked signing key, or work again.
pub fn set_signing_broken(world: &World, is_broken: bool) {
    world.git(&["config", "gpg.program", "false"]);
    world.git(&["config", "commit.gpgsign", &is_broken.to_string()]);
}

/// A check that logs the `*.txt` files which it sees, as the mark `checked`, and then runs `script`
/// with them in `$files`, or with `base` there.
/// `config` follows it. Each agent logs its role, runs `work` and reports.
pub fn world_with_queue(script: &str, config: &str, work: &str) -> World {
    let world = World::new();
    let files =
        "files=$(ls | sed -n 's/\\.txt$//p' | tr -d '\\n'); mark checked \"[$files]\"; : ${files:=base}";
    world.configure(&format!("check = '{}'\n{config}", world.script("check", &format!("{files}\n{script}"))));
    world.commit_all();
    world.script_agent(&format!("mark $CRANK_ROLE; touch $CRANK_TASK_ID.txt\n{work}\ncrank done"));
    world
}

/// Files a task, starts a worker, and waits until the task has this place in the merge queue.
pub fn join_queue(world: &World, id: &str, place: usize) -> Background {
    world.add_unsupervised(id, "");
    let worker = world.start_drain();
    world.wait_until(&format!("{id} is number {place}"), || world.status(id)["queue_position"] == place);
    worker
}

pub fn wait_for_check(world: &World, files: &str) {
    world.wait_until(&format!("{files} is checked"), || world.marks("checked").iter().any(|it| it == files));
}

pub fn wait_for_reason(world: &World, id: &str, words: &str) {
    world.wait_until(&format!("`why {id}` says `{words}`"), || {
        world.crank(&["why", id]).stdout.contains(words)
    });
}

pub fn finish(workers: impl IntoIterator<Item = Background>) {
    workers.into_iter().for_each(|worker| drop(worker.wait().ok()));
}
