//! Finds the files that the config's `copy` names.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Pattern;
use crate::sys::git::Git;

/// Returns what `copy` names in the main checkout, as paths from its top. A directory's ends in a slash.
/// A directory that is not ignored stands for what is ignored inside it.
pub fn copied_paths(home: &Path, patterns: &[Pattern]) -> Result<Vec<PathBuf>> {
    let git = Git::at(home);
    let mut named = Vec::new();
    for Pattern(glob) in patterns {
        for source in glob.find_in(home)? {
            let relative = source.strip_prefix(home)?;
            if !source.is_dir() {
                named.push(relative.to_owned());
                continue;
            }
            let dir = relative.join("");
            let inside = if git.ignores(&dir)? { Vec::new() } else { git.ignored_in(&dir)? };
            named.extend(if inside.is_empty() { vec![dir] } else { inside });
        }
    }
    Ok(named)
}
