//! What a power cut does to git, which by default flushes neither loose objects nor refs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Git, branch_ref, paths::RepoPaths};
use crate::sys::files;

impl Git<'_> {
    fn paths(&self) -> Result<RepoPaths> {
        RepoPaths::at(&self.dir).with_context(|| format!("{} is not a git checkout", self.dir.display()))
    }

    /// Flushes the objects that `to` adds to `from`. git has flushed those that are in a pack.
    pub fn flush_objects(&self, from: &str, to: &str) -> Result<()> {
        let dir = self.paths()?.common_dir.join("objects");
        let ids = self.run(&["rev-list", "--objects", "--no-object-names", to, "--not", from])?;
        let loose = ids
            .lines()
            .filter_map(|id| id.split_at_checked(2))
            .map(|(start, rest)| dir.join(start).join(rest));
        files::flush(&loose.collect::<Vec<_>>())
    }

    /// Flushes a branch, and the `changed` files and the index of the checkout that has it, if one has.
    pub fn flush_branch(&self, branch: &str, checkout: Option<&Path>, changed: &[String]) -> Result<()> {
        let dir = self.paths()?.common_dir;
        let mut paths = vec![dir.join(branch_ref(branch))];
        paths.extend(
            files::names_in(&dir.join("reftable"))?.iter().map(|name| dir.join("reftable").join(name)),
        );
        if let Some(checkout) = checkout {
            paths.extend(changed.iter().map(|path| checkout.join(path)));
            paths.push(self.in_dir(checkout).paths()?.git_dir.join("index"));
        }
        files::flush(&paths)
    }

    /// Removes the empty files that stand for objects and for this branch. git never writes such a file again.
    pub fn remove_empty_files(&self, branch: &str) -> Result<()> {
        let dir = self.paths()?.common_dir;
        let is_object = |path: &PathBuf| {
            let is_hex = |path: &Path| {
                path.file_name().is_some_and(|it| it.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit))
            };
            is_hex(path) && path.parent().is_some_and(is_hex)
        };
        let entries =
            walkdir::WalkDir::new(dir.join("objects")).min_depth(2).max_depth(2).into_iter().flatten();
        for path in
            entries.map(walkdir::DirEntry::into_path).filter(is_object).chain([dir.join(branch_ref(branch))])
        {
            if path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }
}
