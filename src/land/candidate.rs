//! Building a landing: the tree that a branch gives when it is merged onto a commit. It touches no worktree.

use anyhow::{Context, Result};

use super::pr_record::{self, PrRecord};
use super::task_file;
use crate::runner::RunContext;
use crate::sys::git::{self, Merge};
use crate::worktree::fork_point;

pub struct MergeCandidate {
    pub onto: String,
    /// The tip of the task's branch.
    pub tip: String,
    /// With conflicts, it holds their markers.
    pub tree: String,
    /// The paths in which `tree` differs from `onto`.
    pub changed: Vec<String>,
    pub conflicts: Vec<String>,
}

impl MergeCandidate {
    pub fn build(ctx: &RunContext, onto: &str, tip: &str) -> Result<MergeCandidate> {
        let git = ctx.git()?;
        let Merge { mut tree, mut conflicts } =
            git.merge(&fork_point::to_merge(&git, ctx.worktree()?, onto, tip)?, tip)?;
        let mut changed = git.changed_paths(onto, &tree)?;
        // The branch's edits to its own task file are dropped: an agent does not mark its own work.
        let own_file = ctx.run.task_path();
        if changed.contains(&own_file) {
            tree = task_file::restore(&git, &ctx.run.task_id, &tree, onto)?;
        }
        changed.retain(|path| *path != own_file);
        conflicts.retain(|path| *path != own_file);
        Ok(MergeCandidate { onto: onto.to_owned(), tip: tip.to_owned(), tree, changed, conflicts })
    }

    /// Builds it onto the base as that is now.
    pub fn on_base(ctx: &RunContext, tip: &str) -> Result<MergeCandidate> {
        MergeCandidate::build(ctx, &ctx.project.require_base(&ctx.worktree()?.base)?, tip)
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
        let base = git::branch_ref(&ctx.worktree()?.base);
        let args: Vec<&str> = ["merge-base", tip, &base].into_iter().chain(upstream.as_deref()).collect();
        let fork = git.run_optional(&args)?.context("the branch has no history in common with the base")?;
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
