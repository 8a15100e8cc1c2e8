//! Waiting for the polls of a pull request.

use crank::{pr, project::Project, sys::lock::Lock};

use super::World;

/// Waits for the end of the look that has been asked for.
pub fn await_look(world: &World, id: &str) {
    let poll = pr::schedule(&Project::find(&world.repo).unwrap(), id);
    world.wait_until("the look has begun", || !poll.is_requested());
    drop(Lock::take(&poll.lock).unwrap());
}
