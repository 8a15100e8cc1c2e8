//! Who has a task, and what becomes of its claim.

use super::*;
use crate::support::watches::{add_watch, tick_with, with_events};

#[test]
fn of_two_teammates_who_claim_one_wins_and_nobody_does_it_again() {
    let (ann, bob) = pair(|world| {
        world.add_unsupervised("a", "");
        add_writer(world, "b", "depends_on: [a]");
    });
    let racers = [&ann, &bob].map(|world| world.spawn(world.command("crank-claim", &[])));
    let codes = racers.map(|racer| racer.wait().code.unwrap());
    let (winner, name, loser) = if codes == [0, 3] { (&ann, "Ann", &bob) } else { (&bob, "Bob", &ann) };
    assert!(codes == [0, 3] || codes == [3, 0], "{codes:?}");
    let row = loser.json(&["task", "show", "a"]);
    assert_eq!((&row["phase"], &row["owner"]), (&"active".into(), &name.into()));
    loser.crank(&["list"]).prints(&format!("[{name}] Task a"));
    loser.crank(&["why", "a"]).prints(&format!("{name} has claimed it"));
    loser.terminal("crank dash").wait_for(&format!("Task a ({name} has claimed"));
    loser.claim(&["a"]).exits(4).says(name);
    assert!(loser.events("a").is_empty());

    // No commit says that it is closed, so its claim does, until one is pushed.
    winner.crank(&["done", "a"]).ok();
    loser.drain().ok();
    assert_eq!((&*loser.phase("a"), landed(&ann)), ("closed", vec!["b".to_owned()]));
    assert_eq!(claims(&ann), [format!("a {name} closed")]);
    tick(winner);
    winner.commit_all();
    winner.git(&["push", "--quiet"]);
    tick(winner);
    assert_eq!(claims(&ann), NONE);
}

#[test]
fn the_claim_of_a_teammate_who_is_gone_stays_until_it_is_taken_over() {
    let (ann, bob) = pair(|world| world.add_command("a", "mark ran; git config user.name > a.txt", ""));
    // She is at the last instant before her landing.
    ann.write_script(".git/hooks/pre-push", "mark pushing; await go");
    let worker = ann.start_drain();
    ann.wait_for_mark("pushing");
    bob.drain().exits(0).says("a: claimed by Ann");
    bob.crank(&["release", "a"]).exits(4).says("--force");
    bob.crank(&["release", "a", "--force"]).exits(0).says("Ann can no longer land it");
    tick(&bob);
    assert_eq!((claims(&ann), &*bob.phase("a")), (vec!["a Bob taken".to_owned()], "ready"));

    ann.open_gate("go");
    worker.wait().ok();
    assert_eq!((landed(&ann), &*ann.phase("a")), (Vec::new(), "active"));
    assert!(ann.alerts()[0]["message"].as_str().unwrap().contains("Bob has taken it over"));
    assert_eq!(ann.read(ann.worktree("a").join("a.txt")), "Ann\n");
    ann.crank(&["retry", "a"]).exits(4).says("Bob has claimed it");

    bob.drain().ok();
    tick(&ann);
    assert_eq!((landed(&ann), &*ann.phase("a")), (vec!["a".to_owned()], "closed"));
    ann.crank(&["diff", "a"]).prints("+Bob");
}

#[test]
fn a_task_that_has_failed_for_a_teammate_is_not_ready() {
    let (ann, bob) =
        pair(|world| world.add_command("a", "mark ran; [ -e $WORLD/marks/fixed ] && touch a.txt", ""));
    ann.drain().exits(1);
    bob.drain().ok();
    assert_eq!((&*bob.phase("a"), bob.marks("ran").len()), ("failed", 0));
    bob.crank(&["why", "a"]).prints("it failed for Ann");
    bob.crank(&["answer", "a", "Try harder."]).exits(4).says("Ann");
    bob.crank(&["start", "a"]).exits(4).says("Ann");
    assert_eq!(bob.json(&["tend"])["verdict"], "idle");

    ann.crank(&["release", "a"]).ok();
    bob.open_gate("fixed");
    bob.drain().ok();
    assert_eq!((landed(&ann), claims(&ann)), (vec!["a".to_owned()], Vec::new()));
}

#[test]
fn a_teammates_landing_can_be_undone_and_done_again() {
    let (ann, bob) = pair(|world| add_writer(world, "a", ""));
    ann.drain().ok();
    bob.crank(&["undo", "a"]).ok();
    ann.drain().ok();
    for world in [&ann, &bob] {
        assert_eq!((&*world.phase("a"), world.read_if_present("a.txt")), ("needs_human", None));
        assert_eq!(world.git(&["status", "--short", "--branch"]), "## main...origin/main");
    }
    // Both ask for it again, and only one run happens.
    let workers = [ann.start_worker(), bob.start_worker()];
    ann.crank(&["pause"]).ok();
    for world in [&ann, &bob] {
        world.wait_until("its worker is up", || world.json(&["tend"])["facts"]["workers"] == 1);
        world.crank(&["retry", "a"]).ok();
    }
    bob.wait_for_phase("a", "closed");
    ann.crank(&["resume"]).ok();
    ann.wait_for_phase("a", "closed");
    drop(workers);
    assert_eq!((ann.marks("ran").len(), bob.marks("ran").len(), landed(&ann).len()), (1, 1, 2));
}

#[test]
fn a_continuation_waits_for_the_teammate_who_has_its_task() {
    let (ann, bob) = pair(|world| add_writer(world, "a", ""));
    add_watch(&bob, &["--owner", "task:a", "--every", "2h"]);
    ann.claim(&["a"]).ok();
    tick_with(&bob, with_events(&[1]));
    assert_eq!(bob.json(&["task", "show", "a"])["owner"], "Ann");
    ann.crank(&["done", "a"]).ok();
    tick(&bob);
    bob.drain().ok();
    assert_eq!((bob.marks("ran").len(), landed(&ann), claims(&ann)), (1, vec!["a".to_owned()], Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_keeps_its_runner_after_a_fetch() {
    let ann = founder(|world| {
        world.configure(&format!("agent = 'afar'\n{CONFIG}\n[agents.afar]\ncommand = ['only-there']"));
        world.add_unsupervised("a", "");
    });
    ann.script("far/bin/only-there", "touch work; crank done");
    let runner = r#"exec env HOME="$WORLD/far" CRANK_HOME="$WORLD/far/crank" PATH="$WORLD/far/bin:$PATH" sh"#;
    let config = ann.home().join(".crank/config.toml");
    ann.write(
        &config,
        ann.read(&config) + &format!("[runners.box]\ncommand = ['{}']\n", ann.script("box", runner)),
    );
    ann.crank(&["worker", "--mode", "unsupervised", "--drain", "--runner", "box"]).ok();
    assert_eq!(landed(&ann), ["a"]);
}
