//! Waiting for the polls of a pull request.

use crank::{project::Project, sys::lock::Lock};

use super::World;

/// Waits for the end of the look that has been asked for.
pub fn await_look(world: &World, id: &str) {
    let poll = crank::land::pr_record::schedule(&Project::find(&world.repo).unwrap(), id);
    world.wait_until("the look has begun", || !poll.is_requested());
    drop(Lock::take(&poll.lock).unwrap());
}
