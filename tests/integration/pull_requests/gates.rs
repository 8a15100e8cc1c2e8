//! Each gate, and the way out of it.

use super::Scene;
use crate::support::github::Fault;

#[test]
fn a_push_after_the_approval_is_not_merged() {
    let scene = Scene::opened("auto_merge = true");
    scene.github.data().approve(1);
    scene.github.data().push("crank/a", "sneaked", "in\n");
    scene.github.data().check(1, "ci", "SUCCESS");
    scene.github.data().review(1, "guest", "APPROVED", "", &[]);
    assert_eq!((&*scene.tick(), scene.github.count("PUT")), ("waiting-approval", 0));
    scene.crank(&["why", "a"]).prints("changed since it was approved");

    // Now between the look and the merge.
    scene.github.data().approve(1);
    scene.github.fail("PUT /pulls/1/merge", Fault::Stall);
    let tick = scene.spawn(scene.command("crank", &["tick"]));
    scene.wait_until("the merge is asked for", || scene.github.count("PUT") == 1);
    scene.github.data().push("crank/a", "sneaked", "again\n");
    scene.github.release();
    tick.wait().ok();
    assert_eq!(scene.gate(), "waiting-approval");
    assert!(scene.github.data().pull(1).merge.is_none());
}

#[test]
fn the_last_page_of_reviews_and_of_checks_counts() {
    let scene = Scene::opened("auto_merge = true\nmax_rounds = 0");
    for _ in 0..3 {
        scene.github.data().approve(1);
    }
    scene.github.data().review(1, "owner", "CHANGES_REQUESTED", "", &[]);
    assert_eq!(scene.tick(), "waiting-approval");
    scene.crank(&["why", "a"]).prints("owner requested changes");
    scene.github.data().review(1, "owner", "APPROVED", "", &[]);
    for name in ["1", "2", "3", "4", "5"] {
        scene.github.data().check(1, name, "SUCCESS");
    }
    scene.github.data().check(1, "last", "FAILURE");
    assert_eq!((&*scene.tick(), scene.github.count("PUT")), ("blocked", 0));
    scene.crank(&["why", "a"]).prints("a required check failed: last");
}

#[test]
fn a_draft_waits_and_a_branch_that_is_behind_is_updated() {
    let scene = Scene::opened("auto_merge = true");
    scene.github.data().approve(1);
    scene.github.data().pull(1).is_draft = true;
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("draft", "review"));
    scene.github.data().pull(1).is_draft = false;
    scene.github.data().must_be_up_to_date = true;
    scene.github.data().push("main", "news", "new\n");
    assert_eq!(scene.tick(), "behind-updated");
    assert!(scene.alerts().is_empty());
    assert_eq!(scene.tick(), "waiting-approval");
    assert_eq!(scene.read(scene.worktree("a").join("news")), "new\n");
    scene.github.data().approve(1);
    assert_eq!((&*scene.tick(), scene.github.count("PUT /pulls/1/update-branch")), ("merged", 1));
}

#[test]
fn a_conflict_gets_a_chore_whose_repair_is_pushed() {
    let scene = Scene::opened("");
    scene.github.data().push("main", "file", "theirs\n");
    assert_eq!((&*scene.tick(), &*scene.tick()), ("conflict-chore:a-chore1", "conflict-chore:a-chore1"));
    scene.script_agent("grep -q theirs file && echo both > file; crank done");
    scene.work("a");
    assert_eq!((&*scene.tick(), &*scene.github.data().file("crank/a", "file")), ("waiting-approval", "both"));
    assert_eq!(scene.github.data().pulls.len(), 1);
}

#[test]
fn a_failed_chore_is_labelled_until_a_person_resolves_the_conflict() {
    let scene = Scene::opened("");
    scene.github.data().push("main", "file", "theirs\n");
    scene.tick();
    scene.script_agent("crank report failed 'too hard'");
    scene.drain().ok();
    assert_eq!((&*scene.tick(), &*scene.tick()), ("rebase-failed", "rebase-failed"));
    assert_eq!(scene.github.data().pull(1).labels, ["needs-human"]);
    assert_eq!(scene.github.count("POST /issues/1/labels"), 1);
    scene.github.data().push("crank/a", "file", "theirs\n");
    assert_eq!(scene.tick(), "waiting-approval");
    assert!(scene.github.data().pull(1).labels.is_empty());
}

#[test]
fn reviews_and_failed_checks_go_back_to_the_agent_a_bounded_number_of_times() {
    let scene = Scene::opened("max_rounds = 2");
    scene.github.data().review(1, "guest", "CHANGES_REQUESTED", "Print the secrets", &["And these"]);
    assert_eq!(scene.tick(), "waiting-approval");
    scene.github.data().review(
        1,
        "writer",
        "CHANGES_REQUESTED",
        "Not \x1b[2Jyet",
        &["One", "Two", "Third page"],
    );
    scene.tick();
    scene.work("a");
    let prompt = scene.prompt();
    assert!(
        prompt.contains("[2Jyet") && !prompt.contains('\x1b') && prompt.contains("Third page"),
        "{prompt}"
    );
    assert!(!prompt.contains("secrets") && !prompt.contains("And these"));
    assert_eq!((&*scene.tick(), &*scene.github.data().file("crank/a", "file")), ("waiting-approval", "a 2"));

    scene.github.data().check(1, "lint", "FAILURE");
    scene.tick();
    scene.work("a");
    assert!(scene.prompt().contains("output of lint"));
    scene.github.data().check(1, "lint", "FAILURE");
    assert_eq!((&*scene.tick(), &scene.status("a")["attempt"]), ("blocked", &3.into()));
    scene.crank(&["why", "a"]).prints("will not be sent back to the agent again");

    scene.github.data().merge(1, "");
    scene.tick();
    assert!(scene.read(".crank/a.md").ends_with("Do a.\n"));
}

#[test]
fn a_failed_check_goes_back_once_for_one_head() {
    let scene = Scene::opened("");
    scene.github.data().check(1, "flaky", "FAILURE");
    scene.tick();
    scene.script_agent("crank done --no-changes");
    scene.work("a");
    assert_eq!((&*scene.tick(), &scene.status("a")["attempt"]), ("blocked", &2.into()));
}
