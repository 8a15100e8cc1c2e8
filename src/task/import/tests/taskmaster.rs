use serde_json::json;

use super::*;

#[test]
fn tags_and_subtasks_become_tasks() {
    let file = json!({
        "master": {"metadata": {}, "tasks": [
            {"id": 1, "title": "A", "status": "done", "subtasks": [{"id": 1, "title": "Left"}]},
            {"id": "2", "title": "B", "status": "pending", "priority": "high", "dependencies": ["1"],
             "subtasks": [
                {"id": 1, "title": "C", "status": "review", "dependencies": [7.0]},
                {"id": "2.2", "title": "D", "dependencies": [1, "1.1"], "description": "Why", "details": "How",
                 "testStrategy": "npm test", "acceptanceCriteria": ["Fast"]},
                {"id": 3, "title": "E", "status": "cancelled", "priority": "low", "testStrategy": null},
            ]},
            {"id": 7, "title": "F", "status": "deferred", "subtasks": [{"id": 1, "title": "G"}]},
        ]},
        "ui/Next": {"tasks": [{"id": 1, "title": "H", "status": "blocked", "dependencies": [2]}]},
        "version": 2,
    });
    let import = Import::of(&[("tasks.json", &file.to_string())]);
    let report = import.run(Format::Taskmaster, "tasks.json");
    let rows = [
        "tm-1 closed 3 [] A",
        "tm-1.1 draft 3 [] Left",
        "tm-2 open 4 [tm-1 tm-2.1 tm-2.2] B",
        "tm-2.1 in_progress 4 [tm-7 tm-1] C",
        "tm-2.2 open 4 [tm-2.1 tm-1.1 tm-1] D",
        "tm-2.3 cancelled 2 [] E",
        "tm-7 draft 3 [tm-7.1] F",
        "tm-7.1 draft 3 [] G",
        "tm-ui-next-1 draft 3 [tm-ui-next-2] H",
    ];
    assert_eq!(import.rows(), rows);
    let body = "---\nWhy\n\n## Details\n\nHow\n\n## Acceptance criteria\n\n- Fast\n\n## Test strategy\n\n\
        npm test\n\nThis is a part of the task tm-2: B\n";
    assert!(import.text("tm-2.2").ends_with(body), "{}", import.text("tm-2.2"));
    let causes = ["its task tm-1 is closed", "the draft tm-7", "blocked", "tm-ui-next-2 is missing"];
    assert_notes(&report.unmapped, &causes.map(|cause| ("tasks.json", cause)));
}

#[test]
fn a_file_that_gains_tags_is_the_same_and_another_projects_is_not() {
    let tasks = |details| json!({"tasks": [{"id": 1, "title": "Set up", "details": details}]});
    let import = Import::of(&[("a.json", &tasks("Web").to_string()), ("b.json", &tasks("API").to_string())]);
    assert_eq!(import.run(Format::Taskmaster, "a.json").imported, ["tm-1"]);
    import.write("a.json", json!({"master": tasks("The site")}).to_string());
    assert_eq!(import.run(Format::Taskmaster, "a.json").existing, ["tm-1"]);
    assert_notes(&import.run(Format::Taskmaster, "b.json").skipped, &[("b.json", "another task has the id")]);
}

#[test]
fn subtasks_with_one_number_are_all_kept() {
    let subtasks = ["B", "C"].map(|title| json!({"id": 4, "title": title}));
    let file = json!({"tasks": [{"id": 1, "title": "A", "subtasks": subtasks}]});
    let import = Import::of(&[("in", &file.to_string())]);
    assert_notes(&import.run(Format::Taskmaster, "in").unmapped, &[("in", "is 1.4 too")]);
    assert_eq!(
        import.rows(),
        ["tm-1 open 3 [tm-1.4 tm-1.4-2] A", "tm-1.4 open 3 [] B", "tm-1.4-2 open 3 [] C"]
    );
}
