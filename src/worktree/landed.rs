//! Finds landed work on the base by its trailers, which outlast a rebase and mean the same in every clone.

use anyhow::Result;

use crate::run::{RunId, trailers};
use crate::sys::{git::Git, text};

fn latest(git: &Git, key: &str, value: &str, range: &[&str]) -> Result<Option<String>> {
    let mut found = git.log_grep(&[value], range)?.into_iter();
    Ok(found.find(|(_, message)| trailers::values(message, key).contains(&value)).map(|(commit, _)| commit))
}

/// Returns the run's commit among those that `base` has gained since the commit `from`.
pub fn of_run(git: &Git, run: &RunId, base: &str, from: &str) -> Result<Option<String>> {
    latest(git, trailers::RUN, run.as_str(), &[base, "--not", from])
}

/// Returns the task's latest commit on `base`, whoever has landed it.
pub fn of_task(git: &Git, id: &str, base: &str) -> Result<Option<String>> {
    latest(git, trailers::TASK, text::sanitize_line(id).trim(), &[base])
}
