//! Work that git does not see.

use crate::support::{World, landing::world_with_agent};

fn world_ignoring(patterns: &str, config: &str, agent: &str) -> World {
    let world = world_with_agent(config, &format!("mark ran; touch work; {agent}"));
    world.write(".gitignore", patterns);
    world.commit_all();
    world
}

fn saved(world: &World, path: &str) -> String {
    let run = world.status("a")["run"].as_str().unwrap().to_owned();
    world.git(&["show", &format!("refs/crank/rescue/{run}/unseen:{path}")])
}

#[test]
fn what_the_check_needs_holds_the_work() {
    let rows = [
        ("web/lib/greet", "mkdir -p web/lib; echo hi > web/lib/greet"),
        ("sample.log", "echo hi > sample.log"),
        ("README.md", "git update-index --assume-unchanged README.md; echo hi > README.md"),
        ("README.md", "git update-index --skip-worktree README.md; echo hi > README.md"),
    ];
    for (path, agent) in rows {
        let world = world_ignoring(
            "lib/\n*.log\n",
            &format!("check = 'mkdir -p web/lib; touch {path}; grep -qx hi {path}'"),
            agent,
        );
        world.drain().ok();
        assert_eq!((world.phase("a").as_str(), world.marks("ran").len()), ("review", 2), "{agent}");
        world
            .crank(&["why", "a"])
            .prints(&format!("{path}: "))
            .prints("passed, with files that do not land")
            .prints("the check fails without");
        assert_eq!(
            (saved(&world, path), world.read(world.worktree("a").join(path))),
            ("hi".into(), "hi\n".into())
        );
    }
}

#[test]
fn once_the_agent_adds_it_the_work_lands() {
    let agent = "mkdir -p lib; echo hi > lib/greet; ! grep -q 'git ignores it' \"$1\" || git add -f lib";
    let world = world_ignoring("lib/\n", "check = 'test -e lib/greet'", agent);
    world.drain().ok();
    assert_eq!(world.git(&["show", "main:lib/greet"]), "hi");
    assert!(!world.crank(&["why", "a"]).ok().contains("git ignores it"));
}

#[test]
fn what_the_check_does_not_need_is_saved_and_named() {
    let world = world_ignoring(
        "lib/\n.env\n",
        "check = 'true'\ncopy = ['.env']",
        "mkdir lib; echo hi > lib/greet; echo B=2 >> .env",
    );
    world.write(".env", "A=1\n");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    world
        .crank(&["digest"])
        .prints("remark: lib/greet: git ignores it")
        .prints("remark: .env: git ignores it");
    assert_eq!([saved(&world, "lib/greet"), saved(&world, ".env")], ["hi", "A=1\nB=2"]);
}

#[test]
fn it_is_saved_when_the_agent_fails_too() {
    let world =
        world_ignoring("lib/\n", "", "mkdir lib; echo hi > lib/greet; exec crank report failed stuck");
    world.drain().exits(1);
    assert_eq!(saved(&world, "lib/greet"), "hi");
}

#[test]
fn what_setup_a_build_or_a_cache_holds_is_not_work() {
    let build = "mkdir -p dist __pycache__; touch dist/app.js __pycache__/a.pyc; test -e vendor/dep";
    let config = format!("setup = 'mkdir vendor; touch vendor/dep'\ncheck = '{build}'");
    let world = world_ignoring("dist\nvendor\n__pycache__\n", &config, build);
    world.drain().ok();
    assert_eq!((world.landed().len(), &world.status("a")["findings"]), (1, &serde_json::json!([])));
    assert_eq!(world.git(&["for-each-ref", "refs/crank/rescue"]), "");
}

#[test]
fn an_incremental_build_is_not_taken_for_work_that_the_check_needs() {
    let build =
        "[ -e app.tsbuildinfo ] || { mkdir -p lib; touch lib/app.js app.tsbuildinfo; }; test -e lib/app.js";
    let world = world_ignoring("lib\n*.tsbuildinfo\n", &format!("check = '{build}'"), build);
    world.drain().ok();
    assert_eq!((world.landed().len(), &world.status("a")["findings"]), (1, &serde_json::json!([])));
}

#[test]
fn allow_does_not_let_the_check_pass_with_it() {
    let world = world_ignoring("lib\n", "check = 'test -e lib'\nallow = ['files']", "touch lib");
    world.drain().exits(1);
    world.crank(&["why", "a"]).prints("The check ran without ignored files and hidden edits");
}

#[test]
fn a_reviewer_cannot_change_it() {
    let agent = "mkdir -p lib; if [ $CRANK_ROLE = author ]; then echo hi > lib/greet; else echo spoilt > lib/greet; touch lib/new; fi";
    let world = world_ignoring("lib/\n", "check = 'true'\nland.unsupervised = 'review'\n[review]", agent);
    world.drain().ok();
    assert_eq!(
        (saved(&world, "lib/greet"), world.read(world.worktree("a").join("lib/greet"))),
        ("hi".into(), "hi\n".into())
    );
    assert!(!world.worktree("a").join("lib/new").exists());
}
