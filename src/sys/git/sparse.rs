//! Keeps the files of one directory through a fast-forward of a sparse checkout.
//!
//! git removes every tracked file outside the sparse patterns whenever it updates the checkout. Restoring them
//! afterwards would leave a moment, or after a kill much longer, without them. So they are marked as absent
//! instead, which makes git leave them alone, and those that change are then written here. The next git command
//! sees that they are present, and drops the mark.

use std::{collections::HashMap, path::Path};

use anyhow::Result;

use super::{Git, paths::RepoPaths};
use crate::sys::{files, stat::Stamp};

/// Keeps a command line short.
const PATHS_PER_COMMAND: usize = 1000;

/// The tracked files that a sparse checkout has on disk in one directory.
pub struct KeptFiles {
    dir: String,
    stamps: HashMap<String, Stamp>,
}

impl Git<'_> {
    /// Returns whether this is a sparse checkout whose patterns may leave out the top-level directory `dir`.
    /// It starts no git in a checkout that has never been sparse.
    fn may_leave_out(&self, dir: &str) -> Result<bool> {
        let Some(paths) = RepoPaths::at(&self.dir) else { return Ok(false) };
        let Some(patterns) = files::read_text(&paths.git_dir.join("info/sparse-checkout"))? else {
            return Ok(false);
        };
        let whole_dir = format!("/{dir}/");
        let last_mention = patterns.lines().rfind(|line| line.contains(dir));
        Ok(last_mention != Some(&whole_dir) && self.is_enabled("core.sparseCheckout")?)
    }

    fn is_enabled(&self, key: &str) -> Result<bool> {
        Ok(self.run_optional(&["config", "--type=bool", key])?.as_deref() == Some("true"))
    }

    /// Lists the tracked files in `dir`, each after `S ` if it is left out, or `H ` if it is not.
    fn tagged_files(&self, dir: &str) -> Result<Vec<String>> {
        self.run_z(&["ls-files", "-z", "-t", "--", &format!(":(literal){dir}/")])
    }

    /// Returns whether a sparse checkout leaves out tracked files in `dir`, or will at its next update.
    pub fn leaves_out(&self, dir: &str) -> Result<bool> {
        if !self.may_leave_out(dir)? {
            return Ok(false);
        }
        let files = self.tagged_files(dir)?;
        let is_outside_cone = !files.is_empty() && self.is_enabled("core.sparseCheckoutCone")?;
        Ok(is_outside_cone || files.iter().any(|file| file.starts_with("S ")))
    }
}

impl KeptFiles {
    /// Goes before the arguments of the fast-forward. Without it, git would drop the marks first.
    pub const OPTIONS: [&str; 2] = ["-c", "sparse.expectFilesOutsideOfPatterns=true"];

    /// Returns the files in `dir` that git might remove, if there are any.
    pub fn find(checkout: &Git, dir: &str) -> Result<Option<KeptFiles>> {
        if !checkout.dir().join(dir).is_dir() || !checkout.may_leave_out(dir)? {
            return Ok(None);
        }
        let stamped = |entry: &String| {
            let path = entry.strip_prefix("H ")?;
            Some((path.to_owned(), Stamp::at(&checkout.dir().join(path))?))
        };
        let stamps: HashMap<_, _> = checkout.tagged_files(dir)?.iter().filter_map(stamped).collect();
        Ok((!stamps.is_empty()).then(|| KeptFiles { dir: dir.to_owned(), stamps }))
    }

    /// Returns the arguments of the git commands that mark the files as absent.
    pub fn marking_commands(&self) -> Vec<Vec<&str>> {
        let paths: Vec<&str> = self.stamps.keys().map(String::as_str).collect();
        let command = [&KeptFiles::OPTIONS[..], &["update-index", "--skip-worktree", "--"]].concat();
        // git does not refresh a marked file. One that the patterns do include would read as modified once touched.
        let mut commands = vec![vec!["update-index", "-q", "--refresh"]];
        commands.extend(paths.chunks(PATHS_PER_COMMAND).map(|paths| [&command, paths].concat()));
        commands
    }

    /// Brings the files in line with the index, in which git has `changed` these paths. What anyone else has
    /// written meanwhile stays as it is.
    pub fn update(&self, checkout: &Git, changed: &[String]) -> Result<()> {
        let stamp = |path: &str| Stamp::at(&checkout.dir().join(path));
        let is_outdated =
            |path: &str| changed.iter().any(|it| it == path) && stamp(path).as_ref() == self.stamps.get(path);
        // Another git, such as a shell prompt's, may have dropped the marks just before the fast-forward.
        let is_lost = |path: &str| self.stamps.contains_key(path) && stamp(path).is_none();
        let tagged = checkout.tagged_files(&self.dir)?;
        let tracked: Vec<&str> = tagged.iter().filter_map(|entry| entry.get(2..)).collect();
        for path in changed.iter().filter(|path| Path::new(path).starts_with(&self.dir)) {
            if !tracked.contains(&path.as_str()) && self.stamps.contains_key(path) && is_outdated(path) {
                files::remove(&checkout.dir().join(path))?;
            }
        }
        let to_write = tracked.iter().filter(|path| is_outdated(path) || is_lost(path));
        checkout.restore_flagged_files(&to_write.map(|path| path.to_string()).collect::<Vec<_>>())
    }
}
