//! `crank-pick`, on a real terminal.

use crate::support::{Client, World};

/// Leaves the mark `picked`, with the exit code and the id.
fn open(world: &World) -> Client<'_> {
    let script = r#"id=$(EDITOR="$WORLD/editor" crank-pick); mark picked "$? $id"; await never"#;
    let client = world.terminal(&world.script("pick", script));
    client.wait_for("q quit");
    client
}

fn with_three_tasks() -> World {
    let world = World::new();
    for (id, priority) in [("low", 1), ("kennel", 3), ("urgent", 5)] {
        world.add_task(id, &format!("priority: {priority}"));
    }
    world
}

#[test]
fn the_list_has_the_ready_tasks_in_queue_order() {
    let world = with_three_tasks();
    world.add_task("later", "depends_on: [low]");
    let rows = world.run("crank-pick", &["--list"]).ok();
    assert_eq!(rows, "urgent\t5\tTask urgent\nkennel\t3\tTask kennel\nlow\t1\tTask low");
    world.run("crank-pick", &["--list", "--json"]).exits(0).prints(r#"[{"id":"urgent""#);
    world.run("crank-pick", &[]).exits(2).says("needs a terminal");
}

#[test]
fn the_picker_previews_and_feeds_a_pipeline() {
    let world = with_three_tasks();
    let client = world.terminal(r#"id=$(crank-pick) && crank-claim "$id""#);
    client.wait_for("Do urgent.");
    client.press(&["j", "j", "k"]);
    client.wait_for("Do kennel.");
    client.press(&["j", "Enter"]);
    world.wait_for_phase("low", "active");
}

#[test]
fn leaving_exits_130_and_prints_nothing() {
    for key in ["q", "Escape", "C-c"] {
        let world = with_three_tasks();
        open(&world).press(&[key]);
        assert_eq!(world.wait_for_mark("picked"), "130 ");
    }
}

#[test]
fn enter_takes_only_what_matches_however_fast_it_comes() {
    let world = with_three_tasks();
    let client = open(&world);
    client.type_text("/qqq\r");
    client.wait_for("No task matches");
    client.type_text("\x15kenn\r");
    assert_eq!(world.wait_for_mark("picked"), "0 kennel");
}

#[test]
fn with_no_tasks_it_offers_to_write_one_and_then_to_edit_it() {
    let world = World::new();
    let client = open(&world);
    client.wait_for("Press n to write one");
    client.press(&["Enter", "n"]);
    client.wait_for("the editor");
    world.script("editor", r#"echo 'your title?'; read -r title; echo '#' "$title" > "$1""#);
    for (key, title) in [("n", "First words"), ("e", "Second thoughts")] {
        client.press(&[key]);
        client.wait_for("your title?");
        client.type_text(&format!("{title}\r"));
        client.wait_until("the list is back", |screen| screen.contains("1 ready") && screen.contains(title));
    }
    client.press(&["Enter"]);
    let picked = world.wait_for_mark("picked");
    assert_eq!(world.json(&["task", "show", &picked[2..]])["title"], "Second thoughts");
}

#[test]
fn tasks_that_cannot_be_picked_are_counted_and_explained() {
    let world = with_three_tasks();
    world.add_task("later", "depends_on: [nowhere]");
    world.add_task("broken", "status: maybe");
    let client = open(&world);
    client.wait_for("3 ready · 1 waiting · 1 invalid");
    client.press(&["w"]);
    client.wait_for("nowhere");
    client.press(&["j", "Enter"]);
    client.wait_for("cannot pick broken");
    client.wait_for("`maybe`");
    world.script("editor", r#"echo '# Mended' > "$1""#);
    client.press(&["e"]);
    client.wait_for("4 ready");
    client.press(&["Enter"]);
    assert_eq!(world.wait_for_mark("picked"), "0 broken");
}

#[test]
fn counts_that_do_not_fit_are_folded_but_never_the_invalid() {
    let world = with_three_tasks();
    world.add_task("later", "depends_on: [nowhere]");
    world.add_task("taken", "");
    world.claim(&["taken"]).ok();
    for status in ["maybe", "draft", "needs_human"] {
        world.add_task(status, &format!("status: {status}"));
    }
    open(&world).wait_for("3 ready · 1 waiting · 1 invalid · 1 blocked · 2 other");
}

#[test]
fn a_task_that_appears_does_not_take_the_cursor() {
    let world = with_three_tasks();
    let client = open(&world);
    world.add_task("arrival", "priority: 5");
    client.wait_for("Task arrival");
    client.press(&["Enter"]);
    assert_eq!(world.wait_for_mark("picked"), "0 urgent");
}

#[test]
fn a_task_taken_meanwhile_gives_a_message_and_not_its_neighbour() {
    let world = with_three_tasks();
    let client = open(&world);
    world.claim(&["urgent"]).ok();
    client.wait_for("1 in progress");
    client.press(&["Enter"]);
    client.wait_for("someone else has started urgent");
    client.press(&["Enter"]);
    assert_eq!(world.wait_for_mark("picked"), "0 kennel");
}

#[test]
fn a_long_list_scrolls_and_any_size_of_terminal_will_do() {
    let world = World::new();
    (10..60).for_each(|number| world.add_task(&format!("t{number}"), ""));
    world.write(".crank/z.md", "---\ntitle: \"検索 \\e[2J\\e]2;x\\a end\"\n---\n\x1b[?1049l body");
    let client = open(&world);
    client.press(&["G"]);
    client.wait_for("z    検索 \u{fffd}[2J\u{fffd}]2;x\u{fffd} end");
    client.wait_for("\u{fffd}[?1049l body");
    for (columns, rows) in [(2, 2), (12, 5), (160, 40)] {
        client.resize(columns, rows);
        client.press(&["k"]);
    }
    client.wait_for("│ Do t57.");
    client.press(&["Enter"]);
    assert_eq!(world.wait_for_mark("picked"), "0 t57");
}

#[test]
fn what_was_typed_for_the_agent_is_dropped_when_a_workers_picker_comes_back() {
    let world = with_three_tasks();
    let client = world.terminal(&world.script("pick", "await ended; crank-pick --required --message=ended"));
    client.type_text("/the rest of a sentence");
    client.wait_for("sentence");
    world.open_gate("ended");
    client.wait_for("Pick a task in repo");
}
