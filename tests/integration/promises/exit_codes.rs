//! Exit codes, and the ways to call a command that its help does not show.
//!
//! A line is a code and a shell command. Commands before a `&&` set the scene, and must succeed.

use std::fs;

use super::{Facts, assert_matches_listing, listed, project_file};
use crate::support::World;

/// Only `good` can be claimed without being named.
fn world_with_tasks() -> World {
    let world = World::new();
    world.add_command("good", "touch good", "labels: [docs, easy]");
    world.add_task("manual", "");
    world.add_task("waiting", "depends_on: [manual]");
    world.add_task("closed", "status: closed");
    world
}

fn exit_code(script: &str) -> Option<i32> {
    let world = world_with_tasks();
    if let Some(command) = script.strip_suffix(" # and Escape is pressed") {
        let terminal = world.terminal(&format!("{command}; echo $? > \"$WORLD/marks/code\"; cat"));
        terminal.wait_for("Task manual");
        terminal.press(&["Escape"]);
        return world.wait_for_mark("code").parse().ok();
    }
    let (scene, command) = script.rsplit_once(" && ").unwrap_or(("true", script));
    world.sh(scene).ok();
    world.sh(command).code
}

#[test]
fn every_listed_call_still_exits_with_its_code() {
    let mut observed = Facts::new();
    for line in listed("exit-codes") {
        let (_, script) = line.split_once(' ').unwrap();
        observed.extend(exit_code(script).map(|code| format!("{code} {script}")));
    }
    assert_matches_listing("exit-codes", &observed);
}

#[test]
fn every_exit_code_in_the_manual_is_listed() {
    let page = fs::read_to_string(project_file("docs/scripting.md")).unwrap();
    let row = regex_lite::Regex::new(r"(?m)^\| (\d+) \|").unwrap();
    let documented: Facts = row.captures_iter(&page).map(|row| row[1].to_owned()).collect();
    let provoked: Facts =
        listed("exit-codes").iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
    assert_eq!(documented, provoked, "exit-codes.txt needs a call for each code");
}
