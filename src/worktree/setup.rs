//! The config's `copy` and `setup`: running them, and knowing when a worktree can do without.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{byproducts, copy, git_settings, hooks, isolation, kept, remote_setup, rescue};
use crate::config::Pattern;
use crate::runner::{RunContext, Topic, services, sidecar};
use crate::sys::files;
use crate::sys::text::{self, Fingerprint};

/// `Err` says how `setup` failed.
pub type SetupResult = Result<(), String>;

/// The last `setup` that has passed in a worktree.
#[derive(Serialize, Deserialize)]
struct Record {
    /// Of the command and the `setup_inputs`.
    inputs: Fingerprint,
    /// The kept paths that were there afterwards.
    outputs: Vec<String>,
}

fn record_path(worktree: &Path) -> PathBuf {
    sidecar::dir(worktree).join("setup.json")
}

fn inputs(ctx: &RunContext, setup: &str) -> Result<Fingerprint> {
    let git = ctx.git()?;
    let patterns = &ctx.config.setup_inputs;
    // An ignored input is found too, such as a copied `.env`, but not all that lies in an ignored directory.
    let mut paths = git.run_z(&["ls-files", "-z", "--cached", "--others", "--directory"])?;
    paths.retain(|path| patterns.iter().any(|Pattern(glob)| glob.covers(path)));
    paths.sort();
    let mut all = format!("{setup:?} {:?}", ctx.config.keep);
    for path in paths {
        let content = files::read(&git.dir().join(&path)).ok().flatten();
        all += &format!("\0{path}\0{:?}", content.as_deref().map(Fingerprint::of));
    }
    Ok(Fingerprint::of(all.as_bytes()))
}

/// Whether `setup_inputs` says that running `setup` again would change nothing.
fn is_current(ctx: &RunContext, setup: &str) -> Result<bool> {
    let worktree = &ctx.worktree()?.path;
    let Ok(Some(record)) = files::read_json::<Record>(&record_path(worktree)) else { return Ok(false) };
    let has_outputs = record.outputs.iter().all(|path| worktree.join(path).exists());
    Ok(!ctx.config.setup_inputs.is_empty() && has_outputs && record.inputs == inputs(ctx, setup)?)
}

/// Runs `setup`, if there is one, where the run's commands run.
pub fn run(ctx: &mut RunContext) -> Result<SetupResult> {
    if !ctx.is_remote() {
        return run_here(ctx);
    }
    ctx.connect()?.set_up = None;
    follow_inputs(ctx)
}

/// What it changes is not the task's work, so that is taken back or hidden.
fn run_here(ctx: &mut RunContext) -> Result<SetupResult> {
    let Some(setup) = &ctx.config.setup else { return Ok(Ok(())) };
    let record = record_path(&ctx.worktree()?.path);
    files::remove(&record)?;
    byproducts::reveal_edits(&ctx.git()?)?;
    let work = ctx.git()?.uncommitted_paths()?;
    // In a clean worktree, even a `setup` that is killed leaves nothing that could pass for work.
    let is_own_scratch =
        work.is_empty() && !ctx.worktree()?.scratch && rescue::is_on_branch(&ctx.git()?, ctx.worktree()?)?;
    if is_own_scratch {
        rescue::begin_scratch(ctx)?;
    }
    if !ctx.is_remote() {
        services::save_teardown(ctx)?;
    }
    let result = ctx.run_script("setup", setup)?;
    // It may have installed hooks.
    if let Err(error) = git_settings::restore_diverted(ctx) {
        ctx.run.log(&format!("could not restore the git config: {error:#}"));
    }
    ctx.hooks_dir.take();
    if result.is_err() && is_own_scratch {
        return Ok(result);
    }
    tell_byproducts(ctx, "`setup`", &byproducts::set_aside(&ctx.git()?, &work, false)?);
    if is_own_scratch {
        ctx.update_worktree(|lease| lease.scratch = false)?;
    }
    if result.is_ok() && !ctx.config.setup_inputs.is_empty() {
        let outputs = kept::list(&ctx.git()?, &ctx.config.keep)?.kept;
        files::write_json(&record, &Record { inputs: inputs(ctx, setup)?, outputs })?;
    }
    Ok(result)
}

/// Gets a runner ready for an attempt.
pub fn prepare_runner(ctx: &mut RunContext) -> Result<()> {
    let mut result = follow_inputs(ctx)?;
    if result.is_err() && ctx.worktree()?.warm {
        result = start_afresh(ctx)?;
    }
    match result {
        // The work so far may be the cause, and the agent is there to fix that.
        Err(output) if !ctx.run.attempts.is_empty() => ctx.run.log(&output),
        result => result.map_err(anyhow::Error::msg)?,
    }
    remote_setup::start_services(ctx)
}

/// Starts the `services`, unless they are up. Their logs and pid files are not the task's work either.
pub fn start_services(ctx: &mut RunContext) -> Result<()> {
    // There they come after `setup`, with the next command that needs them.
    if ctx.is_remote() {
        return if ctx.is_set_up_remotely() { remote_setup::start_services(ctx) } else { Ok(()) };
    }
    start_services_here(ctx)
}

pub(super) fn start_services_here(ctx: &mut RunContext) -> Result<()> {
    if !services::are_down(ctx) {
        return services::save_teardown(ctx);
    }
    byproducts::reveal_edits(&ctx.git()?)?;
    let work = ctx.git()?.uncommitted_paths()?;
    let result = services::start(ctx);
    byproducts::set_aside(&ctx.git()?, &work, true)?;
    result
}

pub(super) fn tell_byproducts(ctx: &RunContext, writer: &str, found: &byproducts::Found) {
    if !found.restored.is_empty() {
        let paths = text::abbreviate_list(&found.restored);
        ctx.warn(
            Topic::Setup,
            &format!("{writer} changed {paths}; that is not part of the task, so crank restored it"),
        );
    }
    if !found.hidden.is_empty() {
        let paths = text::abbreviate_list(&found.hidden);
        ctx.warn(
            Topic::Setup,
            &format!(
                "{writer} left {paths} uncommitted; that is not part of the task, and lands only if it is \
                 edited"
            ),
        );
    }
}

/// Runs `setup` again if the work or a merge has changed the `setup_inputs`.
pub fn follow_inputs(ctx: &mut RunContext) -> Result<SetupResult> {
    if ctx.is_remote() {
        // Connecting may bring work that the runner still had.
        ctx.connect()?;
        let inputs = ctx.config.setup.as_ref().map(|setup| inputs(ctx, setup)).transpose()?;
        return remote_setup::follow(ctx, inputs);
    }
    match &ctx.config.setup {
        Some(setup) if !ctx.config.setup_inputs.is_empty() && !is_current(ctx, setup)? => run(ctx),
        _ => Ok(Ok(())),
    }
}

fn copy_files(ctx: &RunContext) -> Result<()> {
    hooks::copy_ignored(ctx)?;
    for warning in copy::copy_ignored(&ctx.path_map()?, &ctx.config.copy, &ctx.git()?)? {
        ctx.warn(Topic::Copy, &warning);
    }
    Ok(())
}

/// Gets a checked-out worktree ready for work.
pub(super) fn prepare(ctx: &mut RunContext) -> Result<()> {
    rescue::restore(ctx)?;
    copy_files(ctx)?;
    let Some(setup) = &ctx.config.setup else { return Ok(()) };
    // With a runner, only git's hooks run here, and they may need what `setup` installs.
    if ctx.is_remote() && !hooks::wrap(ctx)? {
        return Ok(());
    }
    let mut result = Ok(());
    if is_current(ctx, setup)? {
        ctx.info("skipping setup, because its inputs have not changed");
    } else {
        result = run_here(ctx)?;
    }
    if result.is_err() && ctx.worktree()?.warm && !ctx.is_remote() {
        rescue::restore(ctx)?;
        result = start_afresh(ctx)?;
    }
    result.map_err(anyhow::Error::msg)?;
    isolation::require(&ctx.path_map()?, &ctx.run.task_id)
}

/// Removes what earlier tasks have left in a warm worktree, and sets it up like a new one.
pub fn start_afresh(ctx: &mut RunContext) -> Result<SetupResult> {
    ctx.info("this worktree was reused; trying once more without the files kept from the earlier task");
    if ctx.is_remote() {
        remote_setup::clear(ctx)?
    } else {
        clear_here(ctx)?
    }
    let result = run(ctx)?;
    ctx.update_worktree(|lease| lease.warm = false)?;
    Ok(result)
}

fn clear_here(ctx: &mut RunContext) -> Result<()> {
    // A service may run from them.
    services::stop(ctx);
    let git = ctx.git()?;
    files::remove(&record_path(git.dir()))?;
    byproducts::reveal_edits(&git)?;
    kept::remove(&git, &ctx.config.keep, &git.uncommitted_paths()?)?;
    ctx.remove_python_overlay()?;
    copy_files(ctx)
}
