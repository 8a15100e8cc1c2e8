//! Work that waits for a person: `diff`, `land` and `answer`.

use crate::world::World;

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
    world.crank(&["answer", "a", "Use port 81"]).exits(0).says("running in a window");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.read("file"), "Use port 81\n");
}
