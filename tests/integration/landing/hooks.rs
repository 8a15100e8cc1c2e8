//! The repository's commit hooks, which must treat crank's commits as they treat a person's.

use crate::support::World;
use crate::support::landing::{set_signing_broken, world_with_agent};

fn files_on_main(world: &World) -> String {
    world.git(&["ls-tree", "-r", "--name-only", "main"])
}

#[test]
fn a_refusal_goes_back_to_the_agent_with_the_hooks_words() {
    let agent = r#"if grep -q 'rule W42' "$1"; then echo fine; else echo debugger; fi > a.txt"#;
    let world = world_with_agent("check = 'true'", agent);
    world.write_script(".git/hooks/pre-commit", "! grep -qs debugger a.txt || { echo 'rule W42'; exit 1; }");
    world.drain().ok();
    assert_eq!(world.git(&["show", "main:a.txt"]), "fine");
    assert!(world.events("a").contains(&"retry".to_owned()));
}

#[test]
fn work_that_the_agent_committed_without_hooks_is_refused_at_the_landing() {
    let world =
        world_with_agent("check = 'true'", "mark ran; date +%N > a.txt; git add .; git commit -nqm a");
    world.write_script(".git/hooks/pre-commit", "echo 'rule W42'; exit 1");
    world.drain().exits(1);
    assert_eq!((world.phase("a").as_str(), world.marks("ran").len()), ("failed", 3));
    world.crank(&["why", "a"]).prints("the pre-commit hook refused the commit");
    assert!(world.landed().is_empty());
    assert_eq!(world.sh(&format!("git -C {:?} branch --show-current", world.worktree("a"))).ok(), "crank/a");
}

#[test]
fn a_formatter_gets_a_second_try_whether_it_fails_or_passes() {
    for status in [1, 0] {
        let world = world_with_agent("check = '! grep -q \" $\" a.txt'", "mark ran; echo 'text  ' > a.txt");
        let trim = format!("grep -qs ' $' a.txt || exit 0; echo text > a.txt; exit {status}");
        world.write_script(".git/hooks/pre-commit", &trim);
        world.drain().ok();
        assert_eq!((world.git(&["show", "main:a.txt"]).as_str(), world.marks("ran").len()), ("text", 1));
    }
}

#[test]
fn hooks_run_on_a_branch_and_outside_tmux() {
    let world = world_with_agent("check = 'true'", "touch a.txt");
    world.write_script(
        ".git/hooks/pre-commit",
        r#"mark seen "$(git symbolic-ref --short HEAD) ${TMUX-none}""#,
    );
    world.crank(&["tmux", "--mode", "unsupervised", "--detach", "--drain"]).ok();
    world.wait_for_phase("a", "closed");
    assert_eq!(world.marks("seen"), ["crank/a none", "crank/a.landing none"]);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn hooks_in_an_ignored_directory_guard_the_worktree_too() {
    let world = world_with_agent(
        "check = 'true'",
        "echo FORBIDDEN > a.txt; git add .; git commit -qm a || mark refused",
    );
    world.write(".husky/pre-commit", "! git diff --cached | grep -q '^+FORBIDDEN'\n");
    world.commit_all();
    world.write(".husky/_/.gitignore", "*\n");
    world.write(".husky/_/h", "exec sh -e \"$(dirname \"$(dirname \"$0\")\")/$(basename \"$0\")\"\n");
    world.write_script(".husky/_/pre-commit", ". \"$(dirname \"$0\")/h\"");
    world.git(&["config", "core.hooksPath", ".husky/_"]);
    world.drain().exits(1);
    assert!(world.landed().is_empty() && !world.marks("refused").is_empty());

    world.script_agent("echo fine > a.txt; crank done");
    world.crank(&["retry", "a"]).ok();
    world.drain().ok();
    assert_eq!(world.git(&["show", "main:a.txt"]), "fine");
    assert!(!files_on_main(&world).contains(".husky/_"));
}

#[test]
fn a_hooks_own_git_commands_leave_the_shared_repository_alone() {
    let world = world_with_agent("check = 'true'", "touch a.txt; git add .; git commit -qm a; touch b.txt");
    let tests = "cd \"$(mktemp -d \"$WORLD/t.XXXX\")\"; git init -q; git config user.name Scratch
        touch scratch; git add scratch; git commit -qm scratch; mark tested";
    world.write_script(".git/hooks/pre-commit", tests);
    let config = world.read(".git/config");
    world.drain().ok();
    assert_eq!(world.marks("tested").len(), 3);
    assert_eq!(world.read(".git/config"), config);
    assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), ".crank/a.md\na.txt\nb.txt");
}

#[test]
fn landings_that_are_blocked_alike_pause_claiming() {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\nmax_failures = 2");
    for id in ["a", "b", "c"] {
        world.add_command(id, "touch $CRANK_TASK_ID", "");
    }
    set_signing_broken(&world, true);
    world.drain();
    assert_eq!(["a", "b", "c"].map(|id| world.phase(id)), ["review", "review", "ready"]);
    world.crank(&["tend"]).prints("2 landings are blocked for the same reason");

    set_signing_broken(&world, false);
    world.crank(&["resume"]).ok();
    world.drain().ok();
    assert_eq!(world.landed(), ["c"]);
}

#[test]
fn a_hook_that_finds_the_checkout_from_its_own_path_sees_the_worktree() {
    let installs = [
        ("/../..", "ln -s ../../scripts/pre-commit .git/hooks"),
        ("/../..", "cp scripts/pre-commit .git/hooks"),
        ("/..", "git config core.hooksPath \"$PWD/scripts\""),
    ];
    for (up, install) in installs {
        let world = world_with_agent(
            "check = 'true'",
            r#"[ "$CRANK_ATTEMPT" = 1 ] && echo FORBIDDEN > a.txt || echo fine > a.txt"#,
        );
        world.write_script(
            "scripts/pre-commit",
            &format!("cd \"$(dirname \"$0\"){up}\"; git add -u; ! grep -s FORBIDDEN a.txt"),
        );
        world.commit_all();
        world.write("README.md", "the user's\n");
        world.sh(install).ok();
        world.drain().ok();
        assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), ".crank/a.md\na.txt");
        assert_eq!(world.git(&["show", "main:a.txt"]), "fine");
        assert_eq!(world.git(&["status", "--porcelain"]), " M README.md");
    }
}

#[test]
fn the_hook_after_a_checkout_gets_the_worktrees_variables() {
    let world = world_with_agent("check = 'true'", "touch a; mark agent \"$PWD\"");
    world.write_script(".git/hooks/post-checkout", r#"mark hook "$TOP $3 $(cat README.md)""#);
    world.sh("TOP=$PWD crank worker --mode unsupervised --drain").ok();
    assert_eq!(world.marks("hook"), [format!("{} 1 hello", world.marks("agent")[0])]);
}

#[test]
fn hooks_that_stash_take_turns() {
    let world = World::new();
    let hook = r#"# lint-staged
        mkdir "$WORLD/busy" || { mark clash; exit 1; }; await a; await b; sleep 0.1; rmdir "$WORLD/busy""#;
    for id in ["a", "b"] {
        world.add_command(id, "touch $CRANK_TASK_ID; mark $CRANK_TASK_ID", "");
    }
    world.write_script(".git/hooks/pre-commit", hook);
    for worker in [world.start_drain(), world.start_drain()] {
        worker.wait().ok();
    }
    assert_eq!((world.landed().len(), world.marks("clash").len()), (2, 0));
}
