//! Which checks count, and what the agent is told of one that has failed.

use super::{Scene, assert_has};
use crate::support::github::{Fault, Reporter, Response};

#[test]
fn a_failed_job_comes_with_its_annotations_and_the_end_of_its_log() {
    let scene = Scene::opened("");
    {
        let mut data = scene.github.data();
        let job = data.check(1, "test", "FAILURE");
        job.annotations = vec!["expected 2, found 1".to_owned()];
        job.output = (0..50_000).map(|at| format!("compiling unit {at}\n")).collect();
        job.output += "\x1b[31mtest adds FAILED\x1b[0m";
    }
    let prompt = scene.next_round();
    let wanted = [
        "### The check `test` failed",
        "Its annotations:\n\n```\nfile:1: failure: expected 2, found 1\n```",
        "compiling unit 49999\ntest adds FAILED\n##[error]Process completed with exit code 1.\n```",
    ];
    assert_has(&prompt, &wanted, &["unit 49000", "Cleaning up", "2026-01-02T", "\x1b"]);
    assert!(prompt.len() < 10_000, "{}", prompt.len());
}

#[test]
fn only_a_job_has_a_log_and_only_the_first_few_are_fetched() {
    let scene = Scene::opened("");
    scene.github.data().check(1, "coverage", "FAILURE").reporter = Reporter::App;
    scene.github.data().status(1, "deploy", "ERROR");
    for at in 0..6 {
        scene.github.data().check(1, &format!("job {at}"), "FAILURE");
    }
    let wanted = ["output of coverage", "`deploy` failed", "output of job 2", "`job 5` failed"];
    assert_has(&scene.next_round(), &wanted, &["output of job 3", "could not be read"]);
    assert_eq!(scene.github.count("GET /actions/jobs"), 3);
}

#[test]
fn a_log_is_waited_for_in_an_outage_but_not_for_ever() {
    let scene = Scene::opened("");
    scene.github.data().check(1, "test", "FAILURE");
    for _ in 0..3 {
        scene.github.fail("GET /log", Fault::Reply(Response::raw(503, "<html>")));
    }
    assert_eq!((&*scene.tick(), &*scene.tick()), ("waiting-approval", "waiting-approval"));
    assert_has(&scene.next_round(), &["`test` failed", "The end of its log could not be read", "503"], &[]);
}

#[test]
fn a_huge_log_is_given_up_at_once() {
    let scene = Scene::opened("");
    scene.github.data().check(1, "test", "FAILURE");
    scene.github.fail("GET /log", Fault::Reply(Response::text(&"output\n".repeat(10 << 20))));
    assert_has(&scene.next_round(), &["`test` failed", "could not be read", "over 64 MiB"], &[]);
}

#[test]
fn no_log_is_fetched_once_nothing_goes_back() {
    let scene = Scene::opened("max_rounds = 0");
    scene.github.data().check(1, "test", "FAILURE");
    scene.github.data().calls.clear();
    assert_eq!(scene.tick(), "blocked");
    assert_eq!(scene.github.data().calls, ["POST /graphql"]);
}

#[test]
fn only_the_newest_run_of_a_check_counts() {
    let scene = Scene::opened("auto_merge = true");
    scene.github.data().approve(1);
    for conclusion in ["SUCCESS", "FAILURE", "CANCELLED", ""] {
        scene.github.data().check(1, "test", conclusion);
    }
    assert_eq!(scene.tick(), "waiting-approval");
    scene.crank(&["why", "a"]).prints("its checks are running");
    scene.github.data().check(1, "test", "SUCCESS");
    assert_eq!((&*scene.tick(), &scene.status("a")["attempt"]), ("merged", &1.into()));
}
