//! Starting the config's `services`, whose processes live until its worker releases the run.

use std::time::Duration;

use anyhow::Result;

use super::RunContext;
use crate::queue::teardown::{self, Teardown};
use crate::sys::clock::{self, AwakeClock};
use crate::sys::process::{self, Probe};
use crate::sys::{env, files};

/// Runs `$1` and writes its exit code to `$2`. It then stays, as the parent of whatever that left running.
const KEEPER: &str = r#"/bin/sh -c "$1"; echo $? > "$2.new"; mv "$2.new" "$2"; while :; do sleep 3600; done"#;

/// What this process has done for the run's services.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Services {
    #[default]
    Down,
    TeardownSaved,
    Up,
}

/// Makes sure that the teardown follows whatever starts next, even if this process dies.
pub fn save_teardown(ctx: &mut RunContext) -> Result<()> {
    if ctx.services != Services::Down || (ctx.config.services.is_none() && ctx.config.teardown.is_none()) {
        return Ok(());
    }
    let teardown = Teardown {
        script: ctx.config.teardown.clone(),
        dir: ctx.worktree()?.path.clone(),
        env: ctx.script_environment()?.changes,
        limit: ctx.config.limits.check.0,
    };
    teardown.save(ctx.project, &ctx.run)?;
    ctx.services = Services::TeardownSaved;
    Ok(())
}

/// Whether there are services that this process has yet to start.
pub fn are_down(ctx: &RunContext) -> bool {
    ctx.config.services.is_some() && ctx.services != Services::Up
}

/// Starts the services, unless they are up.
pub fn start(ctx: &mut RunContext) -> Result<()> {
    save_teardown(ctx)?;
    let (Some(script), Services::TeardownSaved) = (&ctx.config.services, ctx.services) else { return Ok(()) };
    ctx.info(&format!("services: {script}"));
    let exit_file = ctx.project.store.files_dir(&ctx.run.id).join("services-exit");
    files::remove(&exit_file)?;
    let (log, log_start) = ctx.open_log()?;
    let mut command = process::shell(KEEPER);
    ctx.script_environment()?.changes.apply(&mut command);
    command.args(["sh", script]).arg(&exit_file).current_dir(&ctx.worktree()?.path);
    // Not a pipe: a service must be able to write after this process has died.
    command.env(env::MARK, ctx.run.services_mark()).stdout(log.try_clone()?).stderr(log);
    let keeper = process::detach_as_parent(command)?;
    let limit = ctx.config.limits.check.0;
    let mut clock = AwakeClock::start();
    let how = loop {
        let left = limit.saturating_sub(clock.read());
        match files::read_text(&exit_file)?.as_deref().map(str::trim) {
            Some("0") => {
                ctx.services = Services::Up;
                ctx.add_time(|it| &mut it.setup, clock.read());
                return Ok(());
            }
            Some(code) => break format!("failed with exit code {code}"),
            None if keeper.as_ref().is_none_or(|keeper| keeper.alive() == Probe::No) => {
                break "was killed".to_owned();
            }
            None if left == Duration::ZERO => {
                break format!(
                    "did not finish within {}; start servers in the background, with `&`",
                    clock::brief(limit)
                );
            }
            None => ctx.wait(left)?,
        }
    };
    let output = ctx.logged_since(log_start)?;
    anyhow::bail!(ctx.explain("services", &format!("the services command `{script}` {how}"), &output)?)
}

/// Runs the teardown now, as is due before the worktree goes. Returns how it failed, if it did.
pub fn stop(ctx: &mut RunContext) -> Option<String> {
    ctx.services = Services::Down;
    teardown::run(ctx.project, &ctx.run)
}
