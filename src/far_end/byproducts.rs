//! What `copy`, `setup` and `services` have written on the runner. git ignores it, until an agent edits it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::runner::sidecar;
use crate::sys::{files, git::Git, text::Fingerprint};
use crate::worktree::byproducts::{content_of, new_files};

#[derive(Serialize, Deserialize)]
enum Kind {
    /// It holds the content with which the last attempt began.
    Made(Option<Fingerprint>),
    /// A change to it is no edit: a service keeps writing to it, or it is a secret.
    Live,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Byproducts {
    paths: BTreeMap<String, Kind>,
    /// The directories that hold no file, and which a sync would remove.
    empty_dirs: Vec<PathBuf>,
}

impl Byproducts {
    pub fn patterns(&self) -> String {
        self.paths.keys().map(|path| format!("/{}\n", sidecar::literal_pattern(path))).collect()
    }

    pub fn add_copy(&mut self, path: &str) {
        self.paths.insert(path.to_owned(), Kind::Live);
    }

    /// Adds all that is untracked now. The work is not, since each sync stages it.
    pub fn add_untracked(&mut self, git: &Git, is_live: bool) -> Result<()> {
        for path in new_files(git, &git.status()?.uncommitted, &[])? {
            self.paths.insert(path, if is_live { Kind::Live } else { Kind::Made(None) });
        }
        let tops = git.run_z(&["ls-files", "-z", "--others", "--directory", "--exclude-standard"])?;
        let entries = tops.iter().flat_map(|top| walkdir::WalkDir::new(git.dir().join(top))).flatten();
        let is_empty = |dir: &Path| dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let empty = entries.filter(|entry| entry.file_type().is_dir() && is_empty(entry.path()));
        self.empty_dirs
            .extend(empty.filter_map(|it| Some(it.path().strip_prefix(git.dir()).ok()?.to_owned())));
        self.empty_dirs.sort();
        self.empty_dirs.dedup();
        Ok(())
    }

    pub fn restore_empty_dirs(&self, worktree: &Path) {
        for dir in &self.empty_dirs {
            // The work may have put a file in its place.
            let _ = files::make_dir(&worktree.join(dir));
        }
    }

    pub fn forget_missing(&mut self, worktree: &Path) {
        self.paths.retain(|path, _| worktree.join(path).symlink_metadata().is_ok());
        self.empty_dirs.retain(|path| worktree.join(path).exists());
    }

    pub fn begin_attempt(&mut self, worktree: &Path) {
        for (path, kind) in &mut self.paths {
            if let Kind::Made(content) = kind {
                *content = content_of(&worktree.join(path));
            }
        }
    }

    /// Forgets those that the attempt has edited, which makes them work, and returns them.
    pub fn reveal_edits(&mut self, worktree: &Path) -> Vec<String> {
        let is_edited = |path: &String, kind: &mut Kind| match kind {
            Kind::Made(content) => *content != content_of(&worktree.join(path)),
            Kind::Live => false,
        };
        self.paths.extract_if(.., is_edited).map(|(path, _)| path).collect()
    }
}
