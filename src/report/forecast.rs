//! `crank forecast`: merges the work of unfinished runs, to find which of them will conflict.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::change;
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
    /// The work on top of the current base. Otherwise two runs that began at different times would be blamed
    /// for what the base did in between.
    pub commit: String,
    touched: TouchedPaths,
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

    /// Returns whether one of its paths, or a parent directory of one, is a path of `other`.
    fn includes_path_of(&self, other: &TouchedPaths) -> bool {
        self.paths.iter().any(|path| {
            let mut parents = path.match_indices('/').map(|(at, _)| &path[..at]);
            other.paths.contains(path) || parents.any(|parent| other.paths.contains(parent))
        })
    }

    /// Returns whether to try a merge. A deletion may be half of a directory rename, which moves other paths.
    fn may_conflict(&self, other: &TouchedPaths) -> bool {
        let overlap = || self.includes_path_of(other) || other.includes_path_of(self);
        !self.paths.is_empty() && !other.paths.is_empty() && (self.deletes || other.deletes || overlap())
    }
}

impl PendingChange {
    /// Returns the run's own work, if it has any that has yet to land. `git` must be read-only.
    pub fn of(git: &Git, project: &Project, run: &Run) -> Result<Option<PendingChange>> {
        let lease = match &run.worktree {
            Some(lease) if !run.is_committed() => lease,
            _ => return Ok(None),
        };
        let Some(change) = change::of(git, project, run)? else { return Ok(None) };
        let Some(tip) = git.resolve(&project.base_ref(&lease.base))? else { return Ok(None) };
        let mut commit = git.commit_tree(&format!("{}^{{tree}}", change.to), &[&change.from], "draft")?;
        let mut against_base = Vec::new();
        if change.from != tip {
            let merge = git.merge(&tip, &commit)?;
            commit = git.commit_tree(&merge.tree, &[&tip], "draft")?;
            against_base = merge.conflicts;
        }
        against_base.retain(|path| *path != run.task_path());
        let touched = TouchedPaths::between(git, &tip, &commit)?;
        let task_id = run.task_id.clone();
        Ok(Some(PendingChange { task_id, base: lease.base.clone(), change, against_base, commit, touched }))
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.touched.paths.iter()
    }

    pub fn conflict_with(&self, git: &Git, other: &PendingChange) -> Result<Option<Conflict>> {
        if self.base != other.base || !self.touched.may_conflict(&other.touched) {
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

/// Returns each pair of `items` once.
pub fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(move |(at, one)| items[at + 1..].iter().map(move |other| (one, other)))
}

#[derive(Debug, Default)]
pub struct Forecast {
    pub conflicts: Vec<Conflict>,
    pub changes: Vec<PendingChange>,
    /// The runs that could not be merged, each with the cause.
    pub errors: Vec<String>,
}

pub fn forecast(project: &Project) -> Result<Forecast> {
    let runs = Runs::load(project)?;
    let git = project.git().read_only()?;
    let mut forecast = Forecast::default();
    forecast.errors.extend(runs.damaged.iter().map(|damaged| format!("{}: {}", damaged.id, damaged.cause)));
    for open in &runs.open {
        match PendingChange::of(&git, project, &open.run) {
            Ok(change) => forecast.changes.extend(change),
            Err(error) => forecast.errors.push(format!("{}: {}", open.run.task_id, error::describe(&error))),
        }
    }
    forecast.changes.sort_by(|one, other| one.task_id.cmp(&other.task_id));
    for (one, other) in pairs(&forecast.changes) {
        forecast.conflicts.extend(one.conflict_with(&git, other)?);
    }
    Ok(forecast)
}

#[cfg(test)]
mod tests {
    use super::TouchedPaths;

    #[test]
    fn a_merge_is_spared_only_where_it_cannot_conflict() {
        let touched = |paths: &str| TouchedPaths {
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
            assert_eq!(touched(one).may_conflict(&touched(other)), expected, "{one} | {other}");
            assert_eq!(touched(other).may_conflict(&touched(one)), expected, "{other} | {one}");
        }
    }
}
