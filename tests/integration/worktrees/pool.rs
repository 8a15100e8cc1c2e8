//! With `keep`, a landed task's worktree serves the next one.

use std::path::PathBuf;

use crate::support::World;

const CONFIG: &str = "keep = ['cache']\nsetup_inputs = ['deps.lock']";

/// `setup` installs `deps.lock` as `cache/deps`. The check wants it current, and no `cache/poison` or `bad`.
fn warm_world() -> World {
    let world = World::new();
    let setup = world.script("setup", "mark setup; mkdir -p cache; cp deps.lock cache/deps");
    let check =
        world.script("check", "mark check; cmp deps.lock cache/deps && ! ls cache/poison && ! ls bad");
    world.configure(&format!("{CONFIG}\nsetup = '{setup}'\ncheck = '{check}'"));
    world.write(".gitignore", "cache\n*.tmp\n");
    world.write("deps.lock", "1\n");
    world.commit_all();
    world
}

/// Has an agent do a new task, and returns its worktree.
fn do_task(world: &World, id: &str, script: &str) -> PathBuf {
    world.add_unsupervised(id, "");
    world.script_agent(&format!("mark {id} \"$PWD\"; touch {id}; {script}\ncrank done"));
    world.drain();
    world.marks(id).remove(0).into()
}

fn worktree_count(world: &World) -> usize {
    world.git(&["worktree", "list"]).lines().count() - 1
}

#[test]
fn the_next_task_gets_the_same_path_with_only_the_kept_files_and_no_setup() {
    let world = warm_world();
    let first = do_task(&world, "a", "touch cache/built left.tmp");
    world.write("users", "");
    world.commit_all();
    let second = do_task(&world, "b", r#"mark seen "$(git branch --show-current; ls . cache)""#);
    assert_eq!((second, world.landed()), (first, vec!["a".to_owned(), "b".to_owned()]));
    let seen = world.marks("seen").join(" ");
    assert_eq!(seen, "crank/b .: README.md a b cache deps.lock users  cache: built deps");
    assert_eq!(world.marks("setup"), ["a"]);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn setup_runs_again_when_the_base_or_the_work_changes_its_inputs() {
    let world = warm_world();
    do_task(&world, "a", "");
    world.write("deps.lock", "2\n");
    world.commit_all();
    do_task(&world, "b", "");
    do_task(&world, "c", "echo 3 > deps.lock");
    do_task(&world, "d", "");
    assert_eq!(world.landed(), ["a", "b", "c", "d"]);
    assert_eq!(world.marks("setup"), ["a", "b", "c"]);
    assert_eq!(world.marks("check"), ["a", "b", "c", "d"]);
}

#[test]
fn a_warm_failure_is_tried_once_afresh_before_the_agent_hears_of_it() {
    let world = warm_world();
    let worktree = do_task(&world, "a", "");
    world.write(worktree.join("cache/poison"), "");
    do_task(&world, "b", "");
    assert_eq!((world.landed().len(), world.marks("b").len()), (2, 1));

    do_task(&world, "c", "touch bad");
    assert_eq!((world.phase("c").as_str(), world.marks("c").len()), ("failed", 3));
    assert_eq!(world.marks("setup"), ["a", "b", "c"]);
}

#[test]
fn a_parked_or_failed_run_keeps_its_worktree() {
    let world = warm_world();
    let parked = do_task(&world, "a", "exec crank report blocked why");
    let failed = do_task(&world, "b", "touch bad");
    let third = do_task(&world, "c", "");
    assert!(parked.join("a").exists() && failed.join("bad").exists() && third != parked && third != failed);
    assert_eq!(world.landed(), ["c"]);
}

#[test]
fn the_pool_is_bounded_and_clean_empties_it() {
    let world = warm_world();
    let ids = ["a", "b", "c", "d"];
    for id in ids {
        do_task(&world, id, "exec crank report blocked why");
    }
    world.script_agent("crank done");
    let worker = world.start_worker();
    world.wait_until("the worker is idle", || worker.output().contains("waiting for"));
    for id in ids {
        world.crank(&["answer", id, "go on"]).ok();
        world.wait_for_phase(id, "closed");
    }
    world.crank(&["stop"]).ok();
    worker.wait();
    assert_eq!((world.landed().len(), worktree_count(&world)), (4, 2));
    world.crank(&["clean"]).ok();
    assert_eq!(worktree_count(&world), 0);
    assert_eq!(world.sh("find \"$HOME/.crank/worktrees\" -mindepth 2").ok(), "");
}

#[test]
fn an_idle_worktree_that_someone_has_edited_is_not_reused_or_cleaned() {
    let world = warm_world();
    let first = do_task(&world, "a", "");
    world.write(first.join("notes"), "mine");
    assert_ne!(do_task(&world, "b", ""), first);
    world.crank(&["clean"]).ok();
    assert_eq!(world.read(first.join("notes")), "mine");
}

#[test]
fn a_worktree_with_a_users_process_is_neither_reused_nor_removed() {
    for config in ["", "keep = ['cache']"] {
        let world = World::new();
        world.configure(&format!("check = 'true'\n{config}"));
        let first = do_task(&world, "a", "exec crank report blocked why");
        let mut shell = world.command("sleep", &["999"]);
        shell.current_dir(&first);
        let shell = world.spawn(shell);
        world.script_agent("crank done");
        world.crank(&["answer", "a", "go on"]).ok();
        world.drain().ok();
        assert_ne!(do_task(&world, "b", ""), first);
        world.crank(&["clean"]).ok();
        assert!(first.join("a").exists() && world.landed() == ["a", "b"]);
        shell.kill();
        world.crank(&["clean"]).ok();
        assert_eq!(worktree_count(&world), 0);
    }
}

#[test]
fn an_edit_that_an_index_bit_hides_does_not_pass_to_the_next_task() {
    let world = warm_world();
    let first = do_task(&world, "a", "git update-index --skip-worktree README.md; echo hidden > README.md");
    assert_eq!(do_task(&world, "b", r#"mark seen "$(cat README.md)"; echo edited > README.md"#), first);
    assert_eq!(world.marks("seen"), ["hello"]);
    assert_eq!(world.git(&["show", "main:README.md"]), "edited");
}
