//! The files from which a proposal is made.

use std::path::Path;

use crate::sys::encoding::{self, Encoding};
use crate::sys::files;

/// No manifest is larger, and a lock file's format shows at its start.
const MAX_BYTES: u64 = 1024 * 1024;

pub struct Checkout<'a> {
    /// The paths that a task's worktree will have.
    pub tracked: Vec<String>,
    /// Reads any file, tracked or not. An ignored lock file still tells which tool is in use.
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

/// Reads a file in any encoding, with plain line ends. A stray byte in a comment does not hide the rest.
pub fn read_manifest(path: &Path) -> Option<String> {
    let bytes = files::read_up_to(path, MAX_BYTES).ok()?;
    let text = match Encoding::decode(&bytes) {
        Ok((_, text)) => text,
        Err(_) => String::from_utf8_lossy(&bytes).into_owned(),
    };
    Some(encoding::with_line_ends(&text, "\n"))
}

/// Returns whether a path stays inside the checkout, and means itself both to a shell and as a glob.
pub fn is_plain_path(path: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    path.starts_with(char::is_alphanumeric) && path.chars().all(is_plain) && !path.contains("..")
}

impl Checkout<'_> {
    pub fn tracks(&self, path: &str) -> bool {
        self.tracked.iter().any(|tracked| tracked == path)
    }

    pub fn first_tracked(&self, paths: &[&'static str]) -> Option<&'static str> {
        paths.iter().copied().find(|path| self.tracks(path))
    }

    /// Returns whether any tracked file, at any depth, has a name that passes the test.
    pub fn tracks_name(&self, test: impl Fn(&str) -> bool) -> bool {
        self.tracked.iter().filter_map(|path| path.rsplit('/').next()).any(test)
    }

    pub fn has(&self, path: &str) -> bool {
        (self.read)(path).is_some()
    }

    /// Returns a file's text, which is empty if the file is missing.
    pub fn text(&self, path: &str) -> String {
        (self.read)(path).unwrap_or_default()
    }

    /// Parses a JSON file. A missing or broken one is null, as is any key that is looked up in it.
    pub fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(path)).unwrap_or_default()
    }

    /// Parses a TOML file into the same shape as [`Self::json`].
    pub fn toml(&self, path: &str) -> serde_json::Value {
        toml::from_str(&self.text(path)).unwrap_or_default()
    }
}
