//! How finished work reaches the base, and how it is taken back or cleaned up.

mod approval;
mod clean;
mod merging;
mod needs_review;
mod repair;
mod repositories;
mod review;
mod rewritten_base;
mod sparse;
mod submodules;
mod undo;

use crate::support::World;

/// An unsupervised `a`, whose agent runs `script` and reports done. `user CMD` runs in the user's checkout.
fn world_with_agent(config: &str, script: &str) -> World {
    let world = World::new();
    world.configure(config);
    world.add_unsupervised("a", "");
    world.commit_all();
    world.script_agent(&format!("user() {{ (cd \"$WORLD/repo\" && eval \"$1\"); }}\n{script}\ncrank done"));
    world
}
