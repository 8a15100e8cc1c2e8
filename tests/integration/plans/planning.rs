//! From a goal to open tasks.

use super::phases;
use crate::support::World;

const THREE_TASKS: &str = r#"
crank add 'Parse the rows' --id parse --body 'It reads quotes.' --touches 'src/{a,b}.rs,lib' --accept 'test -e parse'
crank add 'Join them' --id join --depends-on parse,write --body 'Both work.'
crank add 'Write the rows' --id write"#;

/// The plan `p`, which a worker may take. Its agent runs `script`, and keeps its prompt in a mark.
fn world_with_plan(script: &str) -> World {
    let world = World::new();
    world.add_unsupervised("p", "crank_role: plan");
    world.script_agent(&format!("cp \"$1\" \"$WORLD/marks/prompt\"\n{script}\ncrank done --note planned"));
    world
}

fn prompt(world: &World) -> String {
    world.marks("prompt").join("\n")
}

#[test]
fn a_goal_becomes_open_tasks_with_one_approval_and_each_is_told_the_goal() {
    let world = World::new();
    world.configure("check = 'true'\nsupervision = 'unsupervised'\nland.supervised = 'merge'");
    world.script_agent(&format!(
        r#"if [ "$CRANK_ROLE" = plan ]; then {THREE_TASKS}
            echo sneaked > README.md; git commit -qam sneaked
        else cp "$1" "$WORLD/marks/prompt"; touch "$CRANK_TASK_ID"; fi; crank done"#
    ));
    let base = world.git(&["rev-parse", "main"]);
    let plan = world.crank(&["plan", "Export $(everything) as CSV"]).ok();
    world.wait_for_phase(&plan, "review");
    assert_eq!(phases(&world).replace(&format!("{plan} review"), "").matches("held").count(), 3);
    world.crank(&["why", &plan]).prints("planned 3 tasks").prints("README.md: the agent changed that");
    world.crank(&["why", "join"]).prints("opens when you land the plan");
    assert_eq!(world.json(&["digest"])["drafts"], serde_json::json!([]));
    insta::assert_snapshot!("diff", world.crank(&["diff", &plan]).ok());
    let diff = world.json(&["diff", &plan]);
    assert_eq!(diff["plan"]["rounds"], serde_json::json!([["parse", "write"], ["join"]]));
    assert!(diff["diff"].as_str().unwrap().contains("+title: Join them"));

    world.crank(&["land", &plan]).exits(0).says("opened 3 tasks");
    assert_eq!(phases(&world), "join waiting, parse ready, write ready");
    assert_eq!(world.git(&["rev-parse", "main"]), base);
    world.drain().ok();
    assert_eq!(world.landed(), ["parse", "write", "join"]);
    assert!(prompt(&world).contains("> Export $(everything) as CSV"), "{}", prompt(&world));
}

#[test]
fn a_cycle_a_missing_dependency_and_an_empty_plan_go_back_to_the_agent() {
    let world = world_with_plan(
        r#"case $CRANK_ATTEMPT in
            2) grep -q 'has no tasks' "$1" && crank add A --id a --depends-on b,gone && crank add B --id b --depends-on a;;
            3) crank add A --id a;;
        esac"#,
    );
    world.drain().ok();
    assert_eq!(phases(&world), "a held, b held, p review");
    let prompt = prompt(&world);
    for words in
        ["a depends on gone, which does not exist", "dependency cycle: b → a → b", "- b: B (after a)"]
    {
        assert!(prompt.contains(words), "{prompt}");
    }
}

#[test]
fn an_answer_changes_the_drafts_and_an_edit_that_breaks_the_plan_opens_nothing() {
    let world = world_with_plan(&format!(
        r#"if grep -q 'No writer' "$1"; then crank cancel write; crank add Join --id join --depends-on parse
        else {THREE_TASKS}; fi"#
    ));
    world.drain().ok();
    world.crank(&["answer", "p", "No writer"]).ok();
    world.wait_for_phase("p", "review");
    world.crank(&["task", "set", "join", "depends_on", "gone"]).ok();
    world.crank(&["land", "p"]).exits(4).says("join depends on gone");
    assert_eq!(phases(&world), "join held, p review, parse held");
    world.crank(&["task", "set", "join", "depends_on", "parse"]).ok();
    world.crank(&["land", "p"]).ok();
    assert_eq!(phases(&world), "join waiting, parse ready");
    world.crank(&["cancel", "p"]).exits(4);
}

#[test]
fn the_agent_replaces_no_edit_unseen_and_brings_back_nothing_that_was_turned_down() {
    let world = world_with_plan(&format!(
        r#"if [ $CRANK_ATTEMPT = 1 ]; then {THREE_TASKS}
        else for id in parse parse write join; do crank add Again --id $id 2>> "$WORLD/marks/said"; mark code $?; done; fi"#
    ));
    world.drain().ok();
    world
        .sh("echo 'Mind the commas.' >> .crank/parse.md; crank task set write check make; crank cancel join")
        .ok();
    world.crank(&["answer", "p", "Once more."]).ok();
    world.wait_for_phase("p", "review");
    assert_eq!(world.marks("code"), ["4", "0", "4", "4"]);
    for words in ["Mind the commas.", "`check` or `allow`", "rejected join"] {
        assert!(world.marks("said").concat().contains(words), "{words}");
    }
    assert!(prompt(&world).contains("leave that work out.\n\n- join"), "{}", prompt(&world));
    world.write(".crank/write.md", "---\npriority: P1\n---\n");
    world.crank(&["diff", "p"]).prints("It cannot land: write is invalid");
}

#[test]
fn the_dashboard_shows_a_plans_commands_and_opens_none_of_its_drafts_alone() {
    let world = world_with_plan("crank add Tidy --id a --supervision unsupervised --accept 'test -e tidy'");
    world.drain().ok();
    let client = world.terminal("crank dash");
    client.wait_for("accept: test -e tidy");
    client.press(&["Tab", "j"]);
    client.wait_for("its `accept` is `test -e tidy`");
    client.wait_for("it is unsupervised");
    client.press(&["o"]);
    client.wait_for("cannot open a");
}

#[test]
fn cancel_drops_the_drafts_of_a_plan_in_review_or_failed_and_keeps_their_text() {
    for end in ["", "exec crank report failed no"] {
        let world = world_with_plan(&format!("{THREE_TASKS}\n{end}"));
        world.add_task("mine", "status: draft");
        world.drain();
        world.crank(&["cancel", "p"]).exits(0).says("3 drafts");
        assert_eq!((phases(&world), world.phase("p")), ("mine held".into(), "cancelled".into()));
        assert!(world.alerts().is_empty());
        world.sh("grep -rq 'It reads quotes' .git/crank/files/*/drafts").ok();
    }
}

#[test]
fn a_spec_is_read_as_it_was_saved_and_a_plan_that_cannot_start_is_kept() {
    let world = World::new();
    world.script_agent("mark started; await never");
    let utf16: Vec<u8> = "\u{feff}# Größe\r\nText\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    world.write("spec.md", utf16);
    world.write("empty.md", " \n");
    world.crank(&["plan", "--file", "gone.md"]).exits(1).says("gone.md");
    world.crank(&["plan", "--file", "empty.md"]).exits(2).says("the goal is empty");
    world.crank(&["plan", "x", "--agent", "nobody"]).exits(1).says("unknown agent");
    assert_eq!(phases(&world), "");
    let plan = world.crank(&["plan", "--file", "spec.md"]).ok();
    assert_eq!(world.json(&["task", "show", &plan])["title"], "Plan: Größe");
    let second =
        world.crank(&["plan", "More"]).exits(4).says("is saved, but has not started").says("--parallel");
    assert_eq!(world.phase(second.stdout.trim()), "ready");
}

#[test]
fn a_plan_may_have_a_hundred_tasks() {
    let world = world_with_plan(
        "crank add Last --id last; crank add More; mark code $?; crank add Again --id last; mark code $?",
    );
    for number in 0..99 {
        world.add_task(&format!("t{number}"), "status: draft\ndiscovered_from: p");
    }
    world.drain().ok();
    assert_eq!(world.marks("code"), ["4", "0"]);
    world.crank(&["diff", "p", "--stat"]).prints("100 tasks in 1 round");
}

#[cfg(feature = "crash-points")]
#[test]
fn a_crash_while_drafts_are_filed_or_opened_loses_and_repeats_none() {
    let world = world_with_plan(&format!(
        "[ $CRANK_ATTEMPT = 1 ] || {{ {THREE_TASKS}; }}; crank add First --id first"
    ));
    let crash = |point, args| {
        assert_eq!(world.sh(&format!("ulimit -c 0; CRANK_CRASH_AT={point} exec crank {args}")).code, None)
    };
    crash("draft", "worker --mode unsupervised --drain");
    world.drain().ok();
    assert_eq!(world.events("p").iter().filter(|event| *event == "filed").count(), 4);
    crash("open-draft", "land p");
    world.crank(&["cancel", "p"]).exits(4);
    world.crank(&["tick"]).ok();
    assert_eq!(phases(&world), "first ready, join waiting, parse ready, write ready");
}
