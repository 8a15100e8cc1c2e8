//! Building a landing: the tree that a branch gives when it is merged onto another. It touches no worktree.

use anyhow::{Context, Result};

use super::pr_record::{self, PrRecord};
use super::task_file;
use crate::merge_queue::{Merged, Work};
use crate::runner::RunContext;
use crate::sys::git::{Commit, Git, Merge};
use crate::worktree::fork_point;

/// Applies `work` to the tree `onto`, as a cherry-pick does. `git` is in the main checkout, so that every process
/// merges by the same attributes.
pub fn apply(git: &Git, work: &Work, onto: &str) -> Result<Merge> {
    if onto == work.start.tree {
        return Ok(Merge { tree: work.end.tree.clone(), conflicts: Vec::new() });
    }
    git.merge(&git.commit_tree(onto, &[&work.start.id], "The base")?, &work.end.id)
}

impl Merged {
    pub(super) fn of(onto: &str, tree: &str, conflicts: &[String]) -> Merged {
        Merged { onto: onto.to_owned(), tree: conflicts.is_empty().then(|| tree.to_owned()) }
    }
}

pub struct MergeCandidate {
    /// The tip of the base.
    pub onto: Commit,
    /// The tip of the task's branch.
    pub tip: Commit,
    pub work: Work,
    /// With conflicts, it holds their markers.
    pub tree: String,
    /// The paths in which `tree` differs from `onto`.
    pub changed: Vec<String>,
    pub conflicts: Vec<String>,
}

impl MergeCandidate {
    /// Builds it onto the base as that is now.
    pub fn on_base(ctx: &RunContext, tip: Commit) -> Result<MergeCandidate> {
        let (git, lease) = (ctx.repo_git(), ctx.worktree()?);
        let onto = ctx.project.base_commit(&lease.base)?;
        let start = fork_point::require_start_on(&git, lease, &onto.id, &tip.id)?;
        let start = if start == onto.id { onto.clone() } else { git.commit(&start)? };
        let mut changed = git.changed_paths(&start.id, &tip.id)?;
        let mut end = tip.clone();
        // The branch's edits to its own task file are dropped: an agent does not mark its own work.
        if let Some(at) = changed.iter().position(|path| *path == ctx.run.task_path()) {
            changed.remove(at);
            let tree = task_file::restore(&git, &ctx.run.task_id, &tip.tree, &start.id)?;
            end = Commit { id: git.commit_tree(&tree, &[&start.id], "The work")?, tree };
        }
        let work = Work { start, end };
        let Merge { tree, conflicts } = apply(&git, &work, &onto.tree)?;
        if onto.tree != work.start.tree {
            changed = git.changed_paths(&onto.id, &tree)?;
        }
        Ok(MergeCandidate { onto, tip, work, tree, changed, conflicts })
    }
}

/// What a push would give a pull request, which takes the place of a [`MergeCandidate`] in `pr` mode.
pub struct Push {
    /// Where the branch left the base.
    pub fork: String,
    pub tip: String,
    /// The paths in which the two differ, less the task's own file.
    pub changed: Vec<String>,
    /// The task's pull request, if it has an open one.
    pub record: Option<PrRecord>,
}

impl Push {
    pub fn build(ctx: &RunContext, tip: &str) -> Result<Push> {
        let git = ctx.git()?;
        let id = &ctx.run.task_id;
        // GitHub may have merged in more of the base than the local one has.
        let upstream = git.resolve(&pr_record::fetched_ref(id, "base"))?;
        let base = ctx.project.base_ref(&ctx.worktree()?.base);
        let args: Vec<&str> = ["merge-base", tip, &base].into_iter().chain(upstream.as_deref()).collect();
        let fork =
            git.run_optional(&args)?.context("the branch has no history in common with the base branch")?;
        let mut changed = git.changed_paths(&fork, tip)?;
        changed.retain(|path| *path != ctx.run.task_path());
        let record = PrRecord::read(ctx.project, id)?.filter(|record| record.disposition.is_none());
        Ok(Push { fork, tip: tip.to_owned(), changed, record })
    }

    /// What the remote has of the branch already.
    pub fn remote_head(&self) -> Option<&str> {
        self.record.as_ref()?.remote_head.as_deref()
    }
}
