//! The alerts directory, through `crank-alert`.

use serde_json::{Value, json};

use crate::support::World;

fn alert(world: &World, args: &[&str]) -> String {
    world.run("crank-alert", args).ok()
}

fn listed(world: &World) -> Vec<Value> {
    serde_json::from_str(&alert(world, &["list", "--json"])).unwrap()
}

#[test]
fn fifty_parallel_writers_leave_fifty_whole_alerts() {
    let world = World::new();
    let message = "x".repeat(20_000);
    let add = |task: String| {
        world.spawn(
            world
                .command("crank-alert", &["add", "--task", &task, "--kind", "failed", "--message", &message]),
        )
    };
    let mut writers: Vec<_> = (0..50).map(|number| add(format!("t{number}"))).collect();
    while writers.iter_mut().any(|writer| writer.is_running()) {
        assert!(listed(&world).iter().all(|alert| alert["message"] == message), "a reader saw half an alert");
    }
    let ids: std::collections::HashSet<String> =
        writers.into_iter().map(|writer| writer.wait().ok()).collect();
    assert_eq!((ids.len(), alert(&world, &["count"])), (50, "50".into()));
    assert_eq!(world.alerts().iter().filter(|alert| alert["message"] == message).count(), 50);
    alert(&world, &["dismiss", "--all"]);
    assert!(world.alerts().is_empty());
}

#[test]
fn an_alert_belongs_to_the_home_checkout_and_replaces_the_tasks_last() {
    let world = World::new();
    world.add_task("a", "");
    world.git(&["worktree", "add", "--quiet", "../linked"]);
    let first = world.add_alert("a", &[]);
    let second = world.sh("cd ../linked && crank-alert add --task a --kind needs-help --message again").ok();
    assert_eq!(first, second);
    let [only] = &world.alerts()[..] else { panic!("{:?}", world.alerts()) };
    assert_eq!(
        (&only["repo"], &only["title"], &only["kind"]),
        (&json!(world.repo), &json!("Task a"), &json!("needs_help"))
    );
    world.crank(&["task", "close", "a"]).ok();
    assert!(world.alerts().is_empty());
}

#[test]
fn an_alert_records_the_pane_that_it_was_added_in() {
    let world = World::without_repository("plain");
    world.tmux(&[
        "new-session",
        "-d",
        "-n",
        "mine",
        "crank-alert add --task a --kind notice --no-popup; cat",
    ]);
    world.wait_until("the alert stands", || world.alerts().len() == 1);
    let alert = &world.alerts()[0];
    let recorded = ["tmux_socket", "tmux_window_id", "tmux_window_name", "tmux_pane"]
        .map(|key| alert[key].as_str().unwrap());
    assert_eq!(world.panes("#{socket_path} #{window_id} mine #{pane_id}"), [recorded.join(" ")]);
    assert_eq!(alert["repo"], Value::Null);
}

#[test]
fn hand_written_files_are_read_and_damaged_ones_are_listed() {
    let world = World::new();
    let dir = world.home().join(".crank/alerts");
    world.write(dir.join("empty.json"), "{}");
    world.write(
        dir.join("nulls.json"),
        r#"{"id":7,"task_id":12,"title":null,"message":null,"kind":"needs-help","created_at":5,"x":1}"#,
    );
    world.write(dir.join("torn.json"), "{\"tit");
    world.write(dir.join("notes.txt"), "no alert");
    let list = listed(&world);
    let by_id = |id: &str| list.iter().find(|alert| alert["id"] == id).unwrap();
    assert_eq!((list.len(), &list[2]["id"]), (3, &json!("nulls")), "an undated alert is as old as its file");
    assert_eq!((&by_id("nulls")["task_id"], &by_id("nulls")["kind"]), (&json!("12"), &json!("needs_help")));
    assert_eq!(by_id("empty")["message"], "");
    world.crank(&["alerts"]).exits(0).prints("unreadable alert").prints("torn.json is damaged");
    alert(&world, &["dismiss", "torn"]);
    alert(&world, &["dismiss", "12"]);
    assert_eq!(alert(&world, &["count"]), "1");
}

#[test]
fn bad_requests_name_the_cause() {
    let world = World::new();
    world.write(world.home().join(".crank/kept.json"), "{}");
    for (args, code, words) in [
        (&["add", "--task", "a", "--kind", "urgent"][..], 2, "allowed: completed, needs_help"),
        (&["add", "--task", "a", "--kind", "failed", "--pane", "main"], 2, "looks like %3"),
        (&["add", "--task", "a", "--kind", "failed", "-C", "missing"], 1, "cannot enter missing"),
        (&["dismiss"], 2, "<ID>"),
        (&["dismiss", "../kept"], 1, "there is no alert"),
        (&["jump", "gone"], 1, "there is no alert `gone`"),
        (&["popup", "--now"], 1, "no such tmux client"),
    ] {
        world.run("crank-alert", args).exits(code).says(words);
    }
    assert!(world.alerts().is_empty());
    world.run("crank-alerts-popup", &["--version"]).exits(0).prints("crank-alerts-popup 0.");
}

#[test]
fn every_bar_gets_the_count_and_no_markup_from_a_title() {
    let world = World::new();
    let bar = |name| alert(&world, &["status", "--format", name]);
    assert_eq!([world.run("crank-alert", &["status"]).stdout, bar("swiftbar")], ["", ""]);
    assert_eq!(serde_json::from_str::<Value>(&bar("waybar")).unwrap()["text"], "");
    alert(&world, &["add", "--task", "a", "--kind", "completed"]);
    world.add_alert("b", &["--title", "<b> | bash=touch\n---"]);
    assert_eq!(alert(&world, &["status"]), "⚑ 1 question, 1 done");
    assert_eq!(bar("swiftbar"), "⚑ 2\n---\nquestion: <b> ¦ bash=touch ---\ndone: a");
    let tooltip = "question: &lt;b&gt; | bash=touch ---\ndone: a";
    assert_eq!(
        serde_json::from_str::<Value>(&bar("waybar")).unwrap(),
        json!({ "text": "⚑ 2", "count": 2, "class": "needs_help", "tooltip": tooltip })
    );
}

fn set_notify(world: &World, script: &str) {
    let path = world.home().join(".crank/config.toml");
    world.write(&path, format!("notify = '{}'\n{}", world.script("notify", script), world.read(&path)));
}

#[test]
fn notify_gets_each_alert_and_holds_nobody_up() {
    let world = World::new();
    set_notify(&world, "await released; cat >> \"$WORLD/marks/notified\"");
    world.add_command("a", "exit 1", "");
    world.drain().exits(1);
    let standing = world.alerts().remove(0);
    alert(&world, &["dismiss", "a"]);
    world.open_gate("released");
    assert_eq!(serde_json::from_str::<Value>(&world.wait_for_mark("notified")).unwrap(), standing);
}

#[test]
fn a_failing_notify_is_logged_and_the_alert_stands() {
    let world = World::new();
    set_notify(&world, "echo no display >&2; exit 1");
    world.add_alert("a", &["--no-popup"]);
    world.wait_until("it is logged", || {
        world
            .read_if_present(world.home().join(".crank/alerts.log"))
            .is_some_and(|log| log.contains("no display"))
    });
    assert_eq!(world.alerted_tasks(), ["a"]);
}

#[test]
fn the_popup_takes_a_folder_like_every_other_binary() {
    let world = World::new();
    world.add_alert("a", &["--no-popup"]);
    world.run("crank-alerts-popup", &["-C", "/", "--json"]).exits(0).prints("needs_help");
}
