//! Checking a red base again, in a worktree of its own, since every task's run may have ended or be waiting for this.

use anyhow::Result;

use super::scratch_run;
use crate::config::Config;
use crate::error::describe;
use crate::land::verify::{self, Subject, What};
use crate::project::Project;
use crate::queue::{Merging, RedBase};
use crate::runner::{Host, Interrupt, RunContext, sandbox, services};
use crate::sys::{console, process::ProcessId, waker::Waker};
use crate::worktree::lease;

/// Returns whether it has found out. Another process may be at it already, or have the last check slot.
pub fn retry(project: &Project, config: &Config, host: &dyn Host, waker: &mut Waker) -> Result<bool> {
    let Some(red) = RedBase::read(project) else { return Ok(true) };
    let process = ProcessId::current()?;
    let has_slot = Merging::update(project, |merging, _| {
        merging.set_limits(config);
        merging.has_free_slot() && merging.request_slot(&process)
    })?;
    if !has_slot {
        return Ok(false);
    }
    let result = check(project, config, &red, host, waker);
    Merging::update(project, |merging, _| merging.free_slot(&process))?;
    result
}

fn check(
    project: &Project,
    config: &Config,
    red: &RedBase,
    host: &dyn Host,
    waker: &mut Waker,
) -> Result<bool> {
    let is_still_base = config.base.as_ref().is_none_or(|base| *base == red.base);
    let tip = project.base_commit(&red.base).ok().filter(|_| is_still_base);
    let (Some(command), Some(tip)) = (&config.check, tip) else { return RedBase::end(project).map(|_| true) };
    let (aside, cold) = scratch_run::aside(project, config, "base-check");
    let Some(run) = scratch_run::begin(&aside, "crank-base", "Check the base again")? else {
        return Ok(false);
    };
    let mut ctx = RunContext::new(run, &cold, host, waker)?;
    ctx.run.runner.clone_from(&red.runner);
    let mut tree = tip.tree.clone();
    let result = lease::acquire(&mut ctx, &red.base).and_then(|()| {
        tree = ctx.git()?.head()?.tree;
        Subject::new(&tree, What::Base).verify(&mut ctx)
    });
    let is_interrupted = ctx.check_interrupt().is_err();
    let recorded = match result {
        // This only puts the next try off.
        _ if ctx.check_interrupt() == Err(Interrupt::Runner) => {
            RedBase::record(project, config, &red.base, tip, &red.output, red.runner.clone())
        }
        _ if is_interrupted => Ok(()),
        Ok(Ok(())) => {
            console::say(&format!("`{}` passes the check again", red.base));
            Merging::update(project, |merging, _| {
                merging.remember_pass(verify::shared_pass_of(&ctx.run, &tree, command))
            })
            .and_then(|()| RedBase::end(project).map(drop))
        }
        // A fix may have landed meanwhile.
        _ if RedBase::read(project).is_none() => Ok(()),
        Ok(Err(failure)) => {
            RedBase::record(project, config, &red.base, tip, &failure.output, red.runner.clone())
        }
        Err(error) if error.is::<sandbox::Unavailable>() => Err(error),
        Err(error) => RedBase::record(project, config, &red.base, tip, &describe(&error), red.runner.clone()),
    };
    ctx.close_connection();
    ctx.run.stop_processes()?;
    services::stop(&mut ctx);
    scratch_run::end(ctx)?;
    recorded.map(|()| !is_interrupted)
}
