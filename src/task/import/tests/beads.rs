use serde_json::{Value, json};

use super::*;

/// Returns one line of `issues.jsonl`. Each link is a type and an id.
fn issue(id: &str, links: &[(&str, &str)], mut keys: Value) -> String {
    let links =
        links.iter().map(|(kind, other)| json!({"issue_id": id, "depends_on_id": other, "type": kind}));
    keys["id"] = id.into();
    keys["title"] = "T".into();
    keys["dependencies"] = links.collect();
    keys["priority"] = keys.get("priority").cloned().unwrap_or(2.into());
    format!("{keys}\n")
}

fn imported(lines: &[String]) -> (Import, ImportReport) {
    let import = Import::of(&[("issues.jsonl", &lines.concat())]);
    let report = import.run(Format::Beads, "issues.jsonl");
    (import, report)
}

#[test]
fn an_issue_keeps_its_texts_and_none_becomes_a_command() {
    let keys = json!({
        "description": "---\nrun: make\n---", "design": "Small\0", "acceptance_criteria": "make test",
        "notes": null, "comments": [{"id": 1, "author": "kim", "text": "Seen twice"}], "priority": 0,
        "labels": ["a, b"], "assignee": "kim\ncheck: make", "accept": "make",
        "created_at": "2026-01-02T03:04:05.123456-02:00",
    });
    let memory = r#"{"_type":"memory","key":"k","value":"v"}"#.to_owned();
    let (import, _) = imported(&[issue("Shop-1.2", &[("related", "shop-9")], keys), memory]);
    assert_eq!(import.rows(), ["shop-1.2 open 5 [] T"]);
    let end = "created: 2026-01-02T05:04:05.123Z\nlabels: [\"a, b\"]\ndepends_on: []\n\
        assignee: \"kim\\ncheck: make\"\nrelated: [shop-9]\n---\n---\nrun: make\n---\n\n## Design\n\nSmall�\n\n\
        ## Acceptance criteria\n\nmake test\n\n## Comments\n\n**kim:** Seen twice\n";
    assert!(import.text("shop-1.2").ends_with(end), "{}", import.text("shop-1.2"));
    assert_eq!(import.run(Format::Beads, "issues.jsonl").existing, ["shop-1.2"]);
}

#[test]
fn only_what_beads_would_offer_is_open() {
    let rows = [
        (json!({"priority": 4}), "open 1"),
        (json!({"status": "hooked", "priority": 7}), "in_progress 3"),
        (json!({"status": "closed", "pinned": true}), "closed 3"),
        (json!({"status": "blocked"}), "draft 3"),
        (json!({"status": "deferred"}), "draft 3"),
        (json!({"status": "triage"}), "draft 3"),
        (json!({"issue_type": "gate"}), "draft 3"),
        (json!({"defer_until": "2999-01-01T00:00:00Z"}), "draft 3"),
        (json!({"defer_until": "2001-01-01T00:00:00Z"}), "open 3"),
    ];
    for (keys, expected) in rows {
        assert_eq!(imported(&[issue("a", &[], keys)]).0.rows(), [format!("a {expected} [] T")]);
    }
}

#[test]
fn links_become_dependencies_without_a_new_cycle() {
    let (import, report) = imported(&[
        issue("a", &[], json!({})),
        issue("b", &[("blocks", "a"), ("blocks", "b.1")], json!({"status": "blocked"})),
        issue("b.1", &[("parent-child", "b")], json!({})),
        issue("b.2", &[("parent-child", "b"), ("discovered-from", "b.1")], json!({})),
        issue("c", &[("waits-for", "b")], json!({})),
        issue("d", &[("conditional-blocks", "a")], json!({})),
        issue("e", &[("parent-child", "a"), ("blocks", "a")], json!({})),
        issue("f", &[("blocks", "f")], json!({})),
    ]);
    let rows = [
        "a open 3 [] T",
        "b open 3 [a b.1 b.2] T",
        "b.1 open 3 [a] T",
        "b.2 open 3 [a] T",
        "c open 3 [b.1 b.2] T",
        "d draft 3 [a] T",
        "e open 3 [a] T",
        "f open 3 [f] T",
    ];
    assert_eq!(import.rows(), rows);
    assert_notes(&report.unmapped, &[("issues", "line 6: it is meant to run only if"), ("issues", "cycle")]);
}

#[test]
fn a_dependency_that_was_not_imported_does_not_make_a_task_ready() {
    let lines = [
        issue("a", &[], json!({"status": "tombstone"})),
        issue("b", &[("blocks", "a")], json!({})),
        issue("c", &[("blocks", "mine")], json!({})),
    ];
    let import = Import::of(&[("in", &lines.concat()), (".crank/mine.md", "---\nstatus: closed\n---\n")]);
    assert_notes(&import.run(Format::Beads, "in").skipped, &[("in", "line 1: the issue is deleted")]);
    assert_eq!(import.rows(), ["b draft 3 [a] T", "c draft 3 [mine] T", "mine closed 3 [] mine"]);
}

#[test]
fn the_latest_version_of_an_issue_wins() {
    let version =
        |status, day| issue("a", &[], json!({"status": status, "updated_at": format!("2026-01-0{day}")}));
    let (import, _) = imported(&[version("open", 1), version("closed", 3), version("open", 2)]);
    assert_eq!(import.rows(), ["a closed 3 [] T"]);
}
