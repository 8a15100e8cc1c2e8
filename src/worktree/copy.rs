//! The config's `copy`: bringing ignored files, such as `.env`, from the home checkout into a worktree.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Pattern;
use crate::sys::{files, git::Git};

/// Returns what `copy` names in the home checkout, as paths from its top. A directory's ends in a slash.
/// A directory that is not ignored stands for what is ignored inside it.
pub fn named_paths(home: &Path, patterns: &[Pattern]) -> Result<Vec<PathBuf>> {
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

/// Copies the named files into a worktree, and returns a warning for each that it left out.
pub fn copy_ignored(home: &Path, patterns: &[Pattern], worktree: &Git) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for named in named_paths(home, patterns)? {
        let path = named.components().as_path();
        let target = worktree.dir().join(path);
        // A copy that git does not ignore would be committed, and it may be a secret.
        if worktree.ignores(&named)? {
            files::copy_tree(&home.join(path), &target)?;
        } else if !target.exists() {
            warnings.push(format!("{} is not copied, because git does not ignore it", path.display()));
        }
    }
    Ok(warnings)
}
