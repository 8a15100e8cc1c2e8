//! The step that gets a branch ready for its pull request. It makes no outside call: a poll pushes it.

use anyhow::Result;

use super::wait;
use crate::land::verify::{self, Subject, What};
use crate::land::{candidate::Push, examine, review, task_file};
use crate::run::{Answer, Next, Release, Transition};
use crate::runner::RunContext;
use crate::sys::{files, text};
use crate::worktree::message::{self, Message};
use crate::worktree::{commit, lease, rescue};

pub(super) fn propose(ctx: &mut RunContext) -> Result<Next> {
    lease::renew(ctx)?;
    let tip = commit::commit_all(ctx)?;
    let push = Push::build(ctx, &tip)?;
    if push.changed.is_empty() && push.record.is_none() {
        return Ok(Transition::NothingToLand.into());
    }
    examine::commit(ctx, &tip)?;
    ctx.run.evidence.set_files(&push.changed);
    review::pin_approval(ctx, &push.tip)?;
    if let Some(review) = review::required(ctx, review::of_push(ctx, &push)?)? {
        return Ok(review.into());
    }
    if push.remote_head() != Some(&push.tip) {
        let tree = ctx.git()?.tree_of(&push.tip)?;
        if !verify::has_passed(ctx, &tree)
            && let Some(next) = wait::for_slot(ctx, Transition::Land)?
        {
            return Ok(next);
        }
        let result = Subject::new(&tree, What::Branch).verify(ctx)?;
        rescue::restore(ctx)?;
        result.map_err(|failure| anyhow::Error::msg(failure.output))?;
    }
    let tip = sync_task_file(ctx, &push.fork)?;
    let reason = match push.record.and_then(|record| record.url) {
        Some(url) => format!("its pull request has not been updated yet ({url})"),
        None => "its pull request has not been opened yet".to_owned(),
    };
    Ok(Release::Propose { tree: ctx.git()?.tree_of(&tip)?, tip, reason }.into())
}

fn without_closing_time(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"closed:")).collect()
}

/// Drops the branch's edits to its own task file, and returns the branch's tip. A tracked and unmodified
/// file closes inside the pull request, so that every clone sees it closed and this one stays clean.
fn sync_task_file(ctx: &mut RunContext, fork: &str) -> Result<String> {
    let git = ctx.git()?;
    let id = &ctx.run.task_id;
    let path = ctx.run.task_path();
    let on_branch = git.blob_at("HEAD", &path)?;
    // A review stays on its pull request, and out of the task's file.
    let answers: Vec<Answer> =
        ctx.run.answers.iter().filter(|answer| !answer.is_feedback()).cloned().collect();
    if on_branch.as_ref().is_none_or(task_file::is_regular)
        && let Some((_, original)) = task_file::committed(&git, id, fork)?
        && let Some(closed) = task_file::closed_in_commit(ctx.project, id, &original, &answers)
    {
        let present = task_file::committed(&git, id, "HEAD")?.map(|(_, text)| text).unwrap_or_default();
        // The time of closing alone is no reason for a new commit, which would void an approval.
        if without_closing_time(&present) != without_closing_time(&closed) {
            files::write_document(&git.dir().join(&path), &closed)?;
        }
    } else if git.blob_at(fork, &path)? != on_branch {
        let source = format!("--source={fork}");
        git.run(&["restore", &source, "--staged", "--worktree", "--", &format!(":(literal){path}")])?;
    }
    if !git.uncommitted_paths()?.is_empty() {
        git.stage_all()?;
        let mut messages =
            vec![Message::parse(&format!("Update the file of task {}", text::sanitize_line(id)))];
        // A hook that wants a convention has accepted one of these.
        messages.extend(message::candidates(&git, &ctx.run)?);
        commit::commit(ctx, &messages)?;
    }
    commit::commit_all(ctx)
}
