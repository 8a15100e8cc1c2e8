//! Plans, the drafts that agents file, and what one task hands to the next.

mod follow_ups;
mod handover;
mod planning;

use crate::support::World;

/// The id and phase of each unfinished task, sorted.
fn phases(world: &World) -> String {
    let rows = world.json(&["list"]);
    let row = |row: &serde_json::Value| {
        format!("{} {}", row["id"].as_str().unwrap(), row["phase"].as_str().unwrap())
    };
    let mut rows: Vec<String> = rows.as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows.join(", ")
}
