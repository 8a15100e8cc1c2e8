//! Landing: merge with the base as it is now, check that, move the base, close the task.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{check, repair};
use crate::land::base::{self, CommitRange, Move};
use crate::land::review;
use crate::queue::closed_text;
use crate::run::{Gate, Landed, Parked, Step};
use crate::runner::{Interrupt, RunContext};
use crate::store::{LockName, events::Kind};
use crate::sys::{crash, git, lock::Lock, text};
use crate::task::Folder;
use crate::worktree::rescue::{self, RUN_TRAILER};
use crate::worktree::{commit, fork_point, prepare};

/// How often the base may move under one landing before it is left to a later tick.
pub const MAX_ROUNDS: usize = 10;

/// The branch merged with one commit of the base.
struct Merged {
    base: String,
    tree: String,
    changed: Vec<String>,
    conflicts: Vec<String>,
}

fn take_landing_lock(work: &mut RunContext) -> Result<Lock> {
    let (state, host, run) = (&work.held.project.store, work.host, work.held.run.id.clone());
    let give_up = |waker: &crate::sys::waker::Waker| {
        waker.told_to_quit() || host.must_quit() || state.cancel_requested(&run)
    };
    let lock = work.waker.take_lock(&state.lock_path(LockName::Landing), give_up)?;
    let lock = lock.ok_or_else(|| work.interruption().unwrap_or(Interrupt::Quit))?;
    base::settle(work.project, &work.repo_git())?;
    Ok(lock)
}

pub fn land(work: &mut RunContext, before: Option<&Parked>) -> Result<()> {
    prepare::ensure_again(work)?;
    let _landing = take_landing_lock(work)?;
    // Only now: the wait for the lock can be long, and a reviewer may type a fix meanwhile.
    let tip = commit::commit_all(work)?;
    let base_name = work.workspace()?.base.clone();
    for _ in 0..MAX_ROUNDS {
        work.check_interrupt()?;
        let merged = merge(work, &tip)?;
        if !merged.conflicts.is_empty() {
            let cause =
                format!("it conflicts with `{base_name}` in {}", text::abbreviate_list(&merged.conflicts));
            return repair::queue(work, cause, merged.conflicts, &tip, &merged.base);
        }
        if let Some(doubt) = review::once_merged(work, &merged.base, &merged.tree, &merged.changed)? {
            rescue::restore(work)?;
            return check::await_review(work, &doubt);
        }
        // Looking first spares a run that is blocked for hours its check and its hooks on every tick.
        if before.is_some_and(|hold| hold.retry)
            && let Some(obstacle) =
                base::obstacle(work.project, &work.repo_git(), &base_name, &merged.changed)?
        {
            return block(work, obstacle, before);
        }
        if let Some(command) = check::needed_for(work, &merged.tree) {
            commit::check_out_merge(work, &merged.tree, &[&tip, &merged.base])?;
            if let Err(output) = check::run_on_merged(work, &merged.tree, &command)? {
                return fails_once_merged(work, output, &tip, &merged);
            }
        }
        match commit_and_move(work, &merged)? {
            Move::Done => return Ok(()),
            Move::Stale => work.info(&format!("`{base_name}` has moved; merging again")),
            Move::Blocked(obstacle) => return block(work, obstacle, before),
        }
    }
    block(work, format!("`{base_name}` keeps moving"), before)
}

fn block(work: &mut RunContext, obstacle: String, before: Option<&Parked>) -> Result<()> {
    rescue::restore(work)?;
    work.park_at(Gate::Blocked, obstacle, true, before)
}

fn merge(work: &RunContext, tip: &str) -> Result<Merged> {
    let git = work.git()?;
    let base = work.project.require_base(&work.workspace()?.base)?;
    let merge = git.merge(&fork_point::to_merge(&git, work.workspace()?, &base, tip)?, tip)?;
    let mut merged = Merged {
        changed: git.changed_paths(&base, &merge.tree)?,
        base,
        tree: merge.tree,
        conflicts: merge.conflicts,
    };
    // The branch's edits to its own task file are dropped: an agent does not mark its own work.
    let own_file = Folder::path_in_git(&work.run.task_id);
    if merged.changed.contains(&own_file) {
        merged.tree =
            git.tree_with(&merged.tree, &own_file, git.blob_at(&merged.base, &own_file)?.as_ref())?;
    }
    merged.changed.retain(|path| *path != own_file);
    merged.conflicts.retain(|path| *path != own_file);
    Ok(merged)
}

fn fails_once_merged(work: &mut RunContext, output: String, tip: &str, merged: &Merged) -> Result<()> {
    let git = work.git()?;
    if git.is_ancestor(&fork_point::to_merge(&git, work.workspace()?, &merged.base, tip)?, tip)? {
        // The base has brought nothing new, so the fault is in an edit made during review.
        rescue::restore(work)?;
        return work.park_at(Gate::Blocked, output, false, None);
    }
    repair::queue(work, output, Vec::new(), tip, &merged.base)
}

/// The closed text of the task's file, if that is tracked and unmodified and so closes inside the commit.
fn closing_in_commit(work: &mut RunContext, base: &str) -> Result<Option<Vec<u8>>> {
    let (git, path) = (work.git()?, Folder::path_in_git(&work.run.task_id));
    let Some(blob) = git.blob_at(base, &path)?.filter(|blob| blob.mode.starts_with("100")) else {
        return Ok(None);
    };
    let committed = git.read_blob(&blob, &path)?;
    work.remember_text(&committed);
    let at_home = work.project.tasks.bytes(&work.run.task_id).ok();
    Ok(at_home.filter(|text| *text == committed).and_then(|text| closed_text(&text, &work.run.answers)))
}

fn commit_and_move(work: &mut RunContext, merged: &Merged) -> Result<Move> {
    let closed = closing_in_commit(work, &merged.base)?;
    if merged.changed.is_empty() && closed.is_none() {
        work.run.landed = Some(Landed { commit: None, closed_in_commit: false });
        pass_point_of_no_return(work, Step::Close)?;
        work.event(Kind::Landed, Some("nothing to commit"));
        return Ok(Move::Done);
    }
    let commit = commit::squash(work, &merged.base, &merged.tree, closed.as_deref())?;
    let mut unchecked = work.git()?.changed_paths(&merged.tree, &commit)?;
    let changed: BTreeSet<String> = merged.changed.iter().chain(&unchecked).cloned().collect();
    let stride = CommitRange { from: &merged.base, to: &commit, changed: changed.into_iter().collect() };
    let own_file = Folder::path_in_git(&work.run.task_id);
    // git passes over a file that is outside a sparse checkout.
    let closed_in_commit = closed.is_some() && unchecked.contains(&own_file);
    unchecked.retain(|path| *path != own_file);
    if !unchecked.is_empty() && work.check_command().is_some() {
        let tree = work.git()?.tree_of(&commit)?;
        work.info(&format!("a commit hook changed {}", text::abbreviate_list(&unchecked)));
        if let Some(command) = check::needed_for(work, &tree)
            && let Err(output) = check::run_on(work, &tree, &command)?
        {
            bail!("a commit hook changed {}, and then {output}", text::abbreviate_list(&unchecked));
        }
    }
    work.run.landed = Some(Landed { commit: Some(commit.clone()), closed_in_commit });
    pass_point_of_no_return(work, Step::MoveBase { from: merged.base.clone(), to: commit.clone() })?;
    crash::point("before-base-move");
    let moved = base::advance(work.project, &work.repo_git(), &work.workspace()?.base, &stride)?;
    crash::point("base-move");
    if moved == Move::Done { note_landed(work, &commit) } else { not_landed(work) }?;
    Ok(moved)
}

/// `crank cancel` looks under the same lock, so it either wins or is refused.
fn pass_point_of_no_return(work: &mut RunContext, step: Step) -> Result<()> {
    let _queue = work.project.store.lock(LockName::Queue)?;
    if let Err(interrupt) = work.check_interrupt() {
        work.run.landed = None;
        return Err(interrupt.into());
    }
    work.turn_to(step)
}

fn note_landed(work: &mut RunContext, commit: &str) -> Result<()> {
    work.turn_to(Step::Close)?;
    let message = format!("landed on `{}` as {}", work.workspace()?.base, git::short(commit));
    work.event(Kind::Landed, Some(&message));
    work.info(&message);
    Ok(())
}

fn not_landed(work: &mut RunContext) -> Result<()> {
    work.run.landed = None;
    work.turn_to(Step::Land)
}

/// A process died while it moved the base. The base's own history says whether the move happened.
pub fn resume_move(work: &mut RunContext, from: &str, to: &str) -> Result<()> {
    let _landing = take_landing_lock(work)?;
    // By its trailer and not by its id, since the user may have rebased the base meanwhile.
    let trailer = format!("--grep={RUN_TRAILER}: {}", work.run.id);
    let base = git::branch_ref(&work.workspace()?.base);
    let git = work.repo_git();
    let found = git.run(&["rev-list", "-1", "--fixed-strings", &trailer, &base, "--not", from])?;
    let commit = if !found.is_empty() {
        found
    } else if git.contains(&base, to)? {
        to.to_owned()
    } else {
        return not_landed(work);
    };
    if let Some(landed) = &mut work.run.landed {
        landed.commit = Some(commit.clone());
    }
    note_landed(work, &commit)
}

pub fn close(work: &mut RunContext) -> Result<()> {
    if !work.run.landed.as_ref().is_some_and(|landed| landed.closed_in_commit) {
        work.close_file()?;
    }
    work.turn_to(Step::CleanUp)
}
