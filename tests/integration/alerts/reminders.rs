//! A question that nobody answers is raised again.

use crate::support::World;

fn raised_at(world: &World, id: &str) -> Option<i64> {
    world.alerts().iter().find(|alert| alert["task_id"] == id)?["created_at"].as_i64()
}

#[test]
fn only_an_unanswered_question_comes_back() {
    let world = World::new();
    world.configure("[limits]\nremind = '200ms'\npoll = '1h'");
    for id in ["asks", "done", "failed", "paused"] {
        world.add_unsupervised(id, "");
    }
    world.script_agent("touch file; case $CRANK_TASK_ID in asks) crank report blocked 'Which port?';; *) crank report $CRANK_TASK_ID;; esac");
    let _worker = world.start_worker();
    world.wait_until("all four have an alert", || world.alerts().len() == 4);
    let since = world.status("asks")["since"].clone();
    for _ in 0..2 {
        world.run("crank-alert", &["dismiss", "--all"]).ok();
        world.wait_until("the question is back", || !world.alerts().is_empty());
        assert_eq!(world.alerted_tasks(), ["asks"]);
    }
    assert_eq!(world.alerts()[0]["message"], "Which port?");
    assert!(!since.is_null());
    assert_eq!(world.status("asks")["since"], since, "a reminder does not shorten the wait");
    world.crank(&["cancel", "asks"]).ok();
    world.crank(&["tick"]).ok();
    assert!(world.alerts().is_empty());
}

#[test]
fn a_reminder_waits_for_its_time_but_not_for_a_slow_tick() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("crank report blocked 'Which port?'");
    world.drain();
    let first = raised_at(&world, "a");
    world.crank(&["tick", "--due"]).ok();
    assert_eq!(raised_at(&world, "a"), first);
    world.configure("[limits]\nremind = '1ms'");
    let project = crank::project::Project::find(&world.repo).unwrap();
    let _slow_tick = project.store.lock(crank::store::LockName::Tick).unwrap();
    world.crank(&["tick", "--due"]).ok();
    assert!(raised_at(&world, "a") > first);
}

#[test]
fn a_supervised_question_pops_up_again_with_no_other_worker() {
    let world = World::new();
    world.configure("[limits]\nremind = '5s'");
    world.add_task("a", "");
    world.script_agent("crank ask-for-help 'Which port?'");
    let person = world.person_at("work");
    world.crank(&["start", "a"]).ok();
    person.wait_for("Which port?");
    // Not `close_list`: the reminder may bring the popup back before it is seen to be gone.
    person.wait_for_list();
    person.press(&["q"]);
    let closed = raised_at(&world, "a");
    world.wait_until("the question is raised again", || raised_at(&world, "a") > closed);
    person.wait_for("Which port?");
}
