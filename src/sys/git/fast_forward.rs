//! Describes a fast-forward of a checkout, and rolls back one that stopped half-way.
//!
//! git writes the files one by one, then the index, then the branch. A kill, a full disk or a refusing
//! hook in between leaves changes that look like the user's.

use std::path::{Path, PathBuf};
use std::{collections::HashSet, fs};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Git;
use crate::sys::{files, stat::Stamp};

/// A write that is cut short ends at a multiple of this.
const BLOCK_BYTES: usize = 512;

/// The part of a [`Stamp`] that the journal stores: the size, and the seconds and nanoseconds of `modified`.
type StoredStamp = (u64, i64, i64);

fn stored_stamp(path: &Path) -> Option<StoredStamp> {
    const SECOND: i64 = 1_000_000_000;
    let Stamp { size, modified, .. } = Stamp::at(path)?;
    Some((size, modified.div_euclid(SECOND), modified.rem_euclid(SECOND)))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FastForward {
    pub checkout: PathBuf,
    pub branch: String,
    pub from: String,
    pub to: String,
    /// Each path that changes, as it was just before. None of them had uncommitted changes.
    files: Vec<(String, Option<StoredStamp>)>,
}

/// Returns whether `found` is what git leaves when it writes `whole`, completely or not.
fn is_written_by_git(found: &[u8], whole: &[u8]) -> bool {
    found == whole || (found.len().is_multiple_of(BLOCK_BYTES) && whole.starts_with(found))
}

/// Reads a file's bytes, or a link's target.
fn bytes_at(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read_link(path) {
        Ok(target) => Ok(Some(target.into_os_string().into_encoded_bytes())),
        Err(_) if Stamp::at(path).is_none() => Ok(None),
        Err(_) => files::read(path),
    }
}

fn nul_separated(paths: &[&String], prefix: &str) -> Vec<u8> {
    paths.iter().flat_map(|path| format!("{prefix}{path}\0").into_bytes()).collect()
}

impl FastForward {
    pub fn new(checkout: &Path, branch: &str, from: &str, to: &str, changed: &[String]) -> FastForward {
        let files = changed.iter().map(|path| (path.clone(), stored_stamp(&checkout.join(path)))).collect();
        FastForward {
            checkout: checkout.into(),
            branch: branch.into(),
            from: from.into(),
            to: to.into(),
            files,
        }
    }

    /// Returns git's arguments. Plain `--ff-only` would overwrite ignored files, and obey `merge.autostash`.
    pub fn args(&self) -> [&str; 7] {
        ["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", &self.to]
    }

    /// Returns whether the checkout is still on the commit that it started from.
    pub fn is_pending(&self, git: &Git) -> Result<bool> {
        let git = git.in_dir(&self.checkout);
        Ok(self.checkout.join(".git").exists() && git.resolve("HEAD")?.as_ref() == Some(&self.from))
    }

    /// Rolls back what git has changed so far. What anyone else has written since stays as it is.
    pub fn roll_back(&self, git: &Git) -> Result<()> {
        let git = git.in_dir(&self.checkout);
        let staged_unlike = |commit: &str| -> Result<HashSet<String>> {
            let args = ["diff-index", "--cached", "-z", "--name-only", "--ignore-submodules=none", commit];
            Ok(git.run_z(&args)?.into_iter().collect())
        };
        let unlike_from = staged_unlike(&self.from)?;
        let unlike_to = staged_unlike(&self.to)?;
        let content =
            |commit, path| git.blob_at(commit, path)?.map(|it| git.read_blob(&it, path)).transpose();
        let mut unstage = Vec::new();
        let mut remove = Vec::new();
        let mut write = Vec::new();
        for (path, before) in &self.files {
            match (unlike_from.contains(path), unlike_to.contains(path)) {
                (true, true) => continue,
                (true, false) => unstage.push(path),
                (false, _) => {}
            }
            if stored_stamp(&self.checkout.join(path)) == *before {
                continue;
            }
            let old = content(&self.from, path)?;
            let new = content(&self.to, path)?;
            let found = bytes_at(&self.checkout.join(path))?;
            let is_gits = |found: &Vec<u8>| old.iter().chain(&new).any(|it| is_written_by_git(found, it));
            if (found != old || old == new) && found.as_ref().is_none_or(is_gits) {
                if found.is_some() {
                    remove.push(path);
                }
                if old.is_some() {
                    write.push(path);
                }
            }
        }
        if !unstage.is_empty() {
            let args = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", &self.from];
            git.run_with_stdin(&args, &nul_separated(&unstage, ":(literal)"))?;
        }
        // All removals come first: they make room on a full disk, and for a file where a directory was.
        for path in remove {
            files::remove(&self.checkout.join(path))?;
            for dir in Path::new(path).ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty()) {
                let _ = fs::remove_dir(self.checkout.join(dir));
            }
        }
        if !write.is_empty() {
            git.run_with_stdin(&["checkout-index", "-z", "--stdin"], &nul_separated(&write, ""))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_write_is_gits_and_a_shortened_file_is_not() {
        let whole = b"line\n".repeat(200);
        for (length, is_gits) in [(1000, true), (512, true), (0, true), (995, false), (5, false)] {
            assert_eq!(is_written_by_git(&whole[..length], &whole), is_gits, "{length} bytes");
        }
        assert!(!is_written_by_git(&[b'x'; 512], &whole));
    }
}
