//! A full disk, a read-only directory and damaged state: a clear error, and every file whole.

use crate::support::{
    Outcome, World,
    landing::{assert_blocked, assert_lands_on_a_tick, world_with_task},
};

const DRAIN: &str = "crank worker --mode unsupervised --drain";

/// No file can grow past `blocks` of 512 bytes. A write fails part-way, as it does on a full disk.
fn with_room_for(world: &World, blocks: u32, command: &str) -> Outcome {
    // Through a pipe, since the limit would also apply to the file that takes the output.
    world.sh(&format!(
        "said=$(trap '' XFSZ; ulimit -f {blocks}; {command} 2>&1); code=$?; echo \"$said\" >&2; exit $code"
    ))
}

/// With `folder` read-only. Permissions bind root only once it has given up the right to override them.
fn with_read_only(world: &World, folder: &str, command: &str) -> Outcome {
    let as_user =
        if rustix::process::geteuid().is_root() { "setpriv --bounding-set=-dac_override" } else { "" };
    world.sh(&format!(
        "chmod -R a-w {folder}; {as_user} {command}; code=$?; chmod -R u+w {folder}; exit $code"
    ))
}

#[test]
fn with_no_room_each_command_says_so_and_changes_nothing() {
    let world = world_with_task();
    world.crank(&["tick"]).ok();
    for command in
        ["crank task set a priority 5", "crank task create new", "crank task close a", "crank-claim"]
    {
        with_room_for(&world, 0, command).exits(1).says("cannot").says("free some disk space");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
    with_room_for(&world, 0, DRAIN).exits(1);
    assert_eq!(world.phase("a"), "ready");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_disk_that_fills_under_the_users_checkout_leaves_no_half_written_file() {
    let world = World::new();
    world.add_command("a", "mark ran; echo new > README.md; yes | head -c 300000 > big", "");
    world.commit_all();
    // The limit is on this one command, so that the disk is full from just then on.
    let real = which::which("git").unwrap();
    let git = format!(
        "case \"$*\" in *--ff-only*) [ -e \"$WORLD/marks/room\" ] || {{ trap '' XFSZ; ulimit -f 64; }};; esac
         exec '{}' \"$@\"",
        real.display()
    );
    world.script("bin/git", &git);
    world.drain().ok();
    assert_blocked(&world, "big");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.open_gate("room");
    assert_lands_on_a_tick(&world);
    assert_eq!(world.read("big").len(), 300_000);
}

#[test]
fn a_worker_that_cannot_save_its_run_stops_and_another_goes_on() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent(
        r#"mark ran; echo work > file
        until grep -q '"child":{' "$CRANK_STATE"/runs/work/active/*/run.json; do sleep 0.05; done
        chmod -R a-w "$CRANK_STATE/runs"; crank done"#,
    );
    world.write(world.root.join("other/file"), "");
    with_read_only(&world, "../other", DRAIN).exits(1).says("run.json").says("check the permissions");
    world.sh("chmod -R u+w .git/crank").ok();
    world.drain().ok();
    assert_eq!((world.read("file"), world.marks("ran").len()), ("work\n".into(), 1));
}

#[test]
fn a_read_only_folder_is_named_and_nothing_is_half_done() {
    let world = world_with_task();
    world.crank(&["tick"]).ok();
    with_read_only(&world, ".crank", "crank task close a").exits(1).says(".crank/a.md").says("permissions");
    with_read_only(&world, ".git/crank", DRAIN).exits(1).says(".git/crank").says("permissions");
    with_read_only(&world, ".git/crank", "crank task list").exits(0).prints("ready");
    world.write("dir/kept", "");
    world.commit_all();
    with_read_only(&world, "dir", DRAIN).ok();
    assert_blocked(&world, "dir/new");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_lands_on_a_tick(&world);
}

#[test]
fn a_task_file_that_cannot_be_closed_yet_does_not_land_twice() {
    let world = World::new();
    world.add_command("a", "mark ran; touch file", "");
    with_read_only(&world, ".crank", DRAIN).ok();
    world.crank(&["why", "a"]).prints("blocked").prints("a.md");
    assert_lands_on_a_tick(&world);
}

#[test]
fn a_worktree_with_read_only_folders_is_removed() {
    let world = World::new();
    world.add_command("a", "mkdir -p cache/deep; touch cache/deep/file; chmod -R a-w cache", "");
    with_read_only(&world, "README.md", DRAIN).ok();
    assert_eq!(world.sh("find ~/.crank/worktrees -mindepth 2").ok(), "");
}

#[test]
fn a_damaged_record_holds_up_its_own_task_and_no_other() {
    for garbage in ["", "{\"task_id\":\"a\",\"ti", "\0\0\0\0", "[]"] {
        let world = World::new();
        world.add_unsupervised("a", "");
        world.script_agent("echo draft > draft; crank report blocked");
        world.drain().ok();
        let (worktree, run) = (world.worktree("a"), world.status("a")["run"].as_str().unwrap().to_owned());
        let record = format!("runs/work/active/{run}/run.json");
        for file in [
            &*record,
            "ledger/c.json",
            "intents/base.json",
            "intents/worktrees.json",
            "intents/undo.json",
            "events.jsonl",
            "failures.json",
        ] {
            world.write(world.state_dir().join(file), garbage);
        }
        world.add_command("b", "touch b", "");
        world.drain().ok();
        assert_eq!(world.landed(), ["b"]);
        assert_eq!(world.phase("a"), "failed");
        world.crank(&["status"]).exits(0).prints(&record);
        world.crank(&["doctor"]).prints(&record);
        assert_eq!(world.read(worktree.join("draft")), "draft\n");
    }
}

/// The worktrees are on a small disk, which only the processes of one private mount namespace see.
#[cfg(target_os = "linux")]
#[test]
fn claiming_stops_on_a_nearly_full_disk_and_resumes_once_there_is_room() {
    let world = World::new();
    if world.run("unshare", &["-rm", "true"]).code != Some(0) {
        eprintln!("skipped: this system allows no user namespaces");
        return;
    }
    world.configure("check = 'true'\n[limits]\npoll = '100ms'");
    world.add_command("a", "touch a", "");
    let script = world.script(
        "small-disk",
        r#"set -e; disk=$HOME/.crank/worktrees
        mkdir -p "$disk"; mount -t tmpfs -o size=20m none "$disk"
        head -c 19m /dev/zero > "$disk/filler"
        for command in 'why a' doctor tend 'tmux --mode unsupervised --dry-run' 'worker --mode unsupervised --drain'; do
            crank $command 2>&1 | grep -q 'has less than 2 MiB free' && mark named "$command"
        done
        (await room; rm "$disk/filler") &
        exec crank worker --mode unsupervised"#,
    );
    let worker = world.spawn(world.command("unshare", &["-rm", &script]));
    world.wait_until("the worker says why it waits", || worker.output().contains("a: the disk with"));
    assert_eq!(world.marks("named").len(), 5, "{:?}", world.marks("named"));
    assert_eq!(world.phase("a"), "ready");
    let alerts = world.alerts();
    assert!(
        alerts.len() == 1 && alerts[0]["message"].as_str().unwrap().contains("`crank clean`"),
        "{alerts:?}"
    );
    world.open_gate("room");
    world.wait_for_phase("a", "closed");
    assert!(world.alerts().is_empty());
}
