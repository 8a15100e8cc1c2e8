//! What a long run meets: idle sleep, a clock that is set back, a repository that moves, and texts without end.

use std::fs;

use serde_json::Value;

use crate::support::{INHIBITORS, World, is_alive, landing::world_with_agent};

const HOUR: i64 = 3_600_000;

/// Each inhibitor leaves its pid and its arguments as marks, and runs its last argument as the real ones do.
fn record_inhibitors(world: &World) {
    for name in INHIBITORS {
        world.script(
            &format!("bin/{name}"),
            "mark awake $$; mark how \"$*\"; for last; do :; done; exec $last",
        );
    }
}

#[test]
fn sleep_is_held_off_only_while_there_is_work() {
    let world = world_with_agent("check = 'true'", "touch $CRANK_TASK_ID; await go-$CRANK_TASK_ID");
    record_inhibitors(&world);
    world.add_unsupervised("b", "");
    let worker = world.start_worker();
    let first = world.wait_for_mark("awake");
    let how = world.wait_for_mark("how");
    assert!(how.starts_with("-i ") || how.starts_with("--what=idle:sleep "), "{how}");
    world.open_gate("go-a");
    world.wait_for_phase("b", "active");
    assert!(is_alive(&first), "it lasts from one task to the next");
    world.open_gate("go-b");
    world.wait_until("sleep is allowed", || !is_alive(&first));
    assert_eq!(world.landed(), ["a", "b"]);
    world.add_unsupervised("c", "");
    world.wait_until("it is held off again", || world.marks("awake").len() == 2);
    worker.kill();
    world.wait_until("that ends with the worker", || !is_alive(&world.marks("awake")[1]));
}

#[test]
fn sleep_is_held_off_through_a_usage_limit_but_not_if_that_is_switched_off() {
    let world =
        world_with_agent("check = 'true'\n[agents.fake]\nusage_limit = 'quota'", "echo quota; exit 1");
    record_inhibitors(&world);
    let worker = world.start_worker();
    world.wait_until("it waits", || worker.output().contains("waiting for an unsupervised task"));
    assert!(world.phase("a") == "queued" && is_alive(&world.wait_for_mark("awake")));

    let world = world_with_agent("check = 'true'\nkeep_awake = false", "touch a");
    record_inhibitors(&world);
    world.drain().ok();
    assert_eq!((world.landed().len(), world.marks("awake").len()), (1, 0));
}

/// Moves every time in a stored file an hour ahead, which is how it looks once the clock has been set back.
fn move_ahead(path: &std::path::Path) {
    fn shift(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(shift),
            Value::Number(_) if value.as_i64() > Some(1_000_000_000_000) => {
                *value = (value.as_i64().unwrap() + HOUR).into()
            }
            _ => {}
        }
    }
    let mut value: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    shift(&mut value);
    fs::write(path, value.to_string()).unwrap();
}

#[test]
fn polls_and_reminders_go_on_after_the_clock_is_set_back() {
    let world = world_with_agent("[limits]\nremind = '1s'", "exec crank report blocked why");
    world.drain().ok();
    let check = world.script("poll", "mark polled yes; echo '{\"cursor\": 1}'");
    world.crank(&["watch", "add", "w", "--every", "1s", "--check", &check]).ok();
    world.crank(&["tick"]).ok();
    world.run("crank-alert", &["dismiss", "--all"]).ok();
    let run = world.status("a")["run"].as_str().unwrap().to_owned();
    for file in ["polls/watch-w.json".to_owned(), format!("runs/work/active/{run}/run.json")] {
        move_ahead(&world.state_dir().join(file));
    }
    let polls = world.marks("polled").len();
    let _worker = world.start_worker();
    world.wait_until("both go on", || world.marks("polled").len() >= polls + 2 && !world.alerts().is_empty());
}

#[test]
fn workers_end_when_their_repository_moves_and_new_ones_continue_there() {
    let mut world = world_with_agent("check = 'true'", "touch work; mark pid $$; await go");
    let workers = [world.start_worker(), world.start_worker()];
    let agent = world.wait_for_mark("pid");
    world.wait_until("one is idle", || workers.iter().any(|it| it.output().contains("already running")));
    let old = std::mem::replace(&mut world.repo, world.root.join("moved"));
    fs::rename(&old, &world.repo).unwrap();
    for worker in workers {
        worker.wait().exits(1).says("was moved or deleted");
    }
    assert!(!old.exists() && !is_alive(&agent));
    assert!(world.alerts().is_empty(), "{:?}", world.alerts());
    world.open_gate("go");
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn workers_end_when_a_part_of_their_repository_is_deleted() {
    // `rm -r` may take either first.
    for part in [".git/HEAD", ".git/crank/format"] {
        let world = world_with_agent("check = 'true'", "mark pid $$; await never");
        let workers = [world.start_worker(), world.start_worker()];
        let agent = world.wait_for_mark("pid");
        world.wait_until("one is idle", || workers.iter().any(|it| it.output().contains("already running")));
        fs::remove_file(world.repo.join(part)).unwrap();
        for worker in workers {
            worker.wait().exits(1).says("was moved or deleted");
        }
        assert!(!world.repo.join(part).exists() && !is_alive(&agent), "{part}");
    }
}

#[test]
fn an_alert_from_before_a_move_goes_with_its_cause() {
    let mut world = world_with_agent("check = 'true'", "exec crank report blocked why");
    world.drain().ok();
    let old = std::mem::replace(&mut world.repo, world.root.join("moved"));
    fs::rename(&old, &world.repo).unwrap();
    // The first reminds from the new place.
    world.crank(&["tick"]).ok();
    world.crank(&["tick"]).ok();
    assert_eq!(world.alerts().len(), 1);
    world.crank(&["cancel", "a"]).ok();
    world.crank(&["tick"]).ok();
    assert!(world.alerts().is_empty(), "{:?}", world.alerts());
}

#[test]
fn an_alert_goes_whoever_has_dealt_with_its_cause() {
    let rows = [
        ("touch a", "HOME=$WORLD/other crank land a"),
        ("exec crank report failed no", "HOME=$WORLD/other crank task close a"),
        ("exec crank report failed no", "rm .crank/a.md"),
        ("exec crank report blocked why", "HOME=$WORLD/other crank cancel a"),
    ];
    for (agent, cure) in rows {
        let world = world_with_agent("check = 'true'\n[land]\nunsupervised = 'review'", agent);
        world.drain();
        world.run("crank-alert", &["add", "--task", "mine", "--kind", "failed", "--no-popup"]).ok();
        world.crank(&["tick"]).ok();
        assert_eq!(world.alerts().len(), 2, "{cure}");
        world.sh(&format!("mkdir \"$WORLD/other\"; cp ~/.gitconfig \"$WORLD/other\"; {cure}")).ok();
        let _worker = world.start_worker();
        world.wait_until(&format!("`{cure}` has cleared it"), || world.alerts().len() == 1);
        assert_eq!(world.alerts()[0]["task_id"], "mine");
    }
}

#[test]
fn a_text_that_is_too_long_is_refused_and_a_task_closes_without_answers_that_do_not_fit() {
    let long = "$(head -c 70000 /dev/zero | tr '\\0' z)";
    let world = world_with_agent(
        "check = 'true'",
        &format!(
            "[ $CRANK_ATTEMPT = 2 ] || {{ crank done --note {long} || exec crank report blocked $?; }}; touch work"
        ),
    );
    world.write(
        ".crank/a.md",
        format!("---\nsupervision: unsupervised\n---\n{}", "long line\n".repeat(101_000)),
    );
    world.drain().ok();
    assert_eq!(world.status("a")["note"], "2");
    world.sh(&format!("crank answer a {long}")).exits(2).says("the answer has 69 KiB, and the limit is 64");
    world.crank(&["answer", "a", &"z".repeat(60_000)]).ok();
    world.wait_for_phase("a", "closed");
    assert!(world.read(".crank/a.md").contains("status: closed"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_escape_sequence_without_end_costs_no_memory() {
    let world = world_with_agent(
        "check = 'true'",
        "printf '\\033]0;'; head -c 40000000 /dev/zero | tr '\\0' x; touch a",
    );
    world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
    world.wait_for_phase("a", "closed");
    let worker: Value = serde_json::from_str(&world.read(world.state_dir().join("workers/1.json"))).unwrap();
    let status = world.read(format!("/proc/{}/status", worker["process"]["pid"]));
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 40_000, "{peak}");
}
