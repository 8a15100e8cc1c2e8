//! Property tests of edits. Files are built from known fields, so each result is checked byte for byte.

use proptest::sample::{Index, select, subsequence};
use proptest::{collection::vec, prelude::*};

use super::*;

const OTHER_FIELDS: [&str; 10] = [
    "Title: Fix: #12 — 検索 🚀",
    "# a comment",
    "",
    "meta:\n  status: closed\n  list:\n    - a",
    "notes: |\n  ---\n\n  # text",
    "labels:\n- a # first\n- 'b'",
    "estimate:\t2d  ",
    "tags: [a,\n  b]",
    "supervision : unsupervised",
    "run: \"echo 'a: b'\"",
];
const BODIES: [&str; 4] = ["", "No last line end", "\n---\nstatus: x\n---\n\n", "# A  \n\tcode\n"];

/// A field as it was, an edit, and the field as it must be afterwards.
type Case = (&'static str, fn(&mut Document) -> Result<(), Problem>, &'static str);
const CASES: [Case; 7] = [
    ("STATUS:  Open # c\n", |it| it.set_status(Status::NeedsHuman), "STATUS: needs_human # c\n"),
    ("priority:\n  2\n", |it| it.set("priority", "5"), "priority: 5\n"),
    ("model: >\n  a\n  b\n", |it| it.set("model", ""), ""),
    ("depends_on: [a]\n", |it| it.add_dependency("b"), "depends_on: [a, b]\n"),
    ("depends_on:\n  - a\n", |it| it.add_dependency("b"), "depends_on:\n  - a\n  - b\n"),
    ("depends_on:\n- a\n# c\n- b\n", |it| it.remove_dependency("a"), "depends_on:\n# c\n- b\n"),
    ("", |it| it.set("check", "make"), "check: make\n"),
];

/// Generates scraps of frontmatter, in orders that nobody would write.
fn scraps() -> impl Strategy<Value = String> {
    let spaces = ["\n", "\n", "\n", "\r", " ", "  ", "\t", "\u{a0}"];
    let marks = ["- ", "---", ": ", "#", "|", ">", "[", "]", "{", "}", ",", "\"", "'", "\\", "&"];
    let words = ["é", "a", "id: ", "\ntitle: ", "\nstatus: open", "\ndepends_on:", "\nx:"];
    vec(select([&spaces[..], &marks, &words].concat()), 0..14).prop_map(|scraps| scraps.concat())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn an_edit_changes_only_its_own_lines(
        others in subsequence(&OTHER_FIELDS[..], 0..=OTHER_FIELDS.len()).prop_shuffle(),
        position in any::<Index>(),
        (before, edit, after) in select(&CASES[..]),
        body in select(&BODIES[..]),
        encoding in select(ENCODINGS),
        end in select(&["\n", "\r\n", "\r"][..]),
        end_in_body in select(&["\n", "\r\n"][..]),
    ) {
        // A new key goes last.
        let at = if before.is_empty() { others.len() } else { position.index(others.len() + 1) };
        let file = |field: &str| {
            let mut fields: Vec<String> = others.iter().map(|other| format!("{other}\n")).collect();
            fields.insert(at, field.to_owned());
            let head = format!("---\n{}---\n", fields.concat());
            encoding.encode(&(head.replace('\n', end) + &body.replace('\n', end_in_body)))
        };
        let mut document = Document::decode(&file(before))?;
        edit(&mut document)?;
        prop_assert_eq!(document.encode(), file(after));
        meaning(document.encode())?;
    }

    #[test]
    fn any_text_that_is_written_reads_back(text in "(\\PC|[\\x00-\\x20#:'\"\\\\\u{85}\u{2028}\u{feff}]){1,12}") {
        prop_assume!(!text.trim().is_empty());
        let task = NewTask { run: Some(text.clone()), labels: vec![text.clone()], ..NewTask::default() };
        let read = meaning(task.text())?;
        prop_assert_eq!((read.run, read.labels), (task.run, task.labels));
    }

    #[test]
    fn an_edit_of_any_valid_file_changes_one_meaning_only(keys in scraps(), body in scraps()) {
        let text = fenced(&keys) + &body;
        if let Ok(before) = meaning(&text) {
            let mut document = Document::decode(text.as_bytes())?;
            document.set_status(Status::Closed)?;
            prop_assert_eq!(meaning(document.encode())?, Task { status: Status::Closed, ..before });
        }
    }
}
