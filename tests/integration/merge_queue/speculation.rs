//! Checks side by side, each on the work ahead of it.

use crate::support::landing::{finish, join_queue, wait_for_check, wait_for_reason, world_with_queue};

#[test]
fn each_task_is_checked_once_on_the_work_ahead_and_they_land_in_order() {
    let world = world_with_queue("await go-$files", "", "");
    ["a", "b", "c"].iter().for_each(|id| world.add_unsupervised(id, "status: draft"));
    // A tracked task file closes in its commit, which must not void the checks behind it.
    world.commit_all();
    let workers = [("a", "[a]"), ("b", "[ab]"), ("c", "[abc]")].map(|(id, files)| {
        world.crank(&["task", "reopen", id]).ok();
        let worker = world.start_drain();
        wait_for_check(&world, files);
        worker
    });
    world.crank(&["why", "b"]).prints("number 2 of 3 in the merge queue, being checked");
    world.crank(&["status"]).prints("number 3 of 3 in the merge queue");
    world.crank(&["tend"]).prints("in the merge queue: a, b, c");
    world.open_gate("go-abc");
    world.open_gate("go-ab");
    wait_for_reason(&world, "c", "waiting for a to land");
    assert!(world.landed().is_empty() && !world.events("c").contains(&"task_completed".into()));
    world.open_gate("go-a");
    finish(workers);
    assert_eq!(world.landed(), ["a", "b", "c"]);
    assert_eq!(world.marks("checked"), ["[a]", "[ab]", "[abc]"]);
    assert_eq!(world.events("c"), ["task_started", "task_completed", "landed"]);
    let digest = world.json(&["digest"]);
    assert!(
        ["agent", "check", "waiting"].iter().all(|part| digest["time"][part].as_f64() > Some(0.0)),
        "{digest}"
    );
    world.crank(&["digest"]).prints("Where the time went").prints(", setup 0s, check ");
}

#[test]
fn work_that_passed_on_a_cancelled_task_is_checked_again_without_it() {
    let world = world_with_queue("[ $files != a ] || await never", "", "");
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting for a to land");
    world.crank(&["cancel", "a"]).ok();
    finish(workers);
    assert_eq!((world.landed(), world.read_if_present("a.txt")), (vec!["b".to_owned()], None));
    assert_eq!(world.marks("checked").last().unwrap(), "[b]");
}

#[test]
fn a_running_check_is_given_up_when_the_work_ahead_leaves() {
    let world = world_with_queue("[ $files = b ] || await never", "", "");
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_check(&world, "[ab]");
    world.crank(&["cancel", "a"]).ok();
    finish(workers);
    assert_eq!((world.landed(), world.marks("author").len()), (vec!["b".to_owned()], 2));
}

#[test]
fn a_worker_takes_the_next_task_instead_of_waiting_and_a_tick_lands_what_it_left() {
    let world =
        world_with_queue("[ $files != a ] || await go", "", "case $CRANK_TASK_ID in c | d) await end;; esac");
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    world.add_unsupervised("c", "");
    world.wait_until("the second worker has begun c", || world.marks("author").len() == 3);
    assert_eq!((world.phase("b"), world.status("b")["queue_position"].as_u64()), ("queued".into(), Some(2)));
    world.add_unsupervised("d", "");
    world.open_gate("go");
    world.wait_for_phase("b", "closed");
    world.open_gate("end");
    finish(workers);
    assert_eq!(world.landed().len(), 4);
}

#[test]
fn the_queue_keeps_its_order_and_its_passes_when_every_worker_is_killed() {
    let world = world_with_queue("[ $files != a ] || await go", "", "");
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting for a to land");
    wait_for_check(&world, "[a]");
    workers.into_iter().for_each(|worker| worker.kill());
    assert_eq!(world.status("b")["queue_position"], 2);
    world.open_gate("go");
    world.drain().ok();
    assert_eq!(world.landed(), ["a", "b"]);
    assert_eq!(world.marks("checked").iter().filter(|it| *it == "[ab]").count(), 1);
}

#[test]
fn a_damaged_queue_or_pruned_trees_cost_only_checks() {
    for damage in ["echo '{\"queues\": 1' > .git/crank/merge-queue.json", "git gc --quiet --prune=now"] {
        let world = world_with_queue("[ $files != a ] || await go", "[limits]\ncheck_slots = 1", "");
        let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2), join_queue(&world, "c", 3)];
        wait_for_reason(&world, "c", "`check_slots`");
        world.sh(damage).ok();
        world.open_gate("go");
        finish(workers);
        assert_eq!((world.landed().len(), world.marks("author").len()), (3, 3), "{damage}");
    }
}

#[test]
fn crank_land_waits_its_turn_behind_work_that_has_no_worker() {
    let world =
        world_with_queue("[ $files != b ] || await go", "", "[ $CRANK_TASK_ID != a ] || touch .crank/x");
    world.add_unsupervised("a", "");
    world.drain().ok();
    assert_eq!((world.phase("a"), world.marks("checked")), ("review".into(), vec!["[a]".to_owned()]));
    let _worker = join_queue(&world, "b", 1);
    world.crank(&["stop", "--now"]).ok();
    world.crank(&["why", "b"]).prints("number 1 of 1").prints("no worker is running");
    world.open_gate("go");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.landed(), ["b", "a"]);
}

#[test]
fn workers_that_are_stopped_or_paused_still_land_their_finished_work() {
    for command in ["stop", "pause"] {
        let world = world_with_queue("[ $files != a ] || await go", "", "");
        let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
        world.wait_for_phase("b", "queued");
        world.crank(&[command]).ok();
        world.add_unsupervised("c", "");
        world.open_gate("go");
        finish(workers);
        assert_eq!((world.landed().join(""), world.phase("c")), ("ab".into(), "ready".into()), "{command}");
    }
}

#[test]
fn a_task_does_not_start_beside_waiting_work_that_touches_the_same_files() {
    let world = world_with_queue("[ $files != a ] || await go", "", "");
    let first = join_queue(&world, "a", 1);
    world.add_unsupervised("b", "touches: [src]");
    let second = world.start_drain();
    wait_for_reason(&world, "b", "waiting for a to land");
    world.wait_for_phase("b", "queued");
    world.add_unsupervised("c", "touches: [src]");
    world.crank(&["why", "c"]).prints("changes the same files as b");
    world.open_gate("go");
    finish([first, second]);
    assert_eq!(world.landed(), ["a", "b", "c"]);
}

#[test]
fn a_task_that_is_cancelled_in_its_file_during_the_check_does_not_land() {
    let world = world_with_queue("await go", "", "");
    let worker = join_queue(&world, "a", 1);
    wait_for_check(&world, "[a]");
    world.add_unsupervised("a", "status: cancelled");
    world.open_gate("go");
    finish([worker]);
    assert_eq!((world.phase("a"), world.landed().len()), ("review".into(), 0));
}

/// Each check of the one task is overtaken by a commit of the user's, which runs `edit`.
fn overtake(work: &str, edit: &str) -> crate::support::World {
    let commit = format!("cd \"$WORLD/repo\"; {edit}; git add mine; git commit -qm mine");
    let world = world_with_queue(&commit, "", work);
    world.sh("seq 50 > mine; git add mine; git commit -qm first").ok();
    world.add_unsupervised("a", "");
    world.drain().ok();
    world
}

#[test]
fn work_that_the_user_has_overtaken_twice_lands_and_says_so() {
    let world = overtake("", "echo more >> mine");
    assert_eq!((world.landed().len(), world.marks("checked").len()), (1, 2));
    assert_eq!(world.read("mine").matches("more").count(), 2);
    world.crank(&["digest"]).prints("during two checks in a row");
    world.crank(&["events"]).prints("during two checks in a row");
}

#[test]
fn work_never_lands_unchecked_on_commits_to_its_own_files() {
    let world = overtake("sed -i.old 1d mine; rm mine.old", "echo more >> mine");
    assert!(world.landed().is_empty());
    world
        .crank(&["why", "a"])
        .prints("`main` keeps getting new commits")
        .prints("crank retries this periodically");
}

#[test]
fn what_a_check_has_built_from_work_that_leaves_is_gone_in_the_next() {
    let check = "[ $files != a ] || await never; [ ! -e a.txt ] || touch built; [ $files != b ] || [ ! -e built ] || mark stale";
    let world = world_with_queue(check, "", "");
    world.write(".gitignore", "built\n");
    world.commit_all();
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    wait_for_reason(&world, "b", "waiting for a to land");
    world.crank(&["cancel", "a"]).ok();
    finish(workers);
    assert_eq!((world.landed().len(), world.marks("stale").len()), (1, 0));
}

#[test]
fn checks_run_side_by_side_although_every_worker_is_busy() {
    let check = "case $files in a) await never;; b | bc) await go;; esac";
    let world = world_with_queue(check, "", "case $CRANK_TASK_ID in x | y | z) await end;; esac");
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2), join_queue(&world, "c", 3)];
    wait_for_check(&world, "[abc]");
    ["x", "y", "z"].iter().for_each(|id| world.add_unsupervised(id, ""));
    world.wait_until("two workers have new tasks", || world.marks("author").len() == 5);
    world.crank(&["pause"]).ok();
    world.crank(&["cancel", "a"]).ok();
    wait_for_check(&world, "[b]");
    wait_for_check(&world, "[bc]");
    world.open_gate("go");
    world.crank(&["wait", "b", "c"]).ok();
    world.open_gate("end");
    finish(workers);
    assert_eq!(world.landed()[..2], ["b", "c"]);
}
