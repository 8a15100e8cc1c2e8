//! `crank clean`.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use crate::support::World;

/// Runs a task that does `script` and then fails, and gives its worktree.
fn fail_after(world: &World, id: &str, script: &str) -> PathBuf {
    world.add_command(id, &format!("{script}; exit 1"), "");
    world.drain().exits(1);
    world.worktree(id)
}

fn refs(world: &World, folder: &str) -> Vec<String> {
    world.git(&["for-each-ref", "--format=%(refname)", folder]).lines().map(str::to_owned).collect()
}

#[test]
fn uncommitted_work_goes_only_by_force_and_only_once_saved() {
    for (file, hides_untracked) in [("loose", false), ("README.md", false), ("loose", true)] {
        let world = World::new();
        if hides_untracked {
            world.git(&["config", "status.showUntrackedFiles", "no"]);
        }
        let script = format!("echo 1 > one; git add one; git commit -qm one; echo precious > {file}");
        let worktree = fail_after(&world, "a", &script);
        world.crank(&["clean", "a"]).exits(4).says(file).says("1 commit").says("--force");
        world.crank(&["clean"]).exits(0).prints("kept a").prints(file);
        world.crank(&["clean", "--force", "--dry-run"]).exits(0).prints("would remove a");
        assert_eq!(world.read(worktree.join(file)), "precious\n");
        assert!(refs(&world, "refs/crank").is_empty());

        let report = world.json(&["clean", "a", "--force"]);
        let saved = report["worktrees"][0]["saved"][0].as_str().unwrap();
        assert_eq!(world.git(&["show", &format!("{saved}:{file}"), &format!("{saved}:one")]), "precious\n1");
        assert!(!worktree.exists());
        assert_eq!(refs(&world, "refs/heads"), ["refs/heads/main"]);
        assert_eq!(world.phase("a"), "failed");
    }
}

#[test]
fn a_worktree_with_nothing_of_its_own_goes_and_the_task_can_run_again() {
    let world = World::new();
    world.write(".gitignore", "target\n");
    world.commit_all();
    world.git(&["branch", "crank/mine"]);
    let worktree = fail_after(&world, "a", "mkdir target; touch target/built");
    let mut shell = world.command("sh", &["-c", "exec sleep 600"]);
    shell.current_dir(&worktree);
    let shell = world.spawn(shell);
    world.crank(&["clean", "a"]).exits(4).says(&format!("process {} is using it", shell.pid()));
    shell.kill();
    world.crank(&["clean"]).exits(0).prints("removed a");
    assert_eq!(refs(&world, "refs/"), ["refs/heads/crank/mine", "refs/heads/main"]);
    world.crank(&["clean", "a"]).exits(0).prints("nothing to clean");
    world.crank(&["clean", "nobody"]).exits(1).says("there is no task");
    world.add_command("a", "touch done", "");
    world.crank(&["task", "reopen", "a"]).ok();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_task_that_waits_to_land_survives_its_pane_and_a_forced_clean() {
    let world = World::new();
    let check = world.script("check", "if [ -e slow ] && [ -e moved ]; then mark merging; await go; fi");
    world.configure(&format!("check = '{check}'"));
    world.add_command("slow", "touch slow; mark ready; await moved", "");
    world.commit_all();
    let first = world.start_drain();
    world.wait_for_mark("ready");
    world.add_command("next", "touch next; await merging", "");
    world.crank(&["tmux", "--mode", "unsupervised", "-c", "2", "--detach"]).ok();
    world.wait_until("next has its worktree", || world.status("next")["attempt"] == 1);
    world.sh("touch moved; git add moved; git commit -qm moved").ok();
    world.open_gate("moved");
    world.wait_until("next waits to land", || world.status("next")["queue_position"] == 2);
    world.tmux(&["kill-server"]);
    // By its event: a tick may take the run up again at once, and then waits for its turn likewise.
    world.wait_until("next has lost its worker", || world.events("next").contains(&"requeued".into()));

    world
        .crank(&["clean", "--force"])
        .exits(0)
        .prints("kept next")
        .prints("kept slow")
        .prints("its task is checking");
    world.crank(&["clean", "next", "--force"]).exits(4);
    world.git(&["cat-file", "-e", "crank/next:next"]);
    world.open_gate("go");
    first.wait().ok();
    world.crank(&["wait", "next"]).ok();
    assert_eq!(world.landed(), ["slow", "next"]);
}

#[test]
fn clean_finds_the_worktree_of_a_damaged_run_once_that_is_set_aside() {
    let world = World::new();
    world.configure("");
    world.add_unsupervised("a", "");
    world.script_agent("echo work > file; crank done");
    world.drain().ok();
    let (worktree, run) = (world.worktree("a"), world.status("a")["run"].as_str().unwrap().to_owned());
    world.write(world.state_dir().join("runs/work/active").join(run).join("run.json"), "{\"task_");
    world.crank(&["clean", "a", "--force"]).exits(4).says("damaged");
    world.crank(&["task", "close", "a"]).ok();
    world.crank(&["clean", "a"]).exits(4).says("1 commit not on the base");
    // With its directory deleted by hand, only git still knows of it.
    fs::remove_dir_all(worktree).unwrap();
    world.crank(&["clean", "--force"]).exits(0).prints("saved in refs/crank/rescue/");
    assert_eq!(world.git(&["show", &format!("{}:file", refs(&world, "refs/crank")[0])]), "work");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(refs(&world, "refs/heads"), ["refs/heads/main"]);
}

#[test]
fn a_detached_commit_outlives_the_folder_that_it_was_made_in() {
    let world = World::new();
    let worktree = fail_after(
        &world,
        "a",
        "git switch -q --detach; echo work > file; git add file; git commit -qm work",
    );
    fs::remove_dir_all(worktree).unwrap();
    world.crank(&["clean", "a"]).exits(4).says("1 commit not on the base");
    world.crank(&["clean", "a", "--force"]).ok();
    assert_eq!(world.git(&["show", &format!("{}:file", refs(&world, "refs/crank")[0])]), "work");
}

#[test]
fn what_no_ref_can_save_stays_even_by_force() {
    let world = World::new();
    let worktree = fail_after(&world, "a", "git init -q inner; echo work > inner/file");
    let stranger = worktree.with_file_name("notes");
    world.write(stranger.join("file"), "mine\n");
    world.crank(&["clean", "--force"]).exits(0).prints("exists nowhere else").prints("kept notes");
    assert_eq!(world.read(worktree.join("inner/file")) + &world.read(stranger.join("file")), "work\nmine\n");
}

#[test]
fn a_failed_removal_is_announced_and_clean_finishes_it() {
    let world = World::new();
    world.add_command("a", "touch work; git worktree lock .", "");
    world.drain().ok();
    assert_eq!(world.phase("a"), "closed");
    let message = world.alerts()[0]["message"].as_str().unwrap().to_owned();
    assert!(message.contains("is locked") && message.contains("crank clean a"), "{message}");
    world.git(&["worktree", "unlock", world.worktree("a").to_str().unwrap()]);
    world.crank(&["clean"]).exits(0).prints("removed a");
    assert!(world.alerts().is_empty());
    assert_eq!(refs(&world, "refs/heads"), ["refs/heads/main"]);
    assert_eq!(refs(&world, "refs/crank/landed").len(), 1);
}

/// Makes the task's last run one that ended long ago, and gives its id.
fn age(world: &World, id: &str) -> String {
    let run = world.status(id)["run"].as_str().unwrap().to_owned();
    let path = world.state_dir().join("runs/work/done").join(&run).join("run.json");
    let mut record: Value = serde_json::from_str(&world.read(&path)).unwrap();
    record["ending"]["time"] = 1_000_000.into();
    world.write(path, record.to_string());
    run
}

#[test]
fn clean_prunes_what_is_old_and_is_not_the_only_copy() {
    let world = World::new();
    fail_after(&world, "old", "true");
    let superseded = age(&world, "old");
    world.crank(&["task", "reopen", "old"]).ok();
    for id in ["old", "recent", "reset"] {
        world.add_command(id, "touch $CRANK_TASK_ID", "");
        world.drain().ok();
    }
    world.git(&["reset", "--quiet", "--hard", "HEAD~1"]);
    fail_after(&world, "failed", "echo its last words; touch draft");
    let [old, reset, _] = ["old", "reset", "failed"].map(|id| age(&world, id));
    let launch = world.home().join(".crank/launch");
    let stale = [
        world.repo.join(".crank/.x.crank-tmp"),
        world.state_dir().join("ledger/.y.crank-tmp"),
        launch.join("z"),
    ];
    for path in &stale {
        crank::sys::files::touch(path, SystemTime::now() - Duration::from_hours(2)).unwrap();
    }
    world.write(launch.join("young"), "");

    let expected = json!({"runs": 3, "landed_refs": 1, "temporary_files": 3});
    assert_eq!(world.json(&["clean", "--dry-run"])["pruned"], expected);
    assert_eq!(world.json(&["clean"])["pruned"], expected);
    assert!(stale.iter().all(|path| !path.exists()) && launch.join("young").exists());
    let left = world.sh("find .git/crank ~/.crank").ok();
    assert!(!left.contains(&superseded), "{left}");
    assert!(
        left.lines().filter(|path| path.contains(&old)).all(|path| path.contains("runs/work/done")),
        "{left}"
    );
    let landed = refs(&world, "refs/crank/landed").join(" ");
    assert!(landed.contains(&reset) && landed.contains("recent.") && !landed.contains(&old), "{landed}");
    world.crank(&["logs", "failed"]).prints("its last words");
    world.crank(&["undo", "old"]).ok();
}
