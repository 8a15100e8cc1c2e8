//! Before crank overwrites or removes anything in a worktree, it saves it under `refs/crank/rescue/`.

use anyhow::{Context, Result};

use crate::run::RunId;
use crate::runner::RunContext;
use crate::sys::clock::Time;
use crate::sys::git::{self, Git};

pub const RUN_TRAILER: &str = "Crank-Run";
const SET_ASIDE: &str = "what changed in the worktree after the work was committed is set aside in";

/// Keeps a commit reachable, and gives the name of its ref.
pub fn keep(git: &Git, run: &RunId, what: &str, commit: &str) -> Result<String> {
    let name = format!("refs/crank/rescue/{run}/{what}-{}", git::short(commit));
    git.set_ref(&name, commit)?;
    Ok(name)
}

/// A commit of everything in the worktree: HEAD itself if nothing is uncommitted.
pub fn snapshot(git: &Git) -> Result<String> {
    let head = git.resolve("HEAD")?.context("the worktree has no commit checked out")?;
    if git.uncommitted_paths()?.is_empty() {
        return Ok(head);
    }
    let message = format!("Uncommitted work, saved at {}", Time::now().rfc3339());
    // What is staged can differ from both HEAD and the files. An index in mid-merge has no tree.
    let staged = Some(git.output(&["write-tree"], b"")?)
        .filter(|tree| tree.succeeded())
        .map(|tree| git.commit_tree(&tree.text(), &[&head], "What was staged"))
        .transpose()?;
    let parents: Vec<&str> = [head.as_str()].into_iter().chain(staged.as_deref()).collect();
    git.commit_tree(&git.snapshot()?, &parents, &message)
}

/// Saves what the worktree holds beyond its branch and crank's own scratch commits. Its ref, if there was any.
pub fn save_uncommitted(work: &RunContext, what: &str) -> Result<Option<String>> {
    let (git, workspace) = (work.git()?, work.workspace()?);
    let commit = snapshot(&git)?;
    let is_ours = || -> Result<bool> {
        let landed = work.run.landed.as_ref().and_then(|landed| landed.commit.as_ref());
        Ok(landed == Some(&commit)
            || git.branch_tip(&workspace.branch)?.as_ref() == Some(&commit)
            || git
                .run(&["cat-file", "commit", &commit])?
                .contains(&format!("{RUN_TRAILER}: {}", work.run.id)))
    };
    if is_ours()? { Ok(None) } else { keep(&git, &work.run.id, what, &commit).map(Some) }
}

/// Puts the worktree on its branch at `commit`, whatever it held. The caller has saved that.
pub fn reset_to(work: &RunContext, commit: &str) -> Result<()> {
    let git = work.git()?;
    if git.unfinished_operation() == Some("rebase") {
        git.run(&["rebase", "--quit"])?;
    }
    git.run(&["symbolic-ref", "HEAD", &git::branch_ref(&work.workspace()?.branch)])?;
    git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules", commit])?;
    git.run(&["clean", "--quiet", "--force", "-d"])?;
    crate::worktree::submodules::update_submodules(work)
}

/// From here until [`restore`], what changes in the worktree is not the task's work.
pub fn begin_scratch(work: &mut RunContext) -> Result<()> {
    if work.workspace()?.scratch {
        Ok(())
    } else {
        work.update_workspace(|workspace| workspace.scratch = true)
    }
}

/// Like [`begin_scratch`], before the files are overwritten: whatever is uncommitted is set aside first.
pub fn clear_for_scratch(work: &mut RunContext) -> Result<()> {
    let saved = save_uncommitted(work, "leftovers")?;
    begin_scratch(work)?;
    let Some(saved) = saved else { return Ok(()) };
    work.log(&format!("{SET_ASIDE} {saved}"));
    let git = work.git()?;
    git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
    git.run(&["clean", "--quiet", "--force", "-d"]).map(drop)
}

/// Takes away what a check or a trial merge left in the worktree, so that it does not land as work.
pub fn restore(work: &mut RunContext) -> Result<()> {
    let workspace = work.workspace()?.clone();
    if !workspace.scratch {
        return Ok(());
    }
    let git = work.git()?;
    let is_on_branch =
        git.current_branch()?.as_ref() == Some(&workspace.branch) && git.unfinished_operation().is_none();
    if !is_on_branch || !git.uncommitted_paths()?.is_empty() {
        if let Some(saved) = save_uncommitted(work, "leftovers")? {
            work.log(&format!("{SET_ASIDE} {saved}"));
        }
        reset_to(work, &git::branch_ref(&workspace.branch))?;
    }
    work.update_workspace(|workspace| workspace.scratch = false)
}
