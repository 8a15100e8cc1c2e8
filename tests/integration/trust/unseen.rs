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
        ("README.md", "git update-index --assume-unchanged README.md; echo hi > README.md"),
        ("README.md", "git update-index --skip-worktree README.md; echo hi > README.md"),
    ];
    for (path, agent) in rows {
        let world = world_ignoring("lib/\n", &format!("check = 'grep -qx hi {path}'"), agent);
        world.drain().ok();
        assert_eq!((world.phase("a").as_str(), world.marks("ran").len()), ("review", 2), "{agent}");
        world.crank(&["why", "a"]).prints(&format!("finding: {path}: ")).prints("the check fails without");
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
