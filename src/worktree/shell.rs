//! Runs a person's shell or command in a task's worktree, with the run's variables and services.

use std::{ffi::OsString, process::ExitStatus, time::Duration};

use anyhow::{Context, Result};

use super::setup;
use crate::error::{Exit, failure};
use crate::project::Project;
use crate::queue::{open_shell, recover, task_copy};
use crate::runner::{Interrupt, RunContext, sidecar};
use crate::store::shells::Shell;
use crate::sys::process::{self, ChildLog, ProcessId, terminal_guard::TerminalGuard};
use crate::sys::{console, env, waker::Waker};

/// How often to look for a cancel, if no file event tells of one.
const CANCEL_INTERVAL: Duration = Duration::from_secs(1);

/// Runs `argv`, or the user's shell if that is empty, and returns how it has ended.
pub fn run(project: &Project, id: &str, argv: &[OsString]) -> Result<ExitStatus> {
    let config = project.config()?;
    recover::all(project)?;
    let mut waker = Waker::with_signals()?;
    let (run, mut shell) = open_shell::open(project, id)?;
    // A context fails a run whose task it cannot read, and a shell must leave the run as it is.
    if let Err(error) = task_copy::read(project, &run) {
        return open_shell::close(run, &shell).and(Err(error));
    }
    let mut ctx = RunContext::new(run, &config, &(), &mut waker)?;
    if let (Some(runner), Some(setup)) = (&ctx.run.runner, &config.setup) {
        console::say(&format!("{id} ran on {runner}, so you may need to run `{setup}` in this worktree"));
    }
    let terminal = TerminalGuard::save();
    let status = setup::start_services_here(&mut ctx).and_then(|()| run_command(&mut ctx, &mut shell, argv));
    let closed = open_shell::close(ctx.run, &shell);
    drop(terminal);
    if let Some(problem) = closed? {
        console::say(&format!("crank: {problem}"));
    }
    status.map_err(|error| match error.downcast_ref() {
        Some(Interrupt::Cancel) => failure(format!("{id} was cancelled, so its shell was closed"), ""),
        Some(_) => Exit::Cancelled.quietly(),
        None => error,
    })
}

/// Returns the variables of a check. A person has no role in the run, and keeps their own tmux.
fn variables(ctx: &mut RunContext, shell: &Shell) -> Result<env::Changes> {
    let mut changes = ctx.script_environment()?.changes;
    changes.extend(sidecar::git_env(&ctx.worktree()?.path));
    changes.remove(env::ROLE);
    changes.set(env::MARK, shell.mark());
    for name in env::TMUX_VARIABLES {
        if let Some(value) = env::get(name) {
            changes.set(name, value);
        }
    }
    Ok(changes)
}

fn run_command(ctx: &mut RunContext, shell: &mut Shell, argv: &[OsString]) -> Result<ExitStatus> {
    let program = argv.first().cloned().unwrap_or_else(|| env::user_shell().into());
    let mut command = process::command(&program);
    command.args(argv.iter().skip(1)).current_dir(&ctx.worktree()?.path);
    variables(ctx, shell)?.apply(&mut command);
    if argv.is_empty() {
        let port = ctx.run.port.unwrap_or_default();
        console::say(&format!(
            "This is the worktree of {}, with CRANK_PORT={port}.\nYour edits become part of its work. \
             `exit` stops everything that you started here.",
            ctx.run.task_id
        ));
    }
    let log = ChildLog::start(&command);
    let mut child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
    shell.child = ProcessId::of(child.id().cast_signed());
    ctx.project.store.save_shell(shell)?;
    loop {
        if let Some(status) = child.try_wait()? {
            log.exit(status);
            return Ok(status);
        }
        // A Ctrl-C is meant for the command, which may well survive it.
        ctx.waker.forget_interrupt();
        if ctx.run.is_cancelled() {
            return Err(Interrupt::Cancel.into());
        } else if ctx.waker.is_terminated() {
            return Err(Interrupt::Quit.into());
        }
        ctx.waker.wait(CANCEL_INTERVAL);
    }
}
