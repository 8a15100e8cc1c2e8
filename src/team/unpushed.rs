//! Keeps work from landing while it needs the user's unpushed commits, which crank never publishes.

use anyhow::Result;

use crate::land::candidate::MergeCandidate;
use crate::queue::RemoteFile;
use crate::run::Release;
use crate::runner::RunContext;
use crate::store::shared::ClaimState;
use crate::sys::git;
use crate::task::Folder;

/// Returns a wait, if the branch holds such commits, or a dependency is closed only in them.
pub fn needs_unpushed(ctx: &RunContext, candidate: &MergeCandidate) -> Result<Option<Release>> {
    let (git, base, theirs) = (ctx.repo_git(), &ctx.worktree()?.base, &candidate.onto.id);
    let Some(shared) = ctx.project.store.shared().filter(|it| it.base == *base) else { return Ok(None) };
    let Some(ours) = git.branch_tip(base)?.filter(|ours| ours != theirs) else { return Ok(None) };
    let upstream = shared.upstream();

    // What the work began from is left out of its commit anyway.
    if let Some(fork) = git.merge_base(&candidate.tip.id, &ours)?
        && !git.is_ancestor(&fork, theirs)?
        && !git.is_ancestor(&fork, &candidate.work.start.id)?
    {
        return Ok(Some(Release::blocked_for_now(format!(
            "its branch contains commits from your `{base}` that are not on `{upstream}`, and a push would \
             publish them\nPush them, or drop them with `git rebase --onto {upstream} {}` in its worktree",
            git::short(&fork)
        ))));
    }
    let is_unannounced = |id: &&str| shared.claim(id).is_none_or(|claim| claim.state != ClaimState::Closed);
    let ids: Vec<&str> = ctx.task.depends_on.iter().map(String::as_str).filter(is_unannounced).collect();
    if ids.is_empty() {
        return Ok(None);
    }
    let Some(fork) = git.merge_base(&ours, theirs)?.filter(|fork| *fork != ours) else { return Ok(None) };
    let unpushed = git.changed_paths(&fork, &ours)?;
    let mut files = ids.iter().zip(RemoteFile::read_all(&git, theirs, &ids)?);
    let missing = files.find(|(id, file)| !file.is_over() && unpushed.contains(&Folder::path_in_git(id)));
    Ok(missing.map(|(id, _)| {
        Release::blocked_for_now(format!(
            "it depends on {id}, which is closed only in commits that are not on `{upstream}`; push your \
             `{base}`"
        ))
    }))
}
