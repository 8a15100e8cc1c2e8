//! Work that passes its check, and yet must not be taken for done without a person.

use crate::support::World;
use crate::support::landing::{set_signing_broken, world_with_agent};

#[track_caller]
fn assert_waits(world: &World, gate: &str, reason: &str) {
    world.crank(&["why", "a"]).prints(reason);
    assert_eq!((&*world.phase("a"), &world.status("a")["gate"]), ("review", &gate.into()));
    assert!(world.landed().is_empty());
}

#[test]
fn a_repair_that_drops_the_work_lands_nothing_and_loses_nothing() {
    let world = world_with_agent(
        "check = 'true'",
        "if [ $CRANK_LANE = chore ]; then git reset -q --hard main
         else echo mine > README.md; user 'echo theirs > README.md; git commit -qam theirs'; fi",
    );
    world.drain().ok();
    assert_waits(&world, "waiting-approval", "has left nothing of its work");
    let saved = world.git(&["for-each-ref", "--format=%(refname)", "refs/crank/rescue/*/before-repair-*"]);
    assert_eq!(world.git(&["show", &format!("{saved}:README.md")]), "mine");
}

#[test]
fn a_branch_that_is_gone_is_not_taken_for_one_with_no_changes() {
    let world = world_with_agent("", "touch work");
    world.drain().ok();
    world.git(&["worktree", "remove", world.worktree("a").to_str().unwrap()]);
    world.git(&["branch", "--move", "crank/a", "later"]);
    world.crank(&["land", "a"]).exits(4);
    assert_waits(&world, "blocked", "its branch crank/a are gone");
    world.git(&["branch", "--move", "later", "crank/a"]);
    world.crank(&["land", "a"]).ok();
    assert!(world.repo.join("work").exists());
}

#[test]
fn an_approval_does_not_cover_a_later_attempt() {
    let world = world_with_agent(
        "check = 'test -e second'\n[land]\nunsupervised = 'review'",
        "touch first; [ $CRANK_ATTEMPT = 1 ] || touch second",
    );
    set_signing_broken(&world, true);
    let _worker = world.start_worker();
    world.wait_for_phase("a", "review");
    set_signing_broken(&world, false);
    world.crank(&["land", "a"]).ok();
    world.wait_until("the second attempt is over", || ["review", "closed"].contains(&&*world.phase("a")));
    assert_waits(&world, "waiting-approval", "ready for your review");
}

#[test]
fn what_setup_wrote_is_not_the_agents_work() {
    let config = "check = 'true'\nsetup = 'echo locked > README.md'";
    let idle = world_with_agent(config, "");
    idle.drain().ok();
    assert_waits(&idle, "waiting-approval", "changed nothing");
    let busy = world_with_agent(config, "touch work");
    busy.drain().ok();
    assert_eq!(busy.landed(), ["a"]);
}

#[test]
fn a_copied_file_does_not_land_when_the_branch_stops_ignoring_it() {
    let in_a_repair = "if [ $CRANK_LANE = chore ]; then echo build > .gitignore; echo both > README.md
        else echo mine > README.md; user 'echo theirs > README.md; git commit -qam theirs'; fi";
    for script in ["echo build > .gitignore", in_a_repair] {
        let world = world_with_agent("check = 'true'\ncopy = ['.env', 'keys', 'config/**']", script);
        world.sh("printf '.env\\nkeys/\\nlocal\\n' > .gitignore; mkdir keys config").ok();
        world.sh("touch .env keys/one config/local config/shared").ok();
        world.commit_all();
        world.drain().ok();
        assert_waits(&world, "waiting-approval", "it commits .env, config/local, keys/one");
    }
}

#[test]
fn a_task_that_was_cancelled_in_its_file_does_not_land() {
    let cancel = r#"printf -- '---\nstatus: cancelled\n---\n' > "$CRANK_TASK_FILE"; touch work"#;
    let world = world_with_agent("check = 'true'", cancel);
    world.drain().ok();
    assert_waits(&world, "waiting-approval", "status: cancelled");
}

#[test]
fn a_push_publishes_neither_conflict_markers_nor_what_was_taken_off_the_base() {
    let cases = [
        ("echo '<<<<<<< a' > work", "conflict markers"),
        ("touch work; user 'git reset -q --hard HEAD~'", "git rebase --onto main"),
    ];
    for (script, reason) in cases {
        let world = world_with_agent("check = 'true'\n[land]\nunsupervised = 'pr'", script);
        world.commit_all();
        world.drain().ok();
        assert_waits(&world, "waiting-approval", reason);
    }
}
