//! A process dies just after each step that writes. A new worker must land the task exactly once.
#![cfg(feature = "crash-points")]

use crate::support::World;

fn crash_at(world: &World, point: &str, args: &str) {
    let crashed = world.sh(&format!("ulimit -c 0; CRANK_CRASH_AT={point} exec crank {args}"));
    assert_eq!(crashed.code, None, "it never came to `{point}`: {}", crashed.stderr);
}

const DRAIN: &str = "worker --mode unsupervised --drain";

fn world_with_task(is_tracked: bool) -> World {
    let world = World::new();
    world.add_unsupervised("a", "");
    if is_tracked {
        world.commit_all();
    }
    world.script_agent("mark pid $$; echo work > file; mark reported; crank done; await never");
    world
}

#[track_caller]
fn assert_landed_once(world: &World) {
    assert_eq!((world.landed(), world.phase("a")), (vec!["a".to_owned()], "closed".to_owned()));
    assert_eq!(world.read("file"), "work\n");
    assert_eq!(world.read(".crank/a.md").matches("status: closed").count(), 1);
    assert_eq!(world.git(&["status", "--porcelain", "--untracked-files=no"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
    assert_eq!(world.sh("find .git -name '*.lock' -o -path '*/intents/*'").ok(), "");
    assert!(!world.marks("pid").iter().any(|pid| crate::support::is_alive(pid)));
    assert!(world.alerts().is_empty());
}

fn survives(point: &str) {
    // A tracked file is closed inside the commit, so only an untracked one comes to `close`.
    for is_tracked in [false, true].into_iter().filter(|is_tracked| !is_tracked || point != "close") {
        let world = world_with_task(is_tracked);
        crash_at(&world, point, DRAIN);
        world.drain().ok();
        assert_landed_once(&world);
        if point != "agent" {
            assert_eq!(world.marks("reported").len(), 1, "the agent ran again after its report");
        }
    }
}

macro_rules! points {
    ($($test:ident $point:literal)*) => {$(
        #[test]
        fn $test() {
            survives($point);
        }
    )*};
}

points! {
    a_task_lands_once_despite_a_crash_after_the_claim "claim"
    a_task_lands_once_despite_a_crash_after_logging_a_git_command "intent"
    a_task_lands_once_despite_a_crash_after_making_the_worktree "worktree"
    a_task_lands_once_despite_a_crash_after_starting_the_agent "agent"
    a_task_lands_once_despite_a_crash_after_the_report "report"
    a_task_lands_once_despite_a_crash_after_the_findings "findings"
    a_task_lands_once_despite_a_crash_after_committing_leftovers "commit"
    a_task_lands_once_despite_a_crash_after_joining_the_merge_queue "join"
    a_task_lands_once_despite_a_crash_after_its_check "checked"
    a_task_lands_once_despite_a_crash_after_the_squash "squash"
    a_task_lands_once_despite_a_crash_before_the_base_moves "before-base-move"
    a_task_lands_once_despite_a_crash_after_the_base_moves "base-move"
    a_task_lands_once_despite_a_crash_after_closing_the_file "close"
    a_task_lands_once_despite_a_crash_in_the_clean_up "clean-up"
    a_task_lands_once_despite_a_crash_while_finishing "finish"
}

#[test]
fn a_task_lands_once_despite_a_crash_after_an_alert() {
    let world = world_with_task(true);
    world.write("file", "in the way\n");
    crash_at(&world, "alert", DRAIN);
    assert_eq!(world.alerts().len(), 1);
    world.sh("rm file").ok();
    world.drain().ok();
    assert_landed_once(&world);
}

#[test]
fn a_task_lands_once_when_the_user_rewrites_the_base_after_a_crash() {
    let world = world_with_task(true);
    crash_at(&world, "base-move", DRAIN);
    world.git(&["commit", "--quiet", "--amend", "--no-edit", "--date=2001-01-01T00:00:00"]);
    world.drain().ok();
    assert_landed_once(&world);
    assert_eq!(world.status("a")["commit"], world.git(&["rev-parse", "main"]));
}

#[test]
fn an_undo_that_has_moved_the_base_is_finished_by_the_next_tick() {
    let world = world_with_task(false);
    world.drain().ok();
    crash_at(&world, "undo", "undo a");
    world.crank(&["tick"]).ok();
    assert_eq!(world.read_if_present("file"), None);
    assert_eq!(world.phase("a"), "needs_human");
}

#[test]
fn reviewed_work_with_its_own_proof_lands_once_despite_a_crash_at_any_of_those_steps() {
    for point in ["accept", "unseen", "review", "reviewed"] {
        let world = World::new();
        world.configure("check = 'true'\n[review]");
        world.write(".gitignore", "notes\n");
        world.add_unsupervised("a", "accept: test -e file");
        world.commit_all();
        world.script_agent(
            r#"mark $CRANK_ROLE
            if [ $CRANK_ROLE = review ]; then cat notes && echo spoilt > file && git commit -qam spoilt && crank done
            else echo work > file; touch notes; crank done; fi"#,
        );
        crash_at(&world, point, DRAIN);
        world.drain().ok();
        assert_landed_once(&world);
        assert_eq!([world.marks("author").len(), world.marks("review").len()], [1, 1], "{point}");
    }
}

#[test]
fn the_landings_branch_goes_although_a_killed_git_has_deleted_only_the_tasks() {
    let world = world_with_task(true);
    crash_at(&world, "clean-up", DRAIN);
    world.git(&["update-ref", "-d", "refs/heads/crank/a"]);
    world.drain().ok();
    assert_landed_once(&world);
}
