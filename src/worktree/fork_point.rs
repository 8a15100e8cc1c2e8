//! Where a branch's own work begins, also after the base has been reset or rewritten under it.
//!
//! git alone would then take the commits that the base has lost for the task's, and bring them back.

use anyhow::Result;

use crate::run::{Lease, ReviewReason};
use crate::sys::git::Git;

/// The commit that the branch at `tip` was given, if `base` no longer has it and nobody has merged the two since.
pub fn lost(git: &Git, workspace: &Lease, base: &str, tip: &str) -> Result<Option<String>> {
    let Some(fork) = &workspace.fork else { return Ok(None) };
    if git.contains(base, fork)? || !git.contains(tip, fork)? {
        return Ok(None);
    }
    let is_unmerged = git.merge_base(base, tip)?.map_or(Ok(true), |shared| git.is_ancestor(&shared, fork))?;
    Ok(is_unmerged.then(|| fork.clone()))
}

/// Like [`lost`], as a reason that says how to take the lost commits out.
pub fn rewritten_base(git: &Git, lease: &Lease, base: &str, tip: &str) -> Result<Option<ReviewReason>> {
    Ok(lost(git, lease, base, tip)?
        .map(|fork| ReviewReason::RewrittenBase { base: lease.base.clone(), fork }))
}

/// What to compare the branch with, to see its work alone.
pub fn start(git: &Git, workspace: &Lease, tip: &str) -> Result<Option<String>> {
    let Some(base) = git.branch_tip(&workspace.base)? else {
        return workspace.fork.as_deref().map_or(Ok(None), |fork| git.merge_base(fork, tip));
    };
    lost(git, workspace, &base, tip)?.map_or_else(|| git.merge_base(&base, tip), |fork| Ok(Some(fork)))
}

/// What to merge the branch with: `base`, or a commit with its tree that reads as taking the lost commits back.
pub fn to_merge(git: &Git, workspace: &Lease, base: &str, tip: &str) -> Result<String> {
    let Some(fork) = lost(git, workspace, base, tip)? else { return Ok(base.to_owned()) };
    git.commit_tree(&git.tree_of(base)?, &[base, &fork], &format!("{} as it is now", workspace.base))
}
