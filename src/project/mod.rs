//! One repository as crank sees it: its main checkout, its tasks and its store.

mod branch_trust;
mod copied;
mod disk;
mod local_config;
mod notices;
mod registry;
mod uncommitted;
mod unread;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::branch_trust::{BranchTrust, Untrusted};
pub use self::{
    copied::copied_paths,
    disk::LowDisk,
    uncommitted::UncommittedFile,
    unread::{Search, UnreadFolder},
};
use crate::alert::{Alert, Alerts, Call, Cause, Kind};
use crate::config::Config;
use crate::error::failure;
use crate::run::RunId;
use crate::store::{LockName, RepoInfo, Store};
use crate::sys::git::{self, Commit, Git, paths::RepoPaths};
use crate::sys::{env, files, process, text, waker::Waker};
use crate::task::{Folder, NewTask};

#[derive(Clone, Debug)]
pub struct Project {
    /// Where the command was given.
    pub paths: RepoPaths,
    /// The checkout whose `.crank/` holds the tasks.
    pub home: PathBuf,
    pub store: Store,
    pub tasks: Folder,
    /// The directory in which the command was given.
    start_dir: PathBuf,
    /// That of its git directory when it was found.
    identity: Option<u64>,
}

/// While it lasts, the task files may be those of an old commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a {0} is unfinished in your checkout")]
pub struct UnfinishedOperation(&'static str);

/// Returns the ref into which the remote's `base` is fetched, with `sync` on.
pub fn shared_base_ref(base: &str) -> String {
    format!("refs/crank/team/heads/{base}")
}

impl Project {
    /// Finds the repository around `dir`, without starting git.
    pub fn find(dir: &Path) -> Result<Project> {
        let paths = RepoPaths::around(dir)?;
        let store = Store::open(paths.common_dir.join("crank"))?;
        let is_ours =
            |home: &PathBuf| RepoPaths::at(home).is_some_and(|it| it.common_dir == paths.common_dir);
        let recorded = store.repo_info()?.home.filter(is_ours);
        let here = || if paths.has_worktree() { paths.top.clone() } else { None };
        let home = recorded.or_else(|| paths.main_worktree()).or_else(here).ok_or_else(|| {
            failure(
                "this is a bare repository, and crank needs a checkout for its tasks",
                "run `crank init` in one of its worktrees",
            )
        })?;
        Ok(Project { start_dir: dir.to_owned(), ..Project::with_home(paths, store, home) })
    }

    pub fn with_home(paths: RepoPaths, store: Store, home: PathBuf) -> Project {
        let tasks =
            Folder::new(&home, store.lock_path(LockName::TaskFile)).cached_in(store.dir().join("cache"));
        files::never_create(&paths.common_dir, &paths.common_dir.join("HEAD"));
        files::never_create(&home, &home);
        let identity = files::identity(&paths.common_dir);
        Project { start_dir: home.clone(), paths, home, store, tasks, identity }
    }

    /// Fails if the repository is no longer where it was found.
    pub fn require_present(&self) -> Result<()> {
        let is_whole = [&self.home, self.store.dir()].iter().all(|dir| files::lost_anchor(dir).is_none());
        if is_whole && files::identity(&self.paths.common_dir) == self.identity {
            return Ok(());
        }
        let message = format!("the repository {} was moved or deleted", self.home.display());
        Err(failure(message, "start workers in its new location; they will continue its tasks"))
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(self.tasks.dir())
    }

    /// Has the user write a task in their editor, starting from the config's defaults.
    pub fn create_task_in_editor(&self) -> Result<Option<String>> {
        let supervision = self.config().unwrap_or_default().supervision;
        self.tasks.create_in_editor(None, &NewTask { supervision, ..NewTask::default() })
    }

    pub fn git(&self) -> Git<'static> {
        Git::at(&self.home)
    }

    /// Returns the git command, such as a rebase, that is unfinished in the main checkout.
    pub fn unfinished_operation(&self) -> Option<UnfinishedOperation> {
        self.git().unfinished_operation().map(UnfinishedOperation)
    }

    pub fn name(&self) -> String {
        self.home.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Names this repository's directories under `$CRANK_HOME`.
    pub fn key(&self) -> String {
        format!("{}-{}", text::slug(&self.name()), self.paths.fingerprint())
    }

    pub fn worktrees_dir(&self) -> Result<PathBuf> {
        Ok(env::crank_home()?.join("worktrees").join(self.key()))
    }

    /// Whether `path` is a linked worktree of this repository. git is never run in anything else.
    pub fn is_worktree(&self, path: &Path) -> bool {
        RepoPaths::at(path)
            .is_some_and(|it| it.common_dir == self.paths.common_dir && it.git_dir != it.common_dir)
    }

    /// Whether crank could have put a worktree at `path`, which comes from the store, where an agent can write.
    pub fn is_worktree_place(&self, path: &Path) -> bool {
        path.ancestors().nth(2).is_some_and(|dir| dir.ends_with("worktrees"))
            && !path.starts_with(&self.paths.common_dir)
            && !self.home.starts_with(path)
    }

    /// Starts `crank tick --due` in a process of its own.
    pub fn spawn_tick(&self) -> Result<()> {
        let mut command = process::command(env::binary("crank"));
        command.current_dir(&self.home).args(["tick", "--due"]);
        process::detach(command)
    }

    /// The directory for what gets executed or obeyed. Unlike the store, it is out of a sandboxed agent's reach.
    pub fn private_dir(&self) -> Result<PathBuf> {
        Ok(env::crank_home()?.join("repos").join(self.key()))
    }

    /// The directory for a run's copy of its task, its prompts and its agent's settings.
    pub fn private_run_dir(&self, run: &RunId) -> Result<PathBuf> {
        Ok(self.private_dir()?.join("runs").join(run.as_str()))
    }

    /// The branch that work lands on: the config's, else the one that the main checkout is on.
    pub fn base(&self, config: &Config) -> Result<String> {
        if let Some(base) = &config.base {
            return Ok(base.clone());
        }
        self.git().current_branch()?.ok_or_else(|| {
            failure(
                "HEAD is detached, so it is unclear where work should land",
                "set `base` in .crank/config.toml",
            )
        })
    }

    /// Whether work starts from the remote's `base` and lands there, as it does with `sync` on.
    pub fn is_shared(&self, base: &str) -> bool {
        self.store.shared_base().is_some_and(|shared| shared == base)
    }

    /// Returns the ref that work starts from and is merged with: the local branch, or the remote's as last fetched.
    pub fn base_ref(&self, base: &str) -> String {
        if self.is_shared(base) { shared_base_ref(base) } else { git::branch_ref(base) }
    }

    /// Returns the base as a person would type it, which with `sync` on is the remote's.
    pub fn base_name(&self, base: &str) -> String {
        self.store.shared().filter(|it| it.base == base).map_or_else(|| base.to_owned(), |it| it.upstream())
    }

    pub fn base_tip(&self, base: &str) -> Result<Option<String>> {
        self.git().resolve(&self.base_ref(base))
    }

    /// Fails unless there is a commit on `base` to start from.
    pub fn require_base(&self, base: &str) -> Result<String> {
        match self.base_tip(base)? {
            Some(tip) => Ok(tip),
            None if self.is_shared(base) => {
                Err(failure(format!("`{base}` has not been fetched from the remote"), "run `crank tick`"))
            }
            None => self.require_local_base(base),
        }
    }

    /// Like [`Project::require_base`], for the local branch even with `sync` on.
    pub fn require_local_base(&self, base: &str) -> Result<String> {
        if let Some(tip) = self.git().branch_tip(base)? {
            return Ok(tip);
        }
        Err(if self.git().run(&["for-each-ref", "--count=1", "refs/heads"])?.is_empty() {
            failure("this repository has no commits yet", format!("make a first commit on `{base}`"))
        } else {
            failure(format!("the base branch `{base}` does not exist"), "set `base` in .crank/config.toml")
        })
    }

    /// Like [`Project::require_base`], with the commit's tree.
    pub fn base_commit(&self, base: &str) -> Result<Commit> {
        self.git()
            .commit(&self.base_ref(base))
            .map_err(|error| self.require_base(base).err().unwrap_or(error))
    }

    pub fn record_base(&self, base: &str) -> Result<()> {
        // Only a `.git` directory leads every worktree back to the main one.
        let is_implied = self.paths.common_dir == self.home.join(".git");
        let info = RepoInfo { home: (!is_implied).then(|| self.home.clone()), base: Some(base.to_owned()) };
        if self.store.repo_info()? == info { Ok(()) } else { self.store.set_repo_info(&info) }
    }

    /// Wakes `waker` when a task file, the config or a run changes.
    pub fn watch(&self, waker: &mut Waker) {
        waker.watch(self.tasks.dir());
        waker.watch(&self.store.signals_dir());
        if self.tasks.archive_dir().exists() {
            waker.watch(&self.tasks.archive_dir());
        }
    }

    /// Raises an alert that is not about a task.
    pub fn notice(&self, cause: &str, title: &str, message: &str) -> Result<()> {
        Alerts::open()?.raise(
            &Alert::new(Some(&self.home), Cause::Other(cause), Kind::Notice, title, message),
            Call::Quiet,
        )
    }

    pub fn clear_alert(&self, cause: Cause) -> Result<()> {
        Alerts::open()?.clear(&self.home, cause)
    }
}
