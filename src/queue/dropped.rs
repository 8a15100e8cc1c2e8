//! Finds crank's commits that have left their base, as by a reset. Their tasks are no longer called landed.
//!
//! Every listing and claim asks, so git is started only when a base has moved other than by a landing.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::run::{RunId, trailers};
use crate::store::LockName;
use crate::sys::git::Git;
use crate::sys::{clock::Time, files};
use crate::task::Folder;

/// A base that is looked at for the first time is compared with this many of its earlier tips.
const REFLOG_ENTRIES: &str = "--max-count=500";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub task_id: String,
    /// The run that landed it, or `None` for the commit of an undo.
    pub run: Option<RunId>,
    pub commit: String,
    pub base: String,
    /// The last tip of the base that had it.
    last_tip: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    tip: Option<String>,
    /// When git last wrote the files that hold a ref which has none of its own.
    packed: [Option<Time>; 2],
}

/// It is a cache: the reflog gives the same again.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    bases: BTreeMap<String, Seen>,
    dropped: Vec<Dropped>,
}

fn path(project: &Project) -> PathBuf {
    project.store.dir().join("cache/landings.json")
}

fn load(project: &Project) -> Record {
    files::read_json(&path(project)).ok().flatten().unwrap_or_default()
}

fn packed_times(project: &Project) -> [Option<Time>; 2] {
    ["packed-refs", "reftable/tables.list"].map(|name| files::modified(&project.paths.common_dir.join(name)))
}

fn has_moved(project: &Project, base: &str, seen: &Seen) -> bool {
    match files::read_text(&project.paths.common_dir.join(project.base_ref(base))) {
        Ok(Some(loose)) => seen.tip.as_deref() != Some(loose.trim_end()),
        _ => seen.packed != packed_times(project),
    }
}

/// Returns crank's commits in `range`, as they would be listed if they were dropped.
fn own_commits(git: &Git, base: &str, range: &[&str], last_tip: Option<&str>) -> Result<Vec<Dropped>> {
    let mut found = Vec::new();
    for (commit, message) in
        git.log_grep(&[trailers::RUN, trailers::UNDO], &[&["--ignore-missing"], range].concat())?
    {
        let [tasks, runs, undone] =
            [trailers::TASK, trailers::RUN, trailers::UNDO].map(|key| trailers::values(&message, key));
        let landings =
            tasks.into_iter().zip(runs).filter_map(|(task, run)| Some((task, Some(RunId::parse(run)?))));
        found.extend(landings.chain(undone.into_iter().map(|task| (task, None))).map(|(task_id, run)| {
            Dropped {
                task_id: task_id.to_owned(),
                run,
                commit: commit.clone(),
                base: base.to_owned(),
                last_tip: last_tip.map(str::to_owned),
            }
        }));
    }
    Ok(found)
}

impl Dropped {
    /// Whether a task's state still rests on it.
    fn matters(&self, project: &Project) -> bool {
        let history = project.store.ledger_entry(&self.task_id);
        match &self.run {
            Some(run) => history.standing_landing() == Some(run) || project.store.is_unfinished(run),
            None => !history.undone_texts.is_empty(),
        }
    }

    /// Whether `tip` holds its change under another message, as after a squash or an amend.
    fn is_contained(&self, git: &Git, tip: &str) -> Result<bool> {
        let (tree, parent) = (git.tree_of(tip)?, format!("{}^", self.commit));
        if let Some(last_tip) = &self.last_tip
            && git.tree_of(last_tip)? == tree
        {
            return Ok(true);
        }
        let own_file = |commit: &str| git.blob_at(commit, &Folder::path_in_git(&self.task_id));
        let as_closed = own_file(&self.commit)?;
        if as_closed.is_some() && as_closed != own_file(&parent)? && as_closed == own_file(tip)? {
            // The closed file may be all that was kept.
            let (own_path, unlike_parent) =
                (Folder::path_in_git(&self.task_id), git.changed_paths(&parent, tip)?);
            let mut work = git.changed_paths(&parent, &self.commit)?;
            work.retain(|path| *path != own_path);
            return Ok(work.is_empty() || work.iter().any(|path| unlike_parent.contains(path)));
        }
        let again = git.merge(&git.commit_tree(&tree, &[&parent], "The base")?, &self.commit)?;
        Ok(again.conflicts.is_empty() && again.tree == tree)
    }
}

impl Record {
    fn look_at(&mut self, project: &Project, base: &str) -> Result<()> {
        let git = project.git();
        let seen = Seen { packed: packed_times(project), tip: project.base_tip(base)? };
        let last_tip = self.bases.get(base).and_then(|seen| seen.tip.as_deref());
        let (mut dropped, others): (Vec<_>, Vec<_>) =
            self.dropped.iter().cloned().partition(|it| it.base == base);
        // A base that has been deleted was merged or given up as a whole.
        let Some(tip) = seen.tip.as_deref() else {
            self.dropped = others;
            self.bases.insert(base.to_owned(), seen);
            return Ok(());
        };
        let old_tips = match last_tip {
            Some(last_tip) => last_tip.to_owned(),
            None => {
                git.run(&["rev-list", "--walk-reflogs", REFLOG_ENTRIES, &project.base_ref(base), "--"])?
            }
        };
        let removed: Vec<&str> = old_tips.lines().chain(["--not", tip]).collect();
        dropped.extend(own_commits(&git, base, &removed, last_tip)?);
        dropped.retain(|it| it.matters(project));
        if !dropped.is_empty() {
            let added: Vec<&str> = [tip, "--not"].into_iter().chain(last_tip).collect();
            let added = own_commits(&git, base, &added, None)?;
            let git = git.read_only()?;
            let is_back =
                |it: &Dropped| added.iter().any(|new| (&new.task_id, &new.run) == (&it.task_id, &it.run));
            dropped.retain(|it| !is_back(it) && !it.is_contained(&git, tip).unwrap_or(false));
        }
        self.dropped = [others, dropped].concat();
        self.bases.insert(base.to_owned(), seen);
        Ok(())
    }
}

/// Returns the commits that have left their base. The caller holds the queue lock.
/// Where git cannot answer, the last answer is used.
pub(super) fn list(project: &Project) -> Vec<Dropped> {
    let mut record = load(project);
    let mut moved: Vec<String> = record
        .bases
        .iter()
        .filter(|(base, seen)| has_moved(project, base, seen))
        .map(|(base, _)| base.clone())
        .collect();
    if record.bases.is_empty() && project.store.has_ledger() {
        moved.extend(project.store.repo_info().ok().and_then(|info| info.base));
    }
    if !moved.is_empty() && moved.iter().try_for_each(|base| record.look_at(project, base)).is_ok() {
        let _ = files::write_json(&path(project), &record);
    }
    record.dropped
}

/// Records that crank has moved the base, so that even a reset straight afterwards is noticed.
pub fn note_landing(project: &Project, base: &str, from: &str, to: &str) -> Result<()> {
    let _queue = project.store.lock(LockName::Queue)?;
    let mut record = load(project);
    let last_tip = record.bases.get(base).and_then(|seen| seen.tip.as_deref());
    let is_known = last_tip == Some(from) || last_tip == Some(to) || !project.store.has_ledger();
    if is_known {
        record.bases.insert(base.to_owned(), Seen { tip: Some(to.to_owned()), packed: [None; 2] });
    } else if record.look_at(project, base).is_err() {
        return Ok(());
    }
    let _ = files::write_json(&path(project), &record);
    Ok(())
}
