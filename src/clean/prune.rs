//! Prunes the files of old runs, and the temporary files of killed processes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::project::Project;
use crate::queue::{Board, Runs};
use crate::run::{Bucket, Lane, Run, RunId, trailers};
use crate::sys::{clock::Time, env, files};
use crate::worktree::journal;

const RUN_RETENTION: Duration = Duration::from_hours(30 * 24);
/// A temporary file lives for a moment, unless its process was killed.
const TEMP_RETENTION: Duration = Duration::from_hours(1);
const LANDED: &str = "refs/crank/landed/";

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// Runs whose logs, inboxes, prompts or records were removed.
    pub runs: usize,
    pub landed_refs: usize,
    pub temporary_files: usize,
}

/// Everything that is stored for one run.
#[derive(Default)]
struct RunFiles {
    record: Option<PathBuf>,
    others: Vec<PathBuf>,
    /// The time of the commit that its landed ref names.
    landed_ref: Option<Time>,
}

fn find_run_files(project: &Project) -> Result<BTreeMap<RunId, RunFiles>> {
    let store = &project.store;
    let mut found = BTreeMap::<RunId, RunFiles>::new();
    for &lane in Lane::ALL {
        for id in store.run_ids(lane, Bucket::Done)? {
            found.entry(id.clone()).or_default().record = Some(store.run_dir(lane, Bucket::Done, &id));
        }
    }
    let dirs = [
        (store.dir().join("logs"), ".log"),
        (store.dir().join("files"), ""),
        (store.dir().join("activity"), ""),
        (project.private_dir()?.join("runs"), ""),
    ];
    for (dir, suffix) in dirs {
        for name in files::names_in(&dir)? {
            if let Some(id) = name.strip_suffix(suffix).and_then(RunId::parse) {
                found.entry(id).or_default().others.push(dir.join(name));
            }
        }
    }
    let format = "--format=%(refname:lstrip=3) %(committerdate:unix)";
    let refs = project.git().run(&["for-each-ref", format, LANDED])?;
    for (name, seconds) in refs.lines().filter_map(|line| line.split_once(' ')) {
        if let Some((id, seconds)) = RunId::parse(name).zip(seconds.parse::<i64>().ok()) {
            found.entry(id).or_default().landed_ref = Some(Time(seconds.saturating_mul(1000)));
        }
    }
    Ok(found)
}

/// Returns the runs whose squash commit is still on some branch.
fn runs_in_history(project: &Project) -> Result<HashSet<String>> {
    let commits = project.git().log_grep(&[trailers::RUN], &["--branches", "--remotes"])?;
    Ok(commits
        .iter()
        .flat_map(|(_, message)| trailers::values(message, trailers::RUN))
        .map(str::to_owned)
        .collect())
}

fn prune_runs(project: &Project, dry_run: bool, pruned: &mut Pruned) -> Result<()> {
    // In this order, a run that begins or ends meanwhile is in neither list or in both.
    let found = find_run_files(project)?;
    let runs = Runs::load(project)?;
    let mut in_use: Vec<RunId> = runs.open.into_iter().map(|open| open.run.id).collect();
    in_use.extend(runs.damaged.into_iter().map(|damaged| damaged.id));
    let mut remembered = Vec::new();
    for entry in project.store.ledger_names()?.iter().map(|name| project.store.ledger_entry(name)) {
        if entry.failure.is_some() || entry.worktree.is_some() {
            in_use.extend(entry.last_run);
        } else {
            remembered.extend(entry.last_run);
        }
        remembered.extend(entry.landed_run);
    }
    let mut landed = Vec::new();
    let mut paths = Vec::new();
    for (id, mut stored) in found.into_iter().filter(|(id, _)| !in_use.contains(id)) {
        let run = project.store.finished_run(&id).ok().flatten();
        let written = stored.record.iter().chain(&stored.others).filter_map(|path| files::modified(path));
        let ended = run.as_ref().and_then(Run::ended).or_else(|| written.chain(stored.landed_ref).max());
        if ended.is_none_or(|time| time.age() < RUN_RETENTION) {
            continue;
        }
        if stored.landed_ref.is_some() {
            let is_empty = run.as_ref().and_then(Run::landed).is_some_and(|landed| landed.commit.is_none());
            landed.push((id.clone(), is_empty));
        }
        // `status`, `diff` and `undo` read the record of a task's last run.
        if !remembered.contains(&id) {
            stored.others.extend(stored.record);
        }
        if !stored.others.is_empty() {
            pruned.runs += 1;
        }
        paths.extend(stored.others);
    }
    if !landed.is_empty() {
        // If the squash commit is gone, as after a reset, the landed ref is the only copy of the work.
        let in_history = runs_in_history(project)?;
        landed.retain(|(id, is_empty)| *is_empty || in_history.contains(id.as_str()));
    }
    pruned.landed_refs = landed.len();
    if dry_run {
        return Ok(());
    } else if !landed.is_empty() {
        let deletions: String = landed.iter().map(|(id, _)| format!("delete {LANDED}{id}\n")).collect();
        let _git = journal::lock_git(project)?;
        project.git().run_with_stdin(&["update-ref", "--stdin"], deletions.as_bytes())?;
    }
    paths.iter().try_for_each(|path| files::remove_any(path))
}

/// A landing removes its task's review. This finds those of tasks that were closed, cancelled or deleted by hand.
fn prune_reviews(project: &Project) -> Result<()> {
    let board = Board::load(project)?;
    let tasks = board.list.tasks.iter().filter(|task| !board.phase_of(task).is_over()).map(|task| &task.id);
    let invalid = board.list.invalid.iter().map(|file| &file.id);
    let running = board.runs.open.iter().map(|open| &open.run.task_id);
    project.store.keep_reviews_of(tasks.chain(invalid).chain(running))
}

fn stale_temporary_files(project: &Project) -> Result<BTreeSet<PathBuf>> {
    let is_temp: fn(&str) -> bool = |name| name.starts_with('.') && name.ends_with(files::TEMP_SUFFIX);
    let dirs = [
        (project.store.dir().to_owned(), 4, is_temp),
        // A run's directory is filled under a dot name, and then renamed.
        (project.store.dir().join("runs"), 3, |name| name.strip_prefix('.').and_then(RunId::parse).is_some()),
        (project.tasks.dir().to_owned(), 2, is_temp),
        (project.private_dir()?, 3, is_temp),
        (project.worktrees_dir()?, 1, is_temp),
        (env::alerts_dir()?, 1, is_temp),
        (env::crank_home()?.join("launch"), 1, |_| true),
    ];
    let is_stale = |path: &PathBuf| files::modified(path).is_some_and(|time| time.age() >= TEMP_RETENTION);
    let mut found = BTreeSet::new();
    for (dir, depth, is_temporary) in dirs {
        let entries = walkdir::WalkDir::new(dir).min_depth(1).max_depth(depth).into_iter().flatten();
        let named = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_temporary));
        found.extend(named.map(walkdir::DirEntry::into_path).filter(is_stale));
    }
    Ok(found)
}

pub fn prune(project: &Project, dry_run: bool) -> Result<Pruned> {
    let temporary = stale_temporary_files(project)?;
    let mut pruned = Pruned { temporary_files: temporary.len(), ..Pruned::default() };
    if !dry_run {
        temporary.iter().try_for_each(|path| files::remove_any(path))?;
    }
    prune_runs(project, dry_run, &mut pruned)?;
    if !dry_run {
        prune_reviews(project)?;
    }
    Ok(pruned)
}
