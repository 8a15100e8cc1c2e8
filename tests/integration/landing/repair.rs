//! Branches that no longer fit the base: the check on the merged result, and the chore that repairs them.

use crate::support::World;

/// `a` and `b` start from the same commit, and `b` reports once `a` has landed. `chore` is the agent's repair.
fn race(world: &World, work: &str, chore: &str) {
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "");
    world.commit_all();
    world.script_agent(&format!(
        "if [ $CRANK_LANE = chore ]; then mark chore; {chore}; exit; fi
         {work}; mark began-$CRANK_TASK_ID
         if [ $CRANK_TASK_ID = a ]; then await began-b; else await a-landed; fi
         crank done; await never"
    ));
    world.crank(&["tmux", "--mode", "unsupervised", "-c", "2", "--detach"]).ok();
    world.crank(&["wait", "a"]).ok();
    world.open_gate("a-landed");
}

const SAME_LINE: &str = "echo $CRANK_TASK_ID > README.md";

#[test]
fn two_tasks_that_pass_alone_and_break_together_never_both_land() {
    let world = World::new();
    world.configure("check = 'if [ -e a ] && [ -e b ]; then echo they clash; false; fi'");
    race(&world, "touch $CRANK_TASK_ID", "grep -q 'they clash' \"$1\" && mark told; crank done");
    world.wait_for_phase("b", "review");
    assert_eq!(world.status("b")["gate"], "rebase-failed");
    assert_eq!(world.landed(), ["a"]);
    assert!(!world.marks("told").is_empty());
}

#[test]
fn a_conflict_gets_one_chore_and_status_shows_the_gate_and_then_the_disposition() {
    let world = World::new();
    race(&world, SAME_LINE, "await go; grep -q '^<<<<<<<' README.md && echo both > README.md; crank done");
    world.wait_for_mark("chore");
    let rows = world.json(&["status", "b"]);
    assert_eq!(rows[0]["gate"], "conflict-chore:b-chore1");
    assert_eq!((&rows[1]["lane"], &rows[1]["bucket"]), (&"chore".into(), &"active".into()));
    world.open_gate("go");
    world.crank(&["wait", "b"]).ok();
    assert_eq!((world.read("README.md"), world.marks("chore").len()), ("both\n".into(), 1));
    assert_eq!(world.status("b")["gate"], "merged");
    assert_eq!(world.git(&["rev-list", "--merges", "main"]), "");
}

#[test]
fn a_failed_repair_keeps_the_commits_and_holds_up_no_other_task() {
    let repairs =
        [("crank done", "conflict markers are left"), ("crank report failed 'too hard'", "too hard")];
    for (chore, cause) in repairs {
        let world = World::new();
        race(&world, SAME_LINE, chore);
        world.wait_for_phase("b", "review");
        world.add_command("c", "touch c", "");
        world.crank(&["wait", "c"]).ok();
        assert_eq!((world.landed(), world.read("README.md")), (vec!["a".into(), "c".into()], "a\n".into()));
        world.crank(&["why", "b"]).prints("The repair failed").prints("README.md").prints(cause);
        let alerts = world.alerts();
        assert!(alerts.len() == 1 && alerts[0]["kind"] == "failed", "{alerts:?}");
        let worktree = world.worktree("b").display().to_string();
        assert_eq!(world.git(&["-C", &worktree, "status", "--porcelain", "--branch"]), "## crank/b");
        world.run("git", &["-C", &worktree, "rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).exits(1);
        assert_eq!(world.git(&["show", "crank/b:README.md"]), "b");
        world.crank(&["cancel", "b"]).ok();
        assert_eq!(world.status("b")["gate"], "closed");
    }
}

#[test]
fn chores_have_their_own_slots_and_a_command_is_simply_run_again() {
    let world = World::new();
    let script = "echo $CRANK_TASK_ID >> README.md
                  if [ $CRANK_LANE = chore ]; then mark chore; await repair; else mark began; await go; fi";
    let ids = ["a", "b", "c"];
    ids.iter().for_each(|id| world.add_command(id, script, ""));
    let workers = ids.map(|_| world.start_drain());
    world.wait_until("all have begun", || world.marks("began").len() == 3);
    world.open_gate("go");
    let first = world.wait_for_mark("chore");
    let is_kept_back = |id: &&str| *id != first && world.crank(&["why", id]).stdout.contains("`chore_slots`");
    world.wait_until("the second chore waits for the slot", || ids.iter().any(is_kept_back));
    world.add_command("d", "touch d", "");
    world.wait_for_phase("d", "closed");
    assert_eq!(world.marks("chore").len(), 1);
    world.open_gate("repair");
    workers.into_iter().for_each(|worker| drop(worker.wait().ok()));
    assert_eq!(world.sh("sort README.md").ok(), "a\nb\nc\nhello");
}

#[test]
fn an_approval_does_not_cover_what_a_repair_does_unproved_or_to_protected_files() {
    for (config, reason) in [("", "no `check`"), ("check = 'true'", "protected files: .crank/config.toml")] {
        let world = World::new();
        world.configure(&format!("{config}\n[land]\nunsupervised = 'review'"));
        world.add_unsupervised("a", "");
        world.commit_all();
        world.script_agent("echo $CRANK_LANE > README.md; [ $CRANK_LANE = work ] || echo '#' >> .crank/config.toml; crank done");
        let _worker = world.start_worker();
        world.wait_for_phase("a", "review");
        world.write("README.md", "the user's\n");
        world.commit_all();
        world.crank(&["land", "a"]).ok();
        world.wait_for_phase("a", "review");
        world.crank(&["why", "a"]).prints("needs review").prints(reason);
        world.crank(&["land", "a"]).ok();
        assert_eq!(world.read("README.md"), "chore\n");
    }
}

#[test]
fn setup_runs_again_where_the_base_has_changed_what_it_installs() {
    for (conflict, chores) in [("", 0), ("echo user > README.md;", 1)] {
        let world = World::new();
        world.configure("setup = 'cp wanted installed'\ncheck = 'cmp wanted installed'");
        world.sh("echo installed > .gitignore; echo 1 > wanted").ok();
        world.add_unsupervised("a", "");
        world.commit_all();
        world.script_agent(&format!(
            r#"echo $CRANK_LANE > README.md
            if [ $CRANK_LANE = chore ]; then mark chore
            else (cd "$WORLD/repo"; {conflict} echo 2 > wanted; git commit -qam bump); fi; crank done"#
        ));
        world.drain().ok();
        assert_eq!((world.landed(), world.marks("chore").len()), (vec!["a".to_owned()], chores));
    }
}

#[test]
fn what_setup_does_to_tracked_files_proves_nothing_about_the_merge() {
    let world = World::new();
    world.configure("setup = 'ls parts > list'\ncheck = 'ls parts | cmp - list'");
    world.sh("mkdir parts; touch parts/a parts/m parts/n parts/o; ls parts > list").ok();
    let add = r#"touch parts/b; ls parts > list
        [ $CRANK_ATTEMPT != 1 ] || { cd "$WORLD/repo"; touch parts/z; git add parts; git commit -qm z; }"#;
    world.add_command("a", add, "");
    world.commit_all();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    world.sh("ls parts | cmp - list").ok();
}
