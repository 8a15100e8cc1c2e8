//! The worker: a process in a pane that owns one run at a time.

mod activity;
mod after_attempt;
mod attempt;
mod handover;
mod host;
mod idle_message;
pub mod launch;
mod monitor;
mod night;
mod nudge_input;
mod observer;
mod prompt;
mod single_task;
mod supervised;
mod uncommitted;
mod unsupervised;
mod watchdog;

use std::path::PathBuf;

use anyhow::Result;

use self::host::WorkerHost;
use crate::agent;
use crate::config::Config;
use crate::dispatch::StartupStatus;
use crate::dispatch::eligibility::{self, Starter};
use crate::error::{self, Exit};
use crate::project::{BranchTrust, Project};
use crate::queue::{Board, Claimant, LockedBoard, LockedRun, Phase, recover};
use crate::run::{Owner, Run, WorkerKind};
use crate::runner::{Host, RunContext, portable, sandbox};
use crate::steps;
use crate::sys::{files, git, process::Awake, waker::Waker};
use crate::task::Task;
use crate::team::{self, Origin, When};
use crate::words::Supervision;

pub struct Options {
    pub mode: Supervision,
    pub drain: bool,
    /// Run this one task, then stop.
    pub task: Option<String>,
    pub agent: Option<String>,
    pub runner: Option<String>,
    /// Take only the task's queued run, and wait until it can continue.
    pub queued: bool,
    /// Run it although all `start_slots` are in use.
    pub parallel: bool,
    /// Where to tell the command that opened this window whether the worker runs.
    pub reply: Option<PathBuf>,
}

struct Worker<'p> {
    project: &'p Project,
    host: WorkerHost<'p>,
    waker: Waker,
    config: Config,
    /// The base branch to use if the config names none.
    base_at_start: String,
    awake: Option<Awake>,
    is_parallel: bool,
}

/// Fails if the project cannot go to the runner, or without one, if the sandbox cannot start here.
fn require_workplace(project: &Project, config: &Config, base: &str) -> Result<()> {
    if config.runner.is_some() {
        portable::require(project, config, base)
    } else {
        sandbox::probe(&config.sandbox)
    }
}

/// Checks for whatever would make every task fail, before any is claimed. Returns the config and the base.
pub fn preflight(project: &Project, mode: Supervision, runner: Option<&str>) -> Result<(Config, String)> {
    git::require()?;
    let config = project.config()?.with_runner(runner)?;
    let base = project.base(&config)?;
    project.require_base(&base)?;
    project.git().require_identity()?;
    require_workplace(project, &config, &base)?;
    let board = Board::load(project)?;
    let needs_agent = |task: &&Task| {
        let is_ours = task.supervision == mode || mode == Supervision::Supervised;
        is_ours
            && task.run.is_none()
            && matches!(board.phase_of(task), Phase::Ready | Phase::Waiting | Phase::Queued)
    };
    let mut pending = board.list.tasks.iter().filter(needs_agent).peekable();
    if mode == Supervision::Unsupervised && pending.peek().is_some() {
        agent::require_reviewer(&config, &project.home)?;
    }
    if pending.any(|task| agent::named_in(&config, task).is_none()) {
        agent::choose(&config, &project.home, None)?.require(config.permissions.of(mode))?;
    }
    Ok((config, base))
}

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let mut worker = Worker::start(project, options).inspect_err(|error| {
        if let Some(file) = &options.reply {
            let _ = StartupStatus::of(error).send(file);
        }
    })?;
    let result = match (&options.task, options.mode) {
        (Some(id), _) => worker.run_single(id, options),
        (None, Supervision::Supervised) => worker.run_supervised(),
        (None, Supervision::Unsupervised) => worker.run_unsupervised(options.drain),
    };
    let result = project.require_present().and(result);
    // The window closes with the worker, and would take the message with it.
    if let Err(error) = &result
        && !worker.host.reply(&StartupStatus::of(error))
        && options.reply.is_some()
        && !error.to_string().is_empty()
    {
        let _ = project.notice("worker", "a worker has stopped", &error::describe(error));
    }
    result
}

/// Says so if the run is about to start from a base that is behind its upstream.
fn warn_of_old_base(ctx: &RunContext, base: &str) {
    if ctx.run.worktree.is_none()
        && let Ok(Some(behind)) = ctx.project.old_base(base)
    {
        ctx.info(&behind.to_string());
        if ctx.run.mode == Supervision::Unsupervised {
            ctx.project.notice_base_behind(&behind);
        }
    }
}

impl<'p> Worker<'p> {
    fn start(project: &'p Project, options: &Options) -> Result<Worker<'p>> {
        let waker = Waker::with_signals()?;
        let (config, base_at_start) = match options.task {
            // The command that opened this window has made the other checks, for this one task.
            Some(_) => project.config().and_then(|config| Ok((config.clone(), project.base(&config)?)))?,
            None => preflight(project, options.mode, options.runner.as_deref())?,
        };
        let is_base_trusted = config.base.is_some() && BranchTrust::load(project)?.config_blocker().is_none();
        if is_base_trusted || project.store.repo_info()?.base.is_none() {
            project.record_base(&base_at_start)?;
        }
        files::make_dir(project.tasks.dir())?;
        // No task depends on this, and `crank doctor` warns of a local config that git does not ignore.
        let _ = project.ignore_local_config();
        let host = WorkerHost::open(project, options)?;
        Ok(Worker { project, host, waker, config, base_at_start, awake: None, is_parallel: options.parallel })
    }

    fn read_config(&self) -> Result<Config> {
        self.project.config()?.for_start(self.is_parallel).with_runner(self.host.me.runner.as_deref())
    }

    fn claimant(&self, agent: Option<&str>) -> Claimant {
        let me = &self.host.me;
        let owner = Owner::Worker { process: me.process.clone(), kind: me.kind };
        Claimant {
            owner,
            mode: me.mode,
            agent: agent.map(str::to_owned),
            runner: me.runner.clone(),
            pane: me.pane.clone(),
        }
    }

    fn base(&self) -> &str {
        self.config.base.as_ref().unwrap_or(&self.base_at_start)
    }

    /// Holds off idle sleep for as long as there is work.
    fn stay_awake(&mut self, has_work: bool) {
        let is_wanted = has_work && self.config.keep_awake.unwrap_or(true);
        self.awake = is_wanted.then(|| self.awake.take().unwrap_or_else(Awake::hold));
    }

    fn is_told_to_stop(&self) -> bool {
        self.waker.should_quit() || self.host.must_quit() || self.host.stop().is_some()
    }

    /// Claims the task that the user has chosen.
    fn take_chosen(&mut self, id: &str, agent: Option<&str>) -> Result<LockedRun<'p>> {
        self.config = self.read_config()?;
        self.project.clear_resolved_notices(self.base());
        recover::all(self.project)?;
        team::poll(self.project, &self.config, When::Due)?;
        let board = LockedBoard::lock(self.project)?;
        let is_single = self.host.me.kind == WorkerKind::Single;
        let starter = if is_single { Starter::NewWindow } else { Starter::Person };
        let candidate = eligibility::require(&board, &self.config, id, starter)?;
        launch::require_agent(&board, &self.config, candidate, agent)?;
        let locked = board.take(candidate, &self.claimant(agent))?.ok_or_else(|| {
            Exit::Refused
                .because(format!("cannot start {id}: someone else has just claimed or changed it"), "")
        })?;
        let origin = Origin::of(candidate);
        drop(board);
        team::claim(locked, &self.config, origin)
    }

    /// Works on a run until it is parked, queued or finished, and returns it in that state.
    fn work_on(&mut self, locked: LockedRun<'p>) -> Result<Run> {
        self.stay_awake(true);
        let base = &self.base().to_owned();
        let ctx = RunContext::new(locked, &self.config, &self.host, &mut self.waker)?;
        ctx.info(&ctx.run.title);
        warn_of_old_base(&ctx, base);
        // Read once, so that a later switch of branch cannot change what the agent is told.
        let extra = agent::prompt::extension(self.project.tasks.dir(), ctx.run.mode);
        let run = steps::drive(ctx, |ctx, reason| attempt::run(ctx, reason, base, extra.as_deref()))?;
        self.waker.unwatch_all();
        // Events may have waited for this run, and this worker may be about to exit.
        if !self.is_told_to_stop() {
            crate::tick::deliver_events(self.project);
        }
        Ok(run)
    }
}
