//! Imports from ticket (`tk`): `.tickets/ID.md`, with the title as the first heading.

use std::path::Path;

use anyhow::Result;

use super::source::{self, Dialect};
use super::{imported::ImportedTask, report::Note};
use crate::task::Problem;

const DIALECT: Dialect = Dialect {
    created: &["created"],
    labels: "tags",
    depends_on: "deps",
    statuses: &[],
    // In ticket, 0 is the most urgent.
    priorities: &[("0", 5), ("1", 4), ("2", 3), ("3", 2), ("4", 1)],
};

pub fn read(dir: &Path, skipped: &mut Vec<Note>) -> Result<Vec<ImportedTask>> {
    let no_id = || Problem::whole_file("it has no `id`, so it is not a ticket; check --from");
    let tasks = source::files(dir, &[".tickets"], 1, skipped)?.into_iter().filter_map(|file| {
        file.read(skipped, |front| DIALECT.read(&front.text("id")?.ok_or_else(no_id)?, &file, front))
    });
    Ok(tasks.collect())
}
