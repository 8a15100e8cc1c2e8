//! What an import tells its user.

use std::path::Path;

use serde::Serialize;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    pub path: String,
    pub cause: String,
}

impl Note {
    pub(super) fn new(path: &Path, cause: impl ToString) -> Note {
        Note { path: path.display().to_string(), cause: cause.to_string() }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct ImportReport {
    pub imported: Vec<String>,
    /// Tasks that an earlier import wrote. They are left unchanged.
    pub existing: Vec<String>,
    /// Tasks of the source that were not imported.
    pub skipped: Vec<Note>,
    /// How imported tasks differ from their sources.
    pub unmapped: Vec<Note>,
}
