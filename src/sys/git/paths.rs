//! Finds the repository around a directory by reading `.git`, without starting git.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::error::failure;
use crate::sys::{files, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepoPaths {
    /// The top of the worktree; `None` inside a bare repository.
    pub top: Option<PathBuf>,
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
}

/// Follows a file that holds one path, relative to its own directory.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = files::read_text(file).ok()??;
    file.parent()?.join(content.strip_prefix(prefix)?.trim_end_matches(['\n', '\r'])).canonicalize().ok()
}

fn is_bare(git_dir: &Path) -> bool {
    let config = files::read_text(&git_dir.join("config")).ok().flatten().unwrap_or_default();
    config.lines().any(|line| line.split_whitespace().collect::<String>().eq_ignore_ascii_case("bare=true"))
}

impl RepoPaths {
    /// Finds the worktree whose top is exactly `dir`.
    pub fn at(dir: &Path) -> Option<RepoPaths> {
        let dot_git = dir.join(".git");
        let git_dir = if dot_git.metadata().ok()?.is_dir() { dot_git } else { follow(&dot_git, "gitdir: ")? };
        if !git_dir.join("HEAD").exists() {
            return None;
        }
        let common_dir = follow(&git_dir.join("commondir"), "").or_else(|| git_dir.canonicalize().ok())?;
        Some(RepoPaths { top: Some(dir.to_owned()), git_dir, common_dir })
    }

    pub fn around(start: &Path) -> Result<RepoPaths> {
        let found = RepoPaths::locate(start)?;
        if found.top.iter().chain([&found.common_dir]).any(|path| path.to_str().is_none()) {
            return Err(failure(
                format!("the path {} is not UTF-8", start.canonicalize()?.display()),
                "rename that directory",
            ));
        }
        Ok(found)
    }

    /// Like [`RepoPaths::around`], whatever the repository's path is.
    pub fn locate(start: &Path) -> Result<RepoPaths> {
        let start = start.canonicalize().map_err(|error| {
            let message = format!("cannot enter {}: {error}", start.display());
            failure(message, "give -C a directory that exists")
        })?;
        let bare = |dir: &Path| {
            let looks_bare = dir.join("HEAD").is_file() && dir.join("objects").is_dir() && is_bare(dir);
            looks_bare.then(|| RepoPaths { top: None, git_dir: dir.to_owned(), common_dir: dir.to_owned() })
        };
        start.ancestors().find_map(|dir| RepoPaths::at(dir).or_else(|| bare(dir))).ok_or_else(|| {
            let message = format!("{} is not in a git repository", start.display());
            failure(message, "`cd` into your project, pass it with -C DIR, or run `git init`")
        })
    }

    /// Returns the worktree that `git clone` or `git init` made. A bare repository has none.
    pub fn main_worktree(&self) -> Option<PathBuf> {
        if is_bare(&self.common_dir) {
            return None;
        }
        if self.common_dir.ends_with(".git") {
            return self.common_dir.parent().map(Path::to_owned);
        }
        if self.git_dir == self.common_dir { self.top.clone() } else { None }
    }

    /// Returns whether `top` is a real worktree, and not the directory that holds a bare repository.
    pub fn has_worktree(&self) -> bool {
        self.top.is_some() && (self.git_dir != self.common_dir || !is_bare(&self.common_dir))
    }

    /// Reads the checked-out branch from the `HEAD` file, unless it is detached or kept in a reftable.
    pub(super) fn branch_from_files(&self) -> Option<String> {
        let head = files::read_text(&self.git_dir.join("HEAD")).ok()??;
        // The reftable format leaves this placeholder in the file.
        head.trim_end().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned)
    }

    /// Returns an id that all worktrees of a repository share, and that two repositories of one name do not.
    pub fn fingerprint(&self) -> String {
        text::sha256_hex(self.common_dir.as_os_str().as_encoded_bytes())[..8].to_owned()
    }
}
