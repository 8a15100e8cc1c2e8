//! Pruning by age: what old runs have left in the state, and the temporary files of killed processes.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::project::Project;
use crate::queue::Runs;
use crate::run::{Bucket, Lane, Run, RunId};
use crate::sys::{clock::Time, env, files};
use crate::worktree::{journal, rescue::RUN_TRAILER};

const RUNS_KEPT: Duration = Duration::from_hours(30 * 24);
/// A temporary file lives for a moment, unless its process was killed.
const TEMPORARY_KEPT: Duration = Duration::from_hours(1);
const LANDED: &str = "refs/crank/landed/";

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// Runs whose logs, inboxes, prompts or records went.
    pub runs: usize,
    pub landed_refs: usize,
    pub temporary_files: usize,
}

/// All that is stored of one run.
#[derive(Default)]
struct RunFiles {
    record: Option<PathBuf>,
    others: Vec<PathBuf>,
    /// The time of the commit that its landed ref names.
    landed_ref: Option<Time>,
}

fn remove(path: &Path) -> Result<()> {
    if path.is_dir() { files::force_remove_tree(path) } else { files::remove(path).map(drop) }
}

fn find_run_files(project: &Project) -> Result<BTreeMap<RunId, RunFiles>> {
    let (state, mut found) = (&project.store, BTreeMap::<RunId, RunFiles>::new());
    for &lane in Lane::ALL {
        for id in state.run_ids(lane, Bucket::Done)? {
            found.entry(id.clone()).or_default().record = Some(state.run_dir(lane, Bucket::Done, &id));
        }
    }
    let folders = [
        (state.dir().join("logs"), ".log"),
        (state.dir().join("files"), ""),
        (state.dir().join("activity"), ""),
        (project.private_dir()?.join("runs"), ""),
    ];
    for (dir, ending) in folders {
        for name in files::names_in(&dir)? {
            if let Some(id) = name.strip_suffix(ending).and_then(RunId::parse) {
                found.entry(id).or_default().others.push(dir.join(name));
            }
        }
    }
    let refs =
        project.git().run(&["for-each-ref", "--format=%(refname:lstrip=3) %(committerdate:unix)", LANDED])?;
    for (name, seconds) in refs.lines().filter_map(|line| line.split_once(' ')) {
        if let Some((id, seconds)) = RunId::parse(name).zip(seconds.parse::<i64>().ok()) {
            found.entry(id).or_default().landed_ref = Some(Time(seconds.saturating_mul(1000)));
        }
    }
    Ok(found)
}

/// The runs whose squash is still on some branch.
fn runs_in_history(project: &Project) -> Result<HashSet<String>> {
    let trailer = format!("{RUN_TRAILER}: ");
    let commits = project.git().log_grep(&[&trailer], &["--branches", "--remotes"])?;
    let lines = commits.iter().flat_map(|(_, message)| message.lines());
    Ok(lines.filter_map(|line| line.strip_prefix(&trailer)).map(str::to_owned).collect())
}

fn prune_runs(project: &Project, dry_run: bool, pruned: &mut Pruned) -> Result<()> {
    // In this order, a run that begins or ends meanwhile is in neither list or in both.
    let (remains, runs) = (find_run_files(project)?, Runs::load(project)?);
    let mut in_use: Vec<RunId> = runs.open.into_iter().map(|open| open.run.id).collect();
    in_use.extend(runs.damaged.into_iter().map(|damaged| damaged.id));
    let mut remembered = Vec::new();
    for entry in project.store.ledger_names()?.iter().map(|name| project.store.ledger_entry(name)) {
        let is_unsettled = entry.failure.is_some() || entry.worktree.is_some();
        if is_unsettled { &mut in_use } else { &mut remembered }.extend(entry.last_run);
        remembered.extend(entry.landed_run);
    }
    let (mut in_history, mut deletions) = (None, String::new());
    let mut paths = Vec::new();
    for (id, remains) in remains.into_iter().filter(|(id, _)| !in_use.contains(id)) {
        let run = project.store.finished_run(&id).ok().flatten();
        let written = remains.record.iter().chain(&remains.others).filter_map(|path| files::modified(path));
        let ended = run.as_ref().and_then(|run| run.ended());
        if ended.or_else(|| written.chain(remains.landed_ref).max()).is_none_or(|time| time.age() < RUNS_KEPT)
        {
            continue;
        }
        if remains.landed_ref.is_some() {
            let in_history = match &mut in_history {
                Some(known) => known,
                unknown => unknown.insert(runs_in_history(project)?),
            };
            // Where the squash is gone, as after a reset, this ref is the only copy of the work.
            let landed_nothing =
                run.as_ref().and_then(Run::landed).is_some_and(|landed| landed.commit.is_none());
            if landed_nothing || in_history.contains(id.as_str()) {
                deletions += &format!("delete {LANDED}{id}\n");
                pruned.landed_refs += 1;
            }
        }
        // `status`, `diff` and `undo` read the record of a task's last run.
        let record = remains.record.filter(|_| !remembered.contains(&id));
        pruned.runs += usize::from(record.is_some() || !remains.others.is_empty());
        paths.extend(remains.others.into_iter().chain(record));
    }
    if dry_run {
        return Ok(());
    } else if !deletions.is_empty() {
        let _git = journal::lock_git(project)?;
        project.git().run_with_stdin(&["update-ref", "--stdin"], deletions.as_bytes())?;
    }
    paths.iter().try_for_each(|path| remove(path))
}

fn stale_temporary_files(project: &Project) -> Result<Vec<PathBuf>> {
    let is_temp: fn(&str) -> bool = |name| name.starts_with('.') && name.ends_with(files::TEMP_SUFFIX);
    let places = [
        (project.store.dir().to_owned(), 4, is_temp),
        // A run's folder is filled under a dot name, and then renamed.
        (project.store.dir().join("runs"), 3, |name| name.strip_prefix('.').and_then(RunId::parse).is_some()),
        (project.tasks.dir().to_owned(), 2, is_temp),
        (project.private_dir()?, 3, is_temp),
        (project.worktrees_dir()?, 1, is_temp),
        (env::alerts_dir()?, 1, is_temp),
        (env::crank_home()?.join("launch"), 1, |_| true),
    ];
    let mut found = Vec::new();
    for (dir, depth, is_temporary) in places {
        let entries = walkdir::WalkDir::new(dir).min_depth(1).max_depth(depth).into_iter().flatten();
        let named = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_temporary));
        found.extend(named.map(walkdir::DirEntry::into_path));
    }
    found.retain(|path| files::modified(path).is_some_and(|time| time.age() >= TEMPORARY_KEPT));
    found.sort();
    found.dedup();
    Ok(found)
}

pub fn prune(project: &Project, dry_run: bool) -> Result<Pruned> {
    let temporary = stale_temporary_files(project)?;
    let mut pruned = Pruned { temporary_files: temporary.len(), ..Pruned::default() };
    if !dry_run {
        temporary.iter().try_for_each(|path| remove(path))?;
    }
    prune_runs(project, dry_run, &mut pruned)?;
    Ok(pruned)
}
