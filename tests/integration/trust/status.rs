//! A task is called landed only while its commit is on the base.

use crate::support::World;

/// `a` has landed, and the supervised `b` depends on it.
fn world_with_landing(is_tracked: bool) -> World {
    let world = World::new();
    world.commit_all();
    world.add_command("a", "mark ran; echo a > a.txt", "");
    world.add_task("b", "depends_on: [a]");
    if is_tracked {
        world.commit_all();
    }
    world.drain().ok();
    world
}

fn phases(world: &World) -> [String; 2] {
    ["a", "b"].map(|id| world.phase(id))
}

#[test]
fn a_landing_that_leaves_the_base_needs_a_person_and_its_dependants_wait_until_it_is_back() {
    for (is_tracked, then) in
        [(true, "true"), (false, "true"), (true, "git pack-refs --all; rm -r .git/crank/cache")]
    {
        let world = world_with_landing(is_tracked);
        let commit = world.git(&["rev-parse", "main"]);
        world.sh(&format!("git reset -q --hard HEAD~; {then}")).ok();
        assert_eq!(phases(&world), ["needs_human", "waiting"]);
        world.crank(&["why", "a"]).prints("is no longer on `main`").prints("git cherry-pick");
        world.crank(&["digest"]).prints("0 landed, 1 blocked");
        assert_eq!(
            (&world.status("a")["dropped"], &world.status("a")["gate"]),
            (&true.into(), &serde_json::Value::Null)
        );
        world.drain().ok();
        assert_eq!(world.marks("ran").len(), 1);

        world.git(&["commit", "--quiet", "--allow-empty", "--message=other"]);
        world.git(&["cherry-pick", &commit]);
        assert_eq!(phases(&world), ["closed", "ready"]);
    }
}

#[test]
fn a_person_may_run_it_again_or_count_it_as_done() {
    for (command, runs) in [("crank retry a", 2), ("crank task close a", 1)] {
        let world = world_with_landing(true);
        world.sh(&format!("git reset -q --hard HEAD~; {command}")).ok();
        world.drain().ok();
        assert_eq!((phases(&world), world.marks("ran").len()), (["closed".into(), "ready".into()], runs));
        assert_eq!(world.crank(&["why", "a"]).ok().contains("landed as"), runs == 2);
    }
}

#[test]
fn a_rebase_an_amend_or_a_squash_keeps_it_landed() {
    let rewrites = [
        "git commit -q --amend --no-edit --date=2001-01-01T00:00:00",
        "touch b; git add b; git commit -q --amend -m reworded",
        "echo more >> a.txt; git commit -qam more; crank status; git reset -q --soft HEAD~2; git commit -qm squashed",
    ];
    for rewrite in rewrites {
        for is_tracked in [true, false] {
            let world = world_with_landing(is_tracked);
            world.sh(rewrite).ok();
            assert_eq!(phases(&world), ["closed", "ready"], "{rewrite}");
        }
    }
}

#[test]
fn an_undo_is_remembered_when_git_brings_back_an_older_file() {
    let rows = [
        ("git switch -qc old HEAD~2", "needs_human"),
        ("git switch -qc old HEAD~", "needs_human"),
        ("git reset -q --hard HEAD~2", "needs_human"),
        ("git reset -q --hard HEAD~", "closed"),
    ];
    for (command, phase) in rows {
        let world = world_with_landing(true);
        world.crank(&["undo", "a"]).ok();
        world.sh(command).ok();
        world.drain().ok();
        assert_eq!((world.phase("a").as_str(), world.marks("ran").len()), (phase, 1), "{command}");
        assert_eq!(world.status("a")["undone"], phase != "closed");
    }
}

#[test]
fn nothing_is_claimed_in_mid_rebase_or_mid_merge_and_workers_go_on_afterwards() {
    let rows = [
        ("! git rebase -q --exec false HEAD~1", "rebase"),
        ("git merge -q --no-ff --no-commit $(git commit-tree -p HEAD -m side HEAD:)", "merge"),
    ];
    for (begin, operation) in rows {
        let world = World::new();
        world.commit_all();
        world.add_command("a", "touch a", "");
        world.sh(begin).ok();
        let cause = format!("a {operation} is unfinished in your checkout");
        world.claim(&[]).exits(3);
        world.claim(&["a"]).exits(4).says(&cause);
        world.crank(&["start", "a"]).exits(4).says(&cause);
        let worker = world.start_worker();
        world.wait_until("the worker says why it waits", || worker.output().contains(&cause));
        assert_eq!(world.phase("a"), "ready");
        world.git(&[operation, "--abort"]);
        world.wait_for_phase("a", "closed");
    }
}

#[test]
fn a_title_is_never_read_as_a_trailer() {
    for title in ["Crank-Task: a", "Crank-Undo: a"] {
        let world = world_with_landing(true);
        world.write(
            ".crank/c.md",
            format!("---\ntitle: '{title}'\nsupervision: unsupervised\nrun: touch c\n---\n"),
        );
        world.drain().ok();
        world.crank(&["undo", "a"]).ok();
        assert!(world.repo.join("c").exists() && !world.repo.join("a.txt").exists());
    }
}

#[test]
fn the_closed_file_alone_is_not_the_work() {
    let world = world_with_landing(true);
    world.sh("git reset -q HEAD~; rm a.txt; git commit -qam 'the rest'").ok();
    assert_eq!(phases(&world), ["needs_human", "waiting"]);
}

#[test]
fn a_dependant_that_is_under_way_lands_only_once_it_is_back() {
    let world = world_with_landing(false);
    let commit = world.git(&["rev-parse", "main"]);
    world.add_command("b", "touch b; mark started; await go", "depends_on: [a]");
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.sh("git reset -q --hard HEAD~; mark go").ok();
    worker.wait().ok();
    world.crank(&["why", "b"]).prints("it depends on a, whose commit is no longer on the base");
    world.sh(&format!("git merge -q {commit}; crank tick")).ok();
    world.wait_for_phase("b", "closed");
}
