//! Moving the base, without ever touching what the user has not committed.

use std::time::Duration;

use anyhow::Result;

use super::undo;
use crate::project::Project;
use crate::store::LockName;
use crate::sys::git::{self, FastForward, Git, Worktree, paths::RepoPaths};
use crate::sys::{clock, lock::Lock, text};
use crate::worktree::journal::{self, Action, Journal};

/// A prompt or an editor takes the index for a moment whenever it looks. That is no reason for an alert.
const INDEX_LOCK_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    Done,
    /// The base is no longer where the commit was built on.
    Stale,
    Blocked(String),
}

/// Clears up after a move of the base that was cut short. The caller has just taken the landing lock.
pub fn settle(project: &Project, git: &Git) -> Result<()> {
    Journal::of_base(project).recover_interrupted(git)?;
    // A task file that cannot be reopened yet must not hold up other tasks' landings.
    if let Err(error) = undo::finish(project) {
        let _ =
            project.notice(undo::UNFINISHED_ALERT, "an undo is unfinished", &crate::error::describe(&error));
    }
    Ok(())
}

/// Clears up after killed commands now, and not only at the next landing.
pub fn try_recover(project: &Project, limit: Duration) -> Result<()> {
    if Journal::of_worktrees(project).is_open() {
        drop(journal::lock_git(project)?);
    }
    if (Journal::of_base(project).is_open() || undo::is_unfinished(project))
        && let Some(_landing) = Lock::try_take(&project.store.lock_path(LockName::Landing))?
    {
        settle(project, &project.git().within(limit))?;
    }
    Ok(())
}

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

/// Moves a checkout that is on `branch`, wholly or not at all. If not, says why.
pub fn fast_forward(
    journal: &Journal,
    checkout: &Git,
    branch: &str,
    stride: &CommitRange,
) -> Result<Option<String>> {
    let CommitRange { from, to, ref changed } = *stride;
    if let Some(obstacle) = uncommitted_in_the_way(checkout, changed)? {
        return Ok(Some(obstacle));
    }
    if let Some(index_lock) = RepoPaths::at(checkout.dir()).map(|it| it.git_dir.join("index.lock")) {
        clock::poll_until(INDEX_LOCK_TIMEOUT, || (!index_lock.exists()).then_some(()));
    }
    // As late as can be: git would move whichever branch is checked out by then.
    if checkout.resolve("HEAD")?.as_deref() != Some(from)
        || checkout.current_branch()?.as_deref() != Some(branch)
    {
        return Ok(Some(format!("{} has just left `{branch}`", checkout.dir().display())));
    }
    let forward = FastForward::new(checkout.dir(), branch, from, to, changed);
    let output = journal.run(checkout, Action::Forward(forward.clone()), &forward.args())?;
    Ok((!output.succeeded()).then(|| format!("`{branch}` could not be moved: {}", output.error_text())))
}

/// The worktree that has the base checked out, if one has; or why the base must not move at all.
fn checkout_of(git: &Git, base: &str) -> Result<Result<Option<Worktree>, String>> {
    let mut worktrees = git.worktrees()?;
    if let Some((operation, worktree)) = worktrees.iter().find_map(|it| Some((it.operation_on(base)?, it))) {
        return Ok(Err(format!("`{base}` is being {operation} in {}", worktree.path.display())));
    }
    worktrees.retain(|worktree| worktree.has_checked_out(base) && worktree.path.exists());
    Ok(match worktrees.as_slice() {
        [] => Ok(None),
        [checkout] => match git.in_dir(&checkout.path).unfinished_operation() {
            Some(operation) => Err(format!("a {operation} is unfinished in {}", checkout.path.display())),
            None => Ok(Some(checkout.clone())),
        },
        _ => Err(format!("`{base}` is checked out in more than one worktree")),
    })
}

/// The user's uncommitted files that a change to `paths` would touch, in a sentence.
fn uncommitted_in_the_way(checkout: &Git, paths: &[String]) -> Result<Option<String>> {
    let mut touched = checkout.uncommitted_paths()?;
    touched.retain(|path| paths.contains(path));
    let sentence = || {
        format!(
            "it would overwrite uncommitted changes to {} in {}",
            text::abbreviate_list(&touched),
            checkout.dir().display()
        )
    };
    Ok((!touched.is_empty()).then(sentence))
}

/// What would surely block a move that changes `paths`.
pub fn obstacle(project: &Project, git: &Git, base: &str, paths: &[String]) -> Result<Option<String>> {
    let _git = journal::lock_git(project)?;
    match checkout_of(git, base)? {
        Err(obstacle) => Ok(Some(obstacle)),
        Ok(None) => Ok(None),
        Ok(Some(checkout)) => uncommitted_in_the_way(&git.in_dir(&checkout.path), paths),
    }
}

/// The caller holds the landing lock.
pub fn advance(project: &Project, git: &Git, base: &str, stride: &CommitRange) -> Result<Move> {
    let CommitRange { from, to, .. } = *stride;
    let _git = journal::lock_git(project)?;
    let journal = Journal::of_base(project);
    journal.recover_interrupted(git)?;
    let obstacle = match checkout_of(git, base)? {
        Err(obstacle) => return Ok(Move::Blocked(obstacle)),
        Ok(Some(checkout)) => {
            let _task_files = project.tasks.lock()?;
            fast_forward(&journal, &git.in_dir(&checkout.path), base, stride)?
        }
        Ok(None) => {
            let args = ["update-ref", "-m", "crank: land", &git::branch_ref(base), to, from];
            let output = journal.run(git, Action::MoveBranch { branch: base.to_owned() }, &args)?;
            (!output.succeeded()).then(|| format!("`{base}` could not be moved: {}", output.error_text()))
        }
    };
    // The base itself is the judge: a hook can fail after the move, and the user can switch branch before it.
    let tip = project.require_base(base)?;
    Ok(match obstacle {
        _ if tip == to || git.is_ancestor(to, &tip)? => Move::Done,
        Some(obstacle) if tip == from => Move::Blocked(obstacle),
        _ => Move::Stale,
    })
}
