//! `auto_merge` under a repository's own rules: its merge methods and its merge queue.

use super::Scene;
use crate::support::github::{Fault, Response};

const ENQUEUE: &str = "POST /graphql mutation";

fn approved(land: &str) -> Scene {
    let scene = Scene::opened(&format!("auto_merge = true\n{land}"));
    scene.github.data().approve(1);
    scene
}

fn approved_with_queue() -> Scene {
    let scene = approved("");
    scene.github.data().has_merge_queue = true;
    scene
}

#[test]
fn without_squash_the_first_allowed_method_is_used() {
    for (forbidden, used, parents) in [(&["squash"][..], "`merge`", 2), (&["squash", "merge"], "`rebase`", 1)]
    {
        let scene = approved("");
        scene.github.data().forbidden_methods = forbidden.to_vec();
        let (status, detail) = scene.doctor("pull requests").unwrap();
        assert!(status == "warn" && detail.ends_with(used), "{status}: {detail}");
        assert_eq!((&*scene.tick(), &*scene.phase("a"), &*scene.read("file")), ("merged", "closed", "a 1\n"));
        assert_eq!(scene.git(&["rev-parse", "main^@"]).lines().count(), parents);
        scene.crank(&["diff", "a"]).prints("+a 1");
        scene.crank(&["undo", "a"]).ok();
        assert!(!scene.repo.join("file").exists());
    }
}

#[test]
fn a_chosen_method_that_is_forbidden_blocks_with_the_fix() {
    let scene = approved("merge_method = 'rebase'");
    scene.github.data().forbidden_methods = vec!["rebase"];
    assert_eq!(scene.doctor("pull requests").unwrap().0, "fail");
    assert_eq!((&*scene.tick(), scene.github.count("PUT")), ("blocked", 1));
    scene.crank(&["why", "a"]).prints("change `merge_method`");
}

#[test]
fn an_approved_head_joins_the_merge_queue_and_waits_there_quietly() {
    let scene = approved_with_queue();
    scene.tick();
    assert!(scene.github.data().pull(1).is_queued);
    scene.github.data().review(1, "owner", "COMMENTED", "Nice", &[]);
    assert_eq!((&*scene.tick(), scene.alerts().len()), ("waiting-approval", 0));
    scene.crank(&["why", "a"]).prints("it is in the merge queue");
    scene.github.data().merge(1, "");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("merged", "closed"));
    assert_eq!((scene.github.count(ENQUEUE), scene.github.count("PUT")), (1, 0));
}

#[test]
fn a_head_that_has_left_the_queue_does_not_join_it_again_but_the_next_does() {
    let scene = approved_with_queue();
    scene.github.fail(ENQUEUE, Fault::LostReply);
    scene.tick();
    scene.tick();
    scene.github.data().dequeue(1, "manual");
    assert_eq!((&*scene.tick(), &*scene.tick(), scene.github.count(ENQUEUE)), ("blocked", "blocked", 1));
    assert!(scene.alerts()[0]["message"].as_str().unwrap().contains("removed from the merge queue: manual"));

    scene.crank(&["answer", "a", "Try another way"]).ok();
    scene.work("a");
    assert_eq!((&*scene.tick(), scene.github.count(ENQUEUE)), ("waiting-approval", 1));
    scene.github.data().approve(1);
    scene.tick();
    assert!(scene.github.data().pull(1).is_queued);
}

#[test]
fn the_queue_takes_only_the_approved_head_and_its_refusal_is_told() {
    let scene = approved_with_queue();
    let refusal = Response::not_enqueued("Pull request Required workflow 'CI' is not satisfied");
    scene.github.fail(ENQUEUE, Fault::Reply(refusal));
    assert_eq!(scene.tick(), "blocked");
    scene.crank(&["why", "a"]).prints("Required workflow");

    scene.github.fail(ENQUEUE, Fault::Stall);
    let tick = scene.spawn(scene.command("crank", &["tick"]));
    scene.wait_until("it asks to join", || scene.github.count(ENQUEUE) == 2);
    scene.github.data().push("crank/a", "sneaked", "in\n");
    scene.github.release();
    tick.wait().ok();
    scene.crank(&["why", "a"]).prints("changed since it was approved");
    assert!(!scene.github.data().pull(1).is_queued);
}

#[test]
fn a_queue_that_the_token_is_not_told_of_is_joined_too() {
    let scene = approved_with_queue();
    scene.github.data().hides_merge_queue = true;
    assert_eq!(scene.tick(), "waiting-approval");
    assert!(scene.github.data().pull(1).is_queued);
}

#[test]
fn nobody_is_asked_to_merge_what_a_person_has_queued() {
    let scene = Scene::opened("");
    scene.github.data().approve(1);
    scene.github.data().has_merge_queue = true;
    scene.tick();
    assert_eq!((scene.alerts().len(), scene.github.count(ENQUEUE)), (1, 0));
    scene.github.data().pull(1).is_queued = true;
    scene.tick();
    assert!(scene.alerts().is_empty());
}
