//! Moving the base, without ever touching what the user has not committed.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::lock::LandingLock;
use crate::project::Project;
use crate::sys::git::{self, Git, Worktree};
use crate::worktree::fast_forward::{self, CommitRange, Obstacle};
use crate::worktree::journal::{self, Action, Journal};

/// How often the base may move under an undo before that gives up.
pub const MAX_ROUNDS: usize = 10;

/// A move that is asked to stop gets this long to end by itself, which spares a healthy one the roll-back.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    Done,
    /// The base is no longer where the commit was built on.
    Stale,
    Blocked(String),
    /// The push was refused, and would be again.
    Refused(String),
}

/// Returns the worktree that has the base checked out, if one has, or why the base must not move at all.
fn checkout_of(git: &Git, base: &str) -> Result<Result<Option<Worktree>, Obstacle>> {
    let blocked = |why| Ok(Err(Obstacle(why)));
    let mut worktrees = git.worktrees()?;
    if let Some((operation, worktree)) = worktrees.iter().find_map(|it| Some((it.operation_on(base)?, it))) {
        return blocked(format!("`{base}` is being {operation} in {}", worktree.path.display()));
    }
    worktrees.retain(|worktree| worktree.has_checked_out(base) && worktree.path.exists());
    match worktrees.as_slice() {
        [] => Ok(Ok(None)),
        [checkout] => match git.in_dir(&checkout.path).unfinished_operation() {
            Some(operation) => blocked(format!("a {operation} is unfinished in {}", checkout.path.display())),
            None => Ok(Ok(Some(checkout.clone()))),
        },
        _ => blocked(format!("`{base}` is checked out in more than one worktree")),
    }
}

/// Returns what would surely block a move that changes `paths`.
pub fn obstacle(project: &Project, git: &Git, base: &str, paths: &[String]) -> Result<Option<Obstacle>> {
    let _git = journal::lock_git(project)?;
    match checkout_of(git, base)? {
        Err(obstacle) => Ok(Some(obstacle)),
        Ok(None) => Ok(None),
        Ok(Some(checkout)) => fast_forward::uncommitted_in_the_way(&git.in_dir(&checkout.path), paths),
    }
}

/// Moves the base. `give_up` can stop a hook that the move runs, such as `post-merge`.
pub fn advance(
    _landing: &LandingLock,
    project: &Project,
    git: &Git,
    base: &str,
    range: &CommitRange,
    give_up: &dyn Fn() -> bool,
) -> Result<Move> {
    // It is not held through the hooks, since no task can get a worktree without it.
    let git_lock = journal::lock_git(project)?;
    let journal = Journal::of_base(project);
    journal.recover_interrupted(git)?;
    let checkout = match checkout_of(git, base)? {
        Err(Obstacle(why)) => return Ok(Move::Blocked(why)),
        Ok(checkout) => checkout,
    };
    drop(git_lock);
    let started = Instant::now();
    let must_stop = || give_up() && started.elapsed() > GRACE;
    let mover = git.clone().unless(&must_stop);
    // After a power cut, the base must not name objects that never reached the disk.
    git.flush_objects(range.from, range.to)?;
    let moved = match &checkout {
        Some(checkout) => {
            let _task_files = project.tasks.lock()?;
            fast_forward::fast_forward(&journal, &mover.in_dir(&checkout.path), base, range)?
        }
        None => {
            let args = ["update-ref", "-m", "crank: land", &git::branch_ref(base), range.to, range.from];
            let action = Action::MoveBranch { branch: base.to_owned() };
            fast_forward::outcome(base, &journal.run(&mover, action, &args)?)
        }
    };
    // Only the base itself tells: a hook can fail after the move, and the user can switch branch before it.
    let tip = project.require_local_base(base)?;
    Ok(match moved {
        _ if tip == range.to || git.is_ancestor(range.to, &tip)? => {
            git.flush_branch(base, checkout.as_ref().map(|it| it.path.as_path()), &range.changed)?;
            Move::Done
        }
        Err(Obstacle(why)) if tip == range.from => Move::Blocked(why),
        _ => Move::Stale,
    })
}
