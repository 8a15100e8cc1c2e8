//! The tools that keep one Markdown file per task.

use super::*;

#[test]
fn backlog() {
    let first = "---\nid: APP-4.10\ntitle: >-\n  Sort the\n  list\nstatus: To Do\nassignee: @someone\n\
        created_date: '2026-01-02 03:04'\nlabels: [\"ui\"]\ndependencies:\n  - task-4.1\n  - 7\n  - APP-99\n\
        priority: High\nblocked_by: design\n---\n\n## Description\n---\nText";
    let import = Import::of(&[
        ("backlog/tasks/app-4.9 - Sort.md", first),
        ("backlog/tasks/epic/app-007 - B.md", "---\ntitle: B\nstatus: In Progress\npriority: low\n---\n"),
        ("backlog/completed/app-4.1 - C.md", "---\nid: APP-4.1\ntitle: C\nstatus: Done\n---\n"),
        ("backlog/archive/tasks/app-4.1 - Old.md", "---\nid: APP-4.1\nstatus: To Do\n---\n"),
        ("backlog/archive/tasks/app-5 - D.md", "---\nid: APP-5\ntitle: D\nstatus: To Do\n---\n"),
        ("backlog/drafts/draft-7 - E.md", "---\nid: DRAFT-7\ntitle: E\nstatus: To Do\n---\n"),
        ("backlog/tasks/app-6 - F.md", "---\nid: APP-6\ntitle: F\nstatus: Won't Do\n---\n"),
        ("backlog/tasks/app-8 - One.md", "---\nid: APP-8\nstatus: Done\n---\n"),
        ("backlog/tasks/app-8 - Two.md", "---\nid: APP-8\nstatus: Done\n---\n"),
        ("backlog/tasks/task-9 - Prose.md", "# G\n\nFinished in May.\n"),
        ("backlog/tasks/notes.md", "# Loose notes\n"),
        ("backlog/docs/doc-1 - Guide.md", "---\nid: doc-1\n---\n"),
    ]);
    let report = import.run(Format::Backlog, "");
    let rows = [
        "app-007 in_progress 2 [] B",
        "app-4.1 closed 3 [] C",
        "app-4.10 open 4 [app-4.1 app-007 app-99] Sort the list",
        "app-5 cancelled 3 [] D",
        "app-6 cancelled 3 [] F",
        "draft-7 draft 3 [] E",
    ];
    assert_eq!(import.rows(), rows);
    let end = "created: 2026-01-02T03:04:00.000Z\ndepends_on: [app-4.1, app-007, app-99]\nlabels: [ui]\n\
        assignee: \"@someone\"\nblocked_by: design\n---\n\n## Description\n---\nText";
    assert!(import.text("app-4.10").ends_with(end), "{}", import.text("app-4.10"));
    let skipped = [("Prose", "no frontmatter"), ("Old", "archived"), ("One", "2 files"), ("Two", "2 files")];
    assert_notes(&report.skipped, &skipped);
    assert_notes(
        &report.unmapped,
        &[("Sort", "`blocked_by` is kept, but does not block"), ("Sort", "app-99 is missing")],
    );
}

#[test]
fn beans() {
    let import = Import::of(&[
        (
            ".beans/b-1--a.md",
            "---\n# b-1\ntitle: A\nstatus: todo\npriority: critical\nblocked_by:\n    - b-4\n---\n",
        ),
        (".beans/b-2--b.md", "---\ntitle: B\nstatus: in-progress\nblocking: [b-1, b-9]\nparent: b-3\n---\n"),
        (
            ".beans/b-3.md",
            "---\ntitle: C\nstatus: backlog\npriority: deferred\nlinks:\n  - blocks: b-1\n  - parent: b-2\n---\n",
        ),
        (".beans/archive/b-4--d.md", "---\ntitle: D\nstatus: scrapped\ntags:\n  - cli\n---\n"),
    ]);
    let report = import.run(Format::Beans, ".beans");
    let rows =
        ["b-1 open 5 [b-4 b-2 b-3] A", "b-2 in_progress 3 [] B", "b-3 draft 1 [] C", "b-4 cancelled 3 [] D"];
    assert_eq!(import.rows(), rows);
    assert_eq!(import.folder.task("b-4").unwrap().labels, ["cli"]);
    assert_notes(&report.unmapped, &[("b-1", "crank task dep rm b-1 b-4"), ("b-2", "blocks b-9")]);
}

#[test]
fn ticket() {
    let import = Import::of(&[
        (
            ".tickets/t-1.md",
            "---\r\nid: t-1\r\nstatus: open\r\ndeps: [t-2]\r\npriority: 0\r\n---\r\n# A: #1\r\n# More\r\n",
        ),
        (".tickets/t-2.md", "---\nid: t-2\nstatus: closed\ndeps: []\npriority: 4\n---\n# B\n"),
        (".tickets/t-3.md", "---\nid: ../t-3\nstatus: open\n---\n"),
    ]);
    let report = import.run(Format::Ticket, ".tickets");
    assert_eq!(import.rows(), ["t-1 open 5 [t-2] A: #1", "t-2 closed 1 [] B"]);
    assert!(!import.text("t-1").replace("\r\n", "").contains('\n'));
    assert_notes(&report.skipped, &[("t-3", "cannot be used as a file name")]);
}

#[test]
fn what_cannot_be_mapped_is_reported_kept_and_never_obeyed() {
    let text = "---\nid: t-1\nstatus: review\npriority: 9\ncreated: soon\nrun: make\ncheck: make\n\
        accept: make\nallow: tests\nagent: codex\nsupervision: unsupervised\nlabel: x\n---\n";
    let import = Import::of(&[("in/t-1.md", text)]);
    let report = import.run(Format::Ticket, "in");
    assert_eq!(import.rows(), ["t-1 draft 3 [] t-1"]);
    for line in text.lines().filter(|line| line.contains(':')).skip(1) {
        assert!(import.text("t-1").contains(&format!("\nimported_{line}\n")), "{line}");
    }
    for cause in ["status `review`", "priority `9`", "`soon`", "`imported_run`"] {
        assert!(report.unmapped.iter().any(|note| note.cause.contains(cause)), "{cause}");
    }
}

#[test]
fn an_alias_cannot_smuggle_a_command_in() {
    let import = Import::of(&[
        ("in/t-1.md", "---\nid: t-1\nstatus: open\nx: &x {run: make}\n<<: *x\n---\n"),
        ("in/t-2.md", "---\nid: t-2\nstatus: open\nx: &x run\n*x : &y make\n---\n"),
    ]);
    let report = import.run(Format::Ticket, "in");
    assert_notes(&report.skipped, &[("t-1", "anchors"), ("t-2", "anchors")]);
}

#[test]
fn a_linked_folder_is_read_and_a_broken_link_is_reported() {
    let import =
        Import::of(&[("elsewhere/task-1.md", "---\nstatus: Done\n---\n"), ("backlog/config.yml", "")]);
    for (target, name) in [("../elsewhere", "tasks"), ("gone", "task-2.md")] {
        std::os::unix::fs::symlink(target, import.dir.path().join("backlog").join(name)).unwrap();
    }
    assert_notes(&import.run(Format::Backlog, "backlog").skipped, &[("task-2.md", "cannot be read")]);
    assert_eq!(import.rows(), ["task-1 closed 3 [] task-1"]);
}

#[test]
fn a_second_import_adds_only_what_is_new() {
    let ticket = |id: &str| format!("---\nid: {id}\nstatus: open\ncreated: 2026-01-01\n---\n# {id}\n");
    let import = Import::of(&[
        ("in/a.md", &ticket("a")),
        ("in/b.md", &ticket("b")),
        ("in/c.md", &ticket("c")),
        (".crank/c.md", "# Mine"),
    ]);
    import.run(Format::Ticket, "in");
    import.folder.edit("a", |document| document.set("title", "Renamed")).unwrap();
    files::rename(&import.folder.path("b"), &import.folder.archive_dir().join("b.md")).unwrap();
    fs::write(import.dir.path().join("in/d.md"), ticket("d")).unwrap();
    let report = import.run(Format::Ticket, "in");
    assert_eq!((report.imported, report.existing), (vec!["d".into()], vec!["a".into(), "b".into()]));
    assert_notes(&report.skipped, &[("c.md", "another task has the id c")]);
    assert_eq!(
        import.rows(),
        ["a open 3 [] Renamed", "b closed 3 [] b", "c open 3 [] Mine", "d open 3 [] d"]
    );
}

#[test]
fn another_projects_task_with_the_same_id_is_skipped_and_its_dependants_are_drafts() {
    let task = |title: &str, keys: &str| format!("---\ntitle: {title}\n{keys}\n---\n## Description\n");
    for (title, day) in [("API schema", 1), ("API schema", 2), ("Web login", 2)] {
        let import = Import::of(&[
            ("p1/task-1.md", &task("Web login", "status: Done\ncreated_date: 2025-06-01")),
            ("p2/task-0.md", &task("Client", "status: To Do\ndependencies: [task-1]")),
            ("p2/task-1.md", &task(title, &format!("status: To Do\ncreated_date: 2025-06-0{day}"))),
            ("p2/task-2.md", &task("Mock", "status: Done\ndependencies: [task-1]")),
        ]);
        import.run(Format::Backlog, "p1");
        let report = import.run(Format::Backlog, "p2");
        assert_notes(&report.skipped, &[("task-1", "another task has the id")]);
        assert_notes(&report.unmapped, &[("task-0", "task-1 was skipped, so it is a draft")]);
        let rows = [
            "task-0 draft 3 [task-1] Client",
            "task-1 closed 3 [] Web login",
            "task-2 closed 3 [task-1] Mock",
        ];
        assert_eq!(import.rows(), rows);
    }
}
