//! Repositories as they are.

use crate::support::World;

#[test]
fn a_base_under_any_name_needs_no_remote() {
    let world = World::without_repository("repo");
    world.git(&["init", "--quiet", "--initial-branch=trunk"]);
    world.commit_all();
    // A tag of the same name must not be taken for the branch.
    world.git(&["tag", "trunk"]);
    world.add_command("a", "touch a", "");
    world.add_command("b", "cp a b", "depends_on: [a]");
    world.git(&["switch", "--quiet", "--detach"]);
    world.drain().exits(1).says("set `base`");
    world.git(&["switch", "--quiet", "trunk"]);
    world.drain().ok();
    assert!(world.repo.join("b").exists());
    assert_eq!(
        world.git(&["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"]),
        "refs/heads/trunk"
    );
}

#[test]
fn without_a_commit_tasks_can_be_written_but_not_run() {
    let world = World::without_repository("repo");
    world.git(&["init", "--quiet", "--initial-branch=main"]);
    let id = world.crank(&["task", "create", "First", "--supervision", "unsupervised", "--run", "true"]).ok();
    world.drain().exits(1).says("make a first commit");
    world.crank(&["tmux", "--mode", "unsupervised"]).exits(1).says("make a first commit");
    world.crank(&["start", &id]).exits(1).says("make a first commit");
    assert_eq!(world.phase(&id), "ready");
    assert_eq!(
        (world.git(&["for-each-ref"]), world.git(&["worktree", "list"]).lines().count()),
        (String::new(), 1)
    );
    world.wait_until("no pane is left", || world.window_names().is_empty());
}

#[test]
fn a_bare_repository_with_worktrees_lands_in_the_bases_checkout() {
    for bare in ["project.git", "project/.git"] {
        let mut world = World::new();
        world.git(&["clone", "--quiet", "--bare", ".", &format!("../{bare}")]);
        // Both the task's worktree and this other one sort ahead of the base's.
        for args in [&["-b", "other", "aaa"][..], &["zzz", "main"]] {
            let args: Vec<String> =
                args.iter()
                    .map(|arg| {
                        if arg.len() == 3 {
                            world.root.join(arg).display().to_string()
                        } else {
                            (*arg).into()
                        }
                    })
                    .collect();
            world.git(
                &[
                    &["-C", &format!("../{bare}"), "worktree", "add", "--quiet"][..],
                    &args.iter().map(String::as_str).collect::<Vec<_>>(),
                ]
                .concat(),
            );
        }
        world.repo = world.root.join("zzz");
        world.crank(&["-C", &format!("../{bare}"), "status"]).exits(1).says("bare repository");
        world.crank(&["init"]).ok();
        world.add_unsupervised("a", "");
        world.commit_all();
        world.script_agent("touch work; crank task show a > /dev/null && crank done");
        world.crank(&["-C", "../aaa", "worker", "--mode", "unsupervised", "--drain"]).ok();
        assert!(world.repo.join("work").exists() && !world.root.join("aaa/work").exists());
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main\nother");
        assert_eq!(world.git(&["worktree", "list"]).lines().count(), 3);
    }
}

#[test]
fn lfs_files_land_as_pointers() {
    let world = World::new();
    std::os::unix::fs::symlink(which::which("git-lfs").unwrap(), world.root.join("bin/git-lfs")).unwrap();
    world.sh("git lfs install --local && git lfs track '*.bin' && echo old > old.bin").ok();
    world.add_command("a", "cat old.bin old.bin > new.bin", "check: grep -c old new.bin");
    world.commit_all();
    world.drain().ok();
    assert!(world.git(&["show", "main:new.bin"]).starts_with("version https://git-lfs"));
    assert_eq!(
        (world.read("new.bin"), world.git(&["status", "--porcelain"])),
        ("old\nold\n".into(), String::new())
    );
}

#[test]
fn odd_characters_in_paths_and_ids_stay_what_they_are() {
    let world = World::named("my \"répo\" 'x' #(y) $z;");
    let ids = ["a b", "-rf", "x..y", "a~1^:?*[", "end.lock", "検索", "@", "$(touch pwned)", "0012"];
    ids.iter().for_each(|id| world.add_command(id, "touch \"./it's $CRANK_TASK_ID\"", ""));
    world.commit_all();
    world.sh("CRANK_HOME=\"$WORLD/crank's hôme\" crank tmux --mode unsupervised -c 2 --detach").ok();
    world.crank(&[&["wait", "--"], &ids[..]].concat()).ok();
    assert!(ids.iter().all(|id| world.repo.join(format!("it's {id}")).exists()));
    assert_eq!((world.landed().len(), world.git(&["status", "--porcelain"])), (ids.len(), String::new()));
    assert_eq!(world.sh("find \"$WORLD\" -name pwned").ok(), "");
}

#[test]
fn an_ignored_crank_folder_works_like_a_tracked_one() {
    let world = World::new();
    world.git(&["rm", "-r", "--quiet", "--cached", ".crank"]);
    world.write(".gitignore", ".crank/\n");
    world.add_unsupervised("a", "");
    world.commit_all();
    world.script_agent("grep Do \"$CRANK_TASK_FILE\" > seen; crank done");
    world.drain().ok();
    assert_eq!((world.read("seen"), world.phase("a")), ("Do a.\n".into(), "closed".into()));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_task_whose_file_is_deleted_still_lands_even_through_a_new_worker() {
    let world = World::new();
    world.add_command("a", "mark started; await go; touch a", "");
    let worker = world.start_worker();
    world.wait_for_mark("started");
    std::fs::remove_file(world.repo.join(".crank/a.md")).unwrap();
    world.crank(&["task", "list"]).prints("active").prints("its file is gone");
    worker.kill();
    world.open_gate("go");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(!world.repo.join(".crank/a.md").exists());
}

#[test]
fn a_task_whose_file_is_renamed_runs_once_and_closes_under_its_new_name() {
    let world = World::new();
    world.add_command("a", "mark started; await go; touch a", "");
    world.commit_all();
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.git(&["mv", ".crank/a.md", ".crank/better.md"]);
    world.commit_all();
    world.claim(&[]).exits(3);
    world.crank(&["why", "better"]).prints("renamed");
    world.open_gate("go");
    worker.wait().ok();
    assert_eq!((world.phase("better"), world.marks("started").len()), ("closed".into(), 1));
}

#[test]
fn a_branch_that_has_the_name_already_is_left_alone() {
    for taken in ["crank/a", "crank", "crank/a/more"] {
        let world = World::new();
        world.sh(&format!("git switch -qc {taken} && touch theirs && git add . && git commit -qm theirs && git switch -q main")).ok();
        let before = world.git(&["rev-parse", taken]);
        world.add_command("a", "touch ours", "");
        world.drain().ok();
        assert!(world.repo.join("ours").exists() && !world.repo.join("theirs").exists());
        assert_eq!(world.git(&["rev-parse", taken]), before);
    }
}

#[test]
fn two_repositories_with_one_name_do_not_mix() {
    let world = World::new();
    world.add_command(
        "a",
        "mark started; await go; git rev-parse --path-format=absolute --git-common-dir > origin",
        "",
    );
    world.commit_all();
    world.git(&["clone", "--quiet", ".", "../elsewhere/repo"]);
    let places = [".", "../elsewhere/repo"];
    let sessions =
        places.map(|place| world.crank(&["-C", place, "tmux", "--mode", "unsupervised", "--detach"]).ok());
    assert_ne!(sessions[0], sessions[1]);
    world.wait_until("both run", || world.marks("started").len() == 2);
    world.open_gate("go");
    for place in places {
        world.crank(&["-C", place, "wait", "a"]).ok();
        let own = world.repo.join(place).join(".git").canonicalize().unwrap();
        assert_eq!(world.read(format!("{place}/origin")).trim_end(), own.to_str().unwrap());
    }
    world.crank(&["stop", "--now"]).ok();
    world.wait_until("only the other session is left", || world.panes("#{session_name}") == sessions[1..]);
}

#[test]
fn a_repository_can_be_moved_with_a_task_in_review() {
    let mut world = World::new();
    world.configure("[land]\nunsupervised = 'review'");
    world.add_command("a", "echo work > a", "");
    world.drain().ok();
    let moved = world.root.join("moved");
    std::fs::rename(&world.repo, &moved).unwrap();
    world.repo = moved;
    world.crank(&["land", "a"]).ok();
    assert_eq!((world.read("a"), world.git(&["worktree", "list"]).lines().count()), ("work\n".into(), 1));
}

#[test]
fn inherited_git_variables_do_not_reach_another_checkout() {
    let world = World::new();
    world.sh("git init -q ../other").ok();
    world.add_command("a", "touch a; git add a; git commit -qm a", "");
    world.sh("GIT_DIR=$WORLD/other/.git GIT_INDEX_FILE=$WORLD/other/index crank worker --mode unsupervised --drain").ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.git(&["-C", "../other", "for-each-ref"]), "");
}

fn set_base(world: &World, base: &str, more: &str) {
    world.write(".crank/config.toml", format!("base = '{base}'\ncheck = 'true'\n{more}"));
    world.commit_all();
    world.crank(&["init"]).ok();
}

#[test]
fn a_run_follows_its_base_to_a_new_name() {
    let world = World::new();
    set_base(&world, "main", "[land]\nunsupervised = 'review'");
    world.add_command("a", "touch work", "");
    world.drain().ok();
    world.git(&["branch", "--move", "main", "trunk"]);
    set_base(&world, "trunk", "");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.git(&["ls-tree", "--name-only", "trunk", "work"]), "work");
}

#[test]
fn a_retry_lands_on_the_base_of_today() {
    let world = World::new();
    world.add_command("a", "touch work; [ -e ready ]", "");
    world.commit_all();
    let _worker = world.start_worker();
    world.wait_for_phase("a", "failed");
    world.git(&["switch", "--quiet", "--create", "develop"]);
    world.write("ready", "");
    set_base(&world, "develop", "");
    world.crank(&["retry", "a"]).ok();
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.git(&["ls-tree", "--name-only", "develop", "work"]), "work");
    assert!(world.landed().is_empty());
}

#[test]
fn a_cancel_does_not_wait_for_a_hook_of_the_new_worktree() {
    let world = World::new();
    world.write_script(".git/hooks/post-checkout", "mark hook began; await never");
    world.add_command("a", "mark ran", "");
    let _worker = world.start_worker();
    world.wait_for_mark("hook");
    world.crank(&["cancel", "a"]).ok();
    assert!(world.marks("ran").is_empty());
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_task_closes_although_its_file_is_outside_a_sparse_worktree() {
    let world = World::new();
    world.add_command("a", "git sparse-checkout set src; touch work", "");
    world.commit_all();
    world.drain().ok();
    assert!(world.repo.join("work").exists() && world.read(".crank/a.md").contains("status: closed"));
}
