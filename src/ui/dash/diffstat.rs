//! Computes the sizes of changes and their conflicts. That takes git, so only stale results are recomputed.

use std::time::{Duration, Instant};
use std::{collections::HashMap, fs, path::PathBuf};

use anyhow::Result;

use super::background::{self, Source};
use super::row::{Row, RowKey};
use crate::error;
use crate::project::Project;
use crate::report::change;
use crate::report::forecast::{self, Conflict, PendingChange};
use crate::run::Run;
use crate::sys::git::DiffStat;
use crate::sys::git::{self, Git};
use crate::sys::{clock::Time, files, text, waker::Waker};

/// How many top-level files, and how many changed files, are checked for their modification time.
const SAMPLED_FILES: usize = 40;
/// After this many pending changes, their temporary object directory is replaced by an empty one.
const MAX_PENDING_CHANGES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeSummary {
    pub size: Option<DiffStat>,
    /// Differs whenever the change does.
    pub tree: String,
    /// The tasks, or the base, that it conflicts with.
    pub conflicts_with: Vec<String>,
    pub warnings: Vec<String>,
}

pub type ChangeSummaries = HashMap<RowKey, ChangeSummary>;

struct Cached {
    stamp: String,
    mtimes: Vec<Option<Time>>,
    may_change: bool,
    start: Instant,
    took: Duration,
    summary: ChangeSummary,
    pending: Option<PendingChange>,
}

#[derive(Default)]
pub struct Summarizer {
    gits: HashMap<PathBuf, Git<'static>>,
    entries: HashMap<RowKey, Cached>,
    /// Keyed by the commits of the two pending changes.
    merges: HashMap<[String; 2], Option<Conflict>>,
    changes_built: usize,
    has_run_git: bool,
    last_git: Option<Instant>,
    last_sent: ChangeSummaries,
}

/// Returns times that change when an unfinished run's work or base may have. Reading them starts no process.
fn mtimes(project: &Project, run: &Run, pending: Option<&PendingChange>) -> Vec<Option<Time>> {
    let (Some(worktree), None) = (&run.worktree, run.outcome()) else { return Vec::new() };
    let base = project.paths.common_dir.join(git::branch_ref(&worktree.base));
    let top = fs::read_dir(&worktree.path).into_iter().flatten().flatten().map(|entry| entry.path());
    let changed = pending.into_iter().flat_map(PendingChange::paths).map(|path| worktree.path.join(path));
    let sampled = top.take(SAMPLED_FILES).chain(changed.take(SAMPLED_FILES)).chain([worktree.path.clone()]);
    let newest = sampled.filter_map(|path| files::modified(&path)).max();
    vec![files::modified(&project.store.activity_path(&run.id)), files::modified(&base), newest]
}

impl Summarizer {
    fn git(&mut self, project: &Project) -> Result<Git<'static>> {
        // Keep it even if the next line fails: it holds the objects of the pending changes.
        let git = self.gits.entry(project.home.clone()).or_insert_with(|| project.git());
        *git = background::read_only_git(git.clone())?;
        self.has_run_git = true;
        self.last_git = Some(Instant::now());
        Ok(git.clone())
    }

    fn summarize(&mut self, project: &Project, run: &Run) -> Result<(ChangeSummary, Option<PendingChange>)> {
        let git = self.git(project)?;
        let pending = if run.outcome().is_none() { PendingChange::of(&git, project, run)? } else { None };
        self.changes_built += 1;
        let change = match &pending {
            Some(pending) => Some(pending.change.clone()),
            None => change::of(&git, project, run)?,
        };
        let mut summary = ChangeSummary::default();
        if let Some(change) = change {
            summary.size = Some(git.diffstat(&change.from, &change.to, &run.task_path())?);
            summary.tree = change.to;
        }
        if let Some(pending) = pending.as_ref().filter(|pending| !pending.against_base.is_empty()) {
            summary.add_conflict(&pending.base, &pending.against_base);
        }
        Ok((summary, pending))
    }

    /// Returns the oldest pending change once git has been idle for a while. The sampled times can miss an
    /// edit by a person or a silent agent, so each change is recomputed in turn.
    fn next_due(&self) -> Option<RowKey> {
        let changes = self.entries.iter().filter(|(_, entry)| entry.may_change);
        let (key, entry) = changes.min_by_key(|(_, entry)| entry.start)?;
        let quiet = (entry.took * 1000).clamp(Duration::from_secs(15), Duration::from_mins(2));
        (self.last_git?.elapsed() > quiet).then(|| key.clone())
    }

    fn refresh(&mut self, row: &Row, is_due: bool) -> Option<Cached> {
        let project = row.project.as_ref()?;
        let run = row.run.as_ref()?;
        let old = self.entries.remove(&row.key);
        let mtimes = mtimes(project, run, old.as_ref().and_then(|old| old.pending.as_ref()));
        if !is_due && old.as_ref().is_some_and(|old| old.stamp == row.stamp && old.mtimes == mtimes) {
            return old;
        }
        let start = Instant::now();
        let (summary, pending) = self.summarize(project, run).unwrap_or_else(|error| {
            let warnings = vec![format!("its changes cannot be read: {}", error::describe(&error))];
            (ChangeSummary { warnings, ..ChangeSummary::default() }, None)
        });
        let stamp = row.stamp.clone();
        let may_change = run.outcome().is_none();
        Some(Cached { stamp, mtimes, may_change, start, took: start.elapsed(), summary, pending })
    }

    fn mark_conflicts(&mut self, rows: &[Row], summaries: &mut ChangeSummaries) {
        let pending_of = |row: &Row| self.entries.get(&row.key)?.pending.clone();
        let changes: Vec<(&Row, PendingChange)> =
            rows.iter().filter_map(|row| Some((row, pending_of(row)?))).collect();
        let mut known = std::mem::take(&mut self.merges);
        for ((one, ours), (other, theirs)) in forecast::pairs(&changes) {
            if one.key.repo != other.key.repo {
                continue;
            }
            let Some(git) = self.gits.get(&one.key.repo) else { continue };
            let commits = [ours.commit.clone(), theirs.commit.clone()];
            let conflict = match known.remove(&commits) {
                Some(conflict) => Ok(conflict),
                None => ours.conflict_with(git, theirs),
            };
            for (row, id) in [(one, &other.key.id), (other, &one.key.id)] {
                let summary = summaries.entry(row.key.clone()).or_default();
                match &conflict {
                    Ok(None) => {}
                    Ok(Some(conflict)) => summary.add_conflict(id, &conflict.files),
                    Err(error) => {
                        summary.warnings.push(format!("cannot check for conflicts with {id}: {error:#}"))
                    }
                }
            }
            if let Ok(conflict) = conflict {
                self.merges.insert(commits, conflict);
            }
        }
    }
}

impl ChangeSummary {
    pub fn add_conflict(&mut self, with: &str, files: &[String]) {
        self.conflicts_with.push(with.to_owned());
        self.warnings.push(format!("will conflict with {with} in {}", text::abbreviate_list(files)));
    }
}

impl Source for Summarizer {
    /// The rows that have a run.
    type Request = Vec<Row>;
    type Update = ChangeSummaries;

    fn poll(&mut self, rows: &Vec<Row>, _: &mut Waker) -> Option<ChangeSummaries> {
        if self.changes_built > MAX_PENDING_CHANGES.max(rows.len() * 10) {
            *self = Summarizer { last_sent: std::mem::take(&mut self.last_sent), ..Summarizer::default() };
        }
        self.has_run_git = false;
        let due = self.next_due();
        let refresh = |row: &Row| Some((row.key.clone(), self.refresh(row, due.as_ref() == Some(&row.key))?));
        let entries: HashMap<RowKey, Cached> = rows.iter().filter_map(refresh).collect();
        // Any old entries that remain no longer have a row.
        if std::mem::replace(&mut self.entries, entries).is_empty() && !self.has_run_git {
            return None;
        }
        let mut summaries =
            self.entries.iter().map(|(key, entry)| (key.clone(), entry.summary.clone())).collect();
        self.mark_conflicts(rows, &mut summaries);
        if summaries == self.last_sent {
            return None;
        }
        self.last_sent.clone_from(&summaries);
        Some(summaries)
    }

    /// Uses at most a 20th of the time while agents edit, and a 1000th while they do not.
    fn interval(&self, took: Duration) -> (Duration, Duration) {
        let interval = took * if self.has_run_git { 20 } else { 1000 };
        let interval = interval.clamp(Duration::from_secs(2), Duration::from_secs(10));
        (interval, interval)
    }
}
