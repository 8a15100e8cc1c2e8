//! The context in which a run's steps are taken, and the commands that they start.

pub mod command;
pub mod environment;
mod excerpt;
pub mod portable;
mod ports;
pub mod python;
mod remote;
mod remote_job;
pub mod sandbox;
pub mod services;
pub mod sidecar;
mod spawn;

use std::{cell::OnceCell, fmt, path::PathBuf, time::Duration};

use anyhow::{Context, Result};

use self::{python::Overlay, remote::Remote, services::Services};
use crate::config::Config;
use crate::error::describe;
use crate::project::Project;
use crate::queue::{LockedRun, task_copy};
use crate::run::{Lease, Run, RunnerWait, Times, Transition};
use crate::store::LockName;
use crate::sys::console::{self, Style};
use crate::sys::{clock::Time, files, git::Git, waker::Waker};
use crate::task::{Document, Task};

/// How often to wake while a child runs, if nothing happens.
const WAKE_INTERVAL: Duration = Duration::from_secs(1);

/// The process that owns a run.
pub trait Host {
    /// Whether the run must be given up at once.
    fn must_quit(&self) -> bool {
        false
    }

    /// Whether it would rather put a run down than wait with it.
    fn has_other_work(&self) -> bool {
        false
    }

    /// Called when a signal has told the process to quit, before the run is given up.
    fn signalled(&self, _waker: &Waker) {}

    /// Called when the run has changed in a way that is worth showing.
    fn show(&self, _run: &Run) {}

    /// Called about once a second while a child runs.
    fn on_idle(&self, _config: &Config) {}

    /// Called with each warning about the project, which has been logged.
    fn warned(&self, _topic: Topic, _message: &str) {}

    /// Whether the output of `setup` and `check` is shown as well as logged.
    fn shows_output(&self) -> bool {
        true
    }
}

/// What a warning is about.
#[derive(Clone, Copy, Debug)]
pub enum Topic {
    Copy,
    Setup,
    GitSettings,
}

/// A plain command, such as `crank land`.
impl Host for () {}

/// Why a step is cut short. It is returned as an error from wherever the step was waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    Cancel,
    Quit,
    /// Nobody needs the result of the check any more.
    Outdated,
    /// Its runner cannot be had, or the link to that is lost.
    Runner,
}

impl fmt::Display for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupt {}

pub struct RunContext<'a> {
    pub project: &'a Project,
    pub run: LockedRun<'a>,
    pub config: &'a Config,
    /// Read once, so that a later switch of branch cannot change what is run.
    pub task: Task,
    pub body: String,
    pub host: &'a dyn Host,
    pub waker: &'a mut Waker,
    /// What `core.hooksPath` names, or its default. It is read once, since each reading starts git.
    pub hooks_dir: OnceCell<PathBuf>,
    /// This process may have a check slot, or be in line for one.
    pub wants_slot: bool,
    /// The worktree that Python was last asked about, and the result.
    python: Option<(PathBuf, Option<Overlay>)>,
    services: Services,
    remote: Option<Remote>,
    runner_wait: Option<RunnerWait>,
}

/// Prints a line in the pane, and adds it to the run's log.
pub fn info(project: &Project, run: &Run, message: &str) {
    console::say_styled(
        Style::Busy,
        &format!("{} {}: {message}", Time::now().local("%H:%M:%S"), run.task_id),
    );
    project.store.log_line(&run.id, message);
}

impl<'a> RunContext<'a> {
    /// Reads the run's task. If that cannot be read at all, the run fails with the reason.
    pub fn new(
        mut run: LockedRun<'a>,
        config: &'a Config,
        host: &'a dyn Host,
        waker: &'a mut Waker,
    ) -> Result<RunContext<'a>> {
        let project = run.project;
        let bytes = match task_copy::read(project, &run) {
            Ok(bytes) => bytes,
            // Its work is on the base or about to be, so none of the task's commands is needed any more.
            Err(_) if run.is_committed() => Vec::new(),
            Err(error) => {
                run.advance(Transition::Fail(describe(&error)))?;
                Vec::new()
            }
        };
        let task = project.tasks.parsed(&run.task_id, &bytes)?;
        if !bytes.is_empty() {
            task_copy::write(project, &mut run, &bytes)?;
            run.title.clone_from(&task.title);
        }
        waker.unwatch_all();
        for dir in [project.store.files_dir(&run.id), project.store.stops_dir()] {
            files::make_dir(&dir)?;
            waker.watch(&dir);
        }
        Ok(RunContext {
            project,
            run,
            config,
            task,
            body: Document::decode(&bytes)?.body(),
            host,
            waker,
            hooks_dir: OnceCell::new(),
            wants_slot: false,
            python: None,
            services: Services::Down,
            remote: None,
            runner_wait: None,
        })
    }

    pub fn info(&self, message: &str) {
        info(self.project, &self.run, message);
    }

    /// Like [`RunContext::info`], for what the project's owner should put right.
    pub fn warn(&self, topic: Topic, message: &str) {
        self.info(message);
        self.host.warned(topic, message);
    }

    pub fn check_command(&self) -> Option<&str> {
        command::check_command(self.config, &self.task)
    }

    /// A task's own command is a person's work.
    pub fn is_agents_work(&self) -> bool {
        self.task.run.is_none()
    }

    pub fn worktree(&self) -> Result<&Lease> {
        self.run.worktree.as_ref().context("the run has no worktree")
    }

    pub fn update_worktree(&mut self, change: impl FnOnce(&mut Lease)) -> Result<()> {
        change(self.run.worktree.as_mut().context("the run has no worktree")?);
        self.run.save()
    }

    /// git in the main checkout, for what concerns the whole repository.
    pub fn repo_git(&self) -> Git<'static> {
        self.project.git().marked(self.run.git_mark()).within(self.config.limits.check.0)
    }

    /// git in the run's worktree.
    pub fn git(&self) -> Result<Git<'static>> {
        Ok(sidecar::git_in(&self.repo_git(), &self.worktree()?.path))
    }

    /// Calls `run` with a git that an interrupt stops, for commands that run the user's hooks.
    pub fn interruptible<T>(&self, git: Git, run: impl FnOnce(&Git) -> T) -> T {
        let give_up = || self.check_interrupt().is_err();
        run(&git.unless(&give_up))
    }

    /// Like [`RunContext::check_interrupt`], while a hook runs. Ticks continue, so that one which hangs is noticed.
    pub fn must_stop_hook(&self) -> bool {
        self.host.on_idle(self.config);
        self.check_interrupt().is_err()
    }

    /// Adds to the time that the run has spent on a kind of command.
    fn add_time(&mut self, kind: fn(&mut Times) -> &mut u64, time: Duration) {
        if let Some(total) = self.run.times.as_mut().map(kind) {
            *total = total.saturating_add(time.as_millis() as u64);
        }
    }

    /// Fails if the run is cancelled, its process is to quit, or its runner is lost. A cancel comes first.
    pub fn check_interrupt(&self) -> Result<(), Interrupt> {
        let is_signalled = self.waker.should_quit();
        if is_signalled {
            self.host.signalled(self.waker);
        }
        if self.run.is_cancelled() {
            return Err(Interrupt::Cancel);
        }
        if is_signalled || self.host.must_quit() {
            return Err(Interrupt::Quit);
        }
        if self.has_lost_runner() { Err(Interrupt::Runner) } else { Ok(()) }
    }

    /// Applies and saves a transition. `crank cancel` is refused once a run is committed, so a transition
    /// that commits it is made under the lock that a cancel takes: one of the two wins.
    pub fn advance(&mut self, transition: Transition) -> Result<()> {
        if !matches!(transition, Transition::MoveBase { .. } | Transition::NothingToLand) {
            return self.run.advance(transition);
        }
        let _queue = self.project.store.lock(LockName::Queue)?;
        self.check_interrupt()?;
        self.run.advance(transition)
    }

    /// Sleeps until something happens, and for at most `limit`.
    pub fn wait(&mut self, limit: Duration) -> Result<(), Interrupt> {
        self.host.on_idle(self.config);
        self.waker.wait(limit.min(WAKE_INTERVAL));
        self.check_interrupt()
    }
}
