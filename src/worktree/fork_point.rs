//! Where a branch's own work begins, even after the base has been reset or rewritten under it.
//!
//! git alone would then take the commits that the base has lost for the task's, and bring them back. The same goes
//! for a branch that was repaired against the merge queue, whose commit the base never has.

use anyhow::{Context, Result};

use crate::project::Project;
use crate::run::{Lease, ReviewReason};
use crate::sys::git::Git;

const UNRELATED: &str = "the branch has no history in common with the base branch";

/// Returns the latest commit of the base that crank has given the branch at `tip`.
pub fn fork<'l>(git: &Git, lease: &'l Lease, tip: &str) -> Result<Option<&'l String>> {
    match &lease.next_fork {
        Some(next) if git.contains(tip, next)? => Ok(Some(next)),
        _ => Ok(lease.fork.as_ref()),
    }
}

/// Returns the commit that the branch at `tip` started from, if `base` no longer has it and nobody has merged the two since.
fn lost(git: &Git, lease: &Lease, base: &str, tip: &str) -> Result<Option<String>> {
    let Some(fork) = fork(git, lease, tip)? else { return Ok(None) };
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

/// Returns the commit to compare the branch with, to see only its own work.
pub fn start(project: &Project, git: &Git, lease: &Lease, tip: &str) -> Result<Option<String>> {
    let Some(base) = git.resolve(&project.base_ref(&lease.base))? else {
        return lease.fork.as_deref().map_or(Ok(None), |fork| git.merge_base(fork, tip));
    };
    start_on(git, lease, &base, tip)
}

fn start_on(git: &Git, lease: &Lease, base: &str, tip: &str) -> Result<Option<String>> {
    let shared = git.merge_base(base, tip)?;
    if shared == lease.fork && lease.next_fork.is_none() {
        return Ok(shared);
    }
    Ok(lost(git, lease, base, tip)?.or(shared))
}

pub fn require_start(project: &Project, git: &Git, lease: &Lease, tip: &str) -> Result<String> {
    start(project, git, lease, tip)?.context(UNRELATED)
}

/// Like [`require_start`], where the base's tip is known.
pub fn require_start_on(git: &Git, lease: &Lease, base: &str, tip: &str) -> Result<String> {
    start_on(git, lease, base, tip)?.context(UNRELATED)
}

/// Returns what to merge the branch with: `base`, or a commit with its tree that reverts the lost commits.
pub fn to_merge(git: &Git, lease: &Lease, base: &str, tip: &str) -> Result<String> {
    let Some(fork) = lost(git, lease, base, tip)? else { return Ok(base.to_owned()) };
    git.commit_tree(&git.tree_of(base)?, &[base, &fork], &format!("{} as it is now", lease.base))
}
