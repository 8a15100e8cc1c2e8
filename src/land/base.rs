//! Moving the base, without ever touching what the user has not committed.

use anyhow::Result;

use crate::{
    queue::Project,
    run::LockName,
    sys::{
        git::{self, Git, Worktree},
        process::Captured,
        text,
    },
};

#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    Done,
    /// The base is no longer where the commit was built on.
    Stale,
    Blocked(String),
}

/// Plain `--ff-only` would overwrite an ignored file such as `.env`, and `merge.autostash` would stash.
pub(super) fn fast_forward(git: &Git, commit: &str) -> Result<Captured> {
    git.attempt(
        &["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit],
        b"",
    )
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
            text::some_of(&touched),
            checkout.dir().display()
        )
    };
    Ok((!touched.is_empty()).then(sentence))
}

/// What would surely block a move that changes `paths`.
pub fn obstacle(git: &Git, base: &str, paths: &[String]) -> Result<Option<String>> {
    match checkout_of(git, base)? {
        Err(obstacle) => Ok(Some(obstacle)),
        Ok(None) => Ok(None),
        Ok(Some(checkout)) => uncommitted_in_the_way(&git.in_dir(&checkout.path), paths),
    }
}

/// Moves `base` from `from` to its child `to`. The caller holds the landing lock.
pub fn advance(project: &Project, git: &Git, base: &str, from: &str, to: &str) -> Result<Move> {
    let _git = project.state.lock(LockName::Git)?;
    let checkout = match checkout_of(git, base)? {
        Ok(checkout) => checkout.map(|checkout| git.in_dir(&checkout.path)),
        Err(obstacle) => return Ok(Move::Blocked(obstacle)),
    };
    let output = match &checkout {
        None => git.attempt(&["update-ref", "-m", "crank: land", &git::branch_ref(base), to, from], b"")?,
        Some(checkout) => {
            if checkout.resolve("HEAD")?.as_deref() != Some(from)
                || checkout.current_branch()?.as_deref() != Some(base)
            {
                return Ok(Move::Stale);
            }
            let _task_files = project.tasks.lock()?;
            fast_forward(checkout, to)?
        }
    };
    // The base itself is the judge: a hook can fail after the move, and the user can switch branch before it.
    let tip = project.require_base(base)?;
    if tip == to || git.is_ancestor(to, &tip)? {
        return Ok(Move::Done);
    }
    if tip != from {
        return Ok(Move::Stale);
    }
    let in_the_way = checkout
        .map(|checkout| uncommitted_in_the_way(&checkout, &git.changed_paths(from, to)?))
        .transpose()?;
    Ok(Move::Blocked(
        in_the_way
            .flatten()
            .unwrap_or_else(|| format!("`{base}` could not be moved: {}", output.complaint())),
    ))
}
