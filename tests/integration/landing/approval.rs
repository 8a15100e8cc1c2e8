//! An approval covers one tree, and the reasons that were listed for it.

use crate::support::World;
use crate::support::landing::{set_signing_broken, world_with_agent};

const REVIEW: &str = "check = 'true'\n[land]\nunsupervised = 'review'";
const RISKY: &str = "echo '# loosened' >> .crank/config.toml; echo '<<<<<<< ours' > work";
const PROTECTED: &str = "it changes protected files: .crank/config.toml";
const MARKERS: &str = "it adds conflict markers to work";

/// Rewrites a run that waits for review as format 1 first had it, with one reason in words.
fn store_as_first_release(world: &World, listed: &str) {
    let id = world.status("a")["run"].as_str().unwrap().to_owned();
    let record = world.state_dir().join("runs/work/active").join(id).join("run.json");
    let mut run: serde_json::Value = serde_json::from_str(&world.read(&record)).unwrap();
    run.as_object_mut().unwrap().retain(|key, _| key != "review_reasons" && key != "approved_tree");
    run["hold"]["reason"] = listed.into();
    world.write(&record, run.to_string());
}

#[test]
fn trying_again_after_a_failed_commit_approves_nothing() {
    let world = world_with_agent("check = 'true'", RISKY);
    set_signing_broken(&world, true);
    world.drain().ok();
    assert_eq!(world.status("a")["gate"], "blocked");
    set_signing_broken(&world, false);
    world.crank(&["land", "a"]).exits(4).says(PROTECTED).says(MARKERS);
    assert!(world.landed().is_empty());
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn every_reason_is_shown_at_once() {
    let cases =
        [(REVIEW, "ready for your review"), ("", "no `check`"), ("[land]\nunsupervised = 'pr'", MARKERS)];
    for (config, other) in cases {
        let world = world_with_agent(config, RISKY);
        world.drain().ok();
        world.crank(&["why", "a"]).prints(PROTECTED).prints(MARKERS).prints(other);
        let alert = world.alerts()[0]["message"].to_string();
        assert!([PROTECTED, MARKERS, other].iter().all(|reason| alert.contains(reason)), "{alert}");
    }
}

#[test]
fn a_reason_that_arises_during_review_is_shown_before_it_lands() {
    let world = world_with_agent(REVIEW, "touch work");
    world.drain().ok();
    world.write(world.worktree("a").join("work"), "<<<<<<< ours\n");
    world.crank(&["land", "a"]).exits(4).says(MARKERS);
    world.write(world.worktree("a").join("work"), "fixed\n");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.read("work"), "fixed\n");
}

#[test]
fn a_blocked_landing_keeps_its_approval_only_for_the_same_tree() {
    for (is_old, is_edited) in [(false, false), (false, true), (true, false), (true, true)] {
        let world = world_with_agent(REVIEW, "echo seen > work");
        world.drain().ok();
        if is_old {
            store_as_first_release(&world, "done, and ready for your review");
        }
        world.write("work", "in the way\n");
        world.crank(&["land", "a"]).exits(4);
        if is_edited {
            world.write(world.worktree("a").join("work"), "unseen\n");
        }
        std::fs::remove_file(world.repo.join("work")).unwrap();
        world.crank(&["tick"]).ok();
        assert_eq!(world.phase("a"), if is_edited { "review" } else { "closed" });
        assert_eq!(world.read_if_present("work").is_some(), !is_edited);
    }
}

#[test]
fn what_the_first_release_listed_is_approved_and_nothing_else() {
    for (listed, code) in [(PROTECTED, 0), ("done, and ready for your review", 4)] {
        let world = world_with_agent(REVIEW, "echo '# loosened' >> .crank/config.toml");
        world.drain().ok();
        store_as_first_release(&world, listed);
        world.crank(&["land", "a"]).exits(code);
    }
}

#[test]
fn what_appears_in_a_blocked_worktree_is_judged_too() {
    let world = world_with_agent("check = 'true'", "echo seen > work");
    world.write("work", "in the way\n");
    world.drain().ok();
    let nest = "git init -q inner && git -C inner commit -q --allow-empty -m inner";
    world.sh(&format!("rm work && cd '{}' && {nest}", world.worktree("a").display())).ok();
    world.crank(&["land", "a"]).exits(4).says("work inside inner");
}

#[test]
fn an_edit_made_while_a_repair_is_queued_is_not_approved() {
    let repair = "[ $CRANK_LANE = work ] || git checkout -q --ours README.md";
    let world = world_with_agent("check = 'true'", &format!("{repair}; echo a > README.md; touch .crank/x"));
    world.drain().ok();
    world.sh("echo user > README.md; git commit -qam user; crank pause").ok();
    let _worker = world.start_worker();
    world.wait_until("the worker has started", || world.json(&["tend"])["facts"]["workers"] == 1);
    world.crank(&["land", "a"]).ok();
    world.write(world.worktree("a").join(".crank/x"), "unseen\n");
    world.crank(&["resume"]).ok();
    world.wait_until("the repair is over", || ["review", "closed"].contains(&&*world.phase("a")));
    world.crank(&["why", "a"]).prints("protected files: .crank/x");
}
