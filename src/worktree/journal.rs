//! A write-ahead log for git commands that a kill can leave half done.
//!
//! Each is recorded under `intents/` first. Whoever next takes the lock that it ran under waits for its
//! processes, and rolls back what it left.

use std::path::{Path, PathBuf};
use std::{fmt, time::Duration};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{remove, rescue};
use crate::project::Project;
use crate::runner::RunContext;
use crate::store::LockName;
use crate::sys::git::{self, FastForward, Git, paths::RepoPaths, stale_locks};
use crate::sys::{clock::Time, crash, files, lock::Lock, process::Captured, text};

/// File times lag behind the clock by up to this much.
const FILE_TIME_LAG: Duration = Duration::from_millis(20);

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Action {
    AddWorktree { path: PathBuf },
    Forward(FastForward),
    MoveBranch { branch: String },
}

#[derive(Debug, Serialize, Deserialize)]
struct Intent {
    /// The mark on the command's processes.
    mark: String,
    action: Action,
}

/// Marks the error of a recovery that may succeed on a later try.
#[derive(Debug)]
pub struct RecoveryPending;

impl fmt::Display for RecoveryPending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one of crank's git commands was interrupted, and crank cannot clean up after it yet")
    }
}

/// The place for one intent, guarded by one lock.
pub struct Journal<'p> {
    project: &'p Project,
    path: PathBuf,
}

pub fn intent_path(project: &Project, name: &str) -> PathBuf {
    project.store.intents_dir().join(format!("{name}.json"))
}

fn clear_locks(project: &Project, found: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    stale_locks::clear(&project.paths.common_dir, found, &project.store.lock_path(LockName::Sweep))
}

impl<'p> Journal<'p> {
    fn named(project: &'p Project, name: &str) -> Journal<'p> {
        Journal { project, path: intent_path(project, name) }
    }

    /// Guarded by the landing lock.
    pub fn of_base(project: &'p Project) -> Journal<'p> {
        Journal::named(project, "base")
    }

    /// Guarded by the git lock.
    pub fn of_worktrees(project: &'p Project) -> Journal<'p> {
        Journal::named(project, "worktrees")
    }

    /// Guarded by the lock of the task's run.
    pub fn of_task(project: &'p Project, id: &str) -> Journal<'p> {
        Journal::named(project, &format!("task-{}", text::safe_name(id)))
    }

    pub fn is_open(&self) -> bool {
        self.path.exists()
    }

    /// Runs the command that does `action`. If it fails, nothing of it is left.
    pub fn run(&self, git: &Git, action: Action, args: &[&str]) -> Result<Captured> {
        let mark = git.mark().map_or_else(|| format!("{}/git", text::random_name(12)), str::to_owned);
        let git = &git.clone().marked(mark.clone());
        let intent = Intent { mark, action };
        files::write_json(&self.path, &intent)?;
        crash::point("intent");
        let output = git.output(args, b"");
        match output.as_ref().ok().and_then(Captured::code) {
            Some(0) => {}
            // A git that exits by itself frees its locks, so any that are there are someone else's.
            Some(_) => self.roll_back(git, &intent.action).context(RecoveryPending)?,
            None => self.recover_interrupted(git)?,
        }
        files::remove(&self.path)?;
        output
    }

    /// Rolls back the command that was cut short, if there is one.
    pub fn recover_interrupted(&self, git: &Git) -> Result<()> {
        let Some(began) = files::modified(&self.path) else { return Ok(()) };
        // A damaged intent proves nothing, so nothing is rolled back.
        if let Ok(Some(Intent { mark, action })) = files::read_json(&self.path) {
            let git = git.clone().marked(mark.clone());
            let repair = || {
                git::await_marked(&mark)?;
                clear_locks(self.project, stale_locks::made_since(began, self.locks_taken(&git, &action)?))?;
                self.roll_back(&git, &action)
            };
            repair().context(RecoveryPending)?;
        }
        files::remove(&self.path).map(drop)
    }

    /// The locks that `action` takes outside crank's own branches and worktrees.
    fn locks_taken(&self, git: &Git, action: &Action) -> Result<Vec<PathBuf>> {
        let common_dir = &self.project.paths.common_dir;
        let mut taken = stale_locks::of_all_refs(common_dir).to_vec();
        match action {
            Action::AddWorktree { .. } => {}
            Action::MoveBranch { branch } => {
                taken.extend([stale_locks::of_branch(common_dir, branch), common_dir.join("HEAD.lock")]);
            }
            Action::Forward(forward) => {
                taken.push(stale_locks::of_branch(common_dir, &forward.branch));
                // git unlocks the index before it moves the branch.
                let index = forward.is_pending(git)?.then_some("index.lock");
                let names = ["HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock"].into_iter().chain(index);
                if let Some(checkout) = RepoPaths::at(&forward.checkout) {
                    taken.extend(names.map(|name| checkout.git_dir.join(name)));
                }
            }
        }
        Ok(taken)
    }

    fn roll_back(&self, git: &Git, action: &Action) -> Result<()> {
        let common_dir = &self.project.paths.common_dir;
        // The path comes from the store, where an agent can write.
        let is_ours =
            |checkout: &Path| RepoPaths::at(checkout).is_some_and(|it| it.common_dir == *common_dir);
        match action {
            Action::AddWorktree { path } if self.project.is_worktree_place(path) => {
                git::forget_worktree(common_dir, path)
            }
            Action::Forward(forward) if is_ours(&forward.checkout) && forward.is_pending(git)? => {
                forward.roll_back(git)
            }
            _ => Ok(()),
        }
    }
}

/// Locks the repository's list of worktrees, which a half-made one would make unreadable.
pub fn lock_git(project: &Project) -> Result<Lock> {
    let lock = project.store.lock(LockName::Git)?;
    Journal::of_worktrees(project).recover_interrupted(&project.git())?;
    Ok(lock)
}

/// Removes the locks that killed git commands of this run or its agent have left. None of its processes is alive.
pub fn remove_stale_locks(ctx: &RunContext) -> Result<()> {
    let Some(lease) = &ctx.run.worktree else { return Ok(()) };
    let RunContext { project, run, .. } = ctx;
    let common_dir = &project.paths.common_dir;
    let began = Time(run.created.0 - FILE_TIME_LAG.as_millis() as i64);
    let mut found = stale_locks::made_since(began, stale_locks::of_all_refs(common_dir));
    found.push(stale_locks::of_branch(common_dir, &lease.branch));
    found.push(stale_locks::of_branch(common_dir, &remove::landing_branch(&lease.branch)));
    found.push(common_dir.join(rescue::landed_ref(&run.id) + ".lock"));
    found.extend(stale_locks::within(&common_dir.join(run.id.rescue_prefix())));
    if project.is_worktree(&lease.path) {
        found.extend(RepoPaths::at(&lease.path).iter().flat_map(|it| stale_locks::within(&it.git_dir)));
    }
    // A lock that may be held is left. git reports it if it is in the way.
    match clear_locks(project, found) {
        Ok(removed) => {
            for lock in removed {
                run.log(&format!("removed {}, which a killed git left behind", lock.display()));
            }
        }
        Err(error) => ctx.run.log(&format!("{error:#}")),
    }
    Journal::of_task(project, &run.task_id).recover_interrupted(&ctx.repo_git())
}
