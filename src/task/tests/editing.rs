use super::*;

type Edit = fn(&mut Document) -> Result<(), Problem>;

fn edited(text: &str, edit: Edit) -> Result<String, Problem> {
    let mut document = Document::decode(text.as_bytes())?;
    edit(&mut document)?;
    Ok(document.text())
}

#[test]
fn an_edit_keeps_the_style_of_what_it_changes() {
    let draft: Edit = |document| document.set_status(Status::Draft);
    let add: Edit = |document| document.add_dependency("0012");
    let remove: Edit = |document| document.remove_dependency("a");
    let migrate: Edit = |document| document.migrate().map(drop);
    let cases: [(&str, Edit, &str); 20] = [
        ("{a: 'yes', b: no, c: 2026-02-02}", draft, "a: \"yes\"\nb: no\nc: 2026-02-02\nstatus: draft"),
        ("run: |\n  a # b\nx: &x [1]\ny: *x", draft, "run: |\n  a # b\nx: [1]\ny: [1]\nstatus: draft"),
        (
            "{a: 4.10, b: [x, {c: 'y: z'}]} # why",
            draft,
            "# why\na: 4.10\nb: [x, {c: \"y: z\"}]\nstatus: draft",
        ),
        ("{depends_on: [a, b]}", remove, "depends_on: [b]"),
        ("coding_agent: a", |document| document.set("agent", "b"), "coding_agent: b"),
        ("Status: closed  # why\nclosed: 2026-01-01\n# end", draft, "Status: draft  # why\n# end"),
        ("status:# why", draft, "status: draft # why"),
        (" a: 1\nb: 2", draft, " a: 1\nb: 2\nstatus: draft"),
        ("depends_on: a # why", add, "depends_on: [a, \"0012\"] # why"),
        ("depends_on:\n\t- a\nb: 1", add, "depends_on:\n\t- a\n\t- \"0012\"\nb: 1"),
        ("depends_on:\n- id: a\n  type: blocks\n- b # why", remove, "depends_on:\n- b # why"),
        ("depends_on: [a.md, {id: a, type: related}]", remove, "depends_on: [{id: a, type: related}]"),
        ("title: >\n  a\n  b\nc: 1", |document| document.set("title", "x: #1"), "title: \"x: #1\"\nc: 1"),
        ("a: 1", |document| document.set("labels", "x, y z"), "a: 1\nlabels: [x, y z]"),
        ("a: 1", |document| document.set("priority", "high"), "a: 1\npriority: 4"),
        ("a:\n  b: 1\nc: 2", |document| document.set("a", ""), "c: 2"),
        ("autopilot: true # why\na: 1", migrate, "supervision: unsupervised # why\na: 1"),
        ("Autopilot: 'No'", migrate, "supervision: supervised"),
        ("autopilot: true\nsupervision: unsupervised", migrate, "supervision: unsupervised"),
        ("a: 1", migrate, "a: 1"),
    ];
    for (before, edit, after) in cases {
        assert_eq!(edited(&fenced(before), edit), Ok(fenced(after)));
    }
    assert_eq!(edited("# A\r\n", draft).unwrap(), "---\r\nstatus: draft\r\n---\r\n# A\r\n");
}

#[test]
fn migrate_does_not_guess() {
    assert!(meaning(fenced("autopilot: true")).unwrap_err().needs_migration());
    assert!(!meaning(fenced("status: crank migrate")).unwrap_err().needs_migration());
    for keys in
        ["autopilot: maybe", "autopilot: true\nsupervision: supervised", "autopilot: true\nautopilot: no"]
    {
        assert!(edited(&fenced(keys), |document| document.migrate().map(drop)).is_err(), "{keys}");
    }
}

#[test]
fn appended_text_is_never_taken_for_settings() {
    for before in ["", "# A"] {
        let mut document = Document::decode(before.as_bytes()).unwrap();
        document.append("---\nsupervision: unsupervised\n---");
        assert_eq!(meaning(document.encode()), meaning(before));
    }
}

#[test]
fn an_edit_that_would_spoil_the_file_is_refused() {
    let (_dir, folder) = empty_folder();
    fs::write(folder.path("a"), fenced("title: A")).unwrap();
    for (key, value) in
        [("status", "blocked"), ("created", "soon"), ("depends", "b"), ("depends_on", "b c"), ("a: b", "c")]
    {
        let error = folder.edit("a", |document| document.set(key, value)).unwrap_err();
        assert!(error.to_string().starts_with("a was not changed"), "{error}");
    }
    assert_eq!(folder.bytes("a").unwrap(), fenced("title: A").as_bytes());
}
