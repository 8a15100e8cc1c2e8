//! What the list's keys do: answer, review, land, retry, dismiss and jump.

use crate::support::{Client, World};

/// A task that an unsupervised worker has left with an alert.
fn after_agent(script: &str) -> World {
    let world = World::new();
    world.configure("[land]\nunsupervised = 'review'");
    world.add_unsupervised("a", "");
    world.script_agent(script);
    world.drain();
    world
}

fn press_until(person: &Client, key: &str, words: &str) {
    person.press(&[key]);
    person.wait_for(words);
}

#[test]
fn a_question_is_answered_and_the_work_landed_without_leaving_the_popup() {
    let world = World::new();
    world.add_task("a", "");
    world.script_agent("if grep -q -- '--port 81' \"$1\"; then echo 81 > port; crank done; else crank ask-for-help 'Which port?'; fi");
    let person = world.person_at("work");
    world.crank(&["start", "a"]).ok();
    person.wait_for("a answer");
    press_until(&person, "a", "enter send");
    person.press(&["Enter"]);
    person.type_text("-port 81; quickly");
    person.press(&["C-a", "-"]);
    press_until(&person, "Escape", "a answer");
    press_until(&person, "a", "> --port 81; quickly");
    // With this, the list is never empty, and so does not close by itself.
    world.add_alert("other", &["--no-popup"]);
    person.press(&["Enter"]);
    person.wait_for("1 question, 1 needs review");
    press_until(&person, "g", "l land");
    press_until(&person, "v", "Reasons for review");
    press_until(&person, "G", "+81");
    press_until(&person, "l", "Land a?");
    press_until(&person, "y", "Landed a.");
    assert_eq!(world.read("port"), "81\n");
    assert!(world.read(".crank/a.md").ends_with("> Which port?\n\n--port 81; quickly\n"));
    assert!(world.marks("typed").is_empty());
}

#[test]
fn word_that_a_task_runs_goes_when_its_next_alert_comes() {
    let world = after_agent("crank report failed first");
    world.script_agent("await again; crank report failed second");
    let list = world.alert_list();
    press_until(&list, "r", "Run a again?");
    world.add_alert("other", &["--no-popup"]);
    press_until(&list, "y", "is running in its own window");
    world.open_gate("again");
    list.wait_for_no("is running in its own window");
}

#[test]
fn a_landing_needs_a_yes_and_outlives_its_popup() {
    let world = after_agent("touch file; crank done");
    world.configure(&format!(
        "check = '{}'",
        world.script("check", "mark checking; await checked; echo fine")
    ));
    let person = world.person_at("work");
    let _popup = world.spawn(world.command("crank-alert", &["popup", "--now"]));
    person.wait_for_list();
    press_until(&person, "l", "Land a?");
    person.press(&["Enter"]);
    press_until(&person, "n", "l land");
    assert_eq!(world.phase("a"), "review");
    person.press(&["l", "y"]);
    world.wait_for_mark("checking");
    person.wait_for("Landing a");
    person.close_list();
    world.open_gate("checked");
    world.wait_for_phase("a", "closed");
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn work_that_changed_behind_the_question_is_not_landed() {
    let world = after_agent("touch file; crank done");
    let list = world.alert_list();
    press_until(&list, "l", "Land a?");
    world.run("crank-alert", &["add", "--task=a", "--kind=completed", "--message=other work"]).ok();
    press_until(&list, "y", "changed in the meantime");
    assert_eq!(world.phase("a"), "review");
}

#[test]
fn a_refusal_is_shown_and_the_typed_answer_is_kept() {
    let world = after_agent("crank report blocked 'Which port?'");
    let list = world.alert_list();
    press_until(&list, "l", "cannot land a: it is blocked");
    press_until(&list, "a", "enter send");
    list.type_text("port 81");
    let state = world.state_dir();
    std::fs::rename(world.repo.join(".git"), world.root.join("away")).unwrap();
    press_until(&list, "Enter", "not in a git repository");
    std::fs::rename(world.root.join("away"), state.parent().unwrap()).unwrap();
    press_until(&list, "a", "> port 81");
}

#[test]
fn a_failed_task_is_retried() {
    let world = after_agent("crank report failed 'No network.'");
    world.script_agent("mark again; await never");
    let list = world.alert_list();
    press_until(&list, "r", "Run a again?");
    press_until(&list, "y", "a is running");
    world.wait_for_mark("again");
    assert!(world.alerts().is_empty());
}

#[test]
fn many_alerts_and_a_long_question_fit_a_small_screen() {
    let world = World::new();
    for number in 0..12 {
        world.add_alert(&format!("t{number}"), &["--no-popup"]);
    }
    let question = format!("{}the end?", "検索 and a very long question ".repeat(50));
    world.add_alert("long", &["--no-popup", "--message", &question]);
    let list = world.alert_list();
    list.wait_for("1 of 13");
    list.wait_for("more: PgDn");
    press_until(&list, "PageDown", "end?");
    press_until(&list, "G", "13 of 13");
    press_until(&list, "d", "12 of 12");
    assert!(!world.alerted_tasks().contains(&"t0".to_owned()));
    press_until(&list, "u", "13 of 13");
    for (columns, rows) in [(3, 2), (20, 6), (80, 24)] {
        list.resize(columns, rows);
        list.press(&["k"]);
    }
    list.wait_for("10 of 13");
    press_until(&list, "q", "list ended: 0");
}

#[test]
fn colour_is_left_out_on_request() {
    let world = World::new();
    world.add_alert("a", &["--no-popup"]);
    for (setting, has_colour) in [("NO_COLOR=", true), ("NO_COLOR=1", false)] {
        world.tmux(&["new-session", "-d", "-s", setting, &format!("{setting} crank-alerts-popup")]);
        let screen = || world.tmux(&["capture-pane", "-ep", "-t", &format!("{setting}:")]);
        world.wait_until("the list is drawn", || screen().contains("quit"));
        assert_eq!(screen().contains("38;5;") || screen().contains("[36m"), has_colour, "{}", screen());
    }
}

#[test]
fn enter_goes_to_the_pane_in_another_session() {
    let world = World::new();
    world.tmux(&["new-session", "-d", "-s", "far", ";", "new-window", "-d"]);
    let pane = world.tmux(&["split-window", "-d", "-t", "far:1", "-P", "-F", "#{pane_id}"]);
    let person = world.person_at("work");
    world.add_alert("a", &["--pane", &pane]);
    person.wait_for_list();
    person.press(&["Enter"]);
    person.wait_for_no("crank alerts");
    assert_eq!(world.in_view("#{session_name} #{pane_id}"), format!("far {pane}"));
    assert!(world.alerts().is_empty());
}

#[test]
fn after_a_restart_the_same_pane_id_is_not_trusted() {
    let world = World::new();
    world.add_task("a", "");
    world.script_agent("crank ask-for-help 'Which port?'");
    world.crank(&["start", "a"]).ok();
    world.wait_for_phase("a", "needs_human");
    let server = world.tmux(&["display-message", "-p", "#{pid}"]);
    world.tmux(&["kill-server"]);
    world.wait_until("the server has gone", || !crate::support::is_alive(&server));
    let _person = world.person_at("work");
    assert_eq!(world.alerts()[0]["tmux_pane"], world.in_view("#{pane_id}"));
    world.run("crank-alert", &["jump", "a"]).ok();
    let worktree = world.worktree("a").display().to_string();
    world.wait_until("the worktree is in view", || world.in_view("#{pane_current_path}") == worktree);
}

#[test]
fn enter_on_a_question_shows_it_and_leaves_it_pending() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.script_agent("crank report blocked 'Which port?'");
    let person = world.person_at("work");
    // This worker's pane has gone back to waiting for tasks.
    world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
    world.wait_until("the alert is raised", || !world.alerts().is_empty());
    for _ in 0..2 {
        world.run("crank-alert", &["jump", "a"]).ok();
        person.wait_for("Which port?");
        person.wait_for("crank answer a TEXT");
    }
    assert_eq!(world.window_names().iter().filter(|name| *name == "a").count(), 1);
    assert_eq!(world.alerted_tasks(), ["a"]);
}

#[test]
fn outside_tmux_a_jump_attaches_and_gives_up_the_keyboard() {
    let world = after_agent("echo left > file; crank report failed");
    let list = world.alert_list();
    press_until(&list, "Enter", "0:a*");
    list.type_text("cat file\r");
    list.wait_for("left");
}

#[test]
fn an_alert_that_leads_nowhere_stays() {
    let world = World::without_repository("plain");
    let id = world.add_alert("a", &["--pane", "%7"]);
    world.run("crank-alert", &["jump", &id]).exits(1).says("no pane or directory");
    assert_eq!(world.alerted_tasks(), ["a"]);
}

#[test]
fn names_that_tmux_rewrites_mix_up_no_repositories() {
    let world = World::named(".dots");
    world.script_agent("crank ask-for-help \"from $PWD\"");
    world.write(".crank/a.md", "---\ntitle: 'fix: #{pane_id}'\n---\n");
    world.commit_all();
    let names = [".dots", "api.v2", "api_v2"];
    let crank =
        |name: &str, args: &[&str]| world.crank(&[&["-C", &format!("../{name}")], args].concat()).ok();
    let status = |name: &str| {
        serde_json::from_str::<serde_json::Value>(&crank(name, &["status", "--json"])).unwrap()[0].clone()
    };
    for name in names {
        if name != ".dots" {
            world.git(&["clone", "--quiet", ".", &format!("../{name}")]);
        }
        crank(name, &["start", "a"]);
        world.wait_until("it has asked", || {
            status(name)["state"] == "needs-decision" && status(name)["phase"] == "needs_human"
        });
    }
    assert_eq!(world.panes("#{@crank-title}"), ["fix: #{pane_id}"; 3]);
    let person = world.person_at("work");
    for name in names.into_iter().rev() {
        let popup = world.spawn(world.command("crank-alert", &["popup", "--now"]));
        person.wait_until("its row has the cursor", |screen| {
            screen.lines().any(|row| ["> ?", "fix: #{pane_id}", name].iter().all(|words| row.contains(words)))
        });
        person.press(&["Enter"]);
        popup.wait().ok();
        assert_eq!(status(name)["pane"], world.in_view("#{pane_id}"));
        world.run("crank-alert", &["-C", &format!("../{name}"), "dismiss", "a"]).ok();
    }
    world.tmux(&["switch-client", "-t", "work"]);
    for (stopped, name) in names.into_iter().enumerate() {
        let pane = status(name)["pane"].as_str().unwrap().to_owned();
        crank(name, &["cancel", "a"]);
        world.wait_until("its shell is there", || world.screen(&pane).contains("This is a shell"));
        world.tmux(&["send-keys", "-t", &pane, "exit", "Enter"]);
        world.wait_until("its pane alone has gone", || {
            world.panes("#{pane_id}").len() == names.len() - stopped
        });
        assert!(names[stopped + 1..].iter().all(|other| status(other)["phase"] == "needs_human"));
    }
}
