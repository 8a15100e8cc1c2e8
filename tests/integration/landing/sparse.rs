//! The user's checkout is sparse, and its patterns leave out a tracked `.crank/`.

use crate::support::World;

/// The tasks are on disk all the same, as after `git restore --ignore-skip-worktree-bits`.
fn sparse_world(patterns: &str) -> World {
    let world = World::new();
    world.write("web/page", "");
    world.write("api/server", "");
    // The file of `a` is closed in its commit, and that of `b`, which its worktree may lack, afterwards.
    world.add_command("a", "git sparse-checkout disable; touch web/a", "priority: 5");
    world.add_command("b", "touch web/b", "");
    world.add_task("later", "");
    world.commit_all();
    world.sh(&format!("git sparse-checkout set {patterns} && git archive HEAD .crank | tar x")).ok();
    world
}

#[test]
fn landings_and_undo_leave_the_tasks_and_the_config_in_place() {
    for patterns in ["web", "--sparse-index web", "--no-cone /web/", "--no-cone '/*' '!/api/'", "web .crank"]
    {
        let world = sparse_world(patterns);
        let settings = || world.sh("cat .git/info/sparse-checkout .git/config .git/config.worktree").ok();
        let settings_before = settings();
        // This runs right after git has moved the files, which is what a kill would leave.
        world.write_script(
            ".git/hooks/post-merge",
            "[ -e .crank/config.toml ] && [ -e .crank/b.md ] || mark gone",
        );
        world.write(".crank/later.md", "An edit that is not committed.\n");
        world.drain().ok();
        assert_eq!(world.landed(), ["a", "b"], "{patterns}");
        assert!(world.read(".crank/a.md").contains("status: closed"), "{patterns}");
        world.crank(&["undo", "a"]).ok();
        assert_eq!([world.phase("a"), world.phase("b")], ["needs_human", "closed"], "{patterns}");
        assert_eq!(world.read(".crank/later.md"), "An edit that is not committed.\n");
        assert_eq!(world.sh("ls . web").ok().lines().filter(|name| ["api", "a"].contains(name)).count(), 0);
        assert!(world.marks("gone").is_empty(), "{patterns}");
        assert_eq!(settings(), settings_before);
    }
}

#[test]
fn a_landing_that_changes_the_folder_is_carried_out_in_it() {
    let world = sparse_world("web");
    world.configure("check = 'true'\nprotect = []");
    let script = "git sparse-checkout disable; git rm -q .crank/later.md; echo New > .crank/new.md; echo 2 > api/server";
    world.add_command("a", script, "priority: 5");
    world.git(&["add", "--sparse", "--all"]);
    world.git(&["commit", "--quiet", "--message=by the user"]);
    world.crank(&["task", "close", "b"]).ok();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.sh("ls .crank").ok(), "a.md\nb.md\nconfig.toml\nnew.md");
    assert_eq!(world.git(&["status", "--porcelain"]), " M .crank/b.md");
    assert_eq!(world.git(&["show", "main:.crank/a.md"]), world.read(".crank/a.md").trim_end());
    assert_eq!(world.read_if_present("api/server"), None);
}

#[test]
fn doctor_says_that_the_users_own_git_would_remove_the_tasks() {
    let world = sparse_world("web");
    world.crank(&["doctor"]).prints("git sparse-checkout add .crank");
    world.git(&["sparse-checkout", "add", ".crank"]);
    assert!(!world.crank(&["doctor"]).stdout.contains("sparse"));
}

#[test]
fn a_landing_that_git_refuses_leaves_the_tasks_as_they_were() {
    let world = sparse_world("web");
    world.crank(&["task", "close", "b"]).ok();
    let refuse = r#"[ "$1" = prepared ] && grep -q refs/heads/main && [ ! -e "$WORLD/marks/allow" ] && exit 1; exit 0"#;
    world.write_script(".git/hooks/reference-transaction", refuse);
    world.drain().ok();
    world.crank(&["why", "a"]).prints("could not be updated");
    assert_eq!(world.git(&["status", "--porcelain"]), " M .crank/b.md");
    assert_eq!(world.sh("ls .crank").ok(), "a.md\nb.md\nconfig.toml\nlater.md");
    world.open_gate("allow");
    world.crank(&["tick"]).ok();
    assert_eq!(world.landed(), ["a"]);
    assert!(world.read(".crank/a.md").contains("status: closed"));
}
