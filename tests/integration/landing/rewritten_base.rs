//! The user resets, amends or rebases the base under a task. Only the task's own changes land.

use crate::support::World;
use crate::support::landing::world_with_agent;

const RESET: &str = "user 'git reset -q --hard HEAD~'";
const REWORD: &str = "user 'touch more; git add more; git commit -q --amend -m reworded'";

/// The task starts from a commit that adds `last`.
fn drained(config: &str, script: &str) -> World {
    let world = world_with_agent(config, script);
    world.write("last", "the user's\n");
    world.commit_all();
    world.drain().ok();
    world
}

fn landed_changes(world: &World) -> String {
    assert_eq!(world.landed(), ["a"]);
    world.git(&["show", "--format=", "--name-status", "main", "--", ":!.crank"])
}

#[test]
fn a_commit_that_was_taken_off_does_not_come_back() {
    let world = drained("check = 'true'", &format!("touch work; {RESET}"));
    assert_eq!(landed_changes(&world), "A\twork");
}

#[test]
fn a_commit_that_is_taken_off_during_review_does_not_come_back() {
    let world = drained("", "touch work");
    world.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    let diff = world.crank(&["diff", "a"]).ok();
    assert!(diff.contains("work") && !diff.contains("last"), "{diff}");
    world.crank(&["land", "a"]).ok();
    assert_eq!(landed_changes(&world), "A\twork");
}

#[test]
fn a_commit_that_was_taken_off_does_not_come_back_with_a_retry() {
    let world =
        world_with_agent("check = 'true'", "touch work; [ ! -e last ] || { crank report failed no; exit; }");
    world.write("last", "");
    world.commit_all();
    let _worker = world.start_worker();
    world.wait_for_phase("a", "failed");
    world.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    world.crank(&["retry", "a"]).ok();
    world.crank(&["wait", "a"]).ok();
    assert_eq!(landed_changes(&world), "A\twork");
}

#[test]
fn a_change_to_what_a_rewritten_commit_brought_lands() {
    for (edit, landed) in [("rm last", "D\tlast"), ("echo mine > last", "M\tlast")] {
        let world =
            drained("check = 'true'", &format!("[ $CRANK_LANE = work ] || mark chore; {edit}; {REWORD}"));
        assert_eq!((landed_changes(&world).as_str(), world.marks("chore").len()), (landed, 0));
    }
}

#[test]
fn a_repair_leaves_out_a_commit_that_was_taken_off() {
    let script = format!(
        "if [ $CRANK_LANE = chore ]; then echo both > README.md
         else echo mine > README.md; {RESET}; user 'echo theirs > README.md; git commit -qam theirs'; fi"
    );
    let world = drained("check = 'true'", &script);
    assert_eq!((landed_changes(&world), world.read("README.md")), ("M\tREADME.md".into(), "both\n".into()));
}

#[test]
fn work_that_needs_the_lost_commit_waits_with_the_way_out() {
    let script =
        format!("[ $CRANK_LANE = work ] || {{ crank report failed no; exit; }}; echo mine > last; {RESET}");
    let world = drained("check = 'true'", &script);
    world.crank(&["why", "a"]).prints("The repair failed").prints("git rebase --onto main");
}
