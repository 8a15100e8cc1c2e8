//! `crank task graph` and `crank tmux --dry-run`.

use serde_json::json;

use crate::support::World;

const DRY_RUN: [&str; 4] = ["tmux", "--mode", "unsupervised", "--dry-run"];

#[test]
fn the_graph_shows_forks_cycles_and_missing_tasks() {
    let world = World::new();
    world.add_task("old", "status: closed");
    world.add_task("api", "status: closed\ndepends_on: [old]");
    world.add_task("cli", "depends_on: [api]");
    world.add_task("web", "depends_on: [api, gone]");
    world.add_task("ship", "depends_on: [cli, web]");
    world.add_task("egg", "depends_on: [hen]");
    world.add_task("hen", "depends_on: [egg]");
    world.write(".crank/end.md", "# Say \"hi\" <b>#1;\n");
    insta::assert_snapshot!("graph", world.crank(&["task", "graph"]).ok());
    insta::assert_snapshot!("graph_as_mermaid", world.crank(&["task", "graph", "--mermaid"]).ok());
    let all = world.json(&["task", "graph", "--all"]);
    assert!(all.as_array().unwrap().iter().any(|node| node["depends_on"] == json!(["old"])));
}

#[test]
fn a_chain_of_ten_thousand_is_drawn_planned_and_digested() {
    let world = World::new();
    for at in 0..10_000 {
        let needs = if at == 0 { String::new() } else { format!("t{}", at - 1) };
        let text = format!("---\nsupervision: unsupervised\nrun: x\ndepends_on: [{needs}]\n---\n");
        std::fs::write(world.repo.join(format!(".crank/t{at}.md")), text).unwrap();
    }
    assert!(world.crank(&["task", "graph"]).ok().ends_with("●  t9999  waiting  t9999 (after t9998)"));
    assert_eq!(world.json(&DRY_RUN)["steps"][9_999]["round"], 10_000);
    world.crank(&["digest"]).prints("Waiting (9999)").prints("and 9989 more");
}

#[test]
fn a_dry_run_starts_nothing_and_foretells_the_real_order() {
    let world = World::new();
    world.script_agent("touch $CRANK_TASK_ID; crank done");
    world.add_unsupervised("a", "priority: 5\ndepends_on: [c]\ncheck: test -e a");
    world.add_unsupervised("b", "priority: 1\nmodel: small");
    world.add_unsupervised("c", "run: touch c");
    world.add_task("mine", "");
    world.add_unsupervised("stuck", "depends_on: [mine]");
    world.add_unsupervised("odd", "coding_agent: nobody");
    let shown = world.crank(&[&DRY_RUN[..], &["-c", "2"]].concat()).exits(0);
    let shown = shown
        .says("skipped mine: supervised tasks")
        .says("skipped stuck: it depends on mine")
        .says("`nobody`");
    insta::assert_snapshot!("dry_run", shown.stdout);
    assert!(world.window_names().is_empty() && world.json(&["status"]) == json!([]));

    let plan = world.json(&DRY_RUN);
    let order: Vec<&str> =
        plan["steps"].as_array().unwrap().iter().map(|it| it["task_id"].as_str().unwrap()).collect();
    world.drain().ok();
    assert_eq!(world.landed(), order);
}

#[test]
fn a_dry_run_says_where_a_person_is_needed() {
    let world = World::new();
    world.configure("");
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "depends_on: [a]");
    world.crank(&["pause"]).ok();
    world.crank(&DRY_RUN).prints("none  review  [after you land a] Task b").says("paused");
    world.write(".crank/config.toml", "base = 'nowhere'");
    world.crank(&DRY_RUN).exits(1).says("`nowhere` does not exist");
}

#[test]
fn a_dry_run_sends_unchecked_work_to_a_pull_request_where_that_is_configured() {
    let world = World::new();
    world.configure("[land]\nunsupervised = 'pr'");
    world.add_unsupervised("a", "");
    let step = &world.json(&DRY_RUN)["steps"][0];
    assert_eq!(step["check"], json!(null));
    assert_eq!(step["land"], "pr");
}

#[test]
fn why_names_the_shortest_cycle_and_the_doctor_all_that_it_holds_up() {
    let world = World::new();
    for (id, needs) in [("a", "b, c"), ("b", "c"), ("c", "a"), ("behind", "b"), ("free", "dropped")] {
        world.add_task(id, &format!("depends_on: [{needs}]"));
    }
    world.add_task("dropped", "status: cancelled\ndepends_on: [free]");
    world.crank(&["why", "a"]).prints("dependency cycle through a, c");
    world.crank(&["doctor"]).prints("blocks a, b, behind, c; see");
}
