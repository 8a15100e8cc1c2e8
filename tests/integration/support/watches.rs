//! The watch `ci`, whose check prints what the test has put into a file.

use serde_json::{Value, json};

use super::World;

pub fn add_watch(world: &World, flags: &[&str]) {
    let check = world.script("check", r#"mark cursors "$#:$1"; cat "$WORLD/reply""#) + " {cursor}";
    reply(world, json!({ "cursor": "" }));
    world.crank(&[&["watch", "add", "ci", "--check", &check], flags].concat()).ok();
}

pub fn reply(world: &World, reply: Value) {
    world.write(world.root.join("reply"), reply.to_string());
}

pub fn with_events(seqs: &[u64]) -> Value {
    let events: Vec<Value> =
        seqs.iter().map(|seq| json!({ "seq": seq, "text": format!("news-{seq}") })).collect();
    json!({ "cursor": seqs.last(), "events": events })
}

pub fn tick_with(world: &World, answer: Value) {
    reply(world, answer);
    world.crank(&["tick"]).ok();
}

/// For an agent or a task's command: notes the events in its prompt, on one line of the mark `got`.
pub const NOTE_EVENTS: &str = r#"mark got "[$(grep -o 'news-[0-9]*' "$CRANK_PROMPT_FILE" | xargs)]""#;
