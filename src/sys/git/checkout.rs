//! Overwrites files in a worktree. The caller has saved what they held.

use anyhow::Result;

use super::Git;

impl Git<'_> {
    /// Makes HEAD's branch, the index and the tracked files those of `commit`. Submodules are left as they are.
    pub fn reset_hard(&self, commit: &str) -> Result<()> {
        self.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules", commit, "--"]).map(drop)
    }

    /// Writes these files as the index has them.
    pub fn restore_files(&self, paths: &[String]) -> Result<()> {
        self.run_on_paths(&["checkout-index", "--force", "--index", "-z", "--stdin"], paths)
    }

    /// Like [`Git::restore_files`], for files that may be marked `skip-worktree`. The index is not written.
    pub fn restore_flagged_files(&self, paths: &[String]) -> Result<()> {
        self.run_on_paths(
            &["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"],
            paths,
        )
    }
}
