//! Finds out which worktrees exist, which branch each one owns, and what they ignore.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::{Git, branch_ref, paths::RepoPaths};
use crate::sys::files;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub path: PathBuf,
    /// The full ref, or `None` when detached, as during a rebase or bisection.
    pub branch: Option<String>,
}

impl Worktree {
    pub fn has_checked_out(&self, branch: &str) -> bool {
        self.branch == Some(branch_ref(branch))
    }

    /// Returns `rebased` or `bisected` if that is being done to `branch` here. Such a worktree still owns it.
    pub fn operation_on(&self, branch: &str) -> Option<&'static str> {
        let git_dir = RepoPaths::at(&self.path)?.git_dir;
        let names = |file: &str, name: &str| {
            let text = files::read_text(&git_dir.join(file)).ok().flatten().unwrap_or_default();
            text.lines().any(|line| line == name)
        };
        let rebase_files = ["rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"];
        if rebase_files.iter().any(|file| names(file, &branch_ref(branch))) {
            return Some("rebased");
        }
        names("BISECT_START", branch).then_some("bisected")
    }
}

/// Returns where the worktree with this git directory is or was, once git has recorded that.
fn worktree_path(git_dir: &Path) -> Option<PathBuf> {
    let named = files::read_text(&git_dir.join("gitdir")).ok()?.filter(|text| !text.trim().is_empty())?;
    // The name may be relative, and what it names may be gone.
    let mut path = PathBuf::new();
    for part in git_dir.join(named.trim_end_matches('\n')).components() {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path.parent().map(Path::to_owned)
}

/// Removes git's record of the worktree at `path`, in one rename. git itself fails on a half-made record.
pub fn forget_worktree(common_dir: &Path, path: &Path) -> Result<()> {
    let records = common_dir.join("worktrees");
    let own_name = path.file_name().unwrap_or_default().to_string_lossy();
    for name in files::names_in(&records)? {
        // git names the record after the directory, with a number if that name is taken.
        let is_named_after =
            name.strip_prefix(&*own_name).is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()));
        if worktree_path(&records.join(&name)).map_or(is_named_after, |found| found == path) {
            let trash = common_dir.join("crank").join(format!(".worktree{}", files::TEMP_SUFFIX));
            files::remove_tree(&trash)?;
            files::rename(&records.join(&name), &trash)?;
            files::remove_tree(&trash)?;
        }
    }
    Ok(())
}

impl Git<'_> {
    /// Lists all worktrees. The directory of a bare repository is not one.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        Ok(self.worktrees_and_heads()?.into_iter().map(|(worktree, _)| worktree).collect())
    }

    /// Lists all worktrees with their commits, which git knows even if the directory has been deleted.
    pub fn worktrees_and_heads(&self) -> Result<Vec<(Worktree, Option<String>)>> {
        let mut listed: Vec<(Worktree, Option<String>)> = Vec::new();
        for field in self.run_z(&["worktree", "list", "--porcelain", "-z"])? {
            match (field.split_once(' ').unwrap_or((&field, "")), listed.last_mut()) {
                (("worktree", path), _) => listed.push((Worktree { path: path.into(), branch: None }, None)),
                (("branch", branch), Some((last, _))) => last.branch = Some(branch.to_owned()),
                (("HEAD", id), Some((_, head))) => *head = Some(id.to_owned()),
                (("bare", _), _) => drop(listed.pop()),
                _ => {}
            }
        }
        Ok(listed)
    }

    /// Tests a path from the top of the worktree. A directory's must end in a slash, since it need not exist.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        Ok(self.run_optional(&["check-ignore", "--quiet", "--", &format!("./{}", path.display())])?.is_some())
    }

    /// Like [`Git::ignores`], for many paths at once. Returns those that are ignored.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let args = ["check-ignore", "-z", "--stdin"];
        let input: String = paths.iter().map(|path| format!("./{}\0", path.display())).collect();
        let output = self.output(&args, input.as_bytes())?;
        if !matches!(output.code(), Some(0 | 1)) {
            return Err(Self::failed(&args, &output));
        }
        Ok(output.text().split('\0').filter_map(|path| path.strip_prefix("./")).map(PathBuf::from).collect())
    }

    pub fn ignored_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let dir = format!(":(literal){}", dir.display());
        let args =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", &dir];
        Ok(self.run_z(&args)?.into_iter().map(PathBuf::from).collect())
    }

    /// Lists all that is untracked, ignored or not. A directory with nothing tracked in it is one entry.
    pub fn untracked(&self) -> Result<Vec<String>> {
        self.run_z(&["ls-files", "-z", "--others", "--directory"])
    }

    /// Returns the git command that was left unfinished in this worktree, if any.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let git_dir = RepoPaths::at(&self.dir)?.git_dir;
        let state_files = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("BISECT_START", "bisect"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        state_files.into_iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, operation)| operation)
    }
}
