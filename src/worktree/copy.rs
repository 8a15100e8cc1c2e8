//! The config's `copy`: bringing ignored files, such as `.env`, from the main checkout into a worktree.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::Pattern;
use crate::project::copied_paths;
use crate::sys::{files, git::Git, path_map::PathMap};

/// A larger file is no script or config, and is not searched for paths.
const MAX_TEXT_BYTES: u64 = 4 * 1024 * 1024;

/// Copies the named files into a worktree, and returns a warning for each that it left out.
pub(super) fn copy_ignored(map: &PathMap, patterns: &[Pattern], worktree: &Git) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let mut wanted = Vec::new();
    let named = copied_paths(&map.from, patterns)?;
    // A copy that git does not ignore would be committed, and it may be a secret.
    let ignored = worktree.ignored_among(&named)?;
    for path in named {
        // A virtualenv or a cache brings a `.gitignore` of its own.
        let own_patterns = files::read_text(&map.from.join(&path).join(".gitignore")).ok().flatten();
        if ignored.contains(&path) || own_patterns.is_some_and(|text| text.lines().any(|line| line == "*")) {
            wanted.push(path);
        } else if !map.to.join(&path).exists() {
            let path = path.components().as_path().display();
            warnings.push(format!("{path} was not copied, because git does not ignore it"));
        }
    }
    copy_paths(map, &wanted)?;
    Ok(warnings)
}

/// Copies files, links and directories from the main checkout, and leaves alone what the worktree has.
pub(super) fn copy_paths(map: &PathMap, paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    // Build tools go by file times, and must not take the user's build for one of these sources.
    let latest = map.to.join(".git").metadata()?.modified()? - Duration::from_secs(2);
    let mut copied = Vec::new();
    for path in paths {
        let source = map.from.join(path.components().as_path());
        for entry in walkdir::WalkDir::new(&source) {
            let entry = entry.with_context(|| format!("cannot read {}", source.display()))?;
            let target = map.to.join(entry.path().strip_prefix(&map.from)?);
            if target.symlink_metadata().is_ok() {
                continue;
            }
            match entry.file_type() {
                kind if kind.is_dir() => files::make_dir(&target)?,
                // The first entry is followed: a relative link to `.env` would dangle in its new place.
                kind if kind.is_symlink() && entry.depth() > 0 => {
                    files::symlink(&entry.path().read_link()?, &target)?
                }
                _ if entry.path().is_file() => files::copy_with_time(entry.path(), &target, latest)?,
                _ => continue,
            }
            copied.push(target);
        }
    }
    copied.iter().try_for_each(|path| relocate(map, path))
}

/// Points a copied link, or the paths in a copied text, at the worktree. A virtualenv is full of such paths.
/// One that names what only the main checkout has, such as a data directory, stays.
pub(super) fn relocate(map: &PathMap, path: &Path) -> Result<()> {
    let is_wanted = |from: &Path, to: &Path| to.exists() || !from.exists();
    if let Ok(target) = path.read_link() {
        let Some(mapped) = map.path(&target).filter(|mapped| is_wanted(&target, mapped)) else {
            return Ok(());
        };
        files::remove(path)?;
        return files::symlink(&mapped, path);
    }
    let Some(metadata) = path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_TEXT_BYTES) else {
        return Ok(());
    };
    let Ok(text) = String::from_utf8(files::read(path)?.unwrap_or_default()) else { return Ok(()) };
    let mapped = map.text(&text, is_wanted);
    if mapped == text || text.contains('\0') {
        return Ok(());
    }
    files::write_unflushed(path, mapped.as_bytes())?;
    // Python keeps using a compiled file whose source has the same time and size.
    files::set_modified(path, metadata.modified()? - Duration::from_secs(1))
}
