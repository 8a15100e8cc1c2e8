//! What an agent has written here where git ignores it. It would not land, so the check runs without it.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Pattern;
use crate::sys::{clock::Time, files, git::Git, text};
use crate::worktree::{kept, tool_output};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Unseen {
    /// What git ignored when the present attempt began, with each entry's time.
    before: Option<BTreeMap<String, Option<Time>>>,
    files: Vec<String>,
}

fn move_files(files: &[String], from: &Path, to: &Path) -> Result<()> {
    for path in files.iter().filter(|path| from.join(path).symlink_metadata().is_ok()) {
        files::remove_any(&to.join(path))?;
        files::rename(&from.join(path), &to.join(path))?;
    }
    Ok(())
}

impl Unseen {
    /// Gives an agent back its files from `aside`.
    pub fn begin_attempt(&mut self, git: &Git, aside: &Path) -> Result<()> {
        move_files(&self.files, aside, git.dir())?;
        let mut ignored = git.status_with_ignored()?.ignored;
        ignored.retain(|entry| !self.files.iter().any(|path| Path::new(path).starts_with(entry)));
        let ignored = ignored.into_iter().map(|path| (path.clone(), files::modified(&git.dir().join(path))));
        self.before = Some(ignored.collect());
        Ok(())
    }

    /// Finds what the attempt has written, the `inner` repositories included. Returns the files that look like work.
    pub fn collect(&mut self, git: &Git, keep: &[Pattern], inner: &[String]) -> Result<Vec<String>> {
        let Some(before) = self.before.take() else { return Ok(Vec::new()) };
        let mut ignored = git.status_with_ignored()?.ignored;
        ignored.retain(|entry| !kept::is_kept(keep, entry.trim_end_matches('/')));
        ignored.retain(|entry| !tool_output::is_installation(entry));
        let (mut edited, new): (Vec<_>, Vec<_>) =
            ignored.into_iter().partition(|entry| before.contains_key(entry));
        edited.retain(|entry| {
            !entry.ends_with('/') && before[entry] != files::modified(&git.dir().join(entry))
        });
        self.files =
            new.iter().filter_map(|entry| tool_output::files_in(git.dir(), entry)).flatten().collect();
        let mut work = [&self.files[..], &edited].concat();
        work.retain(|path| !tool_output::is_output(path));
        for dir in inner {
            let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
            let paths = git.in_dir(&git.dir().join(dir)).run_z(&listing)?.into_iter();
            work.extend(
                paths.map(|path| format!("{dir}/{path}")).filter(|path| !git.dir().join(path).is_dir()),
            );
        }
        Ok(work)
    }

    /// Moves these to `aside` at once, since a sync would delete them.
    pub fn set_aside(&mut self, paths: &[String], worktree: &Path, aside: &Path) -> Result<()> {
        self.files.extend_from_slice(paths);
        move_files(paths, worktree, aside)
    }

    /// Moves them to `aside`. Returns a line for the check's output, if any of them looks like work.
    pub fn hide(&self, worktree: &Path, aside: &Path) -> Result<Option<String>> {
        // One that is in both places has been made again by an earlier check.
        let (hidden, shown): (Vec<_>, Vec<_>) =
            self.files.iter().cloned().partition(|path| aside.join(path).symlink_metadata().is_ok());
        hidden.iter().try_for_each(|path| files::remove_any(&worktree.join(path)))?;
        move_files(&shown, worktree, aside)?;
        let work: Vec<&String> = self.files.iter().filter(|path| !tool_output::is_output(path)).collect();
        let names = text::abbreviate_list(&work);
        Ok((!work.is_empty())
            .then(|| format!("crank: this runs without {names}, which git ignores and so would not land\n")))
    }
}
