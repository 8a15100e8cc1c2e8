//! A state has one name on every screen, and the counts agree. Scripts keep their own words.

use crate::support::World;

/// Returns what a command shows on a terminal, with single spaces.
fn on_terminal(world: &World, command: &str, last_words: &str) -> String {
    let terminal = world.terminal(&format!("read go; {command}; cat"));
    terminal.resize(120, 60);
    terminal.press(&["Enter"]);
    terminal.wait_for(last_words);
    terminal.screen().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_screen_uses_the_same_names_and_counts() {
    let world = World::new();
    let check = world.script("check", "[ ! -e slow ] || { mark checking; await never; }");
    world.configure(&format!("check = '{check}'\n[land]\nunsupervised = 'review'"));
    world.script_agent(
        "case $CRANK_TASK_ID in
            asks) crank ask-for-help 'Which port?' ;;
            rests) crank report paused 'Until Monday' ;;
            broke) crank report failed 'No data' ;;
            *) touch $CRANK_TASK_ID; crank done ;;
        esac",
    );
    world.add_task("asks", "");
    world.crank(&["start", "asks"]).ok();
    for id in ["rests", "broke", "good"] {
        world.add_unsupervised(id, "");
    }
    world.drain();
    world.wait_for_phase("asks", "needs_human");
    world.add_unsupervised("slow", "");
    world.add_task("later", "depends_on: [slow]");
    world.add_task("next", "");
    let _worker = world.start_worker();
    world.wait_for_mark("checking");

    let counts = "4 need you, 1 running, 1 ready, 1 waiting";
    let status = on_terminal(&world, "crank status", counts);
    let dash = on_terminal(&world, "crank dash", counts);
    let list = on_terminal(&world, "crank list; echo end.", "end.");
    let digest = world.crank(&["digest"]).ok();
    let states = [("asks", "question"), ("rests", "paused"), ("broke", "failed"), ("good", "needs review")];
    for (id, state) in states.into_iter().chain([("slow", "checking")]) {
        for screen in [&status, &dash, &list] {
            assert!(screen.contains(&format!("{id} {state} ")), "{id} is not {state} in: {screen}");
        }
        assert!(digest.contains(&format!("{id}  [{state}]")), "{id} is not {state} in: {digest}");
    }
    assert!(status.contains("Task asks Which port?"), "{status}");
    let by_state = "1 question, 1 paused, 1 failed, 1 needs review";
    assert!(digest.contains(by_state) && digest.contains("Needs you (4)"), "{digest}");
    assert_eq!(world.run("crank-alert", &["status"]).ok(), format!("⚑ {by_state}"));

    let piped = world.crank(&["status"]).ok().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(piped.contains("asks needs_human needs-decision unclaimed 1"), "{piped}");
    assert!(piped.contains("slow active done terminal 1"), "{piped}");
    world.crank(&["list"]).prints("needs_human");
}
