//! git is killed in the middle of a command of crank's, alone or with its worker.

use crate::support::{
    World,
    landing::{assert_blocked, assert_lands_on_a_tick, world_with_task},
};

/// Stops the first git that is about to write `theirs` at `place`, and marks its pid as `git`.
fn stop_git_writing_in(world: &World, place: &str) {
    let filter = format!(
        "if [ \"${{PWD##*/}}\" = {place} ] && mkdir \"$WORLD/once\" 2>/dev/null
         then mark git $PPID; await go; fi; exec cat"
    );
    world.git(&["config", "filter.stop.smudge", &format!("exec {}", world.script("filter", &filter))]);
    world.write(".git/info/attributes", "theirs filter=stop\n");
}

/// Stops the first git that has locked `name` in order to move it, and marks its pid as `git`.
fn stop_git_moving(world: &World, name: &str) {
    let hook = format!(
        "if [ $1 = prepared ] && grep -q ' {name}' && mkdir \"$WORLD/once\" 2>/dev/null
         then mark git $PPID; await go; fi"
    );
    world.write_script(".git/hooks/reference-transaction", &hook);
}

/// The git is one that this test's own worker has started.
fn kill_git(world: &World) {
    world.sh(&format!("kill -KILL {}", world.wait_for_mark("git"))).ok();
    world.open_gate("go");
}

#[track_caller]
fn assert_whole(world: &World, status: &str) {
    assert_eq!((world.landed(), world.phase("a")), (vec!["a".to_owned()], "closed".to_owned()));
    assert_eq!(world.read("theirs") + &world.read("dir/new"), "new\nnew\n");
    assert_eq!(world.git(&["status", "--porcelain"]), status);
    assert_eq!(world.sh("find .git -name '*.lock' -o -path '.git/worktrees/*'").ok(), "");
    assert_eq!(world.git(&["branch", "--list", "crank/*"]), "");
    assert_eq!(world.marks("ran").len(), 1);
    assert!(world.alerts().is_empty());
}

fn survives(stop: fn(&World, &str), at: &str) {
    for with_worker in [false, true] {
        let world = world_with_task();
        world.sh("echo 1 > staged; git add staged; echo 2 > mine").ok();
        stop(&world, at);
        let mut worker = world.start_drain();
        world.wait_for_mark("git");
        if with_worker {
            worker.kill();
            kill_git(&world);
            worker = world.start_drain();
        } else {
            kill_git(&world);
        }
        worker.wait().ok();
        assert_whole(&world, " M mine\nM  staged");
    }
}

#[test]
fn nothing_is_lost_when_git_is_killed_while_it_makes_the_branch() {
    survives(stop_git_moving, "refs/heads/crank/a");
}

#[test]
fn nothing_is_lost_when_git_is_killed_while_it_fills_the_worktree() {
    survives(stop_git_writing_in, "a");
}

#[test]
fn nothing_is_lost_when_git_is_killed_while_it_writes_the_users_files() {
    survives(stop_git_writing_in, "repo");
}

#[test]
fn nothing_is_lost_when_git_is_killed_between_the_users_index_and_the_base() {
    survives(stop_git_moving, "refs/heads/main");
}

#[test]
fn nothing_is_lost_when_git_is_killed_while_it_retires_the_branch() {
    survives(stop_git_moving, "refs/crank/landed");
}

#[test]
fn a_dead_workers_git_is_waited_for_by_whoever_lands_next() {
    let world = world_with_task();
    world.add_command("b", "mark waiting; await git; touch b", "priority: 5");
    world.commit_all();
    let other = world.start_drain();
    world.wait_for_mark("waiting");
    stop_git_writing_in(&world, "repo");
    let worker = world.start_drain();
    world.wait_for_mark("git");
    worker.kill();
    // The gate stays shut, so that git never ends by itself.
    other.wait().ok();
    world.wait_for_phase("a", "closed");
    assert!(!crate::support::is_alive(&world.marks("git")[0]));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.landed().len(), 2);
}

#[test]
fn what_the_user_writes_after_the_kill_is_not_taken_back() {
    let world = world_with_task();
    stop_git_writing_in(&world, "repo");
    let worker = world.start_drain();
    world.wait_for_mark("git");
    worker.kill();
    kill_git(&world);
    world.write("dir/new", "new\nand mine\n");
    world.drain().ok();
    assert_blocked(&world, "dir/new");
    assert_eq!(world.git(&["status", "--porcelain"]), "?? dir/");
    assert_eq!(world.read("dir/new"), "new\nand mine\n");
}

#[test]
fn the_lock_of_the_users_live_git_is_never_removed() {
    let world = world_with_task();
    stop_git_moving(&world, "refs/heads/main");
    let worker = world.start_drain();
    world.wait_for_mark("git");
    worker.kill();
    kill_git(&world);
    // The user's commit holds the index for as long as its editor is open.
    world.write("mine", "new\n");
    let editor = world.script("editor", "mark editing; await saved");
    let user = world.spawn(world.command("git", &["-c", &format!("core.editor={editor}"), "commit", "-qa"]));
    world.wait_for_mark("editing");
    world.drain().ok();
    assert_blocked(&world, &format!("git process {}", user.pid()));
    assert!(world.repo.join(".git/index.lock").exists());
    world.open_gate("saved");
    user.wait().exits(1).says("empty commit message");
    assert_lands_on_a_tick(&world);
    assert_whole(&world, " M mine");
}

#[test]
fn a_lock_that_crank_did_not_leave_stays() {
    let world = world_with_task();
    world.write(".git/index.lock", "");
    world.drain().ok();
    world.crank(&["tick"]).ok();
    assert_blocked(&world, "index.lock");
    world.sh("rm .git/index.lock").ok();
    assert_lands_on_a_tick(&world);
}

#[test]
fn an_agents_killed_git_does_not_jam_its_worktree() {
    let world = World::new();
    world.add_command("a", "echo work > README.md; GIT_EDITOR='kill -KILL $PPID; :' git commit -a; ls $(git rev-parse --git-dir)/index.lock", "");
    world.drain().ok();
    assert_eq!(world.read("README.md"), "work\n");
}

#[test]
fn half_a_catch_up_does_not_land_as_the_tasks_work() {
    let world = world_with_task();
    world.add_command("a", "echo draft > draft; test -e cure", "");
    world.drain().exits(1);
    world.sh("echo newer > theirs; touch cure").ok();
    world.commit_all();
    stop_git_writing_in(&world, "a");
    world.crank(&["task", "reopen", "a"]).ok();
    let worker = world.start_drain();
    kill_git(&world);
    worker.wait().ok();
    assert_eq!(world.git(&["show", "--name-only", "--format="]), ".crank/a.md\ndraft");
}

#[test]
fn a_git_that_dies_every_time_ends_with_a_person() {
    let world = world_with_task();
    world.write_script(".git/hooks/pre-commit", "kill -KILL $PPID");
    world.drain().ok();
    assert_blocked(&world, "signal 9");
}
