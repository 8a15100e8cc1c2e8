//! `copy`, `setup` and `services` on a runner. Each connection may find a new machine, so they follow that and not the lease.

use std::{fs::File, os::unix::fs::PermissionsExt};

use anyhow::{Context, Result};

use crate::link::protocol::{Purpose, ToRunner};
use crate::runner::{RunContext, portable};
use crate::sys::text::Fingerprint;

fn send_copies(ctx: &mut RunContext) -> Result<()> {
    if ctx.connect()?.has_copies || ctx.config.copy.is_empty() {
        return Ok(());
    }
    // The runner's worktree is cleaned by each sync, of all that git does not ignore yet.
    ctx.sync_runner()?;
    let named = portable::copies(ctx.project, ctx.config)?;
    let ignored = ctx.git()?.ignored_among(&named)?;
    for path in named.iter().filter(|path| ignored.contains(*path)) {
        let file = File::open(ctx.project.home.join(path))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let mode = file.metadata()?.permissions().mode();
        ctx.ask_runner(&ToRunner::Copy { path: path.to_string_lossy().into_owned(), mode }, Some(file))?;
    }
    ctx.connect()?.has_copies = true;
    Ok(())
}

/// Runs `setup`, unless it has passed there with these `inputs`. The inner error says how it failed.
pub(super) fn follow(ctx: &mut RunContext, inputs: Option<Fingerprint>) -> Result<Result<(), String>> {
    send_copies(ctx)?;
    let (Some(script), Some(inputs)) = (&ctx.config.setup, inputs) else { return Ok(Ok(())) };
    if ctx.connect()?.set_up.as_ref() == Some(&inputs) {
        return Ok(Ok(()));
    }
    let purpose = Purpose::Setup { script: script.clone(), inputs: inputs.clone() };
    let result = ctx.run_remote_script("setup", script, purpose, &|| false)?;
    ctx.connect()?.set_up = result.is_ok().then_some(inputs);
    Ok(result)
}

/// Has the runner remove all that git does not track, so that everything is set up again.
pub(super) fn clear(ctx: &mut RunContext) -> Result<()> {
    ctx.ask_runner(&ToRunner::Clear, None)?;
    let remote = ctx.connect()?;
    (remote.has_copies, remote.set_up, remote.has_services) = (false, None, false);
    Ok(())
}

pub(super) fn start_services(ctx: &mut RunContext) -> Result<()> {
    let Some(script) = &ctx.config.services else { return Ok(()) };
    if !ctx.connect()?.has_services {
        let purpose = Purpose::Services { script: script.clone() };
        ctx.run_remote_script("services", script, purpose, &|| false)?.map_err(anyhow::Error::msg)?;
        ctx.connect()?.has_services = true;
    }
    Ok(())
}
