//! `crank clean`: removes what finished runs have left behind, without losing any work.

mod prune;
mod worktrees;

use anyhow::Result;
use serde::Serialize;

pub use self::{prune::Pruned, worktrees::Leftover};
use crate::project::Project;
use crate::queue::recover;

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// Cleans only this task's worktrees, and prunes nothing.
    pub task: Option<&'a str>,
    /// Also removes worktrees that hold work, once that is saved to a rescue ref.
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct CleanReport {
    pub worktrees: Vec<Leftover>,
    pub pruned: Pruned,
    /// These are never pruned: each may be the only copy of something.
    pub rescue_refs: usize,
}

pub fn clean(project: &Project, options: Options) -> Result<CleanReport> {
    if !options.dry_run {
        recover::all(project)?;
    }
    let worktrees = worktrees::clean(project, options)?;
    let pruned = match options.task {
        None => prune::prune(project, options.dry_run)?,
        Some(_) => Pruned::default(),
    };
    let rescue_refs = project.git().run(&["for-each-ref", "--format=%(refname)", "refs/crank/rescue"])?;
    Ok(CleanReport { worktrees, pruned, rescue_refs: rescue_refs.lines().count() })
}
