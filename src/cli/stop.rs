//! `crank stop`: stops the repository's workers.

use std::time::Duration;

use anyhow::Result;

use super::config_or_defaults;
use crate::error::failure;
use crate::project::Project;
use crate::queue::{Merging, OpenRun, recover, stalls};
use crate::run::WorkerKind;
use crate::store::workers::Stop;
use crate::sys::process::{Probe, ProcessId};
use crate::sys::{clock, console, text};

/// Long enough for an agent's grace period and a git command.
const STOP_TIMEOUT: Duration = Duration::from_secs(60);
const NO_WORKER: &str = "no worker is running";

#[derive(clap::Args, Debug)]
pub struct StopArgs {
    /// Stop immediately; interrupted tasks keep their work and are queued again
    #[arg(long)]
    now: bool,
}

/// Returns the ticks that land work in place of a worker, and whatever holds up a landing.
fn landing_without_worker(project: &Project) -> Result<Vec<ProcessId>> {
    let (merging, runs) = Merging::load(project)?;
    let stalls = stalls::find(project, &runs, &merging, config_or_defaults(project).limits.wedge.0);
    let ticks = runs
        .open
        .iter()
        .filter(|open| open.is_owned_by(WorkerKind::Tick))
        .filter_map(OpenRun::owner)
        .cloned();
    Ok(ticks.chain(stalls.into_iter().map(|stall| stall.process)).collect())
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
            NO_WORKER.to_owned()
        } else {
            format!("{count} will stop after the current task")
        });
        return Ok(());
    }
    // A stopped process reads no request.
    running.iter().for_each(|worker| worker.process.resume());
    let mut others = landing_without_worker(project)?;
    others.retain(|process| running.iter().all(|worker| worker.process != *process));
    others.iter().for_each(ProcessId::terminate);
    let are_gone = || {
        store.live_workers().is_ok_and(|live| live.iter().all(|worker| store.stop_for(worker).is_none()))
            && others.iter().all(|process| process.alive() == Probe::No)
    };
    if clock::poll_until(STOP_TIMEOUT, || are_gone().then_some(())).is_none() {
        let hint = "they will stop shortly; run `crank status` to see what they are doing";
        return Err(failure("some workers have not stopped yet", hint));
    }
    // This also stops the agents of workers that had already died.
    recover::all(project)?;
    stalls::update_alert(project, &[])?;
    console::say(&if running.is_empty() { NO_WORKER.to_owned() } else { format!("{count} stopped") });
    Ok(())
}
