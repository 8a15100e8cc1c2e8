//! The keys of the config and of a task file.

use std::fs;

use serde_json::Value;

use super::{Facts, assert_matches_listing, between, listed, project_file};
use crate::support::{Outcome, World};

/// What a tracker cannot do without.
const TRACKER: [&str; 7] = [
    "trackers.mine.label = 'crank'",
    "trackers.mine.verbs.blocked.label = 'blocked'",
    "trackers.mine.verbs.done.label = 'done'",
    "trackers.mine.verbs.failed.label = 'failed'",
    "trackers.mine.verbs.needs-decision.label = 'question'",
    "trackers.mine.verbs.paused.label = 'paused'",
    "trackers.mine.verbs.working.label = 'working'",
];

fn key_of(line: &str) -> &str {
    line.split_once(" = ").unwrap().0
}

/// Has crank read this line as the user's config, where every key is allowed.
fn load(world: &World, line: &str) -> Outcome {
    let mut config = vec![line];
    if line.starts_with("trackers.") {
        config.extend(TRACKER.iter().filter(|needed| key_of(needed) != key_of(line)));
    }
    if line.starts_with("runners.") && key_of(line) != "runners.mine.command" {
        config.push("runners.mine.command = ['sh']");
    }
    world.write(world.home().join(".crank/config.toml"), config.join("\n"));
    world.crank(&["tmux", "--mode", "unsupervised", "--dry-run"])
}

/// The words that an error offers in place of a wrong key or value.
fn offered(error: &str) -> Vec<String> {
    if let Some(words) = between(error, "(allowed: ", ")") {
        return words.split(", ").map(str::to_owned).collect();
    }
    let keys = between(error, ", expected ", "\n").unwrap_or_default();
    keys.split('`').skip(1).step_by(2).map(str::to_owned).collect()
}

#[test]
fn every_config_key_is_still_accepted() {
    let world = World::new();
    let listed = listed("config");
    let mut observed: Facts =
        listed.iter().filter(|line| load(&world, line).code == Some(0)).cloned().collect();
    for key in listed.iter().map(|line| key_of(line)) {
        let error = load(&world, &format!("{key} = 'no such word'")).stderr;
        observed.extend(offered(&error).iter().map(|word| format!("{key} = '{word}'")));
    }
    assert_matches_listing("config", &observed);
}

#[test]
fn every_config_key_is_listed() {
    let world = World::new();
    let listed = listed("config");
    let mut tables = Facts::from([String::new()]);
    for key in listed.iter().map(|line| key_of(line)) {
        tables.extend(key.match_indices('.').map(|(at, _)| key[..=at].to_owned()));
    }
    // The keys of these are names that the user chooses.
    for table in tables.iter().filter(|table| !["agents.", "runners.", "trackers."].contains(&table.as_str()))
    {
        let error = load(&world, &format!("{table}no_such_key = 1")).exits(1).stderr;
        let keys = offered(&error);
        assert!(!keys.is_empty(), "{error}");
        for key in keys.iter().map(|key| format!("{table}{key}")) {
            let is_listed =
                listed.iter().any(|line| key_of(line) == key) || tables.contains(&format!("{key}."));
            assert!(is_listed, "config.txt needs a line `{key} = ` with a sample value");
        }
    }
}

/// A field of `task show` for a task with these keys, or else of its step in a dry run with two workers.
fn field_of_task(world: &World, keys: &str, field: &str) -> Value {
    let mut frontmatter = keys.to_owned();
    if !keys.starts_with("supervision:") {
        frontmatter += "\nsupervision: unsupervised";
    }
    world.write(".crank/sample.md", format!("---\n{frontmatter}\n---\nDo it.\n"));
    if let Some(value) = world.json(&["task", "show", "sample"]).get(field) {
        return value.clone();
    }
    let plan = world.json(&["tmux", "--mode", "unsupervised", "-c", "2", "--dry-run"]);
    let steps = plan["steps"].as_array().unwrap();
    let Some(at) = steps.iter().position(|step| step["task_id"] == "sample") else { return Value::Null };
    if field == "position" {
        return Value::from(at + 1);
    }
    steps[at][field].clone()
}

/// A line is `KEY: VALUE => FIELD JSON`. crank keeps keys that it does not know, so only an effect proves one.
#[test]
fn every_task_key_still_has_its_effect() {
    let world = World::new();
    world.script("bin/codex", "");
    world.add_unsupervised("other", "created: 2020-06-01\ntouches: [src/**]");
    let mut observed = Facts::new();
    for line in listed("task-keys") {
        let (keys, effect) = line.split_once(" => ").unwrap();
        let (field, _) = effect.split_once(' ').unwrap();
        observed.insert(format!("{keys} => {field} {}", field_of_task(&world, keys, field)));
    }
    assert_matches_listing("task-keys", &observed);
}

#[test]
fn every_task_key_in_the_manual_is_listed() {
    let page = fs::read_to_string(project_file("docs/tasks.md")).unwrap();
    let table = between(&page, "| Key | Value | Default |\n", "\n\n").unwrap();
    let listed = listed("task-keys");
    for row in table.lines() {
        for key in row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2) {
            let is_listed = listed.iter().any(|line| line.starts_with(&format!("{key}: ")));
            assert!(is_listed, "task-keys.txt needs a line for `{key}`");
        }
    }
}
