//! The user's own checkout, which no task starts from and no landing harms.

use super::*;

#[test]
fn unpushed_commits_and_uncommitted_work_stay_at_home() {
    let (ann, bob) = pair(|world| {
        add_writer(world, "a", "");

        add_writer(world, "edited", "priority: 1");
    });
    tick(&bob);
    bob.write("private", "");
    add_writer(&bob, "unpushed", "");
    bob.commit_all();
    bob.add_command("untracked", "ls > b.txt", "depends_on: [a]");
    bob.write("README.md", "dirty\n");
    let head = bob.git(&["rev-parse", "HEAD"]);
    ann.crank(&["task", "set", "edited", "supervision", "supervised"]).ok();
    ann.add_task("new", "");
    ann.drain().ok();
    ann.commit_all();
    ann.git(&["push", "--quiet"]);

    bob.drain().ok();
    assert_eq!(landed(&ann), ["a", "unpushed", "untracked"]);
    let seen = on_remote(&ann, &["show", "main:b.txt"]);
    assert!(seen.contains(&"a.txt".to_owned()) && !seen.contains(&"private".to_owned()), "{seen:?}");
    assert_eq!((bob.git(&["rev-parse", "HEAD"]), &*bob.read("README.md")), (head, "dirty\n"));
    for id in ["a", "unpushed", "untracked"] {
        assert_eq!(bob.phase(id), "closed", "{id}");
    }
    assert_eq!(claims(&ann), ["unpushed Bob closed", "untracked Bob closed"]);
    bob.crank(&["why", "edited"]).prints("its file has changed on `origin/main`");
    bob.crank(&["list"]).says("you have not pulled yet: new");
    bob.crank(&["diff", "a"]).prints("+a");
    assert!(bob.alerts().is_empty());

    bob.commit_all();
    bob.git(&["pull", "--quiet", "--rebase"]);
    bob.git(&["push", "--quiet"]);
    tick(&bob);
    assert_eq!(claims(&ann), NONE);
}

#[test]
fn a_clone_that_is_behind_reads_the_task_again_once_it_has_the_claim() {
    let (ann, bob) = pair(|world| {
        world.add_command("first", "mark first; await go; exit 1", "priority: 5");
        add_writer(world, "a", "");
        add_writer(world, "b", "");
    });
    // Bob's last fetch is from before Ann's work, since his first task ends with no landing.
    let worker = bob.start_drain();
    bob.wait_for_mark("first");
    ann.crank(&["task", "set", "b", "status", "draft"]).ok();
    ann.drain().ok();
    ann.add_command("b", "echo edited > b.txt", "");
    ann.commit_all();
    ann.git(&["push", "--quiet"]);
    bob.open_gate("go");
    worker.wait().exits(1);
    assert_eq!((landed(&ann), &*bob.read("b.txt")), (vec!["a".to_owned(), "b".to_owned()], "edited\n"));
    assert_eq!((bob.marks("ran"), claims(&ann)), (Vec::new(), vec!["first Bob failed".to_owned()]));
}

#[test]
fn another_branch_stays_checked_out_and_does_not_choose_the_remote() {
    let ann = founder(|world| add_writer(world, "a", ""));
    ann.git(&["switch", "--quiet", "--create", "feature"]);
    ann.drain().ok();
    assert_eq!((ann.landed(), landed(&ann)), (vec!["a".to_owned()], vec!["a".to_owned()]));
    assert_eq!((&*ann.git(&["status", "--short", "--branch"]), &*ann.phase("a")), ("## feature", "closed"));

    ann.configure(&format!("{CONFIG}\n[land]\nremote = 'elsewhere'"));
    ann.commit_all();
    tick(&ann);
    ann.crank(&["doctor"]).prints("the remote was not tested");
    assert!(ann.alerts().is_empty());
}

#[test]
fn with_sync_off_the_remote_is_left_alone() {
    let ann = founder(|world| add_writer(world, "a", ""));
    tick(&ann);
    ann.write(".crank/config.local.toml", "sync = false\n");
    ann.git(&["config", "remote.origin.uploadpack", &ann.script("spy", "mark called x; exit 1")]);
    ann.drain().ok();
    tick(&ann);
    assert_eq!(
        (ann.landed(), landed(&ann), ann.marks("called")),
        (vec!["a".to_owned()], Vec::new(), Vec::new())
    );
}

#[test]
fn work_that_needs_unpushed_commits_waits_until_they_are_pushed() {
    let ann = founder(|world| {
        world.add_command("merges", "git merge -q main; touch merged", "");
        world.add_task("by-hand", "");
        add_writer(world, "after", "depends_on: [by-hand]");
    });
    ann.write("private", "");
    ann.crank(&["task", "close", "by-hand"]).ok();
    ann.commit_all();
    ann.drain();
    ann.crank(&["why", "merges"]).prints("would publish them");
    ann.crank(&["why", "after"]).prints("closed only in commits that are not on `origin/main`");
    ann.crank(&["land", "merges"]).exits(4);
    assert_eq!(landed(&ann), NONE);
    ann.git(&["push", "--quiet"]);
    ann.crank(&["land", "merges", "after"]).ok();
    assert_eq!(landed(&ann), ["merges", "after"]);
}

#[test]
fn a_force_push_raises_an_alert_and_git_shows_that_the_checkout_has_diverged() {
    let (ann, bob) = pair(|_| {});
    bob.sh("touch key; git add key; git commit -qm key; git push -q").ok();
    tick(&ann);
    bob.sh("git reset -q --hard HEAD~; git commit -qm other --allow-empty; git push -qf").ok();
    tick(&ann);
    assert!(ann.alerts()[0]["message"].as_str().unwrap().contains("force-pushed"));
    assert_eq!(ann.git(&["status", "--short", "--branch"]), "## main...origin/main [ahead 1, behind 1]");
    ann.git(&["pull", "--quiet", "--rebase"]);
    assert_eq!(ann.read_if_present("key"), None);
}

#[test]
fn the_undo_of_an_unpushed_task_holds_when_its_closed_file_arrives() {
    let (ann, bob) = pair(|_| {});
    add_writer(&ann, "a", "");
    ann.drain().ok();
    tick(&bob);
    bob.crank(&["add", "Another", "--id", "a"]).exits(4).says("Ann already has a task a");
    bob.crank(&["undo", "a"]).ok();
    tick(&ann);
    ann.crank(&["why", "a"]).prints("Bob has undone its landing");
    ann.commit_all();
    ann.git(&["push", "--quiet"]);
    tick(&bob);
    assert_eq!([ann.phase("a"), bob.phase("a")], ["failed", "failed"]);
    bob.crank(&["task", "reopen", "a"]).ok();
    bob.drain().ok();
    assert_eq!(landed(&ann), ["a", "a"]);
}
