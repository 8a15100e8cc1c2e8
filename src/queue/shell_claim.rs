//! Claims from a shell: no worker, no worktree and no agent.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::{ffi::OsString, process::ExitStatus, time::Duration};

use anyhow::{Context, Result};

use super::{LockedRun, Ownership, Runs, close_task};
use crate::error::{failure, refused};
use crate::project::Project;
use crate::run::{Outcome, Owner, Release, Report, Run, Step, Transition, Verb};
use crate::store::inbox::{Inbox, Message};
use crate::sys::env;
use crate::sys::process::{self, ChildLog, Probe, ProcessId};

const CANCEL_INTERVAL: Duration = Duration::from_millis(200);

/// Takes the step that a claim's report has led to, and returns how the claim then ends, if it does.
pub(super) fn due_release(run: &mut LockedRun) -> Result<Option<Release>> {
    if *run.step() != Step::Close {
        return Ok(run.due_release());
    }
    close_task::close_file(run)?;
    Ok(Some(Release::Finish(Outcome::Closed)))
}

fn apply_report(mut run: LockedRun, report: Report) -> Result<()> {
    run.advance(Transition::Report(report))?;
    if let Some(release) = due_release(&mut run)? {
        run.release(release)?;
    }
    Ok(())
}

/// Locks the task's shell claim. An expired one counts while nobody else has taken the task.
fn lock_claim<'p>(project: &'p Project, id: &str) -> Result<LockedRun<'p>> {
    if let Some(run) = LockedRun::take(project, id, |ownership, _| {
        matches!(ownership, Ownership::Claimed | Ownership::ClaimExpired)
    })? {
        return Ok(run);
    }
    let runs = Runs::load(project)?;
    Err(match runs.of(id).map(|open| open.run.owner()) {
        Some(Owner::Command { .. }) => refused(
            format!("{id} is claimed by a command that is still running"),
            format!("wait for it, or run `crank cancel {id}`"),
        ),
        Some(_) => refused(
            format!("{id} was not claimed from a shell"),
            format!("run `crank why {id}` to see what you can do"),
        ),
        None => {
            project.tasks.require(id)?;
            refused(
                format!("{id} is not claimed"),
                format!("claim it with `crank-claim {id}`, or run `crank task close {id}`"),
            )
        }
    })
}

/// A report on a shell claim takes effect at once.
pub fn report(project: &Project, id: &str, report: Report) -> Result<()> {
    let is_inside_command = |run: &Run| {
        env::get(env::MARK) == Some(run.mark())
            && matches!(run.owner(), Owner::Command { process } if process.alive() != Probe::No)
    };
    match Runs::load(project)?.of(id).filter(|open| is_inside_command(&open.run)) {
        // `crank-claim` applies the report when its command ends.
        Some(open) => Inbox::of(&project.store, &open.run).post(Message::Report(report)),
        None => apply_report(lock_claim(project, id)?, report),
    }
}

pub fn release(project: &Project, id: &str) -> Result<()> {
    lock_claim(project, id)?.release(Release::Finish(Outcome::Released)).map(drop)
}

/// Runs a command under the claim, and reports by how it ends.
///
/// No signal is handled: if this process is killed, the claim expires once the command is gone too.
pub fn run_command(mut run: LockedRun, argv: &[OsString]) -> Result<()> {
    let id = run.task_id.clone();
    let status = match wait_for_command(&mut run, argv) {
        Ok(Some(status)) => status,
        Ok(None) => {
            run.stop_processes()?;
            run.release(Release::cancel())?;
            return Err(failure(format!("{id} was cancelled"), ""));
        }
        Err(error) if run.child.is_none() => {
            return run.release(Release::Finish(Outcome::Released)).and(Err(error));
        }
        Err(error) => return Err(error),
    };
    let said = Inbox::of(&run.project.store, &run).final_report()?;
    let report = match said {
        Some(report) if !matches!(report.verb, Verb::Working | Verb::Done) => report,
        said if status.success() => Report::new(Verb::Done, said.and_then(|report| report.note)),
        _ => Report::new(
            Verb::Failed,
            Some(format!("its command ended with {}", process::describe_exit(status))),
        ),
    };
    apply_report(run, report.clone())?;
    if report.verb == Verb::Done {
        return Ok(());
    }
    let message = format!("{id} is {}: {}", report.verb, report.note.unwrap_or_default());
    Err(failure(message, format!("run `crank retry {id}` to make it ready again")))
}

/// Returns the command's exit status, or `None` if the claim was cancelled first.
fn wait_for_command(run: &mut LockedRun, argv: &[OsString]) -> Result<Option<ExitStatus>> {
    let (program, args) = argv.split_first().context("there is no command to run")?;
    let mut command = process::command(program);
    command.args(args).env(env::MARK, run.mark()).env("PATH", env::path_with_binaries());
    command.env(env::TASK_ID, &run.task_id).env(env::TASK_FILE, run.project.tasks.path(&run.task_id));
    let log = ChildLog::start(&command);
    let mut child = command.spawn().map_err(|error| {
        failure(
            format!("cannot start {}: {error}", program.display()),
            "check the command after `--`; the task is still ready",
        )
    })?;
    run.child = ProcessId::of(child.id().cast_signed());
    run.save()?;
    let (sender, ended) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || sender.send(child.wait().inspect(|status| log.exit(*status))))?;
    loop {
        let waited = ended.recv_timeout(CANCEL_INTERVAL);
        match waited {
            _ if run.project.store.cancel_requested(&run.id) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => {}
            status => return Ok(Some(status??)),
        }
    }
}
