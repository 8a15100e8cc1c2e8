//! Imports from ticket (`tk`): `.tickets/ID.md`, with the title as the first heading.

use std::path::Path;

use anyhow::Result;

use super::source::{self, Dialect, SourceFile};
use super::{ImportedTask, Note};
use crate::task::{Problem, frontmatter::Frontmatter};

const DIALECT: Dialect = Dialect {
    created: &["created"],
    labels: "tags",
    depends_on: "deps",
    statuses: &[],
    // In ticket, 0 is the most urgent.
    priorities: &[("0", 5), ("1", 4), ("2", 3), ("3", 2), ("4", 1)],
};

fn ticket(file: &SourceFile, front: &Frontmatter) -> Result<ImportedTask, Problem> {
    let no_id = || Problem::whole_file("it has no `id`, as a ticket does; check --from");
    DIALECT.read(&front.text("id")?.ok_or_else(no_id)?, file, front)
}

pub fn read(dir: &Path, skipped: &mut Vec<Note>) -> Result<Vec<ImportedTask>> {
    let files = source::files(dir, &[".tickets"], 1, skipped)?;
    Ok(files.iter().filter_map(|file| file.read(skipped, |front| ticket(file, front))).collect())
}
