//! A task's own proof.

use crate::support::{World, landing::world_with_agent};

fn world_with_accept(accept: &str, agent: &str) -> World {
    let world = world_with_agent("check = 'true'", &format!("mark ran; {agent}"));
    world.add_unsupervised(
        "a",
        &format!("accept: {}", world.script("accept", &format!("mark tried; {accept}"))),
    );
    world
}

#[test]
fn it_fails_on_the_base_goes_back_to_the_agent_while_it_fails_and_then_lands() {
    let world = world_with_accept(
        "touch litter; ls feature",
        r#"touch work; ! grep -q 'the accept .* failed' "$1" || touch feature"#,
    );
    world.drain().ok();
    assert_eq!((world.marks("ran").len(), world.marks("tried").len()), (2, 4));
    assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), "feature\nwork");
    assert_eq!(world.json(&["why", "a"])["accept"]["result"], "passed");
}

#[test]
fn it_adds_to_the_check() {
    let world = world_with_accept("test -e feature", "touch feature");
    world.configure("check = 'test ! -e feature'");
    world.drain().exits(1);
    assert!(world.landed().is_empty());
}

#[test]
fn one_that_passes_on_the_base_proves_nothing() {
    let world = world_with_accept("true", "touch work");
    world.drain().ok();
    world
        .crank(&["why", "a"])
        .prints("a needs review")
        .prints("already passes on the base branch, so it proves nothing");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.json(&["digest"])["landed"][0]["accept"]["result"], "passes-on-base");
}

#[test]
fn one_that_is_given_later_is_tried_on_the_base_and_not_on_the_work() {
    for (accept, phase) in [("test -e feature", "closed"), ("test -e README.md", "review")] {
        let world = world_with_agent(
            "check = 'true'",
            "touch feature; [ $CRANK_ATTEMPT != 1 ] || exec crank report blocked why",
        );
        world.drain().ok();
        world.crank(&["task", "set", "a", "accept", accept]).ok();
        world.crank(&["answer", "a", "go on"]).ok();
        world.drain().ok();
        assert_eq!(world.phase("a"), phase);
    }
}

#[test]
fn it_must_pass_on_the_merged_tree_too() {
    let world = world_with_accept(
        "test -e feature -a ! -e rival",
        "touch feature; [ $CRANK_ROLE = repair ] || await moved",
    );
    let worker = world.start_drain();
    world.wait_for_mark("ran");
    world.sh("touch rival; git add rival; git commit -qm rival; mark moved").ok();
    worker.wait();
    assert_eq!(world.status("a")["gate"], "rebase-failed");
}

#[test]
fn a_retry_on_a_newer_base_tries_it_there_again() {
    let world =
        world_with_accept("test -e feature", "touch work; [ -e feature ] || exec crank report failed stuck");
    world.drain().exits(1);
    world.sh("touch feature; git add feature; git commit -qm feature; crank retry a").ok();
    world.drain().ok();
    world.crank(&["why", "a"]).prints("a needs review").prints("proves nothing");
}
