//! Fast-forwarding a checkout, wholly or not at all, and never over uncommitted changes.

use std::time::Duration;

use anyhow::Result;

use super::journal::{Action, Journal};
use crate::sys::git::{FastForward, Git, KeptFiles, paths::RepoPaths};
use crate::sys::{clock, process::Captured, text};
use crate::task::FOLDER_NAME;

/// A shell prompt or an editor often locks the index for a moment, which is no reason for an alert.
const INDEX_LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Why a branch cannot be moved just now, in a sentence.
#[derive(Debug, PartialEq, Eq)]
pub struct Obstacle(pub String);

/// From one commit to a descendant of it.
pub struct CommitRange<'a> {
    pub from: &'a str,
    pub to: &'a str,
    /// At least the paths in which they differ.
    pub changed: Vec<String>,
}

impl<'a> CommitRange<'a> {
    pub fn between(git: &Git, from: &'a str, to: &'a str) -> Result<CommitRange<'a>> {
        Ok(CommitRange { from, to, changed: git.changed_paths(from, to)? })
    }
}

/// Moves a checkout that is on `branch`.
pub fn fast_forward(
    journal: &Journal,
    checkout: &Git,
    branch: &str,
    range: &CommitRange,
) -> Result<Result<(), Obstacle>> {
    if let Some(obstacle) = uncommitted_in_the_way(checkout, &range.changed)? {
        return Ok(Err(obstacle));
    }
    if let Some(index_lock) = RepoPaths::at(checkout.dir()).map(|it| it.git_dir.join("index.lock")) {
        clock::poll_until(INDEX_LOCK_TIMEOUT, || (!index_lock.exists()).then_some(()));
    }
    let kept = KeptFiles::find(checkout, FOLDER_NAME)?;
    // This is checked as late as possible, since git moves whichever branch is checked out.
    if checkout.resolve("HEAD")?.as_deref() != Some(range.from)
        || checkout.current_branch()?.as_deref() != Some(branch)
    {
        return Ok(Err(Obstacle(format!(
            "{} has just switched away from `{branch}`",
            checkout.dir().display()
        ))));
    }
    let forward = FastForward::new(checkout.dir(), branch, range.from, range.to, &range.changed);
    let run = |args: &[&str]| {
        journal.run(checkout, Action::Forward(forward.clone()), args).map(|output| outcome(branch, &output))
    };
    let Some(kept) = kept else { return run(&forward.args()) };
    // In this sparse checkout, git would remove the tasks and the config.
    for args in kept.marking_commands() {
        if let Err(obstacle) = run(&args)? {
            return Ok(Err(obstacle));
        }
    }
    let moved = run(&[&KeptFiles::OPTIONS[..], &forward.args()].concat())?;
    kept.update(checkout, if moved.is_ok() { &range.changed } else { &[] })?;
    Ok(moved)
}

/// Reads the result of the git command that was to move `branch`.
pub fn outcome(branch: &str, output: &Captured) -> Result<(), Obstacle> {
    if output.succeeded() {
        return Ok(());
    }
    Err(Obstacle(format!("`{branch}` could not be updated: {}", output.error_text())))
}

/// Names the uncommitted files that a change to `paths` would touch.
pub fn uncommitted_in_the_way(checkout: &Git, paths: &[String]) -> Result<Option<Obstacle>> {
    let mut touched = checkout.uncommitted_paths()?;
    touched.retain(|path| paths.contains(path));
    if touched.is_empty() {
        return Ok(None);
    }
    let touched = text::abbreviate_list(&touched);
    Ok(Some(Obstacle(format!(
        "it would overwrite uncommitted changes to {touched} in {}",
        checkout.dir().display()
    ))))
}
