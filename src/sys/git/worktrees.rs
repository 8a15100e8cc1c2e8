//! Worktrees: which exist, which branch each one owns, and what is uncommitted in them.

use std::path::PathBuf;

use anyhow::Result;

use super::{Git, branch_ref};
use crate::sys::{files, repo::Location};

#[derive(Clone, Debug, Default)]
pub struct Worktree {
    pub path: PathBuf,
    /// The full ref. `None` when detached, as during a rebase or bisection.
    pub branch: Option<String>,
}

impl Worktree {
    pub fn has_checked_out(&self, branch: &str) -> bool {
        self.branch == Some(branch_ref(branch))
    }

    /// `rebased` or `bisected`, if that is being done to `branch` here. Such a worktree still owns it.
    pub fn operation_on(&self, branch: &str) -> Option<&'static str> {
        let git_dir = Location::at(&self.path)?.git_dir;
        let names = |file: &str, name: &str| {
            files::read_text(&git_dir.join(file))
                .ok()
                .flatten()
                .is_some_and(|text| text.lines().any(|line| line == name))
        };
        let rebase_files = ["rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"];
        if rebase_files.iter().any(|file| names(file, &branch_ref(branch))) {
            return Some("rebased");
        }
        names("BISECT_START", branch).then_some("bisected")
    }
}

impl Git<'_> {
    /// All worktrees. The folder of a bare repository is none.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees: Vec<Worktree> = Vec::new();
        for field in self.list(&["worktree", "list", "--porcelain", "-z"])? {
            match (field.split_once(' ').unwrap_or((&field, "")), worktrees.last_mut()) {
                (("worktree", path), _) => worktrees.push(Worktree { path: path.into(), branch: None }),
                (("branch", branch), Some(last)) => last.branch = Some(branch.to_owned()),
                (("bare", _), _) => drop(worktrees.pop()),
                _ => {}
            }
        }
        Ok(worktrees)
    }

    /// Modified, staged and untracked paths, whatever the user's settings hide.
    pub fn uncommitted_paths(&self) -> Result<Vec<String>> {
        let args = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        Ok(self.list(&args)?.iter().filter_map(|entry| entry.get(3..)).map(str::to_owned).collect())
    }

    /// The git command that was left unfinished in this worktree, if any.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let git_dir = Location::at(&self.dir)?.git_dir;
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("BISECT_START", "bisect"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs.into_iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, operation)| operation)
    }
}
