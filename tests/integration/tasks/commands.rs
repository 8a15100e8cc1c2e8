//! `crank init`, `task …`, `why` and `migrate`.

use std::collections::HashSet;

use serde_json::json;

use crate::support::World;

#[test]
fn init_writes_the_base_and_proposes_a_check() {
    let projects = [
        ("Cargo.toml", "", "check = \"cargo test\""),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#, "check = \"npm test\""),
        ("Makefile", "all:\ntest: all\n", "check = \"make test\""),
        ("package.json", r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#, ""),
    ];
    for (file, content, check) in projects {
        let world = World::without_repository("repo");
        world.git(&["init", "--quiet", "--initial-branch=trunk"]);
        world.write(file, content);
        world.crank(&["init"]).ok();
        let config = world.read(".crank/config.toml");
        assert!(config.contains("base = \"trunk\""), "{config}");
        assert_eq!(config.lines().find(|line| line.starts_with("check")).unwrap_or_default(), check);
    }
}

#[test]
fn init_writes_and_prints_what_a_worktree_needs() {
    let world = World::without_repository("repo");
    world.git(&["init", "--quiet", "--initial-branch=main"]);
    world.write("Cargo.toml", "\u{feff}[workspace]\r\n");
    world.commit_all();
    // No worktree will have this file, so the setup must not rely on it.
    world.write("Cargo.lock", "");
    let printed = world.crank(&["init"]).ok();
    let expected = r#"base = "main"
setup = "cargo fetch"
check = "cargo test --workspace"
keep = ["target", "Cargo.lock"]
setup_inputs = ["**/Cargo.toml"]
"#;
    assert_eq!(world.read(".crank/config.toml"), expected);
    for (key, value) in expected.lines().filter_map(|line| line.split_once(" = ")) {
        let is_row = |line: &str| line.starts_with(key) && line.ends_with(value.trim_matches('"'));
        assert!(printed.lines().any(is_row), "{key}: {printed}");
    }
    assert_eq!(world.crank(&["init"]).ok(), printed);
    assert_eq!(world.read(".crank/config.toml"), expected);
}

#[test]
fn init_keeps_an_existing_config() {
    let world = World::new();
    world.write("Cargo.toml", "");
    world.write(".crank/config.toml", "# mine\nbase = 'main'\ncheck = 'make'\n");
    world.crank(&["init"]).exits(0).says("keep = [\"target\"");
    assert_eq!(world.read(".crank/config.toml"), "# mine\nbase = 'main'\ncheck = 'make'\n");
}

#[test]
fn a_created_task_reads_back_as_it_was_given() {
    let world = World::new();
    let first = world.crank(&["task", "create", "First"]).ok();
    let title = "Fix: \"a\" #12 \\ [b]";
    let flags =
        ["--priority", "5", "--supervision", "unsupervised", "--depends-on", &first, "--body", "--- text"];
    let id = world.crank(&[&["task", "create", title], &flags[..]].concat()).ok();
    let task = world.json(&["task", "show", &id]);
    let fields =
        ["title", "priority", "supervision", "depends_on", "phase", "body", "problem"].map(|key| &task[key]);
    assert_eq!(json!(fields), json!([title, 5, "unsupervised", [first], "waiting", "--- text\n", null]));
    let text = world.read(format!(".crank/{first}.md"));
    assert!(text.contains("supervision: supervised") && !text.contains("autopilot"), "{text}");
}

#[test]
fn parallel_creators_never_share_an_id() {
    let world = World::new();
    world.git(&["worktree", "add", "--quiet", "../linked"]);
    let create = |number: usize| {
        let place = ["../linked", "."][number % 2];
        world.spawn(world.command("crank", &["-C", place, "task", "create", &format!("Number {number}")]))
    };
    let creators: Vec<_> = (0..20).map(create).collect();
    let ids: Vec<String> = creators.into_iter().map(|creator| creator.wait().ok()).collect();
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 20);
    for (number, id) in ids.iter().enumerate() {
        assert!(world.read(format!(".crank/{id}.md")).contains(&format!("title: Number {number}\n")));
    }
}

#[test]
fn the_list_is_in_queue_order() {
    let world = World::new();
    world.add_task("undated", "");
    world.add_task("newer", "created: 2026-02-01");
    world.add_task("older", "created: 2026-01-01");
    world.add_task("urgent", "priority: 5");
    world.add_task("over", "status: closed");
    world.add_task("draft", "status: draft\npriority: 1");
    let ids = |flags: &[&str]| {
        let rows = world.json(&[&["task", "list"], flags].concat());
        rows.as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ids(&["--ready"]), "urgent older newer undated");
    assert_eq!(ids(&[]), "urgent older newer undated draft");
    assert_eq!(ids(&["--all"]), "urgent older newer over undated draft");
}

#[test]
fn set_changes_one_line_and_refuses_unknown_words() {
    let world = World::new();
    world.add_task("a", "priority: 2 # for now\nmine: kept");
    let before = world.read(".crank/a.md");
    world.crank(&["task", "set", "a", "supervision", "auto"]).exits(2).says("supervised, unsupervised");
    world.crank(&["task", "set", "a", "priority", "4"]).ok();
    assert_eq!(world.read(".crank/a.md"), before.replace("priority: 2", "priority: 4"));
}

#[test]
fn edit_runs_the_editor_and_reports_a_broken_result() {
    let world = World::new();
    world.add_task("a", "priority: 2");
    let editor = world.script(
        "editor",
        "sed \"s/priority: ./priority: $1/\" \"$2\" > \"$WORLD/new\" && cp \"$WORLD/new\" \"$2\"",
    );
    world.script("bin/vi", "exit 0");
    world.crank(&["task", "edit", "a"]).exits(2).says("crank task set a");
    world.sh(&format!("EDITOR='{editor} 5' crank task edit a")).ok();
    assert_eq!(world.json(&["task", "show", "a"])["priority"], 5);
    world.sh(&format!("EDITOR='{editor} 9' crank task edit a")).exits(1).says("a.md: line 3");
}

#[test]
fn closing_and_reopening_move_dependants() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.crank(&["task", "dep", "add", "b", "a"]).ok();
    world.crank(&["task", "dep", "add", "a", "b"]).exits(4).says("cycle");
    assert_eq!(world.phase("b"), "waiting");
    world.crank(&["task", "close", "a"]).ok();
    assert_eq!(world.phase("b"), "ready");
    world.crank(&["task", "reopen", "a"]).ok();
    assert_eq!((world.phase("a"), world.phase("b")), ("ready".into(), "waiting".into()));
    world.crank(&["task", "dep", "rm", "b", "a"]).ok();
    assert_eq!(world.phase("b"), "ready");
}

#[test]
fn why_names_missing_cancelled_and_circular_dependencies() {
    let world = World::new();
    world.add_task("a", "depends_on: [gone, dropped, b]");
    world.add_task("b", "depends_on: [a]");
    world.add_task("dropped", "status: cancelled");
    let why = world.crank(&["why", "a"]).prints("a is waiting").prints("gone, which does not exist");
    why.prints("dropped, which is cancelled")
        .prints("dependency cycle through a, b")
        .prints("crank task dep rm a gone");
}

#[test]
fn an_old_open_copy_of_a_closed_task_counts_as_closed() {
    let world = World::new();
    world.add_command("a", "echo >> a.txt", "");
    let open = world.read(".crank/a.md");
    world.drain().ok();
    world.write(".crank/a.md", open);
    world.crank(&["why", "a"]).prints("a has landed").prints("old copy");
    world.crank(&["task", "reopen", "a"]).ok();
    assert_eq!(world.phase("a"), "ready");
}

#[test]
fn migrate_changes_only_the_autopilot_line_and_only_once() {
    let world = World::new();
    let old = "---\r\ntitle: Old\r\nautopilot: true # at night\r\nmine: 1e3\r\n---\r\nautopilot: true\r\n";
    world.write(".crank/a.md", old);
    world.add_task("b", "autopilot: false");
    world.crank(&["why", "a"]).prints("invalid").prints("crank migrate");
    world.crank(&["migrate", "--dry-run"]).prints("a: supervision: unsupervised");
    let planned = world.json(&["migrate", "--dry-run"]);
    assert_eq!(planned[0], serde_json::json!({ "id": "a", "supervision": "unsupervised" }));
    assert_eq!(world.read(".crank/a.md"), old);
    for _ in 0..2 {
        world.crank(&["migrate"]).ok();
        assert_eq!(
            world.read(".crank/a.md"),
            old.replacen("autopilot: true", "supervision: unsupervised", 1)
        );
    }
    assert_eq!(world.json(&["task", "show", "b"])["supervision"], "supervised");
}
