//! `crank worker`: runs a worker in this terminal.

use std::path::PathBuf;

use anyhow::Result;

use crate::error::usage;
use crate::project::Project;
use crate::words::Supervision;
use crate::worker::{self, Options};

#[derive(clap::Args, Debug)]
pub struct ModeArgs {
    /// Supervised workers show a picker; unsupervised ones take tasks from the queue
    #[arg(long)]
    pub mode: Supervision,
    /// Exit when no task is left to start, with code 1 if a task failed
    #[arg(long)]
    pub drain: bool,
    /// Run setup, agents and checks on this runner
    #[arg(long, value_name = "NAME")]
    pub runner: Option<String>,
}

impl ModeArgs {
    pub fn check(&self) -> Result<()> {
        if self.drain && self.mode == Supervision::Supervised {
            let hint = "stop a supervised worker with `crank stop`";
            return Err(usage("--drain works only with unsupervised workers", hint));
        }
        Ok(())
    }
}

#[derive(clap::Args, Debug)]
pub struct WorkerArgs {
    #[command(flatten)]
    kind: ModeArgs,
    #[arg(long, hide = true)]
    task: Option<String>,
    #[arg(long, hide = true, requires = "task")]
    agent: Option<String>,
    #[arg(long, hide = true, requires = "task", conflicts_with = "agent")]
    queued: bool,
    #[arg(long, hide = true, requires = "task")]
    parallel: bool,
    #[arg(long, hide = true)]
    reply: Option<PathBuf>,
}

pub fn run(project: &Project, args: WorkerArgs) -> Result<()> {
    args.kind.check()?;
    let WorkerArgs { kind: ModeArgs { mode, drain, runner }, task, agent, queued, parallel, reply } = args;
    worker::run(project, &Options { mode, drain, task, agent, runner, queued, parallel, reply })
}
