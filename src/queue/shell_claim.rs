//! Claims from a shell: no worker, no worktree and no agent.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::{ffi::OsString, process::ExitStatus, time::Duration};

use anyhow::{Context, Result};

use super::{LockedRun, Ownership, Runs};
use crate::error::{failure, refused};
use crate::project::Project;
use crate::run::{Outcome, Owner, Report, Run, Step, Verb};
use crate::store::inbox::{Inbox, Message};
use crate::sys::env;
use crate::sys::process::{self, Probe, ProcessId};

const CANCEL_INTERVAL: Duration = Duration::from_millis(200);

impl LockedRun<'_> {
    pub(super) fn close_claim(&mut self) -> Result<()> {
        self.run.verb = Some(Verb::Done);
        self.turn_to(Step::Close)?;
        self.close_file()?;
        self.finish(Outcome::Closed)
    }

    fn settle_claim(&mut self, report: &Report) -> Result<()> {
        self.run.absorb(report);
        match report.verb {
            Verb::Working => self.save(),
            Verb::Done => self.close_claim(),
            Verb::Failed => self.finish(Outcome::Failed),
            Verb::NeedsDecision | Verb::Blocked | Verb::Paused => self.park_for_person(),
        }
    }
}

/// The task's shell claim. A lapsed one counts while nobody else has taken the task.
fn hold_claim<'p>(project: &'p Project, id: &str) -> Result<LockedRun<'p>> {
    if let Some(held) = LockedRun::take(project, id, |tenure, _| {
        matches!(tenure, Ownership::Claimed | Ownership::ClaimExpired)
    })? {
        return Ok(held);
    }
    Err(match Runs::load(project)?.of(id).map(|open| &open.run.owner) {
        Some(Owner::Command { .. }) => refused(
            format!("{id} is held by a running command"),
            format!("wait for it, or run `crank cancel {id}`"),
        ),
        Some(_) => refused(
            format!("{id} was not claimed from a shell"),
            format!("`crank why {id}` says what can be done"),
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
            && matches!(&run.owner, Owner::Command { process } if process.alive() != Probe::No)
    };
    match Runs::load(project)?.of(id).filter(|open| is_inside_command(&open.run)) {
        // `crank-claim` settles the claim when its command ends.
        Some(open) => Inbox::of(&project.store, &open.run).post(Message::Report(report)),
        None => hold_claim(project, id)?.settle_claim(&report),
    }
}

pub fn release(project: &Project, id: &str) -> Result<()> {
    hold_claim(project, id)?.finish(Outcome::Released)
}

/// Runs a command under the claim, and settles the claim by how it ends.
///
/// No signal is handled: if this process is killed, the claim lapses once the command is gone too.
pub fn run_command(mut held: LockedRun, argv: &[OsString]) -> Result<()> {
    let id = held.run.task_id.clone();
    let status = match wait_for_command(&mut held, argv) {
        Ok(Some(status)) => status,
        Ok(None) => {
            held.end_processes()?;
            held.cancel()?;
            return Err(failure(format!("{id} was cancelled"), ""));
        }
        Err(error) if held.run.child.is_none() => return held.finish(Outcome::Released).and(Err(error)),
        Err(error) => return Err(error),
    };
    let said = Inbox::of(&held.project.store, &held.run).final_report()?;
    let report = match said {
        Some(report) if !matches!(report.verb, Verb::Working | Verb::Done) => report,
        said if status.success() => Report::new(Verb::Done, said.and_then(|report| report.note)),
        _ => Report::new(
            Verb::Failed,
            Some(format!("its command ended with {}", process::describe_exit(status))),
        ),
    };
    held.settle_claim(&report)?;
    if report.verb == Verb::Done {
        return Ok(());
    }
    let message = format!("{id} is {}: {}", report.verb, report.note.unwrap_or_default());
    Err(failure(message, format!("`crank retry {id}` makes it ready again")))
}

/// `None` if the claim was cancelled first.
fn wait_for_command(held: &mut LockedRun, argv: &[OsString]) -> Result<Option<ExitStatus>> {
    let (program, args) = argv.split_first().context("there is no command to run")?;
    let mut command = process::command(program);
    command.args(args).env(env::MARK, held.run.mark()).env("PATH", env::path_with_binaries());
    command
        .env(env::TASK_ID, &held.run.task_id)
        .env(env::TASK_FILE, held.project.tasks.path(&held.run.task_id));
    let mut child = command.spawn().map_err(|error| {
        failure(
            format!("cannot start {}: {error}", program.display()),
            "check the command after `--`; the task is still ready",
        )
    })?;
    held.run.child = ProcessId::of(child.id().cast_signed());
    held.save()?;
    let (sender, ended) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    loop {
        let waited = ended.recv_timeout(CANCEL_INTERVAL);
        match waited {
            _ if held.project.store.cancel_requested(&held.run.id) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => {}
            status => return Ok(Some(status??)),
        }
    }
}
