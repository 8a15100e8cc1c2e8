//! Keeps crank from running what someone else's branch brings, just because it is checked out.
//!
//! While the main checkout is off the recorded base, the task files and config that its commits add or
//! change are untrusted, and nothing acts on them unasked.
//!
//! A switch takes the index lock, writes the files, replaces the index, and only then moves HEAD. A worker
//! wakes at the first file, so reading HEAD is not enough: each of those stages is detected.

use std::{collections::HashSet, fmt, path::PathBuf, sync::OnceLock, time::Duration};

use anyhow::Result;

use super::Project;
use crate::config;
use crate::sys::clock::{self, Time};
use crate::sys::files;
use crate::sys::git::{Git, paths::RepoPaths};
use crate::task::FOLDER_NAME;

/// How long after a new index git may still be about to move HEAD.
const HEAD_LAG: Duration = Duration::from_secs(1);
/// Why crank does not act on the config or on a task's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Untrusted {
    Config {
        base: String,
    },
    TaskFile {
        base: String,
    },
    /// This passes when git is done, which no file in `.crank/` announces.
    Rewriting,
    /// What the branch changes could not be read.
    Unknown(String),
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let fix =
            |base| format!("switch back to `{base}`, or make this branch the `base` and run `crank init`");
        match self {
            Untrusted::Config { base } => {
                write!(f, "the checked-out branch changes crank's config; {}", fix(base))
            }
            Untrusted::TaskFile { base } => {
                write!(f, "the checked-out branch adds or changes its task file; {}", fix(base))
            }
            Untrusted::Rewriting => f.write_str("git is updating the checkout (index.lock exists)"),
            Untrusted::Unknown(cause) => f.write_str(cause),
        }
    }
}

/// Load this before reading the config and the tasks, and query it afterwards.
#[derive(Default)]
pub struct BranchTrust {
    /// `None` where no base is on record.
    checkout: Option<Checkout>,
    before: BranchChanges,
    /// `Err` says why it could not be read.
    after: OnceLock<Result<BranchChanges, String>>,
}

struct Checkout {
    home: PathBuf,
    git_dir: PathBuf,
    base: String,
}

/// What the checked-out branch changes. Names are in lower case, since macOS ignores case.
#[derive(Clone, Default)]
struct BranchChanges {
    /// When the index and HEAD had last been written.
    stamp: [Option<Time>; 2],
    tasks: HashSet<String>,
    config: bool,
    /// When git took the index lock, if it holds that.
    locked_since: Option<Time>,
}

fn tasks_pathspec() -> String {
    format!(":(icase){FOLDER_NAME}")
}

impl Checkout {
    fn stamp(&self) -> [Option<Time>; 2] {
        let written = |name| files::modified(&self.git_dir.join(name));
        [written("index"), written("HEAD").max(written("logs/HEAD"))]
    }

    /// Waits a moment if files were staged just now, since that may be a switch whose HEAD is about to move.
    fn wait_for_head(&self) -> Result<()> {
        let head_is_behind =
            || matches!(self.stamp(), [Some(index), head] if Some(index) > head && index.age() < HEAD_LAG);
        let staged = ["diff-index", "--cached", "--quiet", "HEAD", "--", &tasks_pathspec()];
        if head_is_behind() && Git::at(&self.home).output(&staged, b"")?.code() == Some(1) {
            clock::poll_until(HEAD_LAG, || (!head_is_behind()).then_some(()));
        }
        Ok(())
    }

    /// Reads the changes. It starts no git while the base is checked out, or if nothing has changed since `earlier`.
    fn changes(&self, earlier: Option<&BranchChanges>) -> Result<BranchChanges> {
        let locked_since = files::created_at(&self.git_dir.join("index.lock"));
        if let Some(earlier) = earlier.filter(|earlier| earlier.stamp == self.stamp()) {
            return Ok(BranchChanges { locked_since, ..earlier.clone() });
        }
        self.wait_for_head()?;
        let mut changes = BranchChanges { stamp: self.stamp(), locked_since, ..BranchChanges::default() };
        for path in self.changed_by_branch()?.iter().map(|path| path.to_lowercase()) {
            match path.split('/').collect::<Vec<_>>()[1..] {
                [] | [config::FILE_NAME | config::LOCAL_FILE_NAME] | ["prompts", ..] => changes.config = true,
                [name] => changes.tasks.extend(name.strip_suffix(".md").map(str::to_owned)),
                _ => {}
            }
        }
        Ok(changes)
    }

    fn changed_by_branch(&self) -> Result<Vec<String>> {
        let git = Git::at(&self.home);
        if git.current_branch()?.as_ref() == Some(&self.base) {
            return Ok(Vec::new());
        }
        let Some(head) = git.resolve("HEAD")? else { return Ok(Vec::new()) };
        let dir = tasks_pathspec();
        if let Some(base) = git.branch_tip(&self.base)?
            && let Some(fork) = git.merge_base(&base, &head)?
        {
            return git.run_z(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--no-renames",
                &fork,
                &head,
                "--",
                &dir,
            ]);
        }
        git.run_z(&["ls-files", "-z", "--", &dir])
    }

    /// Judges the config, and the file of the task `id` if that is given.
    fn blocker(&self, changes: &BranchChanges, id: Option<&str>) -> Option<Untrusted> {
        let is_being_written = |name: &str| {
            let changed = || files::changed(&self.home.join(FOLDER_NAME).join(name));
            changes.locked_since.is_some_and(|since| changed().is_some_and(|changed| changed >= since))
        };
        if changes.config {
            return Some(Untrusted::Config { base: self.base.clone() });
        }
        if id.is_some_and(|id| !changes.tasks.is_empty() && changes.tasks.contains(&id.to_lowercase())) {
            return Some(Untrusted::TaskFile { base: self.base.clone() });
        }
        let own_file = id.map(|id| format!("{id}.md"));
        let config = [config::FILE_NAME, config::LOCAL_FILE_NAME, "prompts"];
        let mut names = config.into_iter().chain(own_file.as_deref());
        names.any(is_being_written).then_some(Untrusted::Rewriting)
    }
}

impl BranchTrust {
    pub fn load(project: &Project) -> Result<BranchTrust> {
        let (Some(base), Some(paths)) = (project.store.repo_info()?.base, RepoPaths::at(&project.home))
        else {
            return Ok(BranchTrust::default());
        };
        let checkout = Checkout { home: project.home.clone(), git_dir: paths.git_dir, base };
        Ok(BranchTrust { before: checkout.changes(None)?, checkout: Some(checkout), after: OnceLock::new() })
    }

    /// Returns why nothing at all is claimed, if that is so.
    pub fn config_blocker(&self) -> Option<Untrusted> {
        self.blocker(&OnceLock::new(), None)
    }

    /// Returns why this task is not claimed, if that is so.
    pub fn task_blocker(&self, id: &str) -> Option<Untrusted> {
        self.blocker(&self.after, Some(id))
    }

    fn blocker(
        &self,
        after: &OnceLock<Result<BranchChanges, String>>,
        id: Option<&str>,
    ) -> Option<Untrusted> {
        let checkout = self.checkout.as_ref()?;
        checkout.blocker(&self.before, id).or_else(|| {
            match after
                .get_or_init(|| checkout.changes(Some(&self.before)).map_err(|error| format!("{error:#}")))
            {
                Ok(after) => checkout.blocker(after, id),
                Err(cause) => Some(Untrusted::Unknown(cause.clone())),
            }
        })
    }
}
