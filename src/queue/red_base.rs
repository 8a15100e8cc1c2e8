//! A base that fails the project's check. While it lasts, workers start no new task, and failed work waits.

use std::{fmt, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::project::Project;
use crate::run::{Run, RunId};
use crate::store::LockName;
use crate::sys::git::{self, Commit};
use crate::sys::{clock::Time, files, text::Fingerprint};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RedBase {
    pub base: String,
    /// The commit that has last failed, and a hash of the check.
    commit: Commit,
    check: Fingerprint,
    pub output: String,
    /// The runner on which it has failed, which is where it is tried again.
    pub runner: Option<String>,
    since: Time,
    tried: Time,
    /// The one run that continues with its attempts, since its task may be the fix.
    fixer: Option<RunId>,
}

impl fmt::Display for RedBase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "the check fails on the base branch `{}`, at commit {}",
            self.base,
            git::short(&self.commit.id)
        )
    }
}

fn path(project: &Project) -> PathBuf {
    project.store.signals_dir().join("red-base")
}

fn hash(config: &Config) -> Fingerprint {
    Fingerprint::of(config.check.as_deref().unwrap_or_default().as_bytes())
}

impl RedBase {
    pub const ALERT: &str = "red-base";

    pub fn read(project: &Project) -> Option<RedBase> {
        files::read_json(&path(project)).ok()?
    }

    pub fn is_about(&self, tree: &str, config: &Config) -> bool {
        self.commit.tree == tree && self.check == hash(config)
    }

    /// Returns when the base is to be checked again: at once if it or the check has changed, and otherwise after a
    /// wait that doubles, since the cause may lie outside the repository.
    pub fn due(&self, project: &Project, config: &Config) -> Time {
        let has_moved =
            !matches!(project.git().moved_ref(&project.base_ref(&self.base), &[&self.commit.id]), Ok(None));
        if has_moved || self.check != hash(config) {
            return Time(0);
        }
        self.tried
            .due_after(self.tried.since(self.since).min(config.limits.remind.0).max(config.limits.poll.0))
    }

    /// Records that `commit` has failed, and raises the alert unless the base was red already.
    pub fn record(
        project: &Project,
        config: &Config,
        base: &str,
        commit: Commit,
        output: &str,
        runner: Option<String>,
    ) -> Result<()> {
        let queue = project.store.lock(LockName::Queue)?;
        let now = Time::now();
        let (since, fixer) = RedBase::read(project).map_or((now, None), |red| (red.since, red.fixer));
        let (base, output) = (base.to_owned(), output.to_owned());
        let red = RedBase { base, commit, check: hash(config), output, runner, since, tried: now, fixer };
        files::write_json(&path(project), &red)?;
        drop(queue);
        let message = format!(
            "Workers have stopped starting tasks, because {red}. Commit a fix, or run a task that fixes it \
             with `crank start`; work then continues automatically.\n{}",
            red.output
        );
        let _ = project.notice_once(RedBase::ALERT, "the check fails on the base branch", &message);
        Ok(())
    }

    /// Returns whether this run may spend its attempts although the base is red. The first to ask may, and any that
    /// began later, which only a person can have started.
    pub fn admits(project: &Project, run: &Run) -> Result<bool> {
        let _queue = project.store.lock(LockName::Queue)?;
        let Some(red) = RedBase::read(project) else { return Ok(false) };
        if let Some(fixer) = &red.fixer {
            return Ok(*fixer == run.id || run.created > red.since);
        }
        files::write_json(&path(project), &RedBase { fixer: Some(run.id.clone()), ..red })?;
        Ok(true)
    }

    /// Forgets that the base is red, and returns whether it was.
    pub fn end(project: &Project) -> Result<bool> {
        if !path(project).exists() {
            return Ok(false);
        }
        project.end_notice(RedBase::ALERT)?;
        let _queue = project.store.lock(LockName::Queue)?;
        files::remove(&path(project))
    }
}
