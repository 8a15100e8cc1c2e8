//! A run's dealings with the merge queue: joining it, merging its entries, and checking its own.

use std::{cell::Cell, time::Duration, time::Instant};

use anyhow::Result;

use super::candidate::{self, MergeCandidate};
use super::verify::{self, Subject, What};
use crate::merge_queue::{Check, CheckState, Entry, MergeQueue, Merged, Publishing, Scope, Turn};
use crate::project::Project;
use crate::queue::Merging;
use crate::run::{Role, RunId};
use crate::runner::{Interrupt, RunContext};
use crate::sys::git::{Git, TransientError};
use crate::sys::{clock::Time, crash, process::ProcessId, text::Fingerprint};
use crate::worktree::commit;

/// How often a running check makes sure that its tree is still the one that would land.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

pub enum Joined {
    Yes,
    /// It has joined, but cannot be merged onto the others yet.
    Late,
    /// Not while this run is repaired, in a file that both change.
    AfterRepair(RunId),
}

pub fn join(ctx: &RunContext, candidate: &MergeCandidate) -> Result<Joined> {
    let hash = |command: Option<&str>| command.map(|command| Fingerprint::of(command.as_bytes()));
    let (run, base) = (&ctx.run, &ctx.worktree()?.base);
    let (check, accept) = (hash(ctx.check_command()), hash(ctx.task.accept.as_deref()));
    let mut entry = Entry::new(run.id.clone(), run.task_id.clone(), candidate.work.clone(), check, accept);
    if verify::has_proof(ctx) && verify::has_passed(ctx, &candidate.tree) {
        entry = entry.having_passed(candidate.tree.clone());
    }
    let merged = Merged::of(&candidate.onto.tree, &candidate.tree, &candidate.conflicts);
    let joined = Merging::update(ctx.project, |merging, runs| {
        merging.set_limits(ctx.config);
        if merging.queue(base).is_some_and(|queue| queue.contains(&entry)) {
            return Joined::Yes;
        }
        merging.leave(&run.id);
        // Two repaired branches would wait for each other.
        if let Some(other) =
            merging.repair_in(runs, &candidate.changed).filter(|_| !run.was_last(Role::Repair))
        {
            return Joined::AfterRepair(other.id.clone());
        }
        let queue = merging.queue_or(base, || MergeQueue::new(candidate.onto.clone()));
        queue.join(entry, Some(merged));
        if queue.is_stale() { Joined::Late } else { Joined::Yes }
    })?;
    crash::point("join");
    Ok(joined)
}

pub fn leave(ctx: &RunContext) -> Result<()> {
    Merging::update(ctx.project, |merging, _| merging.leave(&ctx.run.id))
}

/// Changes the queue that the run is in. Returns `None` if it has lost its place.
pub fn with_queue<T>(ctx: &RunContext, change: impl FnOnce(&mut MergeQueue) -> T) -> Result<Option<T>> {
    Merging::update(ctx.project, |merging, _| merging.queue_of(&ctx.run.id).map(change))
}

/// Merges every entry of the run's queue that needs it, and then calls `then` under the same lock in which nothing
/// was left to merge. git runs outside that lock, so two processes may make one merge; they get the same tree.
fn after_merges<T>(
    project: &Project,
    git: &Git,
    run: &RunId,
    mut then: impl FnMut(&mut Merging) -> T,
) -> Result<T> {
    let mut done: Option<(Entry, Merged)> = None;
    loop {
        let next = Merging::update(project, |merging, _| {
            let next = merging.queue_of(run).and_then(|queue| {
                if let Some((entry, merged)) = done.take() {
                    queue.record_merge(&entry, merged);
                }
                queue.next_merge().map(|(entry, onto)| (entry.clone(), onto.to_owned()))
            });
            next.ok_or_else(|| then(merging))
        })?;
        let (entry, onto) = match next {
            Ok(next) => next,
            Err(result) => return Ok(result),
        };
        match candidate::apply(git, &entry.work, &onto) {
            Ok(merge) => done = Some((entry, Merged::of(&onto, &merge.tree, &merge.conflicts))),
            Err(error) if entry.run == *run || error.is::<TransientError>() => return Err(error),
            // Its own run joins again, and meets the error if that lasts.
            Err(_) => Merging::update(project, |merging, _| merging.leave(&entry.run))?,
        }
    }
}

/// Returns the run's turn and its queue, or `None` if it has lost its place. It takes what the turn needs.
pub fn take_turn(ctx: &mut RunContext) -> Result<Option<(Turn, MergeQueue)>> {
    let (run, process) = (ctx.run.id.clone(), ProcessId::current()?);
    let taken = after_merges(ctx.project, &ctx.repo_git(), &run, |merging| {
        merging.free_slot(&process);
        let queue = merging.queue_of(&run)?;
        queue.abandon_check(&run);
        queue.set_publishing(&run, None);
        let turn = merging.turn(&run)?;
        if turn.needs_slot() {
            merging.request_slot(&process);
        }
        let queue = merging.queue_of(&run)?;
        match &turn {
            Turn::Check(check) => queue.record_check(&run, check, CheckState::Running),
            Turn::Publish => {
                queue.set_publishing(&run, Some(Publishing { since: Time::now(), commit: None }))
            }
            _ => {}
        }
        Some((turn, queue.clone()))
    })?;
    ctx.wants_slot = taken.as_ref().is_some_and(|(turn, _)| turn.needs_slot());
    Ok(taken)
}

/// Runs the check that is due, and records its result. It is given up if an entry ahead leaves meanwhile.
pub fn check(ctx: &mut RunContext, candidate: &MergeCandidate, check: &Check) -> Result<()> {
    let (project, git, run) = (ctx.project, ctx.repo_git(), ctx.run.id.clone());
    let last_asked = Cell::new(Instant::now());
    let is_outdated = || {
        if last_asked.get().elapsed() < RECHECK_INTERVAL {
            return false;
        }
        last_asked.set(Instant::now());
        let is_wanted = |merging: &mut Merging| merging.queue_of(&run).is_some_and(|it| it.is_checking(&run));
        matches!(after_merges(project, &git, &run, is_wanted), Ok(false))
    };
    let is_branch = check.tree == candidate.tip.tree;
    let what = match check.scope {
        Scope::Accept => What::AcceptOnly,
        Scope::Batch(_) if is_branch && !ctx.run.was_last(Role::Repair) => What::Branch,
        Scope::Batch(_) => What::Merge,
    };
    if !is_branch || ctx.worktree()?.scratch {
        commit::check_out_merge(ctx, &check.tree, &[&candidate.tip.id, &candidate.onto.id])?;
    }
    let subject = Subject { tree: &check.tree, what, is_outdated: &is_outdated };
    let state = match subject.try_once(ctx, check.failures) {
        Ok(Ok(())) => CheckState::Passed,
        Ok(Err(failure)) => {
            ctx.run.failed_check = Some(failure);
            if subject.has_try_left(ctx, check.failures + 1)? {
                CheckState::Failed
            } else {
                CheckState::FailedEveryTry
            }
        }
        Err(error) if error.downcast_ref() == Some(&Interrupt::Outdated) => {
            ctx.info("the work ahead of it in the merge queue changed, so its check restarts");
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    ctx.run.save()?;
    let shared =
        verify::shared_check(ctx).filter(|_| state == CheckState::Passed && what != What::AcceptOnly);
    Merging::update(project, |merging, _| {
        if let Some(command) = shared {
            merging.remember_pass(verify::shared_pass_of(&ctx.run, &check.tree, command));
        }
        if let Some(queue) = merging.queue_of(&run) {
            queue.record_check(&run, check, state);
        }
    })?;
    crash::point("checked");
    Ok(())
}

/// Nothing refers to the queue's trees, so `git gc --prune=now` removes them. Returns whether that has happened,
/// in which case they are merged again.
pub fn recover_from_pruning(ctx: &RunContext) -> Result<bool> {
    let (merging, _) = Merging::load(ctx.project)?;
    let Some(queue) = merging.queue(&ctx.worktree()?.base) else { return Ok(false) };
    let own = queue.entry(&ctx.run.id).map(|entry| entry.work.end.id.as_str());
    for object in queue.entries().iter().filter_map(Entry::tree).chain([queue.root()]).chain(own) {
        if ctx.repo_git().resolve(&format!("{object}^{{tree}}"))?.is_none() {
            with_queue(ctx, MergeQueue::forget_merges)?;
            leave(ctx)?;
            return Ok(true);
        }
    }
    Ok(false)
}
