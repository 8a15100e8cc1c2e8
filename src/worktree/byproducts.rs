//! Hides from git what the checkout or `setup` wrote, so that it does not land as the task's work.
//!
//! A file stays hidden only while it is as they left it. Once someone edits it, it is work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::runner::sidecar::{self, Setting};
use crate::sys::git::{Git, Uncommitted};
use crate::sys::{files, text::Fingerprint};

/// Above this many, whole directories are hidden, since git tries every pattern on every file.
const MAX_FILES: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Byproduct {
    /// `None` for a directory, which is hidden whatever it holds.
    content: Option<Fingerprint>,
    /// A tracked file that differs from its commit as soon as it is checked out, as after a change of line ends.
    is_tracked: bool,
    /// A service keeps writing to it, so a change is no edit.
    #[serde(default)]
    is_live: bool,
}

type Byproducts = BTreeMap<String, Byproduct>;

fn record_path(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("byproducts.json")
}

fn load(worktree: &Path) -> Byproducts {
    files::read_json(&record_path(worktree)).ok().flatten().unwrap_or_default()
}

pub fn content_of(path: &Path) -> Option<Fingerprint> {
    match path.read_link() {
        Ok(target) => Some(Fingerprint::of(target.as_os_str().as_encoded_bytes())),
        Err(_) => Some(Fingerprint::of(&files::read(path).ok()??)),
    }
}

fn save(git: &Git, byproducts: &Byproducts) -> Result<()> {
    let worktree = git.dir();
    let untracked = byproducts.iter().filter(|(_, it)| !it.is_tracked);
    let patterns: String =
        untracked.map(|(path, _)| format!("/{}\n", sidecar::literal_pattern(path))).collect();
    let excludes = sidecar::dir(worktree).join("excludes");
    // This file takes the place of the user's own.
    files::write(&excludes, format!("{}\n{patterns}", Git::at(worktree).user_ignore_rules()?))?;
    Setting::ExcludesFile.set(worktree, (!patterns.is_empty()).then_some(&excludes))?;
    files::write_json(&record_path(worktree), byproducts)
}

/// Returns the tracked files that are hidden.
pub(super) fn tracked(worktree: &Path) -> Vec<String> {
    load(worktree).into_iter().filter(|(_, it)| it.is_tracked).map(|(path, _)| path).collect()
}

/// Returns the new files that are hidden until they are edited.
pub fn untracked(worktree: &Path) -> Vec<String> {
    load(worktree).into_iter().filter(|(_, it)| !it.is_tracked && !it.is_live).map(|(path, _)| path).collect()
}

/// Shows git the hidden files that have been edited or removed since.
pub fn reveal_edits(git: &Git) -> Result<()> {
    let is_unchanged = |(path, it): &(String, Byproduct)| {
        let path = git.dir().join(path);
        path.symlink_metadata().is_ok() && (it.is_live || content_of(&path) == it.content)
    };
    let (unchanged, edited): (Byproducts, Byproducts) = load(git.dir()).into_iter().partition(is_unchanged);
    if edited.is_empty() {
        return Ok(());
    }
    for (path, _) in edited.iter().filter(|(_, it)| it.is_tracked) {
        // This fails for a file that has left the index, which nothing hides any more.
        git.output(&["update-index", "--no-assume-unchanged", "--", path], b"")?;
    }
    save(git, &unchanged)
}

/// Keeps the hidden files hidden as they are now, after a check has written to them.
pub(super) fn accept_edits(git: &Git) -> Result<()> {
    update(git, load(git.dir()))
}

/// Records the present content of each.
fn update(git: &Git, mut byproducts: Byproducts) -> Result<()> {
    for (path, byproduct) in &mut byproducts {
        byproduct.content = content_of(&git.dir().join(path));
    }
    if byproducts.is_empty() || byproducts == load(git.dir()) { Ok(()) } else { save(git, &byproducts) }
}

/// Returns the untracked ones among `changes`, or if they are too many, the directories that hold no `work`.
pub fn new_files(git: &Git, changes: &[Uncommitted], work: &[String]) -> Result<Vec<String>> {
    let mut paths: Vec<String> =
        changes.iter().filter(|it| !it.is_tracked).map(|it| it.path.clone()).collect();
    if paths.len() > MAX_FILES {
        paths = git.run_z(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        paths.retain(|entry| !work.iter().any(|path| Path::new(path).starts_with(entry)));
    }
    Ok(paths)
}

/// What [`set_aside`] has found.
#[derive(Debug, Default)]
pub struct Found {
    /// Tracked files, which are as committed again.
    pub restored: Vec<String>,
    pub hidden: Vec<String>,
}

/// Takes back or hides all that is uncommitted now, except the paths in `work`.
pub(super) fn set_aside(git: &Git, work: &[String], is_live: bool) -> Result<Found> {
    let changes = || -> Result<Vec<Uncommitted>> {
        let mut changes = git.status()?.uncommitted;
        // A tracked directory is a submodule, which looks after itself.
        let is_submodule = |it: &Uncommitted| it.is_tracked && git.dir().join(&it.path).is_dir();
        changes.retain(|it| !work.contains(&it.path) && !is_submodule(it));
        Ok(changes)
    };
    let paths_of = |changes: &[Uncommitted], is_wanted: fn(&Uncommitted) -> bool| -> Vec<String> {
        changes.iter().filter(|it| is_wanted(it)).map(|it| it.path.clone()).collect()
    };
    let mut left = changes()?;
    let staged = paths_of(&left, |it| it.is_staged);
    if !staged.is_empty() {
        let unstage =
            ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
        git.run_on_paths(&unstage, &staged)?;
        left = changes()?;
    }
    let mut restored = paths_of(&left, |it| it.is_tracked);
    if !restored.is_empty() {
        git.restore_files(&restored)?;
        left = changes()?;
    }
    let still_changed = paths_of(&left, |it| it.is_tracked);
    restored.retain(|path| !still_changed.contains(path));
    let untracked = new_files(git, &left, work)?;
    let mut byproducts = load(git.dir());
    for (paths, is_tracked) in [(&still_changed, true), (&untracked, false)] {
        byproducts.extend(paths.iter().map(|path| {
            (path.clone(), Byproduct { content: None, is_tracked, is_live: is_live && !is_tracked })
        }));
    }
    // The record comes first, so that no file is hidden whose edit could go unseen.
    update(git, byproducts)?;
    git.run_on_paths(&["update-index", "--assume-unchanged", "-z", "--stdin"], &still_changed)?;
    Ok(Found { restored, hidden: [still_changed, untracked].concat() })
}
