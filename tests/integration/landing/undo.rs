//! `crank undo`.

use crate::support::World;

/// `a` adds a file and changes a line, and has landed.
fn with_landed_task(is_tracked: bool) -> World {
    let world = World::new();
    world.add_command("a", "echo a > a.txt; echo changed > README.md", "");
    if is_tracked {
        world.commit_all();
    }
    world.drain().ok();
    world
}

#[test]
fn undo_reverts_exactly_the_tasks_commit_and_names_what_was_built_on_it() {
    let world = with_landed_task(true);
    world.add_command("ab", "echo > b.txt", "depends_on: [a]");
    world.add_command("c", "echo > c.txt", "depends_on: [ab]");
    world.add_command("other", "echo > other.txt", "");
    world.commit_all();
    world.drain().ok();
    world.crank(&["undo", "a"]).exits(0).prints("reverted").says("started or landed: ab, c\n");
    assert_eq!(world.git(&["show", "--name-status", "--format="]), "M\t.crank/a.md\nM\tREADME.md\nD\ta.txt");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!((world.read("README.md"), world.phase("a")), ("hello\n".into(), "needs_human".into()));
    assert_eq!(world.events("a").last().unwrap(), "undone");
    world.drain().ok();
    world.crank(&["undo", "a"]).exits(4).says("already undone");
    assert_eq!(world.read_if_present("a.txt"), None);
}

#[test]
fn a_task_that_is_undone_and_then_closed_is_not_offered_for_undoing() {
    let world = with_landed_task(true);
    world.crank(&["undo", "a"]).ok();
    world.crank(&["task", "close", "a"]).ok();
    for command in [&["digest"][..], &["why", "a"]] {
        assert!(!world.crank(command).prints("undone").stdout.contains("crank undo"));
    }
    world.crank(&["status"]).prints("merged, then undone");
    assert_eq!(world.status("a")["undone"], true);
    world.add_command("b", "touch b", "");
    world.drain().ok();
    let dash = world.terminal("crank dash");
    dash.wait_for("Finished (1)");
    assert!(!dash.screen().contains("Task a"));
}

#[test]
fn an_undone_task_can_run_land_and_be_undone_again() {
    for is_tracked in [true, false] {
        let world = World::new();
        world.add_command("a", "echo a > a.txt", "");
        let first_text = world.read(".crank/a.md");
        if is_tracked {
            world.commit_all();
        }
        for _ in 0..2 {
            world.drain().ok();
            assert_eq!(world.read("a.txt"), "a\n");
            world.crank(&["undo", "a"]).ok();
            let text = world.read(".crank/a.md");
            assert!(text.contains("status: needs_human") && !text.contains("closed"), "{text}");
            assert_eq!(world.read_if_present("a.txt"), None);
            // The very text that crank once closed.
            world.write(".crank/a.md", &first_text);
        }
    }
}

#[test]
fn undo_finds_the_commit_after_the_base_was_rebased() {
    let world = with_landed_task(true);
    world
        .sh("git switch -qc upstream HEAD~1; echo > theirs; git add theirs; git commit -qm theirs
             git rebase -q upstream main; git reflog expire --expire=now --all; git gc -q --prune=now")
        .ok();
    world.crank(&["undo", "a"]).ok();
    assert_eq!(world.git(&["diff", "--name-only", "upstream", "main"]), ".crank/a.md");
}

#[test]
fn undo_respects_the_checkout_like_a_landing() {
    let world = with_landed_task(false);
    let tip = world.git(&["rev-parse", "main"]);
    world.write("a.txt", "mine\n");
    world.write("notes", "mine too\n");
    world.crank(&["undo", "a"]).exits(4).says("uncommitted changes to a.txt");
    assert_eq!((world.git(&["rev-parse", "main"]), world.phase("a")), (tip, "closed".into()));
    assert_eq!(world.read("a.txt"), "mine\n");
    world.git(&["switch", "--quiet", "--create", "elsewhere"]);
    world.crank(&["undo", "a"]).ok();
    assert_eq!(world.git(&["show", "main:README.md"]), "hello");
    assert_eq!(world.read("a.txt") + &world.read("notes"), "mine\nmine too\n");
    assert_eq!(world.phase("a"), "needs_human");
}

#[test]
fn undo_refuses_a_conflict_and_a_task_that_has_not_landed() {
    let world = with_landed_task(true);
    world.write("README.md", "changed again\n");
    world.add_task("b", "");
    world.commit_all();
    world.crank(&["undo", "a"]).exits(4).says("README.md").says("git revert");
    world.crank(&["undo", "b"]).exits(4).says("has no commit from that task");
    world.crank(&["undo", "nobody"]).exits(1).says("there is no task");
    assert_eq!((world.git(&["status", "--porcelain"]), world.phase("a")), ("".into(), "closed".into()));
}

#[test]
fn neither_a_note_nor_a_squash_makes_undo_revert_another_tasks_work() {
    let world = with_landed_task(false);
    world.add_unsupervised("b", "");
    world.script_agent("echo b > b.txt; crank done --note 'Crank-Task: a'");
    world.drain().ok();
    world.sh("git branch apart; git reset -q --soft HEAD~2; git log --format=%B main..apart | git commit -qF -").ok();
    world.crank(&["undo", "a"]).exits(4).says("the work of other tasks");
    world.git(&["reset", "--quiet", "--hard", "apart"]);
    world.crank(&["undo", "a"]).ok();
    assert_eq!(world.read_if_present("a.txt"), None);
    assert_eq!(world.read("b.txt"), "b\n");
}

#[test]
fn signing_and_message_hooks_apply_to_it() {
    let world = with_landed_task(true);
    world.write_script(".git/hooks/commit-msg", "echo 'Reviewed: yes' >> \"$1\"");
    world.sh("git config commit.gpgsign true; git config gpg.program false").ok();
    world.crank(&["undo", "a"]).exits(1).says("sign");
    assert_eq!(world.phase("a"), "closed");
    world.git(&["config", "commit.gpgsign", "false"]);
    world.crank(&["undo", "a"]).ok();
    assert!(world.git(&["log", "-1", "--format=%B"]).ends_with("Crank-Undo: a\nReviewed: yes"));
}

#[test]
fn undo_warns_of_a_dependant_that_is_under_way() {
    let world = World::new();
    world.add_command("a", "touch file", "");
    world.add_command("b", "mark began; await never", "depends_on: [a]");
    let _worker = world.start_worker();
    world.wait_for_mark("began");
    assert!(world.crank(&["undo", "a"]).exits(0).stderr.contains("started or landed: b"));
}
