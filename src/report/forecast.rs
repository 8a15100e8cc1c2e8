//! `crank forecast`: which unfinished runs will conflict, found by merging their work for real.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::diffstat;
use crate::error;
use crate::project::Project;
use crate::queue::Runs;
use crate::run::Run;
use crate::sys::git::Git;
use crate::task::Folder;
use crate::worktree::diff::Change;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub tasks: [String; 2],
    pub files: Vec<String>,
}

/// A run's work, committed or not, as it would land now.
#[derive(Clone, Debug)]
pub struct PendingChange {
    pub task_id: String,
    pub base: String,
    pub change: Change,
    /// The files in which it conflicts with the base itself.
    pub against_base: Vec<String>,
    /// On top of the base as it is now. Else two runs that began at different times would be blamed
    /// for what the base did in between.
    pub commit: String,
    reach: TouchedPaths,
}

/// The paths that a change touches.
#[derive(Clone, Debug, Default)]
struct TouchedPaths {
    paths: BTreeSet<String>,
    deletes: bool,
}

impl TouchedPaths {
    fn between(git: &Git, from: &str, to: &str) -> Result<TouchedPaths> {
        let fields = git.run_z(&["diff-tree", "-r", "-z", "--name-status", "--no-renames", from, to])?;
        Ok(TouchedPaths {
            deletes: fields.iter().step_by(2).any(|status| status == "D"),
            paths: fields.into_iter().skip(1).step_by(2).collect(),
        })
    }

    /// Whether one of its paths, or a folder above one, is a path of `other`.
    fn runs_into(&self, other: &TouchedPaths) -> bool {
        self.paths.iter().any(|path| {
            let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            other.paths.contains(path) || folders.any(|folder| other.paths.contains(folder))
        })
    }

    /// `false` spares a merge. A deletion may be half of a folder's rename, which reaches paths it does not name.
    fn may_meet(&self, other: &TouchedPaths) -> bool {
        let both_change = !self.paths.is_empty() && !other.paths.is_empty();
        both_change && (self.deletes || other.deletes || self.runs_into(other) || other.runs_into(self))
    }
}

impl PendingChange {
    /// `None` while the run has no work of its own that is yet to land. `git` is inert.
    pub fn of(git: &Git, project: &Project, run: &Run) -> Result<Option<PendingChange>> {
        let Some(workspace) = run.worktree.as_ref().filter(|_| !run.is_committed()) else {
            return Ok(None);
        };
        let (Some(change), Some(tip)) =
            (diffstat::change_of(git, project, run)?, git.branch_tip(&workspace.base)?)
        else {
            return Ok(None);
        };
        let mut commit = git.commit_tree(&format!("{}^{{tree}}", change.to), &[&change.from], "draft")?;
        let mut against_base = Vec::new();
        if change.from != tip {
            let merge = git.merge(&tip, &commit)?;
            commit = git.commit_tree(&merge.tree, &[&tip], "draft")?;
            against_base = merge.conflicts;
        }
        against_base.retain(|path| *path != run.task_path());
        let (task_id, base) = (run.task_id.clone(), workspace.base.clone());
        Ok(Some(PendingChange {
            reach: TouchedPaths::between(git, &tip, &commit)?,
            task_id,
            base,
            change,
            against_base,
            commit,
        }))
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.reach.paths.iter()
    }

    pub fn conflict_with(&self, git: &Git, other: &PendingChange) -> Result<Option<Conflict>> {
        if self.base != other.base || !self.reach.may_meet(&other.reach) {
            return Ok(None);
        }
        let mut tasks = [self.task_id.clone(), other.task_id.clone()];
        tasks.sort();
        let mut files = git.merge(&self.commit, &other.commit)?.conflicts;
        // Landing drops a branch's edits to its own task file.
        files.retain(|path| tasks.iter().all(|id| *path != Folder::path_in_git(id)));
        Ok((!files.is_empty()).then_some(Conflict { tasks, files }))
    }
}

/// Each two of `items`, once.
pub fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(move |(at, one)| items[at + 1..].iter().map(move |other| (one, other)))
}

#[derive(Debug, Default)]
pub struct Forecast {
    pub conflicts: Vec<Conflict>,
    pub drafts: Vec<PendingChange>,
    /// The runs that could not be judged, each with the cause.
    pub unseen: Vec<String>,
}

pub fn forecast(project: &Project) -> Result<Forecast> {
    let (runs, git, mut forecast) = (Runs::load(project)?, project.git().read_only()?, Forecast::default());
    forecast.unseen.extend(runs.damaged.iter().map(|damaged| format!("{}: {}", damaged.id, damaged.cause)));
    for open in &runs.open {
        match PendingChange::of(&git, project, &open.run) {
            Ok(draft) => forecast.drafts.extend(draft),
            Err(error) => forecast.unseen.push(format!("{}: {}", open.run.task_id, error::describe(&error))),
        }
    }
    forecast.drafts.sort_by(|one, other| one.task_id.cmp(&other.task_id));
    for (one, other) in pairs(&forecast.drafts) {
        forecast.conflicts.extend(one.conflict_with(&git, other)?);
    }
    Ok(forecast)
}

#[cfg(test)]
mod tests {
    use super::TouchedPaths;

    #[test]
    fn a_merge_is_spared_only_where_it_cannot_conflict() {
        let reach = |paths: &str| TouchedPaths {
            deletes: paths.starts_with('-'),
            paths: paths.trim_start_matches('-').split_whitespace().map(str::to_owned).collect(),
        };
        let rows = [
            ("a", "a", true),
            ("a", "b", false),
            ("src/a", "src/b", false),
            ("src", "src/deep/b", true),
            ("src", "src2/b", false),
            ("-old/a new/a", "old/b", true),
            ("-a", "", false),
        ];
        for (one, other, expected) in rows {
            assert_eq!(reach(one).may_meet(&reach(other)), expected, "{one} | {other}");
            assert_eq!(reach(other).may_meet(&reach(one)), expected, "{other} | {one}");
        }
    }
}
