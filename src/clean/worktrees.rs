//! Removes the worktrees and branches that runs have left behind, where that is safe.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::Options;
use crate::alert::Cause;
use crate::error;
use crate::project::Project;
use crate::queue::{Board, LockedBoard};
use crate::run::{Lease, RunId, WorktreeState};
use crate::runner::sidecar;
use crate::store::LockName;
use crate::sys::git::{self, Git};
use crate::sys::{lock::Lock, process, text};
use crate::worktree::journal::{self, Journal};
use crate::worktree::{byproducts, lease, pool::Idle, remove, rescue};

const IN_USE: &str = "crank is using it";

/// One of crank's worktrees, and whether it was removed.
#[derive(Debug, Default, Serialize)]
pub struct Leftover {
    pub task_id: String,
    pub path: PathBuf,
    pub branch: Option<String>,
    pub removed: bool,
    /// Why it is kept.
    pub reason: Option<String>,
    /// Whether `--force` would remove it.
    pub needs_force: bool,
    /// The rescue refs that now hold its work.
    pub saved: Vec<String>,
}

pub fn clean(project: &Project, options: Options) -> Result<Vec<Leftover>> {
    let board = Board::load(project)?;
    let mut found =
        if project.store.exists() { lease::holders(project, &board.runs)? } else { BTreeMap::new() };
    if let Some(id) = options.task {
        found.retain(|_, name| *name == text::safe_name(id));
        if found.is_empty() {
            board.require(id)?;
        }
    }
    let known_ids = board.list.tasks.iter().map(|task| task.id.as_str());
    let known_ids: Vec<&str> = known_ids.chain(board.runs.open.iter().map(|it| &*it.run.task_id)).collect();
    let clean_one = |(path, name): (PathBuf, String)| {
        let id = known_ids.iter().find(|id| text::safe_name(id) == name).map_or(&*name, |id| id);
        let mut leftover = Leftover { task_id: id.to_owned(), path, ..Leftover::default() };
        let kept = git::TransientError::retry(|| leftover.remove_if_safe(project, options));
        leftover.reason = kept.unwrap_or_else(|error| Some(error::describe(&error)));
        leftover.removed = leftover.reason.is_none();
        leftover
    };
    Ok(found.into_iter().map(clean_one).collect())
}

/// Takes the lock that keeps the task's runs out of its worktrees, or returns why it cannot.
fn lock_out_runs(project: &Project, id: &str) -> Result<Result<Lock, String>> {
    let board = LockedBoard::lock(project)?;
    let quoted = text::quoted(id);
    Ok(match (board.runs.of(id), board.runs.damage_of(id)) {
        (Some(open), _) => Err(format!("its task {}", open.run.state().predicate())),
        (None, Some(_)) => {
            Err(format!("the record of its run is damaged; run `crank why {quoted}` to see how to recover"))
        }
        (None, None) => project.store.try_run_lock(id)?.ok_or_else(|| IN_USE.to_owned()),
    })
}

impl Leftover {
    /// Removes the worktree and its branch, or returns why they are kept.
    fn remove_if_safe(&mut self, project: &Project, options: Options) -> Result<Option<String>> {
        if let Some(idle) = Idle::of(&self.path) {
            return self.remove_idle(project, options, &idle);
        }
        let git = project.git();
        let locked = lock_out_runs(project, &self.task_id)?;
        let history = project.store.ledger_entry(&self.task_id);
        let lease = history.worktree.filter(|lease| lease.path == self.path);
        let candidates = lease::possible_branches(&self.path);
        let mut tip = None;
        for branch in lease.as_ref().map_or(candidates.to_vec(), |it| vec![it.branch.clone()]) {
            tip = git.branch_tip(&branch)?;
            if tip.is_some() {
                self.branch = Some(branch);
                break;
            }
        }
        let _run = match locked {
            Ok(lock) => lock,
            Err(reason) => return Ok(Some(reason)),
        };
        let kept = self.save_and_remove(project, options, lease, history.last_run, tip)?;
        if kept.is_none() && !options.dry_run {
            Journal::of_task(project, &self.task_id).recover_interrupted(&project.git())?;
        }
        Ok(kept)
    }

    /// Removes a worktree from the pool. No task's lock guards it, so it is claimed as a worker would.
    fn remove_idle(&mut self, project: &Project, options: Options, idle: &Idle) -> Result<Option<String>> {
        if project.store.is_unfinished(&idle.run) || !(options.dry_run || Idle::claim(&self.path)?) {
            return Ok(Some(IN_USE.to_owned()));
        }
        let result = self.save_and_remove(project, options, None, None, None);
        if !options.dry_run && self.path.exists() {
            idle.mark(&self.path)?;
        }
        result
    }

    /// `tip` is that of its branch.
    fn save_and_remove(
        &mut self,
        project: &Project,
        options: Options,
        lease: Option<Lease>,
        last_run: Option<RunId>,
        tip: Option<String>,
    ) -> Result<Option<String>> {
        let git = project.git();
        let is_half_made = lease.as_ref().is_some_and(|it| it.state == WorktreeState::Planned)
            && !project.is_worktree(&self.path);
        let worktree = (self.path.symlink_metadata().is_ok() && !is_half_made)
            .then(|| sidecar::git_in(&git, &self.path));
        if let Some(worktree) = &worktree {
            remove::require_removable(project, worktree)?;
            byproducts::reveal_edits(worktree)?;
        }
        let base = lease.as_ref().map(|it| it.base.clone()).or(project.store.repo_info()?.base);
        let safe_in = [git::branch_ref(&base.unwrap_or_default()), "--glob=refs/crank".to_owned()];
        let listed = journal::lock_git(project).and_then(|_git| git.worktrees_and_heads())?;
        let head = listed.into_iter().find(|(it, _)| it.path == self.path).and_then(|(_, head)| head);
        let commits: Vec<&str> = head.iter().chain(&tip).map(String::as_str).collect();
        let blockers = self.blockers(worktree.as_ref(), count_outside(&git, &commits, &safe_in)?)?;
        if !blockers.is_empty() && !options.force {
            self.needs_force = true;
            return Ok(Some(blockers.join("; ")));
        } else if options.dry_run {
            return Ok(None);
        }
        let run = match last_run {
            Some(run) if lease.is_some() => run,
            _ => RunId::new(&self.task_id),
        };
        let snapshot = if let Some(worktree) = &worktree { Some(rescue::snapshot(worktree)?) } else { head };
        for (what, commit) in [("worktree", &snapshot), ("branch", &tip)] {
            if let Some(commit) = commit
                && count_outside(&git, &[commit], &safe_in)? > 0
            {
                self.saved.push(rescue::keep(&git, &run, what, commit)?);
            }
        }
        let git_lock = journal::lock_git(project)?;
        // A worker may have taken it from the pool, or made it, since it was listed.
        if lease.is_none() && lease::holder_of(&self.path) != text::safe_name(&self.task_id) {
            return Ok(Some(IN_USE.to_owned()));
        }
        self.remove(project, git_lock, tip.as_deref())?;
        Ok(None)
    }

    /// Returns what removing it would lose or disturb.
    fn blockers(&self, worktree: Option<&Git>, own_commits: usize) -> Result<Vec<String>> {
        let mut blockers = Vec::new();
        let uncommitted = if let Some(git) = worktree { git.uncommitted_paths()? } else { Vec::new() };
        if !uncommitted.is_empty() {
            blockers.push(format!("uncommitted changes to {}", text::abbreviate_list(&uncommitted)));
        }
        if own_commits > 0 {
            blockers.push(format!("{} not on the base branch", text::pluralize(own_commits, "commit")));
        }
        if let Some(pid) = process::occupant(&self.path)? {
            blockers.push(format!("process {pid} is using it"));
        }
        Ok(blockers)
    }

    fn remove(&self, project: &Project, git_lock: Lock, tip: Option<&str>) -> Result<()> {
        remove::delete_worktree(project, &self.path)?;
        if let Some((branch, tip)) = self.branch.as_ref().zip(tip) {
            remove::delete_branch(&project.git(), branch, tip, None)?;
        }
        drop(git_lock);
        let _queue = project.store.lock(LockName::Queue)?;
        if project.store.ledger_entry(&self.task_id).worktree.is_some_and(|it| it.path == self.path) {
            project.store.update_ledger(&self.task_id, |entry| entry.worktree = None)?;
        }
        project.clear_alert(Cause::Other(&remove::kept_alert(&self.task_id)))
    }
}

/// Counts those of `commits` and their ancestors that cannot be reached from `safe_in`.
fn count_outside(git: &Git, commits: &[&str], safe_in: &[String]) -> Result<usize> {
    if commits.is_empty() {
        return Ok(0);
    }
    // A base that no longer exists keeps nothing safe.
    let mut args = [&["rev-list", "--count", "--ignore-missing"], commits, &["--not"]].concat();
    args.extend(safe_in.iter().map(String::as_str).chain(["--"]));
    Ok(git.run(&args)?.parse()?)
}
