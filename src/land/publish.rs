//! Publishing a verified candidate: squashing it into one commit, and moving the base to that.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::{self, Move};
use super::verify::{self, Subject, What};
use super::{candidate::MergeCandidate, lock::LandingLock, queued, shared_base, slot, task_file};
use crate::merge_queue::Publishing;
use crate::queue::{Merging, RedBase, dropped};
use crate::remote::Remote;
use crate::run::Transition;
use crate::runner::RunContext;
use crate::sys::git::Commit;
use crate::sys::{clock::Time, crash, text};
use crate::worktree::hooks::{self, CommitHook, Refusal};

use crate::worktree::{commit, fast_forward::CommitRange, landed, rescue, setup};

pub enum Published {
    Commit(String),
    NothingToCommit,
    /// The base is no longer the commit that the candidate was built onto, or the run has lost its place.
    Stale,
    Blocked(String),
    Refused(String),
}

/// Publishes the first entry of the merge queue.
pub fn publish(ctx: &mut RunContext, candidate: &MergeCandidate) -> Result<Published> {
    let git = ctx.git()?;
    let onto = &candidate.onto.id;
    let mut closed = None;
    if let Some((_, text)) = task_file::committed(&git, &ctx.run.task_id, onto)? {
        ctx.run.remember_text(&text);
        closed = task_file::closed_in_commit(ctx.project, &ctx.run.task_id, &text, &ctx.run.answers);
    }
    if let Some(text) = &closed {
        ctx.run.remember_text(text);
    }
    if candidate.changed.is_empty() && closed.is_none() {
        return Ok(Published::NothingToCommit);
    }
    // A hook may run the tests.
    if hooks::wrap(ctx)? {
        setup::start_services(ctx)?;
    }
    let commit = commit::squash(ctx, onto, &candidate.tree, closed.as_deref())?;
    let mut unchecked = if commit.tree == candidate.tree {
        Vec::new()
    } else {
        git.changed_paths(&candidate.tree, &commit.id)?
    };
    let changed: BTreeSet<String> = candidate.changed.iter().chain(&unchecked).cloned().collect();
    let range = CommitRange { from: onto, to: &commit.id, changed: changed.into_iter().collect() };
    let own_file = ctx.run.task_path();
    let closed_in_commit = closed.is_some() && unchecked.contains(&own_file);
    unchecked.retain(|path| *path != own_file);
    if !unchecked.is_empty() && verify::has_proof(ctx) {
        check_after_hook(ctx, &commit, &unchecked)?;
    }
    if !announce_move(ctx, onto, &commit)? {
        return Ok(Published::Stale);
    }
    let unmoved = match move_base(ctx, &range, closed_in_commit)? {
        Move::Done => {
            record_landing(ctx, onto, &commit, unchecked.is_empty())?;
            return Ok(Published::Commit(commit.id));
        }
        Move::Stale => Published::Stale,
        Move::Blocked(why) => Published::Blocked(why),
        Move::Refused(why) => Published::Refused(why),
    };
    ctx.advance(Transition::Land)?;
    Ok(unmoved)
}

fn check_after_hook(ctx: &mut RunContext, commit: &Commit, changed: &[String]) -> Result<()> {
    let by_hook = format!("a commit hook changed {}", text::abbreviate_list(changed));
    ctx.info(&by_hook);
    rescue::clear_for_scratch(ctx)?;
    slot::take(ctx)?;
    let result = Subject::new(&commit.tree, What::Branch).verify(ctx)?;
    slot::free(ctx)?;
    result.map_err(|failure| {
        let explanation = format!("{by_hook}, and then {}", failure.output);
        Refusal { hook: CommitHook::PreCommit, explanation }.into()
    })
}

/// Tells the queue of the commit, so that nobody takes it for the user's. Returns whether it may still land.
fn announce_move(ctx: &RunContext, onto: &str, commit: &Commit) -> Result<bool> {
    let run = &ctx.run.id;
    let announced = queued::with_queue(ctx, |queue| {
        let may_land = queue.may_land(run) && queue.base().id == onto;
        if may_land {
            queue.set_publishing(
                run,
                Some(Publishing { since: Time::now(), commit: Some(commit.id.clone()) }),
            );
        }
        may_land
    })?;
    Ok(announced == Some(true))
}

fn move_base(ctx: &mut RunContext, range: &CommitRange, closed_in_commit: bool) -> Result<Move> {
    let landing = LandingLock::for_run(ctx)?;
    // The move is recorded before it is made, and the record is withdrawn if it was not.
    ctx.advance(Transition::MoveBase { from: range.from.into(), to: range.to.into(), closed_in_commit })?;
    crash::point("before-base-move");
    let base = &ctx.worktree()?.base.clone();
    let moved = if ctx.project.is_shared(base) {
        shared_base::land(ctx, &landing, range, closed_in_commit)?
    } else {
        base::advance(&landing, ctx.project, &ctx.repo_git(), base, range, &|| ctx.must_stop_hook())?
    };
    crash::point("base-move");
    if moved == Move::Done {
        dropped::note_landing(ctx.project, base, range.from, range.to)?;
    }
    Ok(moved)
}

fn record_landing(ctx: &RunContext, onto: &str, commit: &Commit, is_as_checked: bool) -> Result<()> {
    let evidence = &ctx.run.evidence;
    // Only a check of this very tree says that the base passes now.
    let passed =
        verify::shared_check(ctx).filter(|_| evidence.checked_with.is_none() && !evidence.is_overtaken);
    Merging::update(ctx.project, |merging, _| {
        if let Some(check) = passed {
            merging.remember_pass(verify::shared_pass_of(&ctx.run, &commit.tree, check));
        }
        if let Some(queue) = merging.queue_of(&ctx.run.id) {
            queue.record_landing(&ctx.run.id, onto, commit.clone(), is_as_checked);
        }
    })?;
    if passed.is_some() {
        // The base is checked again anyway, now that it has moved.
        let _ = RedBase::end(ctx.project);
    }
    Ok(())
}

/// Returns the run's commit on the base, if a move from `from` to `to` happened before its process died.
pub fn find_published(
    ctx: &RunContext,
    landing: &LandingLock,
    from: &str,
    to: &str,
) -> Result<Option<String>> {
    let git = ctx.repo_git();
    if Remote::refresh(ctx.project)? {
        shared_base::follow(landing, ctx.project, &git, &|| ctx.must_stop_hook());
    }
    let base = ctx.project.base_ref(&ctx.worktree()?.base);
    git.flush_branch(&ctx.worktree()?.base, None, &[])?;
    // It is sought by its trailer first, since the user may have rebased the base meanwhile.
    if let Some(commit) = landed::of_run(&git, &ctx.run.id, &base, from)? {
        return Ok(Some(commit));
    }
    Ok(git.contains(&base, to)?.then(|| to.to_owned()))
}
