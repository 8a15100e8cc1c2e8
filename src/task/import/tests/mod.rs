mod beads;
mod checklist;
mod directories;
mod taskmaster;
mod whole;

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::sys::files;
use crate::task::{Task, tests::empty_folder};
use crate::words::Supervision;

struct Import {
    dir: TempDir,
    folder: Folder,
}

impl Import {
    fn of(files: &[(&str, &str)]) -> Import {
        let (dir, folder) = empty_folder();
        for (name, text) in files {
            files::write(&dir.path().join(name), text).unwrap();
        }
        Import { dir, folder }
    }

    fn run(&self, format: Format, source: &str) -> ImportReport {
        self.folder.import(format, &self.dir.path().join(source)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        files::write(&self.dir.path().join(name), bytes).unwrap();
    }

    /// Returns `id status priority [dependencies] title` for each task.
    fn rows(&self) -> Vec<String> {
        let list = self.folder.list().unwrap();
        assert_eq!(list.invalid, []);
        for task in &list.tasks {
            assert_eq!(task.supervision, Supervision::Supervised);
            assert_eq!([&task.run, &task.check, &task.accept], [&None; 3]);
        }
        let row = |Task { id, status, priority, depends_on, title, .. }: &Task| {
            format!("{id} {status} {priority} [{}] {title}", depends_on.join(" "))
        };
        list.tasks.iter().map(row).collect()
    }

    fn text(&self, id: &str) -> String {
        self.folder.document(id).unwrap().text()
    }
}

#[track_caller]
fn assert_notes(notes: &[Note], expected: &[(&str, &str)]) {
    let is_right = |(note, (file, cause)): (&Note, &(&str, &str))| {
        note.path.contains(file) && note.cause.contains(cause)
    };
    assert!(notes.len() == expected.len() && notes.iter().zip(expected).all(is_right), "{notes:#?}");
}
