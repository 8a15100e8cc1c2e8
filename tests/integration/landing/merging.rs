//! Landing beside a user who keeps working: their checkout, stash, hooks and signing.

use crate::support::{
    World,
    landing::{assert_blocked, assert_lands_on_a_tick, world_with_task},
};

#[test]
fn uncommitted_work_in_other_files_keeps_its_bytes_and_its_staging() {
    let world = world_with_task();
    world.sh("echo 1 > staged; git add staged; echo 2 >> staged; echo 3 > mine; echo 4 > loose").ok();
    world.git(&["config", "merge.autostash", "true"]);
    let before = world.sh("git status --porcelain; git diff; git diff --cached; cat loose").ok();
    world.drain().ok();
    assert_eq!(world.read("theirs") + &world.read("dir/new"), "new\nnew\n");
    assert_eq!(world.sh("git status --porcelain; git diff; git diff --cached; cat loose").ok(), before);
}

#[test]
fn uncommitted_work_in_the_way_blocks_it_until_that_is_gone() {
    let cases = [
        ("echo mine > theirs", "theirs", "git checkout -q theirs"),
        ("echo new > theirs; git add theirs", "theirs", "git reset -q --hard"),
        ("rm theirs", "theirs", "git checkout -q theirs"),
        ("mkdir dir; echo mine > dir/new", "dir/new", "rm -r dir"),
        ("echo mine > dir", "dir", "rm dir"),
    ];
    for (edit, named, mend) in cases {
        let world = world_with_task();
        world.git(&["config", "merge.autostash", "true"]);
        let look =
            || world.sh("git status --porcelain; git diff HEAD; git stash list; cat dir dir/new").stdout;
        world.sh(edit).ok();
        let before = look();
        world.drain().ok();
        world.crank(&["tick"]).ok();
        assert_blocked(&world, named);
        assert_eq!(look(), before);
        world.sh(mend).ok();
        assert_lands_on_a_tick(&world);
    }
}

#[test]
fn an_ignored_file_is_never_overwritten() {
    let world = World::new();
    world.write(".gitignore", ".env\n");
    world.add_command("a", "mark ran; echo public > .env; git add --force .env", "");
    world.commit_all();
    // Even an empty one, which looks just like a file that git had only begun to write.
    world.write(".env", "");
    world.drain().ok();
    assert_blocked(&world, ".env");
    world.sh("test ! -s .env && rm .env").ok();
    assert_lands_on_a_tick(&world);
}

#[test]
fn a_base_in_mid_rebase_bisect_or_merge_does_not_move() {
    let cases = [
        ("! git rebase -q --exec false HEAD~1", "being rebased", "git rebase --abort"),
        ("git bisect start HEAD HEAD~2", "being bisected", "git bisect reset"),
        (
            "git merge -q --no-ff --no-commit $(git commit-tree -p HEAD -m side HEAD:)",
            "merge is unfinished",
            "git merge --abort",
        ),
    ];
    for (begin, cause, end) in cases {
        let world = world_with_task();
        world.configure(&format!("check = '{}'", world.script("check", "mark checking; await begun")));
        world.commit_all();
        world.commit_all();
        let worker = world.start_drain();
        world.wait_for_mark("checking");
        world.sh(&format!("{begin}; mark begun")).ok();
        worker.wait().ok();
        assert_blocked(&world, cause);
        world.sh(end).ok();
        assert_lands_on_a_tick(&world);
    }
}

#[test]
fn a_base_that_moves_during_the_check_is_merged_and_checked_again() {
    let world = World::new();
    let check = world.script(
        "check",
        "mark checked \"$(echo *)\"; await \"go-$(wc -l < \"$WORLD/marks/checked\" | tr -d ' ')\"",
    );
    world.configure(&format!("check = '{check}'"));
    world.add_command("a", "touch a", "");
    world.commit_all();
    let worker = world.start_drain();
    world.wait_for_mark("checked");
    world.write("b", "");
    world.commit_all();
    world.open_gate("go-1");
    world.open_gate("go-2");
    worker.wait().ok();
    assert_eq!(world.marks("checked"), ["README.md a", "README.md a b"]);
    assert_eq!(world.git(&["log", "-2", "--format=%s"]), "Task a\nby the user");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_base_that_is_not_checked_out_moves_alone() {
    let world = world_with_task();
    world.sh("git switch -qc feature; echo mine > theirs").ok();
    world.drain().ok();
    assert_eq!((world.landed(), world.phase("a")), (vec!["a".to_owned()], "closed".to_owned()));
    assert_eq!(world.git(&["status", "--porcelain", "--branch"]), "## feature\n M theirs");
    assert!(world.git(&["show", "main:.crank/a.md"]).contains("status: closed"));
}

#[test]
fn the_stash_is_left_alone() {
    let world = World::new();
    world.sh("for n in 1 2; do echo stashed $n > README.md; git stash -q; done").ok();
    world.write_script(
        ".git/hooks/commit-msg",
        "if grep -q 'Crank-Task: a' \"$1\"; then mark landing; await pushed; fi",
    );
    world.add_command("a", "touch a", "");
    world.add_command("b", "await landing; echo stashed 3 > README.md; git stash -q; mark pushed $(git rev-parse stash); touch b", "");
    let before = world.git(&["stash", "list", "--format=%H"]);
    [world.start_drain(), world.start_drain()].into_iter().for_each(|worker| drop(worker.wait().ok()));
    assert_eq!(world.landed(), ["a", "b"]);
    assert_eq!(
        world.git(&["stash", "list", "--format=%H"]),
        format!("{}\n{before}", world.marks("pushed")[0])
    );
    assert_eq!(world.git(&["log", "--oneline", "-Sstashed", "main", "--glob=refs/crank"]), "");
    assert_eq!(world.read("README.md"), "hello\n");
}

#[test]
fn a_protected_path_waits_for_a_person() {
    let world = World::new();
    world.configure("check = 'true'\nprotect = ['ci/**', '.crank/**']");
    world.add_command("a", "mkdir ci; touch ci/deploy other", "");
    world.add_command("b", "echo \"check = 'true'\" > .crank/config.toml", "");
    world.commit_all();
    world.drain().ok();
    world.crank(&["why", "a"]).prints("needs review").prints("protected files: ci/deploy\n");
    world.crank(&["why", "b"]).prints("protected files: .crank/config.toml");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn hooks_and_signing_apply_to_the_commit_that_lands() {
    let world = world_with_task();
    let signer = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signed by the test";
    world.git(&["config", "gpg.program", &world.script("signer", signer)]);
    world.git(&["config", "commit.gpgsign", "true"]);
    world.write_script(".git/hooks/commit-msg", "echo 'Hooked: yes' >> \"$1\"");
    world.drain().ok();
    let commit = world.git(&["cat-file", "commit", "main"]);
    assert!(commit.contains("gpgsig signed by the test") && commit.ends_with("Hooked: yes"), "{commit}");
}

#[test]
fn a_signer_or_hook_that_hangs_fails_or_asks_leaves_the_work_for_a_person() {
    let cases = [
        ("signer", "mark pid $$; await never", "timed out"),
        ("signer", "exit 1", "failed to sign"),
        ("signer", "read -r passphrase < /dev/tty", "failed to sign"),
        (".git/hooks/pre-commit", "echo the linter objects; exit 1", "the linter objects"),
    ];
    for (program, script, cause) in cases {
        let world = World::new();
        world.configure(if cause == "timed out" { "[limits]\ncheck = '5s'" } else { "" });
        // Its own commit goes through, so that the squash is the commit that fails.
        let work = "echo work > file; git add file; git commit -qm work --no-verify --no-gpg-sign";
        world.add_command("a", work, "");
        world.commit_all();
        let path = world.write_script(program, script);
        if program == "signer" {
            world.git(&["config", "gpg.program", path.to_str().unwrap()]);
            world.git(&["config", "commit.gpgsign", "true"]);
        }
        // In a pane, where a prompt would find a terminal to wait on.
        world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
        world.wait_for_phase("a", "review");
        assert_blocked(&world, cause);
        assert!(!world.marks("pid").iter().any(|pid| crate::support::is_alive(pid)));
        let worktree = world.worktree("a");
        assert_eq!(
            world.git(&["-C", worktree.to_str().unwrap(), "status", "--porcelain", "--branch"]),
            "## crank/a"
        );
        world.sh("rm -f .git/hooks/pre-commit; git config commit.gpgsign false").ok();
        world.crank(&["land", "a"]).ok();
        assert_eq!(world.read("file"), "work\n");
    }
}

#[test]
fn what_a_hook_changes_is_checked_before_it_lands() {
    let world = World::new();
    world.configure("check = 'test ! -e broken'");
    world.add_command("a", "touch file; git add file; git commit -qm work --no-verify", "");
    world.write_script(".git/hooks/pre-commit", "touch broken; git add broken");
    world.drain().ok();
    assert_blocked(&world, "a commit hook changed broken");
}

#[test]
fn a_fix_typed_while_it_waits_for_its_turn_lands_too() {
    let world = world_with_task();
    let turn = crank::sys::lock::Lock::take(&world.state_dir().join("locks/landing")).unwrap();
    let worker = world.start_drain();
    world.wait_until("it waits to land", || world.events("a").contains(&"task_completed".into()));
    world.write(world.worktree("a").join("theirs"), "fixed\n");
    drop(turn);
    worker.wait().ok();
    assert_eq!(world.read("theirs"), "fixed\n");
}
