//! Shared import code for the formats that keep all tasks in one file.

use std::path::Path;

use anyhow::Result;
use serde_json::error::Category;

use super::report::Note;
use crate::error::failure;
use crate::sys::encoding::{self, Encoding};
use crate::sys::{files, git::paths::RepoPaths, text};
use crate::task::Folder;

const MAX_MIB: u64 = 256;

/// Returns the error that stops an import before it has written anything.
pub fn refusal(note: &Note, hint: &str) -> anyhow::Error {
    let message = format!("{}: {}; nothing was imported", note.path, note.cause);
    failure(text::sanitize_line(&message), hint)
}

/// Reads a JSON file, and gives it LF line ends. `usual` is where its tool keeps it.
pub fn read_json(path: &Path, usual: &str) -> Result<String> {
    let refuse = |cause| {
        refusal(&Note::new(path, cause), &format!("give the path of the tool's file, such as {usual}"))
    };
    let limit = MAX_MIB << 20;
    let bytes =
        files::read_up_to(path, limit + 1).map_err(|error| refuse(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > limit {
        return Err(refuse(format!("it is larger than {MAX_MIB} MiB")));
    }
    let (_, text) = Encoding::decode(&bytes).map_err(|error| error.in_file(path))?;
    refuse_conflict(path, encoding::lines(&text).enumerate())?;
    Ok(encoding::with_line_ends(&text, "\n"))
}

/// Refuses a file in the middle of a merge, whose two sides would both be imported.
pub fn refuse_conflict<'a>(path: &Path, mut lines: impl Iterator<Item = (usize, &'a str)>) -> Result<()> {
    let Some((index, _)) = lines.find(|(_, line)| line.starts_with("<<<<<<< ")) else { return Ok(()) };
    let note = Note::new(path, format!("line {}: merge-conflict markers", index + 1));
    Err(refusal(&note, "resolve the conflict"))
}

/// Words a JSON error at `line`. `expected` says what the format looks like.
pub fn json_error(path: &Path, line: usize, error: &serde_json::Error, expected: &str) -> anyhow::Error {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    let (cause, fix) = match error.classify() {
        Category::Eof => ("the JSON ends too early".to_owned(), "restore the whole file"),
        Category::Syntax | Category::Io => (format!("this is not JSON ({message})"), "fix that line"),
        Category::Data => (text::truncate(message, 200), "fix that value"),
    };
    let note = Note::new(path, format!("line {line}, column {}: {cause}", error.column().max(1)));
    refusal(&note, &format!("{fix}, or check --from: {expected}"))
}

/// Returns the file's path from the top of its checkout, however it was typed. A file outside this
/// repository has its absolute path.
pub fn plan_path(folder: &Folder, path: &Path) -> String {
    let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let path = resolved(path);
    let home = resolved(checkout(folder));
    let repository = RepoPaths::at(&home).map(|paths| paths.common_dir);
    let is_top = |dir: &&Path| {
        *dir == home || RepoPaths::at(dir).is_some_and(|paths| Some(paths.common_dir) == repository)
    };
    let relative = path.ancestors().find(is_top).and_then(|top| path.strip_prefix(top).ok());
    relative.unwrap_or(&path).to_string_lossy().into_owned()
}

pub fn checkout(folder: &Folder) -> &Path {
    folder.dir().parent().unwrap_or(folder.dir())
}

/// Joins texts into a body, each under its heading if it has one. Blank texts are left out.
pub fn body(sections: &[(&str, Option<&str>)]) -> String {
    let section = |&(heading, text): &(&str, Option<&str>)| {
        let text = text.map(str::trim_end).filter(|text| !text.is_empty())?;
        Some(if heading.is_empty() { format!("{text}\n") } else { format!("## {heading}\n\n{text}\n") })
    };
    // JSON can hold a NUL, which a task file cannot.
    text::sanitize(&sections.iter().filter_map(section).collect::<Vec<_>>().join("\n"))
}
