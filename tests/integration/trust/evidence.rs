//! What the digest, `why` and the dashboard show of a task's work.

use crate::support::World;

/// `clean` lands before and `last` after `doubtful`, whose agent leaves a file out of its commit.
fn world_after_a_night() -> World {
    let world = World::new();
    world.configure("check = 'true'\n[review]");
    for id in ["clean", "doubtful", "last"] {
        world.add_unsupervised(id, &format!("accept: test -e {id}.txt"));
    }
    world.script_agent(
        r#"[ $CRANK_ROLE = author ] || exec crank done --note sound
        touch $CRANK_TASK_ID.txt
        [ $CRANK_TASK_ID != doubtful ] || { git add .; git commit -qm work; touch scratch; }
        crank done"#,
    );
    world.drain().ok();
    world
}

const EVIDENCE: [&str; 5] = [
    "remark: scratch: the agent did not stage it, but crank committed it",
    "check: `true` passed",
    "accept: `test -e doubtful.txt` passed, and fails without this work",
    "reviewer: fake approved in round 1: sound",
    "files: doubtful.txt, scratch",
];

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let places: Vec<Option<usize>> = parts.iter().map(|part| text.find(part)).collect();
    assert!(places[0].is_some() && places.is_sorted(), "{places:?}\n{text}");
}

#[test]
fn every_screen_gives_the_evidence_with_the_doubtful_first() {
    let world = world_after_a_night();
    assert_in_order(&world.crank(&["why", "doubtful"]).ok(), &EVIDENCE);
    assert_in_order(
        &world.crank(&["digest"]).ok(),
        &[&["Task doubtful"], &EVIDENCE[..], &["Task clean", "Task last"]].concat(),
    );
    let landed = &world.json(&["digest"])["landed"];
    assert_eq!(
        (&landed[1]["task_id"], &landed[1]["findings"][0]["holds"]),
        (&"doubtful".into(), &false.into())
    );

    let dash = world.terminal("crank dash");
    dash.wait_for(EVIDENCE[4]);
    assert!(!dash.screen().contains("for you"), "{}", dash.screen());
    assert_in_order(&dash.screen(), &["Task doubtful", "Task last", "Task clean", EVIDENCE[1], EVIDENCE[3]]);
}

#[test]
fn work_that_goes_back_to_a_tree_that_has_passed_shows_that_pass() {
    let world = World::new();
    world.configure("check = 'test ! -e broken'\n[review]");
    world.add_unsupervised("a", "");
    world.script_agent("case $CRANK_ATTEMPT in 2) exec crank report failed more ;; 3) touch broken ;; *) touch work; rm -f broken ;; esac; crank done");
    world.drain().ok();
    let landed = &world.json(&["digest"])["landed"][0];
    assert_eq!((&landed["check"]["result"], &landed["attempts"]), (&"passed".into(), &3.into()));
}
