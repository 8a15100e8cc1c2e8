//! A file is imported whole, or not at all.

use super::*;
use crate::sys::encoding::Encoding;
use crate::task::import::imported::ImportedTask;

const BEADS: &str = "{\"id\":\"a\",\"title\":\"Ä\"}\n{\"id\":\"b\",\"title\":\"B\"}\n";
const TASKMASTER: &str =
    "{\"master\":{\"tasks\":[\n{\"id\":1,\"title\":\"Ä\"},\n{\"id\":2,\"title\":\"B\"}\n]}}\n";
const CHECKLIST: &str = "# Plan\n- [ ] T1 Ä\n- [ ] T2 B\n";

#[test]
fn a_bad_file_writes_nothing_and_names_the_place() {
    let huge = format!("\"B\",\"description\":\"{}\"", "x".repeat(1 << 20));
    let rows = [
        (Format::Beads, BEADS.replace("B\"}\n", ""), "line 2, column 19: the JSON ends too early"),
        (Format::Beads, BEADS.replace("\"B\"", "7"), "line 2, column 19: invalid type"),
        (Format::Beads, BEADS.replace("\"b\"", "\"../b\""), "line 2: the id `../b` cannot be used"),
        (Format::Beads, BEADS.replace("\"b\"", "\"a\""), "line 2: line 1 has the id a too"),
        (Format::Beads, BEADS.replace("\"B\"", &huge), "line 2: the file is larger"),
        (Format::Beads, format!("{BEADS}<<<<<<< HEAD\n"), "line 3: merge-conflict markers"),
        (Format::Beads, TASKMASTER.into(), "line 1, column"),
        (Format::Beads, format!("[\n{BEADS}]"), "line 1: this is not a complete issue"),
        (Format::Beads, "\n".into(), "contains no beads tasks"),
        (Format::Taskmaster, TASKMASTER.replace("]}}\n", "]"), "the JSON ends too early"),
        (Format::Taskmaster, TASKMASTER.replace("\"id\":2,", ""), "line 3, column 13: missing field `id`"),
        (Format::Taskmaster, TASKMASTER.replace('2', "1"), "task 1 of the tag master: 2 tasks have the id"),
        (Format::Taskmaster, BEADS.into(), "line 2, column 1: this is not JSON"),
        (Format::Taskmaster, "{\"name\":\"app\"}".into(), "missing field `tasks`"),
        (Format::Taskmaster, "{\"master\":{\"tasks\":7}}".into(), "line 1, column 20: invalid type"),
        (Format::Checklist, format!("{CHECKLIST}<<<<<<< HEAD\n"), "line 4: merge-conflict markers"),
    ];
    for (format, text, expected) in rows {
        let import = Import::of(&[("in", &text)]);
        let error = import.folder.import(format, &import.dir.path().join("in")).unwrap_err();
        assert!(error.to_string().contains(expected), "{expected}: {error}");
        assert!(crate::error::hint(&error).is_some());
        assert_eq!(fs::read_dir(import.folder.dir()).unwrap().count(), 0, "{expected}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (format, text) in
        [(Format::Beads, BEADS), (Format::Taskmaster, TASKMASTER), (Format::Checklist, CHECKLIST)]
    {
        let rows = |bytes: &[u8]| {
            let import = Import::of(&[]);
            import.write("in", bytes);
            import.run(format, "in");
            import.rows()
        };
        let clean = rows(text.as_bytes());
        assert_eq!(clean.len(), 2);
        for (encoding, end) in [(Encoding::Utf8WithBom, "\r\n"), (Encoding::Utf16Little, "\r")] {
            assert_eq!(rows(&encoding.encode(&format!("{text}\n \n").replace('\n', end))), clean);
        }
    }
}

#[test]
fn a_failed_write_takes_back_the_tasks_before_it() {
    let import = Import::of(&[(".crank/b.md", "# Mine"), (".crank/.import.crank-tmp/0", "left by a kill")]);
    let tasks = ["a", "b"].map(|id| ImportedTask { id: id.to_owned(), ..ImportedTask::default() });
    let error = write::all_or_none(&import.folder, &import.folder.lock().unwrap(), &tasks).unwrap_err();
    assert!(error.to_string().ends_with("b.md already exists; nothing was imported"), "{error}");
    assert_eq!(import.rows(), ["b open 3 [] Mine"]);
    assert_eq!(fs::read_dir(import.folder.dir()).unwrap().count(), 1);
}
