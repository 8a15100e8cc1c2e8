//! The way of a finding: back to the agent once, and then to a person.

use crate::support::{World, landing::world_with_agent};

const DELETE_TEST: &str = "mark ran; touch work; rm -f tests/test_sum.py";

fn world_with_test(config: &str, agent: &str) -> World {
    let world = world_with_agent(&format!("check = 'true'\n{config}"), agent);
    world.write("tests/test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n");
    world.commit_all();
    world
}

#[test]
fn work_that_the_agent_puts_right_lands_by_itself_and_no_commit_has_held_the_secret() {
    let agent =
        r#"touch work; if grep -q '^- .env: line 1' "$1"; then rm .env; else echo KEY=hunter2 > .env; fi"#;
    let world = world_with_agent("check = 'true'\n[limits]\nmax_iterations = 1", agent);
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.git(&["log", "--all", "--oneline", "--", ".env"]), "");
    assert_eq!(world.status("a")["findings"], serde_json::json!([]));
}

#[test]
fn a_finding_that_remains_waits_with_the_agents_explanation_until_a_person_lands_it() {
    let world = world_with_test("", &format!("{DELETE_TEST}; exec crank done --note 'The feature is gone.'"));
    world.drain().ok();
    assert_eq!((world.phase("a").as_str(), world.marks("ran").len()), ("review", 2));
    let message = world.alerts()[0]["message"].as_str().unwrap().to_owned();
    assert_eq!(message, "tests/test_sum.py: it was deleted, with its 1 test\nThe feature is gone.");
    let finding = serde_json::json!([
        {"kind": "tests", "path": "tests/test_sum.py", "message": "it was deleted, with its 1 test", "holds": true}
    ]);
    assert_eq!(world.status("a")["findings"], finding);
    assert_eq!(world.json(&["digest"])["needs_person"][0]["findings"], finding);

    world.write(world.worktree("a").join("nohup.out"), "");
    world.crank(&["land", "a"]).exits(4).says("nohup.out");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn allow_switches_one_kind_off_in_the_config_or_in_the_task() {
    for (config, key, phase) in [
        ("allow = ['tests']", "", "closed"),
        ("", "allow: tests", "closed"),
        ("", "allow: [files]", "review"),
    ] {
        let world = world_with_test(config, DELETE_TEST);
        world.add_unsupervised("a", key);
        world.drain().ok();
        assert_eq!(world.phase("a"), phase, "{config}{key}");
        assert_eq!(world.status("a")["findings"][0]["holds"], phase == "review");
    }
}

#[test]
fn a_key_that_meant_something_else_leaves_the_task_valid_and_is_named() {
    let world = World::new();
    world.add_task("a", "allow: [everything]\naccept:\n  - it works\n  - it is fast");
    world
        .crank(&["why", "a"])
        .prints("a is ready")
        .prints("`allow` is ignored")
        .prints("`accept` is ignored");
    world.crank(&["doctor"]).prints("allowed: tests, files");
    world.crank(&["task", "set", "a", "allow", "test"]).exits(2).says("allowed: tests, files");
}

#[test]
fn a_persons_own_command_is_exempt() {
    let world = world_with_test("", "");
    world.add_command("a", DELETE_TEST, "");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_repair_is_examined_too_and_an_approved_finding_passes_through_it() {
    for (repair, phase) in [("", "closed"), ("touch README.md.orig", "review")] {
        let agent = format!(
            "if [ $CRANK_ROLE = repair ]; then echo both > README.md; {repair}\nelse {DELETE_TEST}; echo mine > README.md; fi"
        );
        let world = world_with_test("", &agent);
        world.drain().ok();
        world.write("README.md", "theirs\n");
        world.commit_all();
        world.crank(&["land", "a"]).ok();
        world.drain().ok();
        assert_eq!(world.phase("a"), phase);
    }
}

#[test]
fn cranks_own_directory_stays_protected_unless_protect_is_empty() {
    for (protect, phase) in [("['docs/**']", "review"), ("[]", "closed")] {
        let world = world_with_agent(
            &format!("check = 'true'\nprotect = {protect}"),
            "echo '#' >> .crank/config.toml",
        );
        world.drain().ok();
        assert_eq!(world.phase("a"), phase);
    }
}

#[test]
fn a_conflict_without_markers_is_not_resolved_by_touching_nothing() {
    for (repair, phase) in
        [("git add -A; git commit -qm merged", "review"), ("printf 'base\\ntask\\n' > deps.lock", "closed")]
    {
        let agent = format!(
            r#"if [ $CRANK_ROLE = repair ]; then grep -q 'deps.lock (no markers' "$1" && mark told; {repair}
            else echo task > deps.lock; mark written; await moved; fi"#
        );
        let world = world_with_agent("check = 'true'", &agent);
        world.write(".gitattributes", "deps.lock merge=binary\n");
        world.write("deps.lock", "one\n");
        world.commit_all();
        let worker = world.start_drain();
        world.wait_for_mark("written");
        world.sh("echo base > deps.lock; git commit -qam base; mark moved").ok();
        worker.wait().ok();
        assert_eq!(
            (world.phase("a").as_str(), world.marks("told").len()),
            (phase, if phase == "review" { 2 } else { 1 })
        );
        assert!(world.read("deps.lock").contains("base"));
    }
}

#[test]
fn a_repair_that_drops_the_bases_new_test_is_held_although_its_tree_is_the_old_one() {
    let agent = "if [ $CRANK_ROLE = repair ]; then git checkout --ours .; else echo '# mine' >> tests/test_sum.py; mark written; await moved; fi";
    let world = world_with_test("", agent);
    let worker = world.start_drain();
    world.wait_for_mark("written");
    world.sh("printf 'def test_odd():\\n    assert 3 %% 2\\n' >> tests/test_sum.py; git commit -qam odd; mark moved").ok();
    worker.wait().ok();
    world.crank(&["why", "a"]).prints("a needs review").prints("it loses 1 test (`test_odd`)");
}

#[test]
fn supervised_work_that_would_merge_is_held_too() {
    let world = world_with_test("land.supervised = 'merge'", DELETE_TEST);
    world.add_task("a", "");
    world.crank(&["start", "a"]).ok();
    world.wait_for_phase("a", "review");
    assert_eq!((world.marks("ran").len(), &world.status("a")["findings"][0]["holds"]), (2, &true.into()));
}
