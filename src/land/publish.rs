//! Publishing a verified candidate: squashing it into one commit, and moving the base to that.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::{self, Move};
use super::{candidate::MergeCandidate, lock::LandingLock, task_file, verify};
use crate::queue::dropped;
use crate::run::{Transition, trailers};
use crate::runner::RunContext;
use crate::sys::{crash, git, text};
use crate::worktree::hooks::{self, CommitHook, Refusal};

use crate::worktree::{commit, fast_forward::CommitRange, rescue, setup};

pub enum Published {
    Commit(String),
    NothingToCommit,
    /// The base is no longer the commit that the candidate was built onto.
    Stale,
    Blocked(String),
}

pub fn publish(ctx: &mut RunContext, landing: &LandingLock, candidate: &MergeCandidate) -> Result<Published> {
    let git = ctx.git()?;
    let mut closed = None;
    if let Some((_, text)) = task_file::committed(&git, &ctx.run.task_id, &candidate.onto)? {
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
    let commit = commit::squash(ctx, &candidate.onto, &candidate.tree, closed.as_deref())?;
    let mut unchecked = git.changed_paths(&candidate.tree, &commit)?;
    let changed: BTreeSet<String> = candidate.changed.iter().chain(&unchecked).cloned().collect();
    let range = CommitRange { from: &candidate.onto, to: &commit, changed: changed.into_iter().collect() };
    let own_file = ctx.run.task_path();
    let closed_in_commit = closed.is_some() && unchecked.contains(&own_file);
    unchecked.retain(|path| *path != own_file);
    if !unchecked.is_empty() && verify::has_proof(ctx) {
        let by_hook = format!("a commit hook changed {}", text::abbreviate_list(&unchecked));
        ctx.info(&by_hook);
        rescue::clear_for_scratch(ctx)?;
        if let Err(output) = verify::tree(ctx, &git.tree_of(&commit)?)? {
            let explanation = format!("{by_hook}, and then {output}");
            return Err(Refusal { hook: CommitHook::PreCommit, explanation }.into());
        }
    }
    // The move is recorded before it is made, and the record is withdrawn if it was not.
    ctx.advance(Transition::MoveBase { from: candidate.onto.clone(), to: commit.clone(), closed_in_commit })?;
    crash::point("before-base-move");
    let moved = base::advance(landing, ctx.project, &ctx.repo_git(), &ctx.worktree()?.base, &range)?;
    crash::point("base-move");
    let unmoved = match moved {
        Move::Done => {
            dropped::note_landing(ctx.project, &ctx.worktree()?.base, &candidate.onto, &commit)?;
            return Ok(Published::Commit(commit));
        }
        Move::Stale => Published::Stale,
        Move::Blocked(why) => Published::Blocked(why),
    };
    ctx.advance(Transition::Land)?;
    Ok(unmoved)
}

/// Returns the run's commit on the base, if a move from `from` to `to` happened before its process died.
pub fn find_published(
    ctx: &RunContext,
    _landing: &LandingLock,
    from: &str,
    to: &str,
) -> Result<Option<String>> {
    // It is sought by its trailer first, since the user may have rebased the base meanwhile.
    let run = ctx.run.id.as_str();
    let base = git::branch_ref(&ctx.worktree()?.base);
    let git = ctx.repo_git();
    git.flush_branch(&ctx.worktree()?.base, None, &[])?;
    let mut found = git.log_grep(&[run], &[&base, "--not", from])?.into_iter();
    if let Some((commit, _)) = found.find(|(_, text)| trailers::values(text, trailers::RUN).contains(&run)) {
        return Ok(Some(commit));
    }
    Ok(git.contains(&base, to)?.then(|| to.to_owned()))
}
