//! Keeps one tree's check from deciding another's, when a worktree holds several trees in turn.

use std::{collections::HashSet, path::Path, time::Duration};

use anyhow::Result;

use super::{kept, tool_output};
use crate::runner::RunContext;
use crate::sys::clock::{self, Time};
use crate::sys::{files, git::Git};
use crate::task::FOLDER_NAME;

/// File times lag behind the clock by less than this.
const FILE_TIME_LAG: i64 = 20;

/// Like `git reset --hard`, but it rewrites no file within the second in which that was last written. Python and
/// other tools know a source file by its size and that second, and would run the old text from their cache.
pub(super) fn switch_to(git: &Git, commit: &str) -> Result<()> {
    let tasks = format!(":(exclude){FOLDER_NAME}");
    let rewritten =
        git.run_z(&["diff-index", "-z", "--name-only", "--diff-filter=M", commit, "--", &tasks])?;
    let second = |time: Time| time.0.div_euclid(1000);
    let now = || second(Time(Time::now().0 - FILE_TIME_LAG));
    if let Some(last) = rewritten.iter().filter_map(|path| files::modified(&git.dir().join(path))).max() {
        clock::poll_until(Duration::from_millis(1100), || (now() > second(last)).then_some(()));
    }
    git.reset_hard(commit)
}

/// What git ignored before a check of other work than the task's own.
pub struct Ignored(HashSet<String>);

impl Ignored {
    pub fn now(ctx: &RunContext) -> Result<Ignored> {
        Ok(Ignored(ctx.git()?.status_with_ignored()?.ignored.into_iter().collect()))
    }

    /// Removes what has come since. It may be built from work that never lands.
    /// What the check has changed inside an ignored directory that was there before is left to the build tool.
    pub fn remove_newer(self, ctx: &RunContext) -> Result<()> {
        let git = ctx.git()?;
        for entry in git.status_with_ignored()?.ignored.iter().filter(|entry| !self.0.contains(*entry)) {
            let path = entry.trim_end_matches('/');
            // Another tree can make git list the same files by their directory, or one by one.
            let has_older = self
                .0
                .iter()
                .any(|older| Path::new(older).starts_with(path) || Path::new(path).starts_with(older));
            if !(has_older || tool_output::is_installation(entry) || kept::is_kept(&ctx.config.keep, path)) {
                files::remove_any(&git.dir().join(path))?;
            }
        }
        Ok(())
    }
}
