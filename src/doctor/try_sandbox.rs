//! The part of `crank doctor --try` that runs the check inside the agent's own sandbox.

use anyhow::{Context, Result};

use super::findings::Health;
use crate::agent::{self, Harness, SandboxTrial};
use crate::config::Permissions;
use crate::error;
use crate::runner::{RunContext, command::CommandSpec};
use crate::sys::{git::paths::RepoPaths, process::IoMode};
use crate::words::Supervision;

/// Runs the check as an unsupervised agent would, and says how that went. Without an agent there is nothing to say.
pub fn examine(ctx: &mut RunContext, check: &str) -> Result<Option<(Health, String)>> {
    let Ok(agent) = agent::choose(ctx.config, &ctx.project.home, None) else { return Ok(None) };
    let name = &agent.name;
    let permissions = ctx.config.permissions.of(Supervision::Unsupervised);
    if permissions != Permissions::Auto {
        return Ok(Some((
            Health::Ok,
            format!("not tested: unsupervised runs use `{permissions}` permissions"),
        )));
    }
    let worktree = ctx.worktree()?.path.clone();
    let harness = Harness {
        permissions,
        is_attended: false,
        worktree: &worktree,
        git: &RepoPaths::at(&worktree).context("the worktree is gone")?,
        check: Some(check),
        private_dir: &ctx.project.private_run_dir(&ctx.run.id)?,
    };
    let SandboxTrial { invocation, through } = match agent.adapter.in_sandbox(&harness, check) {
        Ok(Some(trial)) => trial,
        Ok(None) => {
            return Ok(Some((Health::Ok, format!("not tested: crank runs {name} without a sandbox"))));
        }
        Err(error) => {
            let cause = error::describe(&error);
            return Ok(Some((
                Health::Warn,
                format!("not tested (this affects only unsupervised tasks): {cause}"),
            )));
        }
    };
    let result =
        ctx.run_to_end("sandboxed check", check, CommandSpec::of_agent(invocation, IoMode::Quiet), &|| {
            false
        })?;
    agent.adapter.tidy(&worktree)?;
    let place = format!("in {name}'s sandbox (tested with `{through}`, without a model)");
    Ok(Some(match result {
        Ok(()) => (Health::Ok, format!("`{check}` passes {place}")),
        Err(failure) => {
            let (_, output) = failure.split_once('\n').unwrap_or_default();
            let headline = format!(
                "`{check}` fails {place}, so the agent cannot run it, though crank still runs it outside. \
                 Download what it needs in `setup`, or allow the path or host in {name}'s own settings \
                 (see docs/agents.md#tests-in-the-sandbox)"
            );
            (Health::Warn, format!("{headline}\n{output}"))
        }
    }))
}
