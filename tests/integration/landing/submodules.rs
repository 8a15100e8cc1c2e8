//! Submodules and other repositories inside a worktree.

use crate::support::World;

fn world_with_submodule() -> World {
    let world = World::new();
    world.git(&["config", "--global", "protocol.file.allow", "always"]);
    world.sh("git init -q ../library && cd ../library && echo code > lib.txt && git add . && git commit -qm library").ok();
    world.git(&["submodule", "--quiet", "add", "../library", "vendor/library"]);
    world.configure("setup = 'git submodule -q update --init'\ncheck = 'test -e vendor/library/lib.txt'");
    world.commit_all();
    world
}

#[test]
fn a_worktree_with_a_submodule_lands_and_is_removed() {
    let world = world_with_submodule();
    world.add_command("a", "cp vendor/library/lib.txt copy", "");
    world.commit_all();
    world.drain().ok();
    assert_eq!((world.read("copy"), world.git(&["status", "--porcelain"])), ("code\n".into(), String::new()));
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn work_inside_a_submodule_is_neither_lost_nor_landed_unseen() {
    for then in ["", "git commit -qam more", "git commit -qam more; git tag v2"] {
        let world = world_with_submodule();
        world.add_command("a", &format!("touch outer; cd vendor/library; echo more >> lib.txt; {then}"), "");
        world.drain().ok();
        world.crank(&["why", "a"]).prints("a needs review").prints("vendor/library");
        let inner = world.worktree("a").join("vendor/library/lib.txt");
        world.crank(&["land", "a"]).ok();
        assert_eq!(world.read(inner), "code\nmore\n");
    }
}

#[test]
fn crank_works_inside_a_submodule() {
    let mut world = world_with_submodule();
    world.repo = world.repo.join("vendor/library");
    world.crank(&["init"]).ok();
    world.add_command("a", "crank task show a > seen", "");
    world.drain().ok();
    assert!(world.read("seen").contains("a is working"));
}

#[test]
fn an_old_tag_on_no_branch_is_not_unpushed_work() {
    let world = world_with_submodule();
    let release =
        "git checkout -q --detach; git commit -q --allow-empty -m release; git tag v1; git checkout -q -";
    world.sh(&format!("cd ../library; export GIT_COMMITTER_DATE=2020-01-01T00:00:00; {release}")).ok();
    world.add_command("a", "git -C vendor/library checkout -q v1", "");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_clone_that_is_no_submodule_waits_for_review() {
    let world = world_with_submodule();
    world.add_command("a", r#"git clone -q "$WORLD/library" cloned"#, "");
    world.drain().ok();
    world.crank(&["why", "a"]).prints("a needs review").prints("cloned is a repository but no submodule");
}

/// The user moves the submodule on, and commits that with whatever else has changed.
const BUMP: &str = r#"(cd "$WORLD/library"; echo new > lib.txt; git commit -qam new
    cd "$WORLD/repo"; git -C vendor/library pull -q; git commit -qam bump)"#;

#[test]
fn the_merged_check_sees_the_submodule_of_the_merge() {
    let world = world_with_submodule();
    let check = "check: grep -q code vendor/library/lib.txt";
    world.add_command("a", &format!("touch mine; [ $CRANK_LANE = chore ] || {BUMP}"), check);
    world.drain().ok();
    assert_eq!(world.status("a")["gate"], "rebase-failed");
    assert_eq!(world.sh(&format!("cd '{}'; git status -s", world.worktree("a").display())).ok(), "");
}

#[test]
fn a_repair_does_not_put_an_old_submodule_back() {
    let world = world_with_submodule();
    world.add_unsupervised("a", "");
    world.script_agent(&format!(
        r#"echo $CRANK_LANE > README.md
        [ $CRANK_LANE = chore ] || {{ echo user > "$WORLD/repo/README.md"; {BUMP}; }}; crank done"#
    ));
    world.drain().ok();
    assert_eq!(world.git(&["show", "--format=", "--name-only", "main"]), "README.md");
    assert_eq!(world.read("README.md"), "chore\n");
}

#[test]
fn a_repair_does_not_bring_a_removed_submodule_back() {
    let world = world_with_submodule();
    world.add_unsupervised("a", "check: 'true'");
    world.script_agent(
        r#"echo $CRANK_LANE > README.md
        [ $CRANK_LANE = chore ] || (cd "$WORLD/repo"; echo user > README.md; git rm -q vendor/library; git commit -qam gone)
        crank done"#,
    );
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.git(&["show", "--format=", "--name-only", "main"]), "README.md");
}

#[test]
fn a_commit_that_the_user_has_not_pushed_holds_up_no_task() {
    let world = world_with_submodule();
    let bump =
        r#"cd "$WORLD/repo"; git -C vendor/library commit -q --allow-empty -m mine; git commit -qam bump"#;
    world.add_command("a", &format!("touch work; {bump}"), "");
    world.drain().ok();
    assert_eq!((world.landed(), world.alerts().len()), (vec!["a".to_owned()], 0));
}
