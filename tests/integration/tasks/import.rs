//! `crank task import`

use serde_json::json;

use crate::support::World;

#[test]
fn each_tool_is_imported_as_supervised_twice_and_its_files_stay() {
    let sources = [
        ("backlog", "backlog", "tasks/", "id: ID\ndependencies: DEPS\nstatus: To Do\npriority: high"),
        ("beans", ".beans", "", "blocked_by: DEPS\nstatus: todo\npriority: high"),
        ("ticket", ".tickets", "", "id: ID\ndeps: DEPS\nstatus: open\npriority: 1"),
    ];
    for (format, dir, below, keys) in sources {
        let world = World::new();
        for (id, deps) in [("t-1", "[]"), ("t-2", "[t-1]")] {
            let keys = keys.replace("ID", id).replace("DEPS", deps);
            world.write(format!("{dir}/{below}{id}.md"), format!("---\n{keys}\n---\n# Do {id}\n"));
        }
        world.commit_all();
        let import = || world.crank(&["task", "import", "--from", format, dir]).ok();
        assert_eq!(import(), "2 tasks imported as supervised, 0 already there, 0 skipped");
        assert_eq!(world.git(&["status", "--porcelain"]), "?? .crank/t-1.md\n?? .crank/t-2.md");
        let task = world.json(&["task", "show", "t-2"]);
        let fields =
            ["title", "priority", "supervision", "depends_on", "phase", "body"].map(|key| &task[key]);
        assert_eq!(json!(fields), json!(["Do t-2", 4, "supervised", ["t-1"], "waiting", "# Do t-2\n"]));

        world.crank(&["task", "close", "t-1"]).ok();
        assert_eq!(import(), "0 tasks imported as supervised, 2 already there, 0 skipped");
        assert_eq!(world.phase("t-2"), "ready");
    }
}

#[test]
fn a_checklist_is_queued_in_its_own_order() {
    let world = World::new();
    world.write("TODO.md", "- [ ] Zebra\n- [x] Done\n- [ ] Apple\n");
    let report = world.json(&["task", "import", "--from", "checklist", "TODO.md"]);
    assert_eq!(report["imported"].as_array().unwrap().len(), 3);
    let open = world.json(&["task", "list"]);
    assert_eq!(json!([open[0]["title"], open[1]["title"], open[2]]), json!(["Zebra", "Apple", null]));
}

#[test]
fn a_json_file_is_imported_whole_or_not_at_all() {
    let world = World::new();
    let beads = r#"{"id":"b-2","title":"B","dependencies":[{"depends_on_id":"b-1","type":"blocks"}]}"#;
    let beads = format!("{}\n{beads}", json!({"id": "b-1", "title": "A"}));
    let tasks = json!({"tasks": [{"id": 1, "title": "A"}, {"id": 2, "title": "B", "dependencies": [1]}]});
    for (format, text, second) in [("beads", beads, "b-2"), ("taskmaster", tasks.to_string(), "tm-2")] {
        let import = || world.crank(&["task", "import", "--from", format, "in"]);
        world.write("in", &text[..text.len() - 1]);
        import().exits(1).says("the JSON ends too early; nothing was imported");
        world.write("in", text);
        assert_eq!(import().ok(), "2 tasks imported as supervised, 0 already there, 0 skipped");
        assert_eq!(world.phase(second), "waiting");
    }
}

#[test]
fn what_could_not_be_imported_is_named() {
    let world = World::new();
    let import = |format, path| world.crank(&["task", "import", "--from", format, path]);
    world.write("in/a.md", "Prose\n");
    import("ticket", "in").exits(1).says("skipped: in/a.md: it has no frontmatter");
    world.write("in/b.md", "---\nid: b\nstatus: review\n---\n");
    import("ticket", "in").exits(0).says("note: in/b.md: the status `review` is unknown").prints("1 skipped");
    import("ticket", "gone").exits(1).says("gone is not a directory");
    import("checklist", "in/a.md").exits(1).says("contains no checklist tasks");
    import("checklist", "in").exits(1).says("name a Markdown file");
    import("jira", "in").exits(2).says("backlog, beans, ticket, checklist");
}
