//! Runs git through its command line.

mod batch;
mod checkout;
mod diffstat;
mod durability;
mod fast_forward;
mod objects;
pub mod paths;
mod read_only;
mod remote;
mod retry;
mod sparse;
pub mod stale_locks;
mod status;
mod transfer;
pub mod upstream;
mod worktrees;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{process::Command, sync::Arc, time::Duration};

use anyhow::Result;

pub use self::batch::{BlobInfo, Entry, EntryKind, RawChange};
pub use self::diffstat::DiffStat;
pub use self::objects::{Blob, Commit, Merge};
use self::paths::RepoPaths;
pub use self::remote::{PrePush, RefUpdate};
pub use self::status::{Status, Uncommitted};
pub use self::worktrees::{Worktree, forget_worktree};
pub use self::{fast_forward::FastForward, retry::TransientError, sparse::KeptFiles};
use super::process::{self, Captured, Limit, tree::Tree};
use super::{clock, env};
use crate::error::failure;

/// How long a dead owner's git command may take to finish. Killing it half-way would leave more to repair.
const FINISH_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs git in one directory: the top of a worktree, or a git directory.
#[derive(Clone)]
pub struct Git<'a> {
    dir: PathBuf,
    mark: Option<String>,
    limit: Limit<'a>,
    index: Option<PathBuf>,
    env: env::Changes,
    read_only: Option<Arc<read_only::ReadOnly>>,
}

/// Returns `refs/heads/NAME`. Unlike the bare name, it can be mistaken neither for an option nor for a tag.
pub fn branch_ref(name: &str) -> String {
    format!("refs/heads/{name}")
}

/// Whether a text can be an object's id. One from a record, where an agent can write, must not pass for an option.
pub fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Abbreviates an object id for display.
pub fn short(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// Returns git's version line. Fails if git is missing or too old.
pub fn require() -> Result<String> {
    process::require_version("git", "--version", [2, 38])
}

/// Waits for the git commands with this mark to exit, and kills them if they take too long.
pub fn await_marked(mark: &str) -> Result<()> {
    let git = Tree { mark: Some(mark.to_owned()), ..Tree::default() };
    let finished = clock::poll_until(FINISH_TIMEOUT, || git.is_gone().ok().filter(|gone| *gone));
    if finished.is_some() { Ok(()) } else { git.stop() }
}

impl<'a> Git<'a> {
    pub fn at(dir: &Path) -> Git<'a> {
        let limit = clock::FOREVER.into();
        Git { dir: dir.to_owned(), mark: None, limit, index: None, env: Default::default(), read_only: None }
    }

    /// Changes the environment of git and its hooks.
    pub fn with_env(mut self, changes: env::Changes) -> Git<'a> {
        self.env.extend(changes);
        self
    }

    /// Marks its processes as a run's, so that recovery can wait for them.
    pub fn marked(self, mark: String) -> Git<'a> {
        Git { mark: Some(mark), ..self }
    }

    pub fn mark(&self) -> Option<&str> {
        self.mark.as_deref()
    }

    /// Limits each command's time, since a hook or a signing program may never return.
    pub fn within<'b>(self, limit: impl Into<Limit<'b>>) -> Git<'b> {
        let Git { dir, mark, index, env, read_only, .. } = self;
        Git { dir, mark, limit: limit.into(), index, env, read_only }
    }

    /// Stops each command once `give_up` says so, which it is asked several times a second.
    pub fn unless<'b>(self, give_up: &'b dyn Fn() -> bool) -> Git<'b> {
        let time = self.limit.time;
        self.within(Limit { time, give_up })
    }

    /// Returns the same settings for another directory.
    pub fn in_dir(&self, dir: &Path) -> Git<'a> {
        Git { dir: dir.to_owned(), ..self.clone() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Returns a bare command, for output that goes straight to the user's pager.
    pub fn command(&self) -> Command {
        let mut command = process::command("git");
        // The current directory may be in a worktree that has just been removed.
        if std::env::current_dir().is_err() {
            command.current_dir("/");
        }
        command.arg("-C").arg(&self.dir);
        self.env.apply(&mut command);
        // A worktree that has lost its `.git` must not be taken for part of a repository around it.
        if let Some(parent) = self.dir.parent() {
            command.env("GIT_CEILING_DIRECTORIES", parent);
        }
        if let Some(read_only) = &self.read_only {
            read_only.apply(&mut command);
        }
        command
    }

    /// Runs a command whose exit code the caller inspects. A killed git gives a [`TransientError`].
    pub fn output(&self, args: &[&str], input: &[u8]) -> Result<Captured> {
        let once = || match self.capture(args, input)? {
            output if retry::was_killed(&output) => Err(Self::failed(args, &output)),
            output => Ok(output),
        };
        if retry::only_reads(args) { TransientError::retry(once) } else { once() }
    }

    fn capture(&self, args: &[&str], input: &[u8]) -> Result<Captured> {
        let mut command = self.command();
        // Housekeeping would fork a daemon that carries the run's mark; the user's own git does it soon enough.
        command.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]).args(args);
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_EDITOR", "true").env("GIT_OPTIONAL_LOCKS", "0");
        for name in env::TMUX_VARIABLES {
            command.env_remove(name);
        }
        if let Some(mark) = &self.mark {
            command.env(env::MARK, mark);
        }
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }
        process::capture(command, input, self.limit).map_err(|error| require().err().unwrap_or(error))
    }

    pub fn failed(args: &[&str], output: &Captured) -> anyhow::Error {
        retry::classify(
            format!("git {} failed: {}", args.first().unwrap_or(&""), output.error_text()),
            output,
        )
    }

    pub fn run_with_stdin(&self, args: &[&str], input: &[u8]) -> Result<Captured> {
        let output = self.output(args, input)?;
        if output.succeeded() { Ok(output) } else { Err(Self::failed(args, &output)) }
    }

    /// Runs a command that must succeed, and returns its output.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        Ok(self.run_with_stdin(args, b"")?.text())
    }

    /// Runs a command that says no by exit code 1, which gives `None`. Any other failure is an error.
    pub fn run_optional(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.output(args, b"")?;
        match output.code() {
            Some(0) => Ok(Some(output.text())),
            Some(1) => Ok(None),
            _ => Err(Self::failed(args, &output)),
        }
    }

    /// Runs a command that was given `-z`, and splits its output.
    pub fn run_z(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Runs a command that was given `-z --stdin` on these paths, unless there are none.
    pub fn run_on_paths(&self, args: &[&str], paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let input: String = paths.iter().map(|path| format!("{path}\0")).collect();
        self.run_with_stdin(args, input.as_bytes()).map(drop)
    }

    /// Returns the id of the object that `name` refers to, if any.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.run_optional(&["rev-parse", "--quiet", "--verify", "--end-of-options", name])
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        self.resolve(&branch_ref(branch))
    }

    /// Returns the checked-out branch, or `None` if `HEAD` is detached. It usually starts no git.
    pub fn current_branch(&self) -> Result<Option<String>> {
        if let Some(branch) = RepoPaths::at(&self.dir).and_then(|paths| paths.branch_from_files()) {
            return Ok(Some(branch));
        }
        let head = self.run_optional(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// Returns the tips of the ref `name` and of the branches that start with `start`, which holds no slash, by their full names.
    pub fn tips_of(&self, name: &str, start: &str) -> Result<BTreeMap<String, String>> {
        let pattern = branch_ref(start) + "*";
        let args =
            ["for-each-ref", "--format=%(refname) %(objectname)", name, &pattern, &format!("{pattern}/**")];
        let listed = self.run(&args)?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, tip)| (name.to_owned(), tip.to_owned()))
            .collect())
    }

    pub fn is_ancestor(&self, ancestor: &str, of: &str) -> Result<bool> {
        Ok(self.run_optional(&["merge-base", "--is-ancestor", "--end-of-options", ancestor, of])?.is_some())
    }

    /// Returns whether `tip` contains a `commit` from crank's records, which git may have pruned since.
    pub fn contains(&self, tip: &str, commit: &str) -> Result<bool> {
        if tip == commit {
            return Ok(true);
        }
        match self.is_ancestor(commit, tip) {
            Err(_) if self.resolve(&format!("{commit}^{{commit}}"))?.is_none() => Ok(false),
            result => result,
        }
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.run_optional(&["merge-base", "--end-of-options", one, other])
    }

    pub fn set_ref(&self, name: &str, commit: &str) -> Result<()> {
        self.run(&["update-ref", "--end-of-options", name, commit]).map(drop)
    }

    /// Fails if git lacks the name or the address that it needs to commit.
    pub fn require_identity(&self) -> Result<()> {
        if self.output(&["var", "GIT_COMMITTER_IDENT"], b"")?.succeeded() {
            return Ok(());
        }
        let hint = "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`";
        Err(failure("git does not know who you are, so crank could not commit", hint))
    }
}
