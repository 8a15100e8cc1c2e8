//! Chores: one repair of a branch that no longer fits the base.

use anyhow::{Context, Result};

use super::check;
use crate::land::review;
use crate::run::{Gate, Repair, StartReason, Step, Verb};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::git::{self, Git};
use crate::sys::text;
use crate::worktree::{commit, fork_point, prepare, rescue, submodules};

/// A repaired branch can meet a new conflict, since other work goes on landing. This ends the chase.
const MAX_CHORES: usize = 10;

fn chore_mut<'w>(work: &'w mut RunContext) -> Result<&'w mut Repair> {
    work.run.repairs.last_mut().context("the run has no chore")
}

/// Sends the run to the `chore` lane, unless a chore has had its try at this very base.
pub fn queue(
    work: &mut RunContext,
    cause: String,
    conflicts: Vec<String>,
    tip: &str,
    base: &str,
) -> Result<()> {
    rescue::restore(work)?;
    // After a failed chore the run was parked, so it is here because a person has asked again.
    let repaired: Vec<&Repair> =
        work.run.repairs.iter().rev().take_while(|chore| chore.result == Some(Verb::Done)).collect();
    if repaired.len() >= MAX_CHORES || repaired.first().is_some_and(|last| last.base == base) {
        chore_mut(work)?.result = Some(Verb::Failed);
        return leave_to_person(work, format!("even after a repair, {cause}"), tip);
    }
    work.info(cause.lines().next().unwrap_or_default());
    work.event(Kind::ChoreQueued, cause.lines().next());
    let run = &mut work.run;
    run.repairs.push(Repair {
        id: format!("{}-chore{}", text::safe_name(&run.task_id), run.repairs.len() + 1),
        cause,
        conflicts,
        before: tip.to_owned(),
        base: base.to_owned(),
        merged: None,
        work_note: run.note.take(),
        begun: false,
        result: None,
    });
    (run.verb, run.check_failures, run.restarts) = (None, 0, 0);
    run.step = Step::Start { brief: StartReason::Repair };
    work.clear_alert();
    work.requeue()
}

/// Sets the worktree up for the chore: in mid-merge for an agent, on the new base for a task's own command.
pub fn begin(work: &mut RunContext) -> Result<()> {
    let Some(chore) = work.run.repair().filter(|chore| !chore.begun).cloned() else { return Ok(()) };
    let git = work.git()?;
    let base = work.project.require_base(&work.workspace()?.base)?;
    let tip = commit::commit_all(work)?;
    // An earlier try may have died after it had moved the branch to the base.
    let before = if git.is_ancestor(&tip, &base)? { chore.before } else { tip };
    chore_mut(work)?.before.clone_from(&before);
    // A repair may rebase or reset the branch.
    rescue::keep(&git, &work.run.id, "before-repair", &before)?;
    rescue::begin_scratch(work)?;
    let (mut conflicts, mut merged) = (Vec::new(), base.clone());
    if work.task.run.is_some() {
        rescue::reset_to(work, &base)?;
    } else {
        merged = fork_point::to_merge(&git, work.workspace()?, &base, "HEAD")?;
        let args = ["merge", "--no-commit", "--no-ff", "--no-squash", "--no-autostash", &merged];
        let merge = git.output(&args, b"")?;
        conflicts = git.run_z(&["diff", "-z", "--name-only", "--diff-filter=U"])?;
        if !merge.succeeded() && git.unfinished_operation().is_none() {
            return Err(Git::failed(&args, &merge));
        }
        submodules::update_submodules(work)?;
    }
    let chore = chore_mut(work)?;
    if !conflicts.is_empty() {
        chore.conflicts = conflicts;
    }
    (chore.base, chore.merged, chore.begun) = (base, Some(merged), true);
    work.update_workspace(|workspace| workspace.scratch = false)
}

/// What is still wrong with a repaired branch, before its check is even run.
pub fn fault_in(work: &RunContext, tip: &str) -> Result<Option<String>> {
    let Some(chore) = work.run.repair() else { return Ok(None) };
    let git = work.git()?;
    let conflicts = git.merge(chore.merged.as_ref().unwrap_or(&chore.base), tip)?.conflicts;
    if !conflicts.is_empty() {
        let base = &work.workspace()?.base;
        return Ok(Some(format!(
            "the branch still conflicts with `{base}` in {}; merge it in",
            text::abbreviate_list(&conflicts)
        )));
    }
    let new_to_branch = check::new_conflict_markers(&git, &chore.before, tip)?;
    let mut marked = check::new_conflict_markers(&git, &chore.base, tip)?;
    marked.retain(|path| new_to_branch.contains(path));
    Ok((!marked.is_empty())
        .then(|| format!("conflict markers are left in {}", text::abbreviate_list(&marked))))
}

/// Back to the `work` lane, with the note that the agent gave on the task itself.
fn end(work: &mut RunContext, result: Verb) -> Result<()> {
    let chore = chore_mut(work)?;
    chore.result = Some(result);
    (work.run.note, work.run.verb, work.run.step) = (chore.work_note.clone(), Some(Verb::Done), Step::Land);
    Ok(())
}

/// Whether the repair has left a protected file as neither the branch nor the base had it.
fn newly_touches_protected(work: &RunContext, tip: &str) -> Result<bool> {
    let git = work.git()?;
    let chore = work.run.repair().context("the run has no chore")?;
    let unlike_base = git.changed_paths(&chore.base, tip)?;
    let unlike_branch = git.changed_paths(&chore.before, tip)?;
    Ok(unlike_branch.iter().any(|path| work.config.protects(path) && unlike_base.contains(path)))
}

pub fn succeed(work: &mut RunContext, tip: &str) -> Result<()> {
    work.info("the branch is repaired");
    let Repair { base, merged, .. } = chore_mut(work)?.clone();
    if work.git()?.contains(tip, merged.as_ref().unwrap_or(&base))? {
        work.update_workspace(|workspace| workspace.fork = Some(base))?;
    }
    let is_agents_work = work.task.run.is_none();
    let doubt = if let Some(doubt) = review::about_contents(work)? {
        Some(format!("repaired, but {doubt}"))
    } else if is_agents_work && review::changes_nothing(work, tip)? {
        let saved = format!("refs/crank/rescue/{}/", work.run.id);
        Some(format!("the repair has left nothing of its work, which is saved under {saved}"))
    } else {
        let is_unproved = is_agents_work && work.check_command().is_none();
        is_unproved.then(|| "repaired, but no `check` is configured to prove it".to_owned())
    };
    // A person who approved the branch has not seen the repair.
    if doubt.is_some() || newly_touches_protected(work, tip)? {
        work.run.approved = false;
    }
    end(work, Verb::Done)?;
    if let Some(doubt) = doubt {
        return check::await_review(work, &doubt);
    }
    let owner = work.run.owner.clone();
    work.adopt(owner)
}

/// Saves the failed repair, puts the branch back as it was, and leaves it to a person.
pub fn give_up(work: &mut RunContext) -> Result<()> {
    let chore = chore_mut(work)?.clone();
    let mut reason = format!(
        "{}\nThe repair failed: {}",
        chore.cause,
        work.run.note.as_deref().unwrap_or("it gave no reason")
    );
    if chore.begun && prepare::is_worktree(work.project, &work.workspace()?.path) {
        let git = work.git()?;
        let tip = git.branch_tip(&work.workspace()?.branch)?.filter(|tip| *tip != chore.before);
        tip.map(|tip| rescue::keep(&git, &work.run.id, "failed-repair", &tip)).transpose()?;
        let saved = rescue::keep(&git, &work.run.id, "failed-repair", &rescue::snapshot(&git)?)?;
        rescue::reset_to(work, &chore.before)?;
        reason += &format!("\nWhat it did is saved in {saved}");
    }
    end(work, Verb::Failed)?;
    leave_to_person(work, reason, &chore.before)
}

fn leave_to_person(work: &mut RunContext, mut reason: String, tip: &str) -> Result<()> {
    // A plain merge of the base would not mend that. Only a hint, so it must not keep the run from parking.
    let workspace = work.workspace()?;
    if let Ok(Some(lost)) =
        fork_point::lost(&work.repo_git(), workspace, &git::branch_ref(&workspace.base), tip)
    {
        reason += &format!("\nAlso, {}", fork_point::rebase_hint(workspace, &lost));
    }
    work.park_at(Gate::RebaseFailed, reason, false, None)
}
