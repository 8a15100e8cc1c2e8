//! The worker's part: get the branch ready to be pushed, and leave it to the tick. It makes no outside call.

use anyhow::{Context, Result, bail};

use super::check;
use crate::land::{pr_record::PrRecord, review};
use crate::pr::{self, follow::FEEDBACK, remote::fetched_ref, run_access};
use crate::queue::closed_text;
use crate::run::{Answer, Gate, Landed, Step};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::{files, git, text};
use crate::task::Folder;
use crate::worktree::{commit, prepare, rescue};

pub fn propose(work: &mut RunContext) -> Result<()> {
    work.turn_to(Step::Land)?;
    prepare::ensure_again(work)?;
    let tip = commit::commit_all(work)?;
    let (git, record) = (work.git()?, PrRecord::read(work.project, &work.run.task_id)?);
    let record = record.filter(|record| record.disposition.is_none());
    let fork = fork_point(work, &tip)?;
    let mut changed = git.changed_paths(&fork, &tip)?;
    changed.retain(|path| *path != Folder::path_in_git(&work.run.task_id));
    if changed.is_empty() && record.is_none() {
        work.run.landed = Some(Landed { commit: None, closed_in_commit: false });
        work.event(Kind::Landed, Some("nothing to commit"));
        return work.turn_to(Step::Close);
    }
    let pushed = record.as_ref().and_then(|record| record.remote_head.as_deref());
    if let Some(doubt) = doubt_about(work, changed, pushed, &tip)? {
        return check::await_review(work, &doubt);
    }
    if let Some(doubt) = review::before_push(work, &fork, pushed, &tip)? {
        return check::await_review(work, &doubt);
    }
    let tree = git.tree_of(&tip)?;
    if let Some(command) = check::needed_for(work, &tree).filter(|_| pushed != Some(&tip)) {
        let result = check::run_on(work, &tree, &command)?;
        rescue::restore(work)?;
        if let Err(output) = result {
            bail!(output);
        }
    }
    let tip = settle_own_file(work, &fork)?;
    work.run.step = Step::PullRequest { tip };
    // A person's word covered what they saw, and not what the agent adds in a later round.
    work.run.approved = false;
    let reason = match record.and_then(|record| record.url) {
        Some(url) => format!("its pull request is yet to be updated ({url})"),
        None => "its pull request is yet to be opened".to_owned(),
    };
    run_access::park_quietly(work, Gate::WaitingApproval, reason)?;
    pr::poll_now(work.project, &work.run.task_id)
}

/// Where the branch left the base. GitHub may have merged in more of the base than the local one has.
fn fork_point(work: &RunContext, tip: &str) -> Result<String> {
    let (git, base) = (work.git()?, git::branch_ref(&work.workspace()?.base));
    let upstream = git.resolve(&fetched_ref(&work.run.task_id, "base"))?;
    let args: Vec<&str> = ["merge-base", tip, &base].into_iter().chain(upstream.as_deref()).collect();
    git.run_optional(&args)?.context("the branch has no history in common with the base")
}

/// A push can set off the repository's workflows, so a protected file needs a person's word before it.
fn doubt_about(
    work: &RunContext,
    mut changed: Vec<String>,
    pushed: Option<&str>,
    tip: &str,
) -> Result<Option<String>> {
    changed.retain(|path| work.config.protects(path) && !work.run.approved);
    if let Some(pushed) = pushed.filter(|_| !changed.is_empty()) {
        let unpushed = work.git()?.changed_paths(pushed, tip)?;
        changed.retain(|path| unpushed.contains(path));
    }
    Ok((!changed.is_empty())
        .then(|| format!("it changes protected files: {}", text::abbreviate_list(&changed))))
}

/// What people answered. A review stays on its pull request, and out of the task's file.
pub fn own_answers(answers: &[Answer]) -> Vec<Answer> {
    answers.iter().filter(|answer| answer.question.as_deref() != Some(FEEDBACK)).cloned().collect()
}

fn without_closing_time(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"closed:")).collect()
}

/// Drops the branch's edits to its own task file. One that is tracked and unmodified closes inside the
/// pull request, so that every clone sees it closed and this one stays clean. Gives the branch's tip.
fn settle_own_file(work: &mut RunContext, fork: &str) -> Result<String> {
    let (git, path) = (work.git()?, Folder::path_in_git(&work.run.task_id));
    let (at_fork, on_branch) = (git.blob_at(fork, &path)?, git.blob_at("HEAD", &path)?);
    let read = |blob: &Option<git::Blob>| blob.as_ref().map(|blob| git.read_blob(blob, &path)).transpose();
    let (original, present) = (read(&at_fork)?, read(&on_branch)?);
    let is_plain_file = at_fork.iter().chain(&on_branch).all(|blob| blob.mode.starts_with("100"));
    let at_home = work.project.tasks.bytes(&work.run.task_id).ok();
    let closed = original.as_ref().filter(|text| is_plain_file && at_home.as_ref() == Some(text));
    let closed = closed.and_then(|text| closed_text(text, &own_answers(&work.run.answers)));
    // The time of closing alone is no reason for a new commit, which would void an approval.
    let is_closed =
        |closed: &[u8]| present.as_deref().map(without_closing_time) == Some(without_closing_time(closed));
    let literal = format!(":(literal){path}");
    match closed {
        Some(closed) if is_closed(&closed) => {}
        Some(closed) => files::write_document(&git.dir().join(&path), &closed)?,
        None if at_fork == on_branch => {}
        None => drop(git.run(&[
            "restore",
            &format!("--source={fork}"),
            "--staged",
            "--worktree",
            "--",
            &literal,
        ])?),
    }
    if !git.uncommitted_paths()?.is_empty() {
        git.run(&["add", "--all"])?;
        commit::commit(
            work,
            &format!("Update the file of task {}", text::sanitize_line(&work.run.task_id)),
            None,
        )?;
    }
    commit::commit_all(work)
}
