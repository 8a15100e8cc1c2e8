//! One clear message, before anything is claimed.

use crate::support::World;

#[test]
fn a_broken_task_is_listed_with_its_line_and_stops_no_other() {
    let world = World::new();
    world.add_unsupervised("broken", "priority: 9");
    world.add_command("good", "touch good", "");
    let before = world.read(".crank/broken.md");
    world.drain().exits(0).says("broken.md: line 4");
    world.crank(&["task", "list"]).prints("invalid").prints("line 4: priority `9`");
    assert_eq!((world.phase("good"), world.read(".crank/broken.md")), ("closed".into(), before));
}

#[test]
fn a_bad_config_is_named_with_its_line() {
    let world = World::new();
    world.add_command("a", "true", "");
    let faults = [
        ("chek = 'true'", "config.toml: line 2: chek"),
        ("[limits]\nwedge = 10", "line 3: wedge = 10"),
        ("[land]\nunsupervised = 'yolo'", "allowed: review, merge"),
        ("notify = 'say hi'", "a repository's config may not set `notify`"),
    ];
    for (toml, message) in faults {
        world.configure(toml);
        world.drain().exits(1).says(message);
        world.claim(&[]).exits(1).says(message);
        world.crank(&["tmux", "--mode", "unsupervised"]).exits(1).says(message);
    }
    assert_eq!(world.phase("a"), "ready");
    assert!(world.window_names().is_empty());
}

#[test]
fn a_missing_agent_is_named_before_any_claim() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.configure("[agents.fake]\ncommand = ['no-such-agent']");
    world.drain().exits(1).says("`no-such-agent` is not installed");
    assert!(world.events("a").is_empty());
}

#[test]
fn a_task_whose_own_agent_is_missing_is_passed_over() {
    let world = World::new();
    world.add_unsupervised("a", "coding_agent: nobody");
    world.add_command("b", "touch b", "");
    world.drain().exits(0).says("unknown agent `nobody`");
    world.crank(&["why", "a"]).prints("a is ready").prints("unknown agent `nobody`");
    assert_eq!(world.landed(), ["b"]);
}

#[test]
fn missing_git_or_tmux_is_named() {
    let world = World::new();
    let crank = crate::support::bin_dir().join("crank");
    let without = |program: &str, command: &str| {
        let (link, aside) = (world.root.join("bin").join(program), world.root.join(program));
        std::fs::rename(&link, &aside).unwrap();
        let outcome =
            world.sh(&format!("PATH=$WORLD/bin '{}' {command} --mode unsupervised", crank.display()));
        std::fs::rename(aside, link).unwrap();
        outcome
    };
    without("git", "worker").exits(1).says("git is not installed");
    without("tmux", "tmux").exits(1).says("tmux is not installed");
}

#[test]
fn a_folder_that_is_no_repository_is_named() {
    let world = World::without_repository("plain");
    for command in [&["init"][..], &["task", "list"], &["worker", "--mode", "unsupervised"]] {
        world.crank(command).exits(1).says("is not in a git repository");
    }
    assert!(!world.repo.join(".crank").exists());
}

#[test]
fn a_workers_mode_has_no_default() {
    let world = World::new();
    world.crank(&["worker"]).exits(2).says("--mode");
    world.crank(&["tmux"]).exits(2).says("--mode");
}

#[test]
fn a_newer_state_is_refused_untouched() {
    let world = World::new();
    world.write(world.state_dir().join("format"), "99\n");
    world.crank(&["status"]).exits(1).says("format 99");
    world.crank(&["init"]).exits(1);
    assert_eq!(world.read(world.state_dir().join("format")), "99\n");
}

#[test]
fn a_closed_pipe_ends_quietly_and_claims_nothing() {
    let world = World::new();
    world.add_unsupervised("a", "");
    // The reader has closed its end before the writer starts.
    let outcome = world
        .sh("{ await closed; crank task list; crank-claim; mark code $?; } | { exec <&-; mark closed x; }");
    assert_eq!((outcome.stderr.as_str(), world.marks("code")), ("", vec!["0".to_owned()]));
    assert_eq!(world.phase("a"), "ready");
}
