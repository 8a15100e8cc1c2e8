//! A task whose landing a test is about to hinder.

use super::World;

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
