//! When the popup opens, on real clients, and what it does with keys.

use crate::support::{Client, World};

/// Calls the clients to a pending alert once more, as a second caller would. It returns only when every
/// client has been shown the alert, so it would never return if it opened a popup that nobody closes.
#[track_caller]
fn call_again(world: &World, alert_id: &str) {
    let copy = world.root.join("copy.json");
    world.write(&copy, world.read(world.home().join(format!(".crank/alerts/{alert_id}.json"))));
    world.run("crank-alert", &["announce", copy.to_str().unwrap(), "--popup"]).ok();
}

/// Leaves the mark `tried` each time that tmux has answered a request for the popup.
fn mark_tries(world: &World) {
    let tmux = which::which("tmux").unwrap();
    let script = format!(
        "case $* in *--unasked*) ;; *) exec '{0}' \"$@\" ;; esac
        '{0}' \"$@\" && mark tried popup",
        tmux.display()
    );
    world.script("bin/tmux", &script);
}

#[test]
fn two_clients_both_get_the_popup_and_it_follows_the_folder() {
    let world = World::new();
    let people = [world.person_at("one"), world.person_at("two")];
    world.add_alert("a", &["--message", "Which port?"]);
    people.iter().for_each(|person| person.wait_for("Which port?"));
    world.add_alert("b", &["--title", "Came later"]);
    people.iter().for_each(|person| person.wait_for("Came later"));
    people[0].wait_for_list();
    people[0].press(&["d"]);
    people[1].wait_for_no("Which port?");
    assert_eq!(world.alerted_tasks(), ["b"], "the cursor stays on the alert that was being read");
    world.run("crank-alert", &["dismiss", "b"]).ok();
    people.iter().for_each(|person| person.wait_for_no("crank alerts"));
}

#[test]
fn the_watch_pops_once_for_each_new_alert() {
    let world = World::new();
    let people = [world.person_at("one"), world.person_at("two")];
    world.add_alert("old", &["--no-popup"]);
    let watch = world.spawn(world.command("crank", &["alerts", "--watch"]));
    world.wait_until("it watches", || watch.output().contains("watching"));
    world.write(world.home().join(".crank/alerts/mine.json"), r#"{"title":"By hand"}"#);
    people.iter().for_each(|person| person.wait_for("By hand"));
    let alert = world.add_alert("a", &["--title", "Calls by itself too"]);
    people.iter().for_each(|person| person.wait_for("Calls by itself too"));
    people.iter().for_each(Client::close_list);
    call_again(&world, &alert);
    assert!(!people[0].screen().contains("crank alerts"));
    std::fs::remove_dir_all(world.home().join(".crank/alerts")).ok();
    world.add_alert("b", &["--no-popup", "--title", "In a new folder"]);
    people[1].wait_for("In a new folder");
    // It prints a line for each alert that it calls the clients to, so the old one must have none.
    world.wait_until("the last alert has its line", || watch.output().contains("In a new folder"));
    let output = watch.output();
    let called: Vec<&str> = output.lines().filter(|line| !line.starts_with("watching")).collect();
    assert!(called.len() == 3 && called[0].ends_with("notice By hand"), "{output}");
}

#[test]
fn the_popup_waits_for_another_popup_to_close() {
    let world = World::new();
    mark_tries(&world);
    let person = world.person_at("work");
    let name = world.in_view("#{client_name}");
    let _other = world
        .spawn(world.command("tmux", &["display-popup", "-E", "-c", &name, "echo my own; read -r line"]));
    person.wait_for("my own");
    world.add_alert("a", &["--message", "Which port?"]);
    world.wait_for_mark("tried");
    let screen = person.screen();
    assert!(screen.contains("my own") && !screen.contains("crank alerts"), "{screen}");
    person.press(&["Enter"]);
    person.wait_for("Which port?");
}

#[test]
fn the_key_opens_even_an_empty_list_and_the_hook_only_a_full_one() {
    let world = World::new();
    let person = world.person_at("work");
    let name = world.in_view("#{client_name}");
    let popup = |args: &[&str]| {
        world.spawn(world.command("crank-alert", &[&["popup", "--client", &name], args].concat()))
    };
    popup(&[]).wait().ok();
    let by_key = popup(&["--now"]);
    person.wait_for("No pending alerts");
    world.add_alert("a", &["--no-popup", "--message", "Which port?"]);
    person.wait_for("Which port?");
    person.close_list();
    by_key.wait().ok();
    let by_hook = popup(&[]);
    person.close_list();
    by_hook.wait().ok();
    let left_open = popup(&["--now"]);
    person.wait_for_list();
    world.tmux(&["detach-client", "-t", &name]);
    left_open.wait().ok();
}

#[test]
fn the_popup_does_not_open_while_the_user_types() {
    let world = World::new();
    let person = world.person_at("work");
    // The outer server does the typing, so that a busy test runner makes no pause in it.
    let keys = ["send-keys", "d", "Enter", ";", "run-shell", "-d", "0.2", ";"].repeat(25);
    let typist = world.spawn(world.command("tmux", &[&["-L", "outer"], &keys[..]].concat()));
    world.wait_for_mark("typed");
    world.add_alert("a", &["--message", "Which port?"]);
    typist.wait().ok();
    person.wait_for_list();
    assert_eq!(world.marks("typed"), ["d"; 25]);
    assert_eq!(world.alerted_tasks(), ["a"]);
}

#[test]
fn keys_typed_as_it_opens_reach_the_pane_and_do_nothing() {
    let world = World::new();
    world.add_alert("a", &["--no-popup"]);
    let person = world.person_at("work");
    let name = world.in_view("#{client_name}");
    let server = crank::sys::tmux::Tmux::at(world.in_view("#{socket_path}").as_ref());
    let client =
        serde_json::to_string(&crank::sys::tmux::client::Client::named(&server, &name).unwrap()).unwrap();
    // The keys are already on their way when the program starts.
    let script = world.script(
        "late",
        &format!("stty raw; echo opening; await keys; exec crank-alerts-popup --client '{client}' --unasked"),
    );
    let _popup = world.spawn(world.command("tmux", &["display-popup", "-E", "-c", &name, &script]));
    person.wait_for("opening");
    person.type_text("dq; é#x");
    person.press(&["BSpace", "Enter"]);
    world.open_gate("keys");
    assert_eq!(world.wait_for_mark("typed"), "dq; é#");
    person.close_list();
    assert_eq!(world.alerted_tasks(), ["a"]);
}

#[test]
fn a_word_or_a_paste_after_a_pause_still_reaches_the_pane() {
    let world = World::new();
    let person = world.person_at("work");
    world.add_alert("a", &[]);
    person.wait_for_list();
    person.type_text("do it\r");
    assert_eq!(world.wait_for_mark("typed"), "do it");
    person.wait_for_list();
    world.tmux(&["-L", "outer", "set-buffer", "dd pasted\n", ";", "paste-buffer", "-p"]);
    world.wait_until("the paste has arrived", || world.marks("typed") == ["do it", "dd pasted"]);
    assert_eq!(world.alerted_tasks(), ["a"]);
}

#[test]
fn a_hostile_title_stays_text_everywhere() {
    let world = World::named("it's #(touch z) here");
    let title = "#(touch x); $(touch y) \x1b]2;owned\x07\x1b[2J";
    let shown = "#(touch x); $(touch y) \u{fffd}]2;owned\u{fffd}\u{fffd}[2J";
    let id = "#(touch w) $(touch v);";
    world.write(format!(".crank/{id}.md"), format!("---\ntitle: {}\n---\n", serde_json::json!(title)));
    world.write(world.root.join("question"), title);
    world.script_agent("crank ask-for-help \"$(cat \"$WORLD/question\")\"");
    let person = world.person_at("work");
    world.tmux(&["set-option", "-g", "status-right", "#(crank-alert status)"]);
    world.crank(&["start", id]).ok();
    person.wait_for_list();
    person.wait_until("the title and the question show as text", |screen| screen.matches(shown).count() == 2);
    person.wait_for("1 question");
    for args in
        [&["list"][..], &["list", "--json"], &["status", "--format=swiftbar"], &["status", "--format=waybar"]]
    {
        assert!(!world.run("crank-alert", args).exits(0).prints("$(touch y)").stdout.contains('\x1b'));
    }
    world.tmux(&["kill-pane", "-t", world.status(id)["pane"].as_str().unwrap()]);
    person.press(&["Enter"]);
    let there = format!("{id} {}", world.worktree(id).display());
    world.wait_until("the worktree is in view", || {
        world.in_view("#{window_name} #{pane_current_path}").replace('\\', "") == there
    });
    assert!(!world.panes("#{pane_title}").contains(&"owned".to_owned()));
    let made = world.sh("find \"$WORLD\" -name '[vwxyz]'").ok();
    assert_eq!(made, "");
}
