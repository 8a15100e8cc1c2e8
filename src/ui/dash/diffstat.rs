//! The sizes of changes and the conflicts between them. These take git, so only what may have changed is redone.

use std::time::{Duration, Instant};
use std::{collections::HashMap, fs, path::PathBuf};

use anyhow::Result;

use super::background::{self, Source};
use super::row::{Key, Row};
use crate::error;
use crate::project::Project;
use crate::report::diffstat::{self, DiffStat};
use crate::report::forecast::{self, Conflict, PendingChange};
use crate::run::Run;
use crate::sys::git::{self, Git};
use crate::sys::{clock::Time, files, text, waker::Waker};

/// How many files of a worktree are asked for their time, of those at its top and of those it has changed.
const SAMPLED: usize = 40;
/// After this many drafts, the temporary folder of their objects is exchanged for an empty one.
const DRAFTS_KEPT: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measure {
    pub size: Option<DiffStat>,
    /// Differs whenever the change does.
    pub tree: String,
    /// The tasks, or the base, that it conflicts with.
    pub rivals: Vec<String>,
    pub warnings: Vec<String>,
}

pub type Measures = HashMap<Key, Measure>;

struct Entry {
    stamp: String,
    signs: Vec<Option<Time>>,
    may_change: bool,
    at: Instant,
    took: Duration,
    measure: Measure,
    draft: Option<PendingChange>,
}

#[derive(Default)]
pub struct Measurer {
    gits: HashMap<PathBuf, Git<'static>>,
    entries: HashMap<Key, Entry>,
    /// By the commits of the two drafts.
    merges: HashMap<[String; 2], Option<Conflict>>,
    drafts_made: usize,
    has_run_git: bool,
    last_git: Option<Instant>,
    told: Measures,
}

/// Times that move when an unfinished run's work or its base may have, and cost no process to read.
fn signs(project: &Project, run: &Run, draft: Option<&PendingChange>) -> Vec<Option<Time>> {
    let Some(workspace) = run.worktree.as_ref().filter(|_| run.outcome().is_none()) else {
        return Vec::new();
    };
    let base = project.paths.common_dir.join(git::branch_ref(&workspace.base));
    let top = fs::read_dir(&workspace.path).into_iter().flatten().flatten().map(|entry| entry.path());
    let changed = draft.into_iter().flat_map(PendingChange::paths).map(|path| workspace.path.join(path));
    let sampled = top.take(SAMPLED).chain(changed.take(SAMPLED)).chain([workspace.path.clone()]);
    let newest = sampled.filter_map(|path| files::modified(&path)).max();
    vec![files::modified(&project.store.activity_path(&run.id)), files::modified(&base), newest]
}

impl Measurer {
    fn git(&mut self, project: &Project) -> Result<Git<'static>> {
        let git = self.gits.remove(&project.home).unwrap_or_else(|| project.git());
        // Kept even where the next line fails: the drafts' objects are in it.
        let git = self.gits.entry(project.home.clone()).or_insert(git);
        *git = background::looking(git.clone())?;
        (self.has_run_git, self.last_git) = (true, Some(Instant::now()));
        Ok(git.clone())
    }

    fn measure(&mut self, project: &Project, run: &Run) -> Result<(Measure, Option<PendingChange>)> {
        let git = self.git(project)?;
        let draft = if run.outcome().is_none() { PendingChange::of(&git, project, run)? } else { None };
        self.drafts_made += 1;
        let change = match &draft {
            Some(draft) => Some(draft.change.clone()),
            None => diffstat::change_of(&git, project, run)?,
        };
        let mut measure = Measure::default();
        if let Some(change) = change {
            measure.size = Some(DiffStat::of(&git, &change, &run.task_path())?);
            measure.tree = change.to;
        }
        if let Some(draft) = draft.as_ref().filter(|draft| !draft.against_base.is_empty()) {
            measure.add_rival(&draft.base, &draft.against_base);
        }
        Ok((measure, draft))
    }

    /// A person or a silent agent can make an edit that no sign tells of. So when all is quiet, the drafts
    /// are redone in turn, one at a time.
    fn next_in_turn(&self) -> Option<Key> {
        let drafts = self.entries.iter().filter(|(_, entry)| entry.may_change);
        let (key, entry) = drafts.min_by_key(|(_, entry)| entry.at)?;
        let quiet = (entry.took * 1000).clamp(Duration::from_secs(15), Duration::from_mins(2));
        (self.last_git?.elapsed() > quiet).then(|| key.clone())
    }

    fn refresh(&mut self, row: &Row, is_its_turn: bool) -> Option<Entry> {
        let (project, run, old) = (row.project.as_ref()?, row.run.as_ref()?, self.entries.remove(&row.key));
        let signs = signs(project, run, old.as_ref().and_then(|old| old.draft.as_ref()));
        let holds = |old: &Entry| old.stamp == row.stamp && old.signs == signs && !is_its_turn;
        old.filter(holds).or_else(|| {
            let at = Instant::now();
            let (measure, draft) = self.measure(project, run).unwrap_or_else(|error| {
                let warnings = vec![format!("its changes cannot be read: {}", error::describe(&error))];
                (Measure { warnings, ..Measure::default() }, None)
            });
            Some(Entry {
                stamp: row.stamp.clone(),
                signs,
                may_change: run.outcome().is_none(),
                at,
                took: at.elapsed(),
                measure,
                draft,
            })
        })
    }

    fn mark_conflicts(&mut self, rows: &[Row], measures: &mut Measures) {
        let draft_of = |row: &Row| self.entries.get(&row.key)?.draft.clone();
        let drafts: Vec<(&Row, PendingChange)> =
            rows.iter().filter_map(|row| Some((row, draft_of(row)?))).collect();
        let mut known = std::mem::take(&mut self.merges);
        for ((one, ours), (other, theirs)) in forecast::pairs(&drafts) {
            let Some(git) = self.gits.get(&one.key.repo).filter(|_| one.key.repo == other.key.repo) else {
                continue;
            };
            let commits = [ours.commit.clone(), theirs.commit.clone()];
            let conflict = known.remove(&commits).map_or_else(|| ours.conflict_with(git, theirs), Ok);
            for (row, rival) in [(one, other), (other, one)] {
                let measure = measures.entry(row.key.clone()).or_default();
                match &conflict {
                    Ok(None) => {}
                    Ok(Some(conflict)) => measure.add_rival(&rival.key.id, &conflict.files),
                    Err(error) => {
                        measure.warnings.push(format!("no forecast with {}: {error:#}", rival.key.id))
                    }
                }
            }
            self.merges.extend(conflict.ok().map(|conflict| (commits, conflict)));
        }
    }
}

impl Measure {
    pub fn add_rival(&mut self, rival: &str, files: &[String]) {
        self.rivals.push(rival.to_owned());
        self.warnings.push(format!("will conflict with {rival} in {}", text::abbreviate_list(files)));
    }
}

impl Source for Measurer {
    /// The rows that have a run.
    type Wish = Vec<Row>;
    type News = Measures;

    fn look(&mut self, rows: &Vec<Row>, _: &mut Waker) -> Option<Measures> {
        if self.drafts_made > DRAFTS_KEPT.max(rows.len() * 10) {
            *self = Measurer { told: std::mem::take(&mut self.told), ..Measurer::default() };
        }
        self.has_run_git = false;
        let turn = self.next_in_turn();
        let refresh =
            |row: &Row| Some((row.key.clone(), self.refresh(row, turn.as_ref() == Some(&row.key))?));
        let entries: HashMap<Key, Entry> = rows.iter().filter_map(refresh).collect();
        // What is left of the old entries has no row any more.
        if std::mem::replace(&mut self.entries, entries).is_empty() && !self.has_run_git {
            return None;
        }
        let mut measures =
            self.entries.iter().map(|(key, entry)| (key.clone(), entry.measure.clone())).collect();
        self.mark_conflicts(rows, &mut measures);
        (measures != self.told).then(|| {
            self.told = measures;
            self.told.clone()
        })
    }

    /// A 20th of the time at most while agents edit, and a 1000th while they do not.
    fn pace(&self, took: Duration) -> (Duration, Duration) {
        let rest = took * if self.has_run_git { 20 } else { 1000 };
        let rest = rest.clamp(Duration::from_secs(2), Duration::from_secs(10));
        (rest, rest)
    }
}
