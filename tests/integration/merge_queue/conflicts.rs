//! Tasks that change the same lines.

use crate::support::World;
use crate::support::landing::{finish, join_queue, wait_for_check, wait_for_reason, world_with_queue};

/// Each task appends its id to README.md. A repair runs `repair` first, and keeps both sides.
fn shared_file(check: &str, config: &str, author: &str, repair: &str) -> World {
    let work = format!(
        "if [ $CRANK_ROLE = repair ]; then {repair}; sed -i.old '/^[<=>]/d' README.md; rm README.md.old
        else echo $CRANK_TASK_ID >> README.md; {author}; fi"
    );
    world_with_queue(check, config, &work)
}

#[test]
fn a_conflict_is_repaired_against_the_queue_while_the_first_check_still_runs() {
    let world = shared_file("[ $files != a ] || await go", "", ":", "grep -qx a README.md && mark saw-a");
    let first = join_queue(&world, "a", 1);
    world.add_unsupervised("b", "");
    let second = world.start_drain();
    wait_for_check(&world, "[ab]");
    assert!(world.landed().is_empty());
    assert!(!world.crank(&["diff", "b"]).ok().contains("a.txt"));
    world.open_gate("go");
    finish([first, second]);
    assert_eq!((world.marks("saw-a"), world.marks("checked").len()), (vec!["b".to_owned()], 2));
    assert_eq!(world.git(&["show", "--format=", "--name-only", "main"]), "README.md\nb.txt");
    assert_eq!(world.events("b"), ["task_started", "chore_queued", "task_completed", "landed"]);
}

/// `b` is repaired against `a`, which is then cancelled. `after` is what its agent does after the merge.
fn repaired_against_cancelled(author: &str, after: &str) -> World {
    let work = format!(
        "if [ $CRANK_ROLE = repair ]; then sed -i.old '/^[<=>]/d' README.md; rm README.md.old; {after}
        else {author}; fi"
    );
    let world = world_with_queue("[ $files != a ] || await never", "", &work);
    let first = join_queue(&world, "a", 1);
    world.add_unsupervised("b", "");
    let second = world.start_drain();
    wait_for_check(&world, "[ab]");
    world.crank(&["cancel", "a"]).ok();
    finish([first, second]);
    world
}

#[test]
fn work_that_a_branch_was_repaired_against_does_not_land_with_it() {
    let author =
        "echo $CRANK_TASK_ID >> README.md; printf 'def test_it():\\n    pass\\n' > test_$CRANK_TASK_ID.py";
    let world = repaired_against_cancelled(author, ":");
    assert_eq!(world.read("README.md"), "hello\nb\n");
    assert_eq!(world.git(&["show", "--format=", "--name-only", "main"]), "README.md\nb.txt\ntest_b.py");
    assert_eq!(
        (world.marks("repair").len(), world.json(&["why", "b"])["findings"].to_string()),
        (1, "[]".into())
    );
}

#[test]
fn a_branch_in_which_that_work_cannot_be_told_apart_waits_for_review() {
    let flatten = "git add -A; git commit -qm merged; git reset -q --soft main; git commit -qm flat";
    let world = repaired_against_cancelled(
        "echo $CRANK_TASK_ID >> README.md",
        &format!("git checkout -q MERGE_HEAD README.md; {flatten}"),
    );
    assert!(world.landed().is_empty());
    world.crank(&["why", "b"]).prints("it changes a.txt, which may be the work of a task");
    world.crank(&["land", "b"]).ok();
}

#[test]
fn a_task_that_is_cancelled_in_its_file_gets_no_repair() {
    let world = shared_file("", "", "await go", ":");
    world.add_unsupervised("a", "");
    let worker = world.start_drain();
    world.wait_for_mark("author");
    world.write("README.md", "the user's\n");
    world.add_unsupervised("a", "status: cancelled");
    world.commit_all();
    world.open_gate("go");
    finish([worker]);
    assert_eq!((world.phase("a"), world.marks("repair").len()), ("review".into(), 0));
}

#[test]
fn each_task_is_repaired_once_at_most_and_the_digest_names_the_file() {
    for chore_slots in [1, 4] {
        let together = "until [ $(wc -l < \"$WORLD/marks/author\") -ge 4 ]; do sleep 0.05; done";
        let world = shared_file("", &format!("[limits]\nchore_slots = {chore_slots}"), together, ":");
        "abcdefgh".chars().for_each(|id| world.add_unsupervised(&id.to_string(), ""));
        finish([(); 4].map(|()| world.start_drain()));
        assert_eq!(world.sh("sort README.md | tr -d '\\n'").ok(), "abcdefghhello");
        assert_eq!(world.sh("sort \"$WORLD/marks/repair\" | uniq -d").ok(), "");
        world
            .crank(&["digest"])
            .prints("README.md keeps causing conflicts")
            .prints("'README.md merge=union'");
    }
}

#[test]
fn the_cure_that_the_digest_gives_works() {
    let together = "until [ $(wc -l < \"$WORLD/marks/author\") -ge 3 ]; do sleep 0.05; done";
    let world = shared_file("", "", together, ":");
    world.write(".gitattributes", "README.md merge=union\n");
    world.commit_all();
    ["a", "b", "c"].iter().for_each(|id| world.add_unsupervised(id, ""));
    finish([(); 3].map(|()| world.start_drain()));
    assert_eq!((world.sh("sort README.md").ok(), world.marks("repair").len()), ("a\nb\nc\nhello".into(), 0));
}

#[test]
fn new_work_on_a_file_under_repair_waits_and_other_work_does_not() {
    let world = shared_file("", "", "[ $CRANK_TASK_ID != b ] || await a-in", "await go");
    world.add_unsupervised("b", "");
    let first = world.start_drain();
    world.wait_for_mark("author");
    world.add_unsupervised("a", "");
    let second = world.start_drain();
    world.wait_for_phase("a", "closed");
    world.open_gate("a-in");
    world.wait_for_mark("repair");
    world.add_unsupervised("c", "");
    wait_for_reason(&world, "c", "b is being repaired");
    world.add_command("d", "touch d", "");
    world.wait_for_phase("d", "closed");
    world.open_gate("go");
    finish([first, second]);
    assert_eq!((world.landed().join(""), world.marks("repair").join("")), ("adbc".into(), "b".into()));
}

#[test]
fn no_agent_is_called_for_a_conflict_that_has_gone() {
    let world =
        shared_file("[ $files != a ] || await never", "", "[ $CRANK_TASK_ID != b ] || await paused", ":");
    let first = join_queue(&world, "a", 1);
    world.add_unsupervised("b", "");
    let second = world.start_drain();
    world.wait_until("b has begun", || world.marks("author").len() == 2);
    world.crank(&["pause"]).ok();
    world.open_gate("paused");
    wait_for_reason(&world, "b", "conflicts with work that is about to land");
    world.crank(&["cancel", "a"]).ok();
    finish([first, second]);
    world.crank(&["resume"]).ok();
    world.drain().ok();
    assert_eq!((world.read("README.md"), world.marks("repair").len()), ("hello\nb\n".into(), 0));
}
