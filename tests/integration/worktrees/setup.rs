//! What `setup` and the checkout write, which is not a task's work.

use crate::support::{World, landing::world_with_agent};

fn landed_paths(world: &World) -> String {
    world.git(&["diff", "--name-only", "main~", "main", "--", ".", ":!.crank"])
}

fn world_with_messy_setup(agent: &str) -> World {
    let config = "setup = 'echo rewritten > deps.lock; echo made > generated'\ncheck = 'test -e generated'";
    let world = world_with_agent(config, agent);
    world.write("deps.lock", "one\n");
    world.commit_all();
    world
}

#[test]
fn what_setup_wrote_does_not_land_even_if_the_agent_adds_everything() {
    let world = world_with_messy_setup("touch a; git add -A; git commit -qm a; touch b");
    world.drain().ok();
    assert_eq!(landed_paths(&world), "a\nb");
    world.crank(&["logs", "a"]).prints("`setup` changed deps.lock").prints("`setup` left generated");
}

#[test]
fn the_agents_edits_of_those_files_land() {
    let world = world_with_messy_setup("echo two >> deps.lock; echo edited >> generated");
    world.drain().ok();
    assert_eq!(landed_paths(&world), "deps.lock\ngenerated");
    assert_eq!(world.git(&["show", "main:deps.lock"]), "one\ntwo");
}

#[test]
fn a_file_that_differs_as_soon_as_it_is_checked_out_does_not_land() {
    let world = world_with_agent("check = 'true'", "touch a");
    world.write("windows.txt", "one\r\n");
    world.commit_all();
    world.write(".gitattributes", "*.txt text\n");
    world.sh("git add .gitattributes; git commit -qm attributes").ok();
    world.drain().ok();
    assert_eq!(landed_paths(&world), "a");
}

#[test]
fn a_server_that_setup_leaves_is_ended_and_the_log_says_where_it_belongs() {
    let world = world_with_agent("setup = 'sleep 999 >/dev/null 2>&1 &'\ncheck = 'true'", "touch a");
    world.drain().ok();
    world.crank(&["logs", "a"]).prints("start a database in `services`");
}

#[test]
fn a_hook_that_adds_everything_does_not_add_them_and_the_agent_is_told_of_them() {
    let world = world_with_messy_setup("grep -q 'setup wrote generated' \"$1\" && touch a");
    world.write_script(".git/hooks/pre-commit", "git add -A");
    world.drain().ok();
    assert_eq!(landed_paths(&world), "a");
}

#[test]
fn the_log_of_a_service_does_not_land() {
    let world = world_with_agent(
        "services = 'echo up > server.log'\ncheck = 'true'",
        "touch a; echo request >> server.log",
    );
    world.drain().ok();
    assert_eq!(landed_paths(&world), "a");
}
