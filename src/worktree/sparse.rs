//! A task's worktree in a sparse checkout, whose patterns it takes over from the user's.

use std::path::Path;

use anyhow::Result;

use crate::runner::RunContext;
use crate::sys::files;
use crate::sys::git::paths::RepoPaths;

const PATTERNS: &str = "info/sparse-checkout";

fn read(checkout: &Path, name: &str) -> Option<Vec<u8>> {
    files::read(&RepoPaths::at(checkout)?.git_dir.join(name)).ok()?
}

pub(super) fn has_patterns(checkout: &Path) -> bool {
    read(checkout, PATTERNS).is_some()
}

/// Whether two checkouts have the same patterns and the same config of their own.
pub(super) fn is_alike(one: &Path, other: &Path) -> bool {
    [PATTERNS, "config.worktree"].iter().all(|name| read(one, name) == read(other, name))
}

/// Puts back the files outside the patterns in which HEAD differs from the base. git has just removed them,
/// but the check and the agent need to see the work.
pub(super) fn show_work(ctx: &RunContext) -> Result<()> {
    let git = ctx.git()?;
    if !has_patterns(git.dir()) {
        return Ok(());
    }
    let range = format!("{}...HEAD", ctx.project.base_ref(&ctx.worktree()?.base));
    let mut hidden =
        git.run_z(&["diff", "-z", "--name-only", "--no-renames", "--diff-filter=d", &range, "--"])?;
    hidden.retain(|path| git.dir().join(path).symlink_metadata().is_err());
    git.run_on_paths(&["checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin"], &hidden)
}
