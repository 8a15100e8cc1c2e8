//! `check_slots` and `batch`.

use crate::support::World;
use crate::support::landing::{finish, join_queue, wait_for_check, wait_for_reason, world_with_queue};

const ALONE: &str =
    "mkdir \"$WORLD/busy\" || mark overlap; [ $files != a ] || await go; rmdir \"$WORLD/busy\"";

#[test]
fn no_more_checks_run_at_once_than_there_are_slots_in_any_mode() {
    for (mode, phase) in [("merge", "closed"), ("review", "review")] {
        let world = world_with_queue(
            ALONE,
            &format!("[limits]\ncheck_slots = 1\n[land]\nunsupervised = '{mode}'"),
            "",
        );
        world.add_unsupervised("a", "");
        let first = world.start_drain();
        wait_for_check(&world, "[a]");
        let second = world.start_drain();
        for id in ["b", "c"] {
            world.add_unsupervised(id, "");
            wait_for_reason(&world, id, "`check_slots`");
        }
        world.open_gate("go");
        finish([first, second]);
        assert_eq!(["a", "b", "c"].map(|id| world.phase(id)), [phase; 3]);
        assert_eq!((world.marks("checked").len(), world.marks("overlap").len()), (3, 0));
    }
}

/// `b` to `e` wait for the one slot while `a` is checked. `keys` are those of `c`.
fn batch(check: &str, work: &str, keys: &str) -> World {
    let world =
        world_with_queue(&format!("{ALONE}\n{check}"), "[limits]\ncheck_slots = 1\n[land]\nbatch = 4", work);
    let first = join_queue(&world, "a", 1);
    wait_for_check(&world, "[a]");
    let second = world.start_drain();
    for id in ["b", "c", "d", "e"] {
        world.add_unsupervised(id, if id == "c" { keys } else { "" });
        wait_for_reason(&world, id, "`check_slots`");
    }
    world.open_gate("go");
    finish([first, second]);
    assert_eq!((world.landed().len(), world.marks("overlap").len()), (5, 0));
    world
}

#[test]
fn one_check_proves_a_batch_and_each_task_is_its_own_commit() {
    let world = batch("", "", "");
    assert_eq!(
        (world.landed().join(""), world.marks("checked").join("")),
        ("abcde".into(), "[a][abcde]".into())
    );
    assert_eq!(world.git(&["show", "--format=", "--name-only", "main~2"]), "c.txt");
    world.crank(&["why", "c"]).prints("passed, in one batch with e");
}

#[test]
fn a_failing_batch_is_bisected_and_only_the_culprit_goes_back() {
    let work = "[ $CRANK_TASK_ID$CRANK_ATTEMPT = d1 ] && echo broken > d.txt || : > $CRANK_TASK_ID.txt";
    let world = batch("! grep -qs broken *.txt", work, "");
    assert_eq!(world.marks("checked")[..4], ["[a]", "[abcde]", "[abc]", "[abcd]"]);
    assert_eq!((world.marks("author").join(""), world.marks("repair").len()), ("abcded".into(), 0));
    assert_eq!(world.git(&["log", "--oneline", "-Sbroken", "main"]), "");
}

#[test]
fn a_batch_does_not_stand_for_a_tasks_own_check_or_accept() {
    for key in ["accept", "check"] {
        let world = batch("", "[ $CRANK_ATTEMPT = 1 ] || touch proof", &format!("{key}: test -e proof"));
        assert_eq!(world.marks("author").join(""), "abcdec", "{key}");
    }
}

#[test]
fn a_batch_of_zero_is_refused() {
    let world = world_with_queue("", "[land]\nbatch = 0", "");
    world.drain().exits(1).says("config.toml");
}
