//! Watches, with checks that print what the test has put into a file.

mod continuations;
#[cfg(feature = "crash-points")]
mod crashes;
mod polling;
mod streams;

use serde_json::{Value, json};

use crate::world::World;

/// A world with the watch `ci`, whose check notes its cursor and prints the last [`reply`].
fn watched(flags: &[&str]) -> World {
    let world = World::new();
    add_watch(&world, flags);
    world
}

pub fn add_watch(world: &World, flags: &[&str]) {
    let check = world.script("check", r#"mark cursors "$#:$1"; cat "$WORLD/reply""#) + " {cursor}";
    reply(world, json!({ "cursor": "" }));
    world.crank(&[&["watch", "add", "ci", "--check", &check], flags].concat()).ok();
}

fn reply(world: &World, reply: Value) {
    world.write(world.root.join("reply"), reply.to_string());
}

pub fn with_events(seqs: &[u64]) -> Value {
    let events: Vec<Value> =
        seqs.iter().map(|seq| json!({ "seq": seq, "text": format!("news-{seq}") })).collect();
    json!({ "cursor": seqs.last(), "events": events })
}

fn finally(mut reply: Value) -> Value {
    reply["done"] = true.into();
    reply
}

pub fn tick_with(world: &World, answer: Value) {
    reply(world, answer);
    world.crank(&["tick"]).ok();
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

/// For an agent or a task's command: notes the events in its prompt, on one line of the mark `got`.
pub const NOTE_EVENTS: &str = r#"mark got "[$(grep -o 'news-[0-9]*' "$CRANK_PROMPT_FILE" | xargs)]""#;
