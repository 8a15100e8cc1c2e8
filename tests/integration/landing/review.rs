//! Work that waits for a person: `diff`, `land` and `answer`.

use crate::support::World;

#[test]
fn without_a_check_an_agents_work_waits_for_review() {
    let world = World::new();
    world.configure("");
    world.add_unsupervised("a", "");
    world.script_agent("echo new > file; crank done");
    world.drain().ok();
    assert_eq!(world.status("a")["gate"], "waiting-approval");
    world.crank(&["wait", "a"]).exits(1).says("review");
    world.write(world.worktree("a").join("file"), "fixed in review\n");
    world.crank(&["diff", "a"]).prints("+fixed in review");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.read("file"), "fixed in review\n");
    world.crank(&["diff", "a"]).prints("+fixed in review");
    assert!(world.alerts().is_empty());
}

#[test]
fn done_with_no_change_lands_only_if_the_agent_says_so() {
    let world = World::new();
    world.add_unsupervised("silent", "");
    world.add_unsupervised("sure", "");
    world.script_agent("if [ $CRANK_TASK_ID = sure ]; then crank done --no-changes; else crank done; fi");
    world.drain().ok();
    assert_eq!(world.phase("sure"), "closed");
    world.crank(&["why", "silent"]).prints("review").prints("changed nothing");
}

#[test]
fn an_answer_reaches_the_agent_and_then_the_closed_file() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("if grep -q 'Use port 81' \"$1\"; then mv draft file; crank done; else touch draft; crank report blocked 'Which port?'; fi");
    let _worker = world.start_worker();
    world.wait_for_phase("a", "needs_human");
    assert_eq!(world.alerts()[0]["message"], "Which port?");
    world.crank(&["answer", "a", "Use port 81"]).exits(0).says("queued");
    world.crank(&["wait", "a"]).ok();
    assert!(world.read(".crank/a.md").ends_with("Do a.\n\n## Answers\n\n> Which port?\n\nUse port 81\n"));
    assert_eq!(world.status("a")["attempt"], 2);
}

#[test]
fn a_task_whose_file_asks_for_a_person_runs_once_answered() {
    let world = World::new();
    world.add_unsupervised("a", "status: needs_human");
    world.script_agent("grep 'Use port 81' \"$1\" > file; crank done");
    world.crank(&["answer", "a", "Use port 81"]).exits(0).says("running in its own window");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.read("file"), "Use port 81\n");
}

fn in_review() -> World {
    let world = World::new();
    world.configure("");
    world.add_unsupervised("a", "");
    world.script_agent("echo new > file; crank done");
    world.drain().ok();
    world
}

#[test]
fn the_diff_in_json_is_a_whole_patch() {
    let world = in_review();
    world.write("../patch", world.json(&["diff", "a"])["diff"].as_str().unwrap());
    world.git(&["apply", "../patch"]);
    assert_eq!(world.read("file"), "new\n");
}

#[test]
fn diff_runs_nothing_that_the_repository_names() {
    let world = in_review();
    let worktree = world.worktree("a");
    world.write(worktree.join("file"), "edited\n");
    world.write(".git/info/attributes", "* filter=x diff=x\n");
    let trap = world.script("trap", "mark ran \"$*\"; exit 1");
    for key in ["diff.x.textconv", "diff.external", "core.fsmonitor", "core.pager", "pager.diff"] {
        world.git(&["config", key, &format!("{trap} {key}")]);
    }
    world.git(&["config", "extensions.worktreeConfig", "true"]);
    world.git(&[
        "-C",
        worktree.to_str().unwrap(),
        "config",
        "--worktree",
        "filter.x.clean",
        &format!("{trap} x"),
    ]);
    world.write_script(".git/hooks/post-index-change", "mark ran hook");
    world.git(&["config", "--global", "core.pager", "sed 's/^/mine /'"]);
    world.crank(&["diff", "a"]).exits(0).prints("+edited");
    assert_eq!(world.json(&["diff", "a"])["files"][0], "file");
    world.terminal("NO_COLOR=1 crank diff a; read -r _").wait_for("mine +edited");
    assert_eq!(world.marks("ran"), [""; 0]);
}
