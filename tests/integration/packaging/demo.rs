//! `crank demo`.

use crate::support::World;

#[test]
fn the_demo_lands_everything_and_leaves_the_user_alone() {
    let world = World::without_repository("anywhere");
    world.tmux(&["new-session", "-d", "-s", "mine"]);
    world
        .crank(&["demo"])
        .exits(0)
        .says("no account")
        .prints("Add a report of all the figures")
        .prints("All 6 tasks landed");
    assert_eq!(world.panes("#{session_name}"), ["mine"]);
    assert!(!world.home().join(".crank").exists());
}

#[test]
fn the_demo_fails_if_its_agent_does() {
    let world = World::without_repository("anywhere");
    world.configure("");
    world
        .sh("TMPDIR=$WORLD crank demo --agent fake")
        .exits(1)
        .says("6 of 6 tasks did not land")
        .prints("no script");
}
