//! A base that fails the check by itself.

use crate::support::World;
use crate::support::landing::{finish, wait_for_reason, world_with_queue};

const FAILS_WHILE_RED: &str =
    "[ ! -e red ] && [ ! -e \"$WORLD/red\" ] || { echo the base is at fault; false; }";

/// `a` and `b` have finished on a red base, and `c` was ready too late. `a` has had its attempts.
fn red_world(config: &str, make_red: &str) -> World {
    let work = "case $CRANK_TASK_ID$CRANK_ATTEMPT in
        a1) await b-began;; a2) grep -q 'also fails on the base' \"$1\" && mark told;; b1) mark b-began; await told;;
        fix2) git rm -q red;; esac";
    let world = world_with_queue(FAILS_WHILE_RED, config, work);
    world.sh(make_red).ok();
    world.add_unsupervised("a", "priority: 5");
    world.add_unsupervised("b", "priority: 5");
    world.add_unsupervised("c", "");
    [world.start_drain(), world.start_drain()].into_iter().for_each(|worker| drop(worker.wait()));
    assert_eq!(["a", "b", "c"].map(|id| world.phase(id)), ["failed", "queued", "ready"]);
    assert_eq!(world.marks("author").len(), 4);
    world
}

const COMMIT_RED: &str = "touch red; git add red; git commit -qm red";

fn notices(world: &World) -> Vec<String> {
    let alerts = world.alerts().into_iter().filter(|alert| alert["kind"] == "notice");
    alerts.map(|alert| alert["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_is_named_once_one_run_goes_on_and_the_rest_continue_after_the_fix() {
    for (mode, phase) in [("merge", "closed"), ("review", "review")] {
        let world = red_world(&format!("[land]\nunsupervised = '{mode}'"), COMMIT_RED);
        let notices_before = notices(&world);
        assert!(
            notices_before.len() == 1 && notices_before[0].contains("the base is at fault"),
            "{notices_before:?}"
        );
        for command in [&["why", "b"][..], &["why", "c"], &["tend"], &["digest"]] {
            world.crank(command).prints("the check fails on the base branch `main`");
        }
        world.sh("git rm -q red; git commit -qm fix").ok();
        world.drain().ok();
        assert_eq!(["b", "c"].map(|id| world.phase(id)), [phase; 2]);
        assert_eq!((world.marks("author").len(), world.marks("repair").len()), (5, 0));
        assert!(notices(&world).is_empty());
        assert!(!world.git(&["worktree", "list"]).contains("crank-base"));
    }
}

#[test]
fn a_cause_outside_the_repository_is_tried_again_by_itself() {
    let world = red_world("[limits]\npoll = '1s'\nremind = '1s'", "touch \"$WORLD/red\"");
    let _worker = world.start_worker();
    let checks = world.marks("checked").len();
    world.wait_until("the base has failed again", || world.marks("checked").len() > checks + 2);
    assert_eq!(notices(&world).len(), 1);
    world.sh("rm \"$WORLD/red\"").ok();
    world.crank(&["wait", "b", "c"]).ok();
    assert!(notices(&world).is_empty());
}

#[test]
fn a_task_that_a_person_starts_can_be_the_fix() {
    let world = red_world("[land]\nsupervised = 'merge'", COMMIT_RED);
    world.add_task("fix", "");
    world.crank(&["start", "fix"]).ok();
    world.crank(&["wait", "fix"]).ok();
    assert!(notices(&world).is_empty());
    world.drain().ok();
    assert_eq!(world.landed(), ["fix", "b", "c"]);
}

#[test]
fn crank_resume_lets_workers_claim_all_the_same() {
    let world = red_world("", COMMIT_RED);
    world.crank(&["resume"]).ok();
    assert!(notices(&world).is_empty());
    assert!(!world.crank(&["why", "c"]).ok().contains("fails on the base branch"));
}

#[test]
fn approved_work_waits_for_the_fix_and_keeps_its_approval() {
    let world = world_with_queue(FAILS_WHILE_RED, "[land]\nunsupervised = 'review'", "");
    world.add_unsupervised("a", "");
    world.drain().ok();
    world.sh(COMMIT_RED).ok();
    world.crank(&["land", "a"]).exits(4).says("fails on the base branch");
    wait_for_reason(&world, "a", "the check fails on the base branch `main`");
    world.sh("git rm -q red; git commit -qm fix").ok();
    world.crank(&["tick"]).ok();
    assert_eq!((world.landed().len(), world.marks("author").len(), world.marks("repair").len()), (1, 1, 0));
}

#[test]
fn a_flake_on_the_base_and_a_tasks_own_check_say_nothing_of_it() {
    let check = "[ $files != base ] && [ -e ok ] || { [ $files = base ] && ! mkdir \"$WORLD/flaked\"; }";
    let world = world_with_queue(check, "", "[ $CRANK_ATTEMPT = 1 ] || touch ok $CRANK_TASK_ID.own");
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "check: test -e b.own\ndepends_on: [a]");
    finish([world.start_drain()]);
    assert_eq!(world.marks("checked"), ["[a]", "[a]", "[]", "[]", "[a]"]);
    assert_eq!((world.landed().len(), world.alerts().len()), (2, 0));
}

#[test]
fn a_branch_from_a_base_that_has_been_fixed_since_is_not_blamed() {
    let fix = "(cd \"$WORLD/repo\"; git rm -q red; git -c committer.name=User commit -qm fix)";
    let world = world_with_queue(FAILS_WHILE_RED, "[land]\nunsupervised = 'review'", fix);
    world.sh(COMMIT_RED).ok();
    world.add_unsupervised("a", "");
    world.drain().ok();
    assert_eq!((world.phase("a"), world.marks("author").len()), ("review".into(), 1));
}

#[test]
fn a_fix_that_conflicts_with_the_branch_costs_no_attempt() {
    let work = "if [ $CRANK_ATTEMPT = 1 ]; then echo mine > README.md; await fixed
        else grep -q 'git merge main' \"$1\" && git merge -q -X ours --no-edit main; fi";
    let world = world_with_queue(
        FAILS_WHILE_RED,
        "[limits]\nmax_iterations = 1\n[land]\nunsupervised = 'review'",
        work,
    );
    world.sh(COMMIT_RED).ok();
    world.add_unsupervised("a", "");
    let worker = world.start_drain();
    world.wait_for_mark("author");
    world.sh("git rm -q red; echo fixed > README.md; git commit -qam fix; mark fixed").ok();
    finish([worker]);
    assert_eq!((world.phase("a"), world.marks("author").len()), ("review".into(), 2));
}
