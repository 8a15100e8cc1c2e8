//! Watches, with checks that print what the test has put into a file.

mod continuations;
#[cfg(feature = "crash-points")]
mod crashes;
mod polling;
mod streams;

use serde_json::{Value, json};

use crate::support::{
    World,
    watches::{NOTE_EVENTS, add_watch, reply, tick_with, with_events},
};

/// A world with the watch `ci`, whose check notes its cursor and prints the last [`reply`].
fn watched(flags: &[&str]) -> World {
    let world = World::new();
    add_watch(&world, flags);
    world
}

fn finally(mut reply: Value) -> Value {
    reply["done"] = true.into();
    reply
}

/// Null if there is no such watch.
fn row(world: &World, name: &str) -> Value {
    let rows = world.json(&["watch", "list"]);
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).cloned().unwrap_or_default()
}

fn last_error(world: &World, name: &str) -> String {
    row(world, name)["last_error"].as_str().unwrap_or_default().to_owned()
}

fn pending(world: &World) -> Vec<u64> {
    let events = world.json(&["watch", "events"]);
    events.as_array().unwrap().iter().map(|event| event["seq"].as_u64().unwrap()).collect()
}
