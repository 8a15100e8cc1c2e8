//! After `done`: commit, check, and decide between another attempt, review and landing.

use anyhow::Result;

use super::repair;
use crate::land::review;
use crate::run::{Gate, StartReason, Step};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::git::Git;
use crate::sys::text::{self, Fingerprint};
use crate::words::Supervision;
use crate::worktree::{commit, prepare, rescue};

/// Only the last few are worth remembering: the branch's own, and the latest merges.
const PASSED_KEPT: usize = 4;

fn pass_of(tree: &str, command: &str) -> Fingerprint {
    Fingerprint::of(format!("{tree} {command}").as_bytes())
}

/// The check, unless there is none or this very tree has passed it.
pub fn needed_for(work: &RunContext, tree: &str) -> Option<String> {
    work.check_command().filter(|command| !work.run.checked_trees.contains(&pass_of(tree, command)))
}

/// Runs the check in the worktree, which holds `tree`.
pub fn run_on(work: &mut RunContext, tree: &str, command: &str) -> Result<Result<(), String>> {
    rescue::begin_scratch(work)?;
    let result = work.run_script("check", command)?;
    if result.is_ok() {
        work.run.checked_trees.insert(0, pass_of(tree, command));
        work.run.checked_trees.truncate(PASSED_KEPT);
        work.save()?;
    }
    Ok(result)
}

/// Like [`run_on`], for a tree into which the base has been merged. `setup` is slow, so it runs again only
/// where the check fails without it: the base may have changed what it installs.
pub fn run_on_merged(work: &mut RunContext, tree: &str, command: &str) -> Result<Result<(), String>> {
    match (run_on(work, tree, command)?, &work.config.setup) {
        (Err(output), Some(setup)) => match work.run_script("setup", setup)? {
            // Only what git ignores may stay, or the check would prove another tree than the one that lands.
            Ok(()) => rescue::clear_for_scratch(work).and_then(|()| run_on(work, tree, command)),
            Err(setup_output) => Ok(Err(format!("{output}\nAfter that, {setup_output}"))),
        },
        (result, _) => Ok(result),
    }
}

/// The files in which `to` has conflict markers that `from` had not.
pub fn new_conflict_markers(git: &Git, from: &str, to: &str) -> Result<Vec<String>> {
    const MARKER: &str = "^(<<<<<<<|>>>>>>>) ";
    let changed = [
        "diff-tree",
        "-r",
        "-z",
        "--name-only",
        "--no-renames",
        "--no-textconv",
        "--diff-filter=d",
        "-G",
        MARKER,
        from,
        to,
    ];
    let mut found = Vec::new();
    for path in git.run_z(&changed)? {
        if git
            .run_optional(&["grep", "--quiet", "-E", MARKER, to, "--", &format!(":(literal){path}")])?
            .is_some()
        {
            found.push(path);
        }
    }
    Ok(found)
}

pub fn check(work: &mut RunContext, no_changes: bool) -> Result<()> {
    prepare::ensure_again(work)?;
    let tip = commit::commit_all(work)?;
    let tree = work.git()?.tree_of(&tip)?;
    let result = match (repair::fault_in(work, &tip)?, needed_for(work, &tree)) {
        (Some(fault), _) => Err(fault),
        (None, Some(command)) if work.run.repair().is_some() => run_on_merged(work, &tree, &command)?,
        (None, Some(command)) => run_on(work, &tree, &command)?,
        (None, None) => Ok(()),
    };
    rescue::restore(work)?;
    match result {
        Err(output) => try_again(work, output),
        Ok(()) if work.run.repair().is_some() => repair::succeed(work, &tip),
        Ok(()) => complete(work, &tip, no_changes),
    }
}

fn try_again(work: &mut RunContext, output: String) -> Result<()> {
    work.run.check_failures += 1;
    let (failures, limit) = (work.run.check_failures, work.config.limits.max_iterations.get());
    let first_line = output.lines().next().unwrap_or_default().to_owned();
    if failures >= limit {
        work.run
            .turn_to_failure(format!("after {}, {output}", text::pluralize(failures as usize, "attempt")));
        return work.save();
    }
    work.info(&format!("{first_line} ({failures} of {limit}); trying again"));
    (work.run.verb, work.run.note) = (None, Some(first_line.clone()));
    work.turn_to(Step::Start { brief: StartReason::CheckFailed { output } })?;
    work.event(Kind::Retry, Some(&first_line));
    Ok(())
}

fn complete(work: &mut RunContext, tip: &str, no_changes: bool) -> Result<()> {
    if work.run.mode == Supervision::Unsupervised {
        work.project.store.end_failure_streak()?;
    }
    let doubt = review::on_report(work, tip, no_changes)?;
    work.event(Kind::TaskCompleted, work.run.note.as_deref());
    work.run.step = Step::Land;
    match doubt {
        Some(doubt) => await_review(work, &doubt),
        None => work.save(),
    }
}

pub fn await_review(work: &mut RunContext, why: &str) -> Result<()> {
    let reason = work.run.note.as_ref().map_or_else(|| why.to_owned(), |note| format!("{why}\n{note}"));
    work.park_at(Gate::WaitingApproval, reason, false, None)
}
