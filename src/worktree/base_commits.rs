//! Notices an agent's commits that have reached the base without a landing, and so without a check.

use std::collections::HashSet;

use anyhow::Result;

use crate::run::trailers;
use crate::runner::RunContext;
use crate::sys::git::{self, paths::RepoPaths};
use crate::sys::text;

/// Whether an entry of a reflog is of a command that has made its commit.
fn makes_commit(action: &str) -> bool {
    let makers = ["commit", "cherry-pick", "revert", "am", "merge", "rebase (pick)", "rebase (continue)"];
    makers.iter().any(|maker| action.starts_with(maker)) && !action.to_lowercase().ends_with("fast-forward")
}

/// Returns the commits that were made in the run's worktree.
fn made_in_worktree(ctx: &RunContext) -> Result<HashSet<String>> {
    if RepoPaths::at(&ctx.worktree()?.path).is_none() {
        return Ok(HashSet::new());
    }
    let log = ctx.git()?.run(&[
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "--format=%H %ct %gs",
        "HEAD",
        "--",
    ])?;
    let made = |line: &str| {
        let [id, time, action] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        (makes_commit(action) && time.parse::<i64>().ok()? >= ctx.run.created.0 / 1000).then(|| id.to_owned())
    };
    Ok(log.lines().filter_map(made).collect())
}

/// Raises an alert for those that have not had one.
pub fn alert(ctx: &mut RunContext) -> Result<()> {
    let lease = ctx.worktree()?;
    let (base, Some(fork)) = (lease.base.clone(), &lease.fork) else { return Ok(()) };
    let log = [
        "log",
        "-z",
        "--no-show-signature",
        "--format=%H%n%cn%n%B",
        &git::branch_ref(&base),
        "--not",
        "--end-of-options",
        fork,
        "--",
    ];
    let entries = ctx.repo_git().run_z(&log)?;
    let mut commits: Vec<[&str; 3]> =
        entries.iter().filter_map(|it| it.splitn(3, '\n').collect::<Vec<_>>().try_into().ok()).collect();
    commits.retain(|[id, _, text]| {
        trailers::values(text, trailers::TASK).is_empty()
            && !ctx.run.evidence.base_commits.iter().any(|it| it == id)
    });
    if commits.is_empty() {
        return Ok(());
    }
    let (made, name) = (made_in_worktree(ctx)?, ctx.run.id.committer_at_home());
    commits.retain(|[id, committer, _]| made.contains(*id) || *committer == name);
    let Some([newest, ..]) = commits.first() else { return Ok(()) };
    let list: String = commits
        .iter()
        .map(|[id, _, text]| {
            format!("\n- {} {}", git::short(id), text::truncate(text.lines().next().unwrap_or_default(), 72))
        })
        .collect();
    let ids: Vec<&str> = commits.iter().map(|[id, ..]| git::short(id)).collect();
    let message = format!(
        "The agent of {} committed work to `{base}` that crank has not checked or landed:{list}\nTo undo \
         that, run `git revert {}` on `{base}`.",
        ctx.run.task_id,
        ids.join(" ")
    );
    ctx.info(&message);
    ctx.project.notice(
        &format!("base-commit-{}", git::short(newest)),
        "an agent committed to the base branch",
        &message,
    )?;
    ctx.run.evidence.base_commits.extend(commits.iter().map(|[id, ..]| id.to_string()));
    ctx.run.save()
}
