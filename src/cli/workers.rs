//! `tmux`, `worker`, `start` and `stop`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Args;

use super::TaskId;
use crate::error::{failure, usage};
use crate::project::Project;
use crate::queue::recover;
use crate::store::workers;
use crate::sys::{clock, console, text, tmux};
use crate::words::Supervision;
use crate::worker::{self, Options, launch};

/// Long enough for an agent's grace period and a git command.
const STOP_LIMIT: Duration = Duration::from_secs(60);

#[derive(Args, Debug)]
struct WorkerArgs {
    /// Supervised workers show a picker; unsupervised ones claim tasks by themselves
    #[arg(long)]
    mode: Supervision,
    /// End once there is nothing left to claim; exit 1 if a run failed
    #[arg(long)]
    drain: bool,
}

impl WorkerArgs {
    fn check(&self) -> Result<()> {
        if self.drain && self.mode == Supervision::Supervised {
            return Err(usage(
                "--drain is for unsupervised workers",
                "a supervised worker ends with `crank stop`",
            ));
        }
        Ok(())
    }
}

#[derive(Args, Debug)]
pub struct Tmux {
    #[command(flatten)]
    manner: WorkerArgs,
    /// How many workers there are to be; only those that are missing are added
    #[arg(short = 'c', long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
    /// Do not switch to the session
    #[arg(long)]
    detach: bool,
    /// Start nothing: show what would run, in what order, with which agent and check
    #[arg(long)]
    dry_run: bool,
    /// Print the dry run as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
}

impl Tmux {
    pub fn run(self, project: &Project) -> Result<()> {
        self.manner.check()?;
        if self.dry_run {
            let format = super::Format { json: self.json };
            return super::outlook::dry_run(project, self.manner.mode, self.concurrency.into(), format);
        }
        let staffed =
            launch::scale_up(project, self.manner.mode, self.concurrency.into(), self.manner.drain)?;
        let workers = text::pluralize(staffed.running, &format!("{} worker", self.manner.mode));
        console::say(&format!("{workers} running, {} of them new", staffed.added));
        let (server, Some(session)) = (tmux::Tmux::default(), staffed.session) else { return Ok(()) };
        if !self.detach && console::is_interactive() {
            return server.enter(&staffed.pane.unwrap_or(session));
        }
        // Workers that drain may have closed it by now.
        server
            .run(&["display-message", "-p", "-t", &session, "#{session_name}"])
            .map_or(Ok(()), |name| console::print(&name))
    }
}

#[derive(Args, Debug)]
pub struct Worker {
    #[command(flatten)]
    manner: WorkerArgs,
    #[arg(long, hide = true)]
    task: Option<String>,
    #[arg(long, hide = true, requires = "task")]
    agent: Option<String>,
    #[arg(long, hide = true, requires = "task", conflicts_with = "agent")]
    queued: bool,
    #[arg(long, hide = true)]
    reply: Option<PathBuf>,
}

impl Worker {
    pub fn run(self, project: &Project) -> Result<()> {
        self.manner.check()?;
        let Worker { manner: WorkerArgs { mode, drain }, task, agent, queued, reply } = self;
        worker::run(project, &Options { mode, drain, task, agent, queued, reply })
    }
}

#[derive(Args, Debug)]
pub struct Start {
    #[command(flatten)]
    task: TaskId,
    /// Use this agent, not the task's or the config's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Start {
    pub fn run(self, project: &Project) -> Result<()> {
        let pane = launch::start(project, &self.task.id, self.agent.as_deref())?;
        let place = pane.format("#{session_name}:#{window_index}").unwrap_or(pane.id);
        console::say(&format!("{} is running in tmux window {place}", self.task.id));
        Ok(())
    }
}

#[derive(Args, Debug)]
pub struct Stop {
    /// Do not wait for the current tasks: end their agents and queue their runs again
    #[arg(long)]
    now: bool,
}

impl Stop {
    pub fn run(self, project: &Project) -> Result<()> {
        let (state, stop) =
            (&project.store, if self.now { workers::Stop::Now } else { workers::Stop::AfterTask });
        let told = state.live_workers()?;
        told.iter().try_for_each(|worker| state.request_stop(worker, stop))?;
        let count = text::pluralize(told.len(), "worker");
        if !self.now {
            console::say(&if told.is_empty() {
                "no worker is running".to_owned()
            } else {
                format!("{count} will stop after the current task")
            });
            return Ok(());
        }
        let are_gone = || {
            state.live_workers().is_ok_and(|live| live.iter().all(|worker| state.stop_for(worker).is_none()))
        };
        clock::poll_until(STOP_LIMIT, || are_gone().then_some(())).ok_or_else(|| {
            failure(
                "some workers have not stopped yet",
                "the request stands; `crank status` shows what they do",
            )
        })?;
        // This also ends the agents of workers that had died before.
        recover::all(project)?;
        console::say(&format!("{count} stopped"));
        Ok(())
    }
}
