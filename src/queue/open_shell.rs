//! Lends a task's worktree to a person, for `crank shell`.
//!
//! The shell holds the run's lock and does not adopt the run. So the task keeps its status and its alert, nothing
//! else can write to the worktree, and a crash leaves only processes to stop.

use anyhow::Result;

use super::{Board, LockedRun, Ownership, Phase, Runs, teardown};
use crate::error::{self, refused};
use crate::project::Project;
use crate::run::{Release, Run};
use crate::store::{LockName, shells::Shell};
use crate::sys::lock::Lock;
use crate::sys::process::{ProcessId, tree::Tree};

/// Says that a shell is open in the task's worktree, if one is.
pub fn describe(project: &Project, id: &str) -> Option<String> {
    let shell = project.store.shell_of(id).filter(Shell::is_open)?;
    Some(format!("`crank shell` is open in the worktree of {id}, as process {}", shell.process.pid))
}

/// Refuses a command that needs the worktree while a shell has it.
pub fn require_none(project: &Project, id: &str) -> Result<()> {
    describe(project, id).map_or(Ok(()), |message| Err(refused(message, "exit that shell first")))
}

fn try_lock(project: &Project, id: &str) -> Result<Option<Lock>> {
    let _queue = project.store.lock(LockName::Queue)?;
    project.store.try_run_lock(id)
}

/// Locks the last run of a failed task, with the worktree that it has left.
fn lock_failed<'p>(project: &'p Project, id: &str) -> Result<Option<LockedRun<'p>>> {
    let Some(lock) = try_lock(project, id)? else { return Ok(None) };
    let history = project.store.ledger_entry(id);
    let Some(last) = history.last_run.filter(|_| history.worktree.is_some()) else { return Ok(None) };
    if Runs::load(project)?.has(id) {
        return Ok(None);
    }
    let Some(mut run) = project.store.finished_run(&last)? else { return Ok(None) };
    run.worktree = history.worktree;
    // Other runs may have its slot and its ports by now.
    (run.slot, run.port) = (None, None);
    // The cancel that has ended the run must not end the shell too.
    project.store.withdraw_cancel(&run.id)?;
    let run = LockedRun::new(project, run, lock);
    run.save()?;
    Ok(Some(run))
}

/// Locks the run of a task that waits for a person or has failed, and records the shell.
pub fn open<'p>(project: &'p Project, id: &str) -> Result<(LockedRun<'p>, Shell)> {
    require_none(project, id)?;
    let phase = Board::load(project)?.require(id)?;
    let is_waiting = |ownership, run: &Run| ownership == Ownership::Parked && !run.is_committed();
    let run = match LockedRun::take(project, id, is_waiting)? {
        None if phase == Phase::Failed => lock_failed(project, id)?,
        run => run,
    };
    let has_worktree =
        |run: &LockedRun| run.worktree.as_ref().is_some_and(|it| project.is_worktree(&it.path));
    let Some(run) = run.filter(has_worktree) else {
        let cause = match phase {
            Phase::Active | Phase::Queued => "it is running or queued",
            Phase::Review => "its worktree is in use or gone",
            _ => "it has no worktree",
        };
        return Err(refused(
            format!("cannot open a shell for {id}: {cause}"),
            "`crank shell` works for a task that needs you and still has its worktree",
        ));
    };
    let shell = Shell {
        task_id: run.task_id.clone(),
        run: run.id.clone(),
        process: ProcessId::current()?,
        child: None,
    };
    project.store.save_shell(&shell)?;
    Ok((run, shell))
}

/// Stops all that the shell has started, and runs the teardown. Returns how that failed, if it did.
fn clean_up(project: &Project, run: &Run, shell: &Shell) -> Result<Option<String>> {
    Tree { root: shell.child.clone(), mark: Some(shell.mark()), ..Tree::default() }.stop()?;
    let problem = teardown::run(project, run);
    project.store.remove_shell(&shell.task_id)?;
    Ok(problem)
}

/// Gives the worktree back. Returns how the teardown failed, if it did.
pub fn close(run: LockedRun, shell: &Shell) -> Result<Option<String>> {
    let project = run.project;
    let problem = clean_up(project, &run, shell)?;
    // A `crank cancel` that was typed in the shell has just been stopped with it.
    if run.is_cancelled() {
        run.release(Release::cancel())?;
    } else {
        drop(run);
        project.store.notify_waiters();
    }
    Ok(problem)
}

/// Cleans up after each shell that was killed. One that cannot be cleaned up blocks no other.
pub(super) fn recover(project: &Project) -> Result<()> {
    for shell in project.store.shells().into_iter().filter(|shell| !shell.is_open()) {
        let Some(_lock) = try_lock(project, &shell.task_id)? else { continue };
        if project.store.shell_of(&shell.task_id).as_ref() != Some(&shell) {
            continue;
        }
        let mut run = Run::default();
        (run.id, run.task_id) = (shell.run.clone(), shell.task_id.clone());
        if let Err(error) = clean_up(project, &run, &shell) {
            let message = format!("cannot clean up after its shell: {}", error::describe(&error));
            project.store.log_line(&shell.run, &message);
        }
    }
    Ok(())
}
