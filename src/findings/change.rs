//! Loads both sides of a change, with three git processes and within a budget of memory.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::languages;
use crate::sys::git::{Entry, EntryKind, Git, RawChange};

pub const MIB: u64 = 1 << 20;
/// A file that grows past this is held, so nothing larger has to be read.
pub const MAX_FILE_SIZE: u64 = 5 * MIB;
pub const MAX_TOTAL_SIZE: u64 = 64 * MIB;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text(Rc<str>),
    Binary,
    /// Nothing but NUL bytes, as a crash can leave.
    Zeros,
    TooLarge,
    OverBudget,
    /// The repository lacks the blob.
    Missing,
    /// A submodule, or a file that was only deleted or moved and can hold no tests.
    NotNeeded,
}

#[derive(Debug)]
pub struct File {
    pub path: String,
    pub kind: EntryKind,
    pub id: String,
    pub size: u64,
    pub content: Content,
}

/// One file before and after. At least one side is there.
#[derive(Debug)]
pub struct Change {
    pub old: Option<File>,
    pub new: Option<File>,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Content {
        // This is how git tells text from binary.
        if !bytes[..bytes.len().min(8000)].contains(&0) {
            let text = String::from_utf8_lossy(bytes);
            return Content::Text(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into());
        }
        if bytes.iter().all(|&byte| byte == 0) { Content::Zeros } else { Content::Binary }
    }

    /// Returns the text, which is empty for any other content.
    pub fn text(&self) -> &str {
        if let Content::Text(text) = self { text } else { "" }
    }
}

impl File {
    pub fn text(&self) -> &str {
        self.content.text()
    }
}

impl Change {
    /// Returns where the file is now, or else where it was.
    pub fn path(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |file| &file.path)
    }

    pub fn old_text(&self) -> &str {
        self.old.as_ref().map_or("", File::text)
    }

    pub fn new_text(&self) -> &str {
        self.new.as_ref().map_or("", File::text)
    }

    /// Returns the new file if it was added or moved to its path.
    pub fn arrival(&self) -> Option<&File> {
        self.new.as_ref().filter(|new| self.old.as_ref().is_none_or(|old| old.path != new.path))
    }

    /// Returns the old file if it was deleted or moved from its path.
    pub fn departure(&self) -> Option<&File> {
        self.old.as_ref().filter(|old| self.new.as_ref().is_none_or(|new| old.path != new.path))
    }
}

fn blobs(change: &RawChange) -> impl Iterator<Item = &Entry> {
    change.old.iter().chain(&change.new).filter(|entry| entry.kind != EntryKind::Submodule)
}

pub fn read(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    let raw = git.raw_changes(from, to)?;
    let ids: Vec<&str> = raw.iter().flat_map(blobs).map(|entry| entry.id.as_str()).collect();
    let found = ids.iter().zip(git.find_blobs(&ids)?);
    let sizes: HashMap<&str, u64> = found.filter_map(|(id, blob)| Some((*id, blob?.size))).collect();
    let size = |entry: &Entry| sizes.get(entry.id.as_str()).copied().unwrap_or(0);

    let mut contents = HashMap::new();
    let mut wanted = Vec::new();
    let mut seen = HashSet::new();
    let mut left = MAX_TOTAL_SIZE;
    let needed =
        raw.iter().flat_map(|change| blobs(change).filter(|entry| is_needed(change, entry, size(entry))));
    let mut needed: Vec<&Entry> = needed.filter(|entry| seen.insert(&entry.id)).collect();
    // Small files first, so that a few large ones cannot crowd out the source.
    needed.sort_by_key(|entry| size(entry));
    for entry in needed {
        if !sizes.contains_key(entry.id.as_str()) {
            contents.insert(entry.id.as_str(), Content::Missing);
        } else if size(entry) > MAX_FILE_SIZE {
            contents.insert(entry.id.as_str(), Content::TooLarge);
        } else if size(entry) > left {
            contents.insert(entry.id.as_str(), Content::OverBudget);
        } else {
            left -= size(entry);
            wanted.push(entry.id.as_str());
        }
    }
    contents
        .extend(wanted.iter().zip(git.read_blobs(&wanted)?).map(|(id, bytes)| (*id, Content::of(&bytes))));

    let file = |entry: &Entry| File {
        path: entry.path.clone(),
        kind: entry.kind,
        id: entry.id.clone(),
        size: size(entry),
        content: contents.get(entry.id.as_str()).cloned().unwrap_or(Content::NotNeeded),
    };
    Ok(raw
        .iter()
        .map(|it| Change { old: it.old.as_ref().map(file), new: it.new.as_ref().map(file) })
        .collect())
}

/// Deleting or moving a directory of large assets must not use up the budget.
fn is_needed(change: &RawChange, entry: &Entry, size: u64) -> bool {
    const SMALL: u64 = 64 << 10;
    let is_written = |new: &Entry| change.old.as_ref().is_none_or(|old| old.id != new.id);
    size <= SMALL || change.new.as_ref().is_some_and(is_written) || languages::of(&entry.path).is_some()
}
