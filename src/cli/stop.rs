//! `crank stop`: stops the repository's workers.

use std::time::Duration;

use anyhow::Result;

use crate::error::failure;
use crate::project::Project;
use crate::queue::recover;
use crate::store::workers::Stop;
use crate::sys::{clock, console, text};

/// Long enough for an agent's grace period and a git command.
const STOP_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args, Debug)]
pub struct StopArgs {
    /// Do not wait for the current tasks: end their agents and queue their runs again
    #[arg(long)]
    now: bool,
}

pub fn run(project: &Project, args: StopArgs) -> Result<()> {
    let store = &project.store;
    let running = store.live_workers()?;
    for worker in &running {
        store.request_stop(worker, if args.now { Stop::Now } else { Stop::AfterTask })?;
    }
    let count = text::pluralize(running.len(), "worker");
    if !args.now {
        console::say(&if running.is_empty() {
            "no worker is running".to_owned()
        } else {
            format!("{count} will stop after the current task")
        });
        return Ok(());
    }
    let are_gone =
        || store.live_workers().is_ok_and(|live| live.iter().all(|worker| store.stop_for(worker).is_none()));
    if clock::poll_until(STOP_TIMEOUT, || are_gone().then_some(())).is_none() {
        let hint = "the request stands; `crank status` shows what they do";
        return Err(failure("some workers have not stopped yet", hint));
    }
    // This also stops the agents of workers that had already died.
    recover::all(project)?;
    console::say(&format!("{count} stopped"));
    Ok(())
}
