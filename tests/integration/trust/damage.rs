//! Worktrees that vanish, and what a power cut leaves.

use crate::support::{World, landing::world_with_agent};

/// `a` has a commit and an uncommitted file, and its worker and agent are dead.
fn world_after_kill(config: &str) -> World {
    let agent = r#"cp "$1" "$WORLD/prompt"; echo a > a.txt
        [ -e "$WORLD/marks/started" ] || { git add .; git commit -qm a; echo more > more; mark started; await never; }"#;
    let world = world_with_agent(&format!("check = 'true'\n{config}"), agent);
    let worker = world.start_drain();
    world.wait_for_mark("started");
    worker.kill();
    world.crank(&["tick"]).ok();
    world
}

#[test]
fn work_whose_worktree_vanished_before_its_commit_waits_for_a_person() {
    let world = world_with_agent(
        "check = 'true'\n[review]",
        "touch first; git add .; git commit -qm a; touch second; mark started; await go",
    );
    let worker = world.start_drain();
    world.wait_for_mark("started");
    std::fs::remove_dir_all(world.worktree("a")).unwrap();
    world.open_gate("go");
    worker.wait().ok();
    world.crank(&["why", "a"]).prints("a needs review").prints("it may be incomplete: the worktree vanished");
}

#[test]
fn an_agent_that_goes_on_in_a_new_worktree_is_told_what_is_lost() {
    let world = world_after_kill("");
    std::fs::remove_dir_all(world.worktree("a")).unwrap();
    world.drain().ok();
    assert!(world.read(world.root.join("prompt")).contains("what was uncommitted is lost"));
}

#[test]
fn a_file_that_a_restart_has_emptied_is_restored() {
    let world = world_after_kill("allow = ['files']");
    world.write(world.worktree("a").join("README.md"), "");
    let record = world
        .state_dir()
        .join("runs/work/queued")
        .join(world.status("a")["run"].as_str().unwrap())
        .join("run.json");
    world.write(&record, world.read(&record).replace(crank::sys::process::boot_id(), "an earlier boot"));
    world.drain().ok();
    assert_eq!((world.read("README.md"), world.read("more")), ("hello\n".into(), "more\n".into()));
    assert!(world.read(world.root.join("prompt")).contains("the machine restarted"));
}

#[test]
fn a_fresh_retry_gets_past_any_damage_and_keeps_the_files() {
    let object = |name: &str| format!(".git/objects/$(git rev-parse {name} | sed 's|..|&/|')");
    let records = ["index", "HEAD", "gitdir", "commondir"].map(|name| format!(".git/worktrees/a/{name}"));
    let others = [
        ".git/refs/heads/crank/a".into(),
        "$HOME/.crank/worktrees/*/a/.git".into(),
        object("crank/a"),
        object("crank/a:a.txt"),
        object("crank/a:"),
    ];
    for path in records.into_iter().chain(others) {
        let world = world_after_kill("");
        world.crank(&["cancel", "a"]).ok();
        world.sh(&format!("set -e; file=$(ls {path}); rm -f $file; touch $file")).ok();
        world.crank(&["retry", "a", "--fresh"]).ok();
        world.drain();
        assert_eq!(world.phase("a"), "closed", "{path}: {}", world.crank(&["why", "a"]).stdout);
        assert_eq!(world.git(&["show", "main:a.txt"]), "a");
        let kept = "cat $HOME/.crank/repos/*/damaged/*/more || git show $(git for-each-ref --format='%(refname)' 'refs/crank/rescue/*/uncommitted*'):more";
        assert_eq!(world.sh(kept).ok(), "more", "{path}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_landing_is_flushed_before_its_worktree_goes() {
    let world = world_with_agent("check = 'true'", "echo work > file");
    world.sh("strace -f -y -o ../calls -e trace=fsync,/rename crank worker --mode unsupervised --drain").ok();
    let calls = world.read(world.root.join("calls"));
    let (before_removal, _) = calls.split_once("/.a.crank-tmp").unwrap();
    let flushed = |end: &str| {
        before_removal.lines().position(|line| line.contains(" fsync(") && line.contains(&format!("{end}>")))
    };
    let objects =
        ["main", "main:", "main:file"].map(|name| flushed(&world.git(&["rev-parse", name])[2..]).unwrap());
    assert!(objects.into_iter().max() < flushed("refs/heads/main") && flushed("repo/file").is_some());
}
