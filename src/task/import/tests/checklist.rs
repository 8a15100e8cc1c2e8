use super::*;

#[test]
fn checklist() {
    let list = "## Launch\n- [ ] Write: docs\n  Cover the API.\n\n  ```\n  - [ ] code\n  ```\n  * [X] Test\n\
        1. [] Test\n- [-] 検索\n- [?] Maybe\n- [x](http://link)\n- plain\n<!--\n- [ ] hidden\n-->\n";
    let import = Import::of(&[("TODO.md", list)]);
    let report = import.run(Format::Checklist, "TODO.md");
    let mut tasks = import.folder.list().unwrap().tasks;
    tasks.sort_by(|a, b| a.order().cmp(&b.order()));
    let rows: Vec<_> = tasks.iter().map(|task| format!("{} {}", task.status, task.title)).collect();
    assert_eq!(rows, ["open Write: docs", "closed Test", "open Test", "cancelled 検索", "draft Maybe"]);
    let end = "depends_on: []\nplan: TODO.md\nheadings: [Launch]\nsection: Launch\n---\nCover the API.\n\n\
        ```\n- [ ] code\n```\n\nThis task is one item of the plan `TODO.md`, under: Launch\n";
    assert!(import.text(&tasks[0].id).ends_with(end), "{}", import.text(&tasks[0].id));
    assert!(import.text(&tasks[1].id).ends_with("under: Launch > Write: docs\n"));
    assert!(import.text(&tasks[1].id).contains(&format!("parent: {}\n", tasks[0].id)));
    assert_notes(&report.unmapped, &[("TODO.md", "line 11: the mark `[?]`")]);

    let changed = format!("- [ ] New\n{}", list.replace("[ ] Write", "[x] Write")).replace('\n', "\r\n");
    fs::write(import.dir.path().join("TODO.md"), changed).unwrap();
    let again = import.run(Format::Checklist, "TODO.md");
    assert_eq!((again.imported.len(), again.existing), (1, report.imported));
}

#[test]
fn a_code_fence_in_a_checklist_ends_with_its_item() {
    let list = "- [ ] A\n  ```\n  - [ ] code\n- [ ] B\n  - [ ] C\n    ~~~\n  - [ ] D\n    ```\npasted\n    ```\n\
        - [ ] E\n  ```\n## Later\n1. [ ] F\n```\n- [ ] code\n```\n";
    let import = Import::of(&[("TODO.md", list)]);
    let ids = import.run(Format::Checklist, "TODO.md").imported;
    assert_eq!(ids.iter().map(|id| &id[..1]).collect::<String>(), "abcdef");
    assert!(import.text(&ids[5]).contains("section: Later\n"));
}

/// Imports a plan, and returns how many of its items were new and how many were there.
fn counts(import: &Import, path: &str, text: &str) -> (usize, usize) {
    import.write(path, text);
    let report = import.run(Format::Checklist, path);
    (report.imported.len(), report.existing.len())
}

#[test]
fn the_same_line_of_another_plan_is_another_task() {
    let import = Import::of(&[]);
    let login = "# Login\n- [x] Add the form\n- [x] Add tests\n";
    assert_eq!(counts(&import, "a/tasks.md", login), (2, 0));
    assert_eq!(counts(&import, "b/tasks.md", login), (2, 0));
    assert_eq!(counts(&import, "b/../a/tasks.md", &login.replace("Login", "Login, done")), (0, 2));
    let next_plan = "# Billing\n- [ ] Add the invoice\n- [ ] Add tests\n";
    assert_eq!(counts(&import, "a/tasks.md", next_plan), (2, 0));
    assert_eq!(counts(&import, "a/tasks.md", next_plan), (0, 2));
}

#[test]
fn a_line_keeps_its_task_when_it_moves_or_an_equal_one_is_added() {
    let import = Import::of(&[("plan.md", "## API\n- [ ] Add tests\n")]);
    let first = import.run(Format::Checklist, "plan.md").imported;
    import.write("plan.md", "## Web\n- [ ] Add tests\n## API\n- [ ] Add tests\n");
    let second = import.run(Format::Checklist, "plan.md");
    assert_eq!(second.existing, first);
    assert!(import.text(&second.imported[0]).contains("section: Web\n"));
    assert_eq!(counts(&import, "plan.md", "## Web\n- [ ] Add tests\n## Done\n- [x] Add tests\n"), (0, 2));
}

const FORM: &str = "t001-form-71a30e";
const MANUAL: &str = "t002-manual-efcfb4";
const LOGIN: &str = "## Work\n- [ ] T001 Form\n- [ ] T002 Manual\n";

/// Holds what the first release wrote for [`LOGIN`].
fn imported_by_the_first_release() -> Import {
    let import = Import::of(&[("login/tasks.md", LOGIN)]);
    for (at, (id, title)) in [(FORM, "T001 Form"), (MANUAL, "T002 Manual")].into_iter().enumerate() {
        let keys = "priority: 3\nstatus: open\nsupervision: supervised";
        let rest = format!("created: 2026-01-02T03:04:05.00{at}Z\ndepends_on: []\nsection: Work");
        import.write(&format!(".crank/{id}.md"), format!("---\ntitle: {title}\n{keys}\n{rest}\n---\n"));
    }
    import
}

#[test]
fn what_the_first_release_imported_is_not_imported_again() {
    let import = imported_by_the_first_release();
    assert_eq!(import.run(Format::Checklist, "login/tasks.md").existing, [FORM, MANUAL]);
    import.write("login/tasks.md", LOGIN.replace("Work", "Now") + "- [ ] T003 Ship\n");
    let report = import.run(Format::Checklist, "login/tasks.md");
    assert_eq!((report.imported.len(), report.existing.len()), (1, 2));
    assert_eq!(import.folder.task(&report.imported[0]).unwrap().depends_on, [MANUAL]);
}

#[test]
fn a_task_of_the_first_release_belongs_to_the_plan_that_fits_it_best() {
    for other in [LOGIN.replace("Form", "Invoice"), LOGIN.replace("Work", "Billing")] {
        let import = imported_by_the_first_release();
        assert_eq!(counts(&import, "billing/tasks.md", &other), (2, 0));
        assert_eq!(counts(&import, "login/tasks.md", LOGIN), (0, 2));
    }
    let import = imported_by_the_first_release();
    import.write("copy/tasks.md", LOGIN);
    let doubt = ("copy", "login/tasks.md matches too");
    assert_notes(&import.run(Format::Checklist, "copy/tasks.md").unmapped, &[doubt, doubt]);
}
