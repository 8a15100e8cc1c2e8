//! A fine-grained token, which may not read the check runs of a private repository.

use super::{Scene, assert_has};
use crate::support::github::{Fault, Reporter, Response};

fn opened(land: &str) -> Scene {
    let scene = Scene::opened(land);
    scene.github.data().hides_check_runs = true;
    scene
}

#[test]
fn the_jobs_are_read_through_actions_and_a_green_head_is_merged() {
    let scene = opened("auto_merge = true");
    scene.github.data().check(1, "lint", "SUCCESS");
    scene.github.data().check(1, "docs", "SUCCESS");
    scene.github.data().check(1, "test", "FAILURE");
    let wanted = ["`test` failed", "output of test", "Its annotations could not be read"];
    assert_has(&scene.next_round(), &wanted, &["lint"]);

    scene.github.data().review(1, "writer", "APPROVED", "", &[]);
    scene.github.data().check(1, "test", "FAILURE");
    scene.github.data().check(1, "test", "");
    assert_eq!(scene.tick(), "waiting-approval");
    scene.crank(&["why", "a"]).prints("its checks are running");
    scene.github.data().check(1, "test", "SUCCESS");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("merged", "closed"));
}

#[test]
fn a_failure_that_the_token_cannot_read_is_left_to_a_person() {
    let scene = opened("auto_merge = true");
    scene.github.data().approve(1);
    {
        let mut data = scene.github.data();
        let check = data.check(1, "coverage", "FAILURE");
        (check.reporter, check.is_required) = (Reporter::App, false);
    }
    assert_eq!((&*scene.tick(), scene.github.count("PUT")), ("waiting-approval", 0));
    scene.crank(&["why", "a"]).prints("a check failed that gh's token cannot read");
    scene.github.data().merge(1, "");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("merged", "closed"));
}

#[test]
fn without_actions_the_doctor_warns_and_githubs_verdict_decides() {
    let scene = opened("auto_merge = true");
    assert_eq!(scene.doctor("pull requests").unwrap().0, "ok");
    scene.github.data().hides_actions = true;
    let (status, detail) = scene.doctor("pull requests").unwrap();
    assert!(status == "warn" && detail.contains("read access to Actions"), "{status}: {detail}");
    scene.github.data().review(1, "writer", "APPROVED", "", &[]);
    scene.github.data().check(1, "test", "SUCCESS");
    assert_eq!(scene.tick(), "merged");
}

#[test]
fn the_doctor_fails_a_token_without_access_to_pull_requests() {
    let scene = Scene::new("");
    scene.github.fail("GET /pulls", Fault::Reply(Response::not_accessible()));
    let (status, detail) = scene.doctor("pull requests").unwrap();
    assert!(status == "fail" && detail.contains("write access to Pull requests"), "{status}: {detail}");
}
