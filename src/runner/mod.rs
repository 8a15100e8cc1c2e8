//! A held run together with all that is needed to work on it, and the commands that it starts.

use std::ops::{Deref, DerefMut};
use std::{fmt, process::Command, time::Duration};

use anyhow::{Context, Result};

use crate::config::Config;
use crate::project::{BranchTrust, Project};
use crate::queue::LockedRun;
use crate::run::{Lease, Run};
use crate::sys::clock::{self, AwakeClock};
use crate::sys::console::{self, Style};
use crate::sys::process::{self, IoMode, Job};
use crate::sys::{env, files, git::Git, text, waker::Waker};
use crate::task::{Document, Task};

/// How often a supervisor looks up when nothing wakes it.
const WAKE_INTERVAL: Duration = Duration::from_secs(1);
const OUTPUT_LINES: usize = 60;

/// The process in which a run is worked on.
pub trait Host {
    /// Whether the run must be put down at once.
    fn must_quit(&self) -> bool {
        false
    }

    /// A signal has told it to quit, and the run is about to be put down.
    fn signalled(&self, _waker: &Waker) {}

    /// The run has changed in a way that is worth showing.
    fn show(&self, _run: &Run) {}

    /// Called about once a second while a child runs.
    fn on_idle(&self, _config: &Config) {}
}

/// A plain command, such as `crank land`.
impl Host for () {}

/// Travels up as an error, from wherever a run was waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    Cancel,
    Quit,
}

impl fmt::Display for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupt {}

pub struct RunContext<'a> {
    pub held: LockedRun<'a>,
    pub config: &'a Config,
    /// Read once, so that a later switch of branch cannot change what is run.
    pub task: Task,
    pub body: String,
    pub host: &'a dyn Host,
    pub waker: &'a mut Waker,
}

impl<'a> Deref for RunContext<'a> {
    type Target = LockedRun<'a>;

    fn deref(&self) -> &LockedRun<'a> {
        &self.held
    }
}

impl DerefMut for RunContext<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.held
    }
}

impl Project {
    /// The run's task as its file reads now, or as it read before the file was deleted or broken.
    pub fn task_text(&self, run: &Run) -> Result<Vec<u8>> {
        // A move of the base that was cut short may have left the file half-written.
        if matches!(run.step, crate::run::Step::MoveBase { .. })
            && let Some(bytes) = files::read(&self.private_run_dir(&run.id)?.join("task.md"))?
        {
            return Ok(bytes);
        }
        let read = self.tasks.bytes(&run.task_id).and_then(|bytes| {
            // A text that nobody has chosen or judged yet may have come with a switch of branch.
            let is_new = !run.task_hashes.contains(&self.tasks.parsed(&run.task_id, &bytes)?.fingerprint);
            match is_new
                .then(|| BranchTrust::load(self))
                .transpose()?
                .and_then(|it| it.task_blocker(&run.task_id))
            {
                Some(objection) => Err(anyhow::anyhow!(objection)),
                None => Ok(bytes),
            }
        });
        read.or_else(|error| files::read(&self.private_run_dir(&run.id)?.join("task.md"))?.ok_or(error))
    }
}

impl<'a> RunContext<'a> {
    /// Where the task cannot be read at all, the run fails, and the error says why.
    pub fn begin(
        mut held: LockedRun<'a>,
        config: &'a Config,
        host: &'a dyn Host,
        waker: &'a mut Waker,
    ) -> Result<RunContext<'a>> {
        let project = held.project;
        let bytes = match project.task_text(&held.run) {
            Ok(bytes) => bytes,
            // Its work is on the base or about to be: no command of the task's is needed any more.
            Err(_) if held.run.step.is_committed() => Vec::new(),
            Err(error) => {
                held.run.turn_to_failure(crate::error::describe(&error));
                Vec::new()
            }
        };
        let task = project.tasks.parsed(&held.run.task_id, &bytes)?;
        if !bytes.is_empty() {
            files::write(&project.private_run_dir(&held.run.id)?.join("task.md"), &bytes)?;
            held.remember_text(&bytes);
            held.run.title.clone_from(&task.title);
        }
        waker.unwatch_all();
        for dir in [project.store.files_dir(&held.run.id), project.store.stops_dir()] {
            files::make_dir(&dir)?;
            waker.watch(&dir);
        }
        Ok(RunContext { held, config, task, body: Document::decode(&bytes)?.body(), host, waker })
    }

    /// Tells the pane and the log.
    pub fn info(&self, message: &str) {
        console::say_styled(
            Style::Busy,
            &format!("{} {}: {message}", clock::Time::now().local("%H:%M:%S"), self.run.task_id),
        );
        self.log(message);
    }

    pub fn check_command(&self) -> Option<String> {
        self.task.check.clone().or_else(|| self.config.check.clone())
    }

    pub fn workspace(&self) -> Result<&Lease> {
        self.run.worktree.as_ref().context("the run has no worktree")
    }

    pub fn update_workspace(&mut self, change: impl FnOnce(&mut Lease)) -> Result<()> {
        change(self.run.worktree.as_mut().context("the run has no worktree")?);
        self.save()
    }

    /// git in the home checkout, for what concerns the whole repository.
    pub fn repo_git(&self) -> Git<'static> {
        self.project.git().marked(self.run.git_mark()).within(self.config.limits.check.0)
    }

    /// git in the run's worktree.
    pub fn git(&self) -> Result<Git<'static>> {
        Ok(self.repo_git().in_dir(&self.workspace()?.path))
    }

    /// A pending cancel comes before everything else.
    pub fn interruption(&self) -> Option<Interrupt> {
        let is_signalled = self.waker.told_to_quit();
        if is_signalled {
            self.host.signalled(self.waker);
        }
        if self.project.store.cancel_requested(&self.run.id) && !self.run.step.is_committed() {
            return Some(Interrupt::Cancel);
        }
        (is_signalled || self.host.must_quit()).then_some(Interrupt::Quit)
    }

    pub fn check_interrupt(&self) -> Result<(), Interrupt> {
        self.interruption().map_or(Ok(()), Err)
    }

    /// Sleeps until something happens, and for at most `limit`.
    pub fn wait(&mut self, limit: Duration) -> Result<(), Interrupt> {
        self.host.on_idle(self.config);
        self.waker.wait(limit.min(WAKE_INTERVAL));
        self.check_interrupt()
    }

    /// Starts a child in the worktree, with the run's variables, and records it.
    pub fn spawn(&mut self, mut command: Command, wiring: IoMode) -> Result<Job> {
        let (run, worktree) = (&self.held.run, &self.workspace()?.path);
        command.current_dir(worktree).env("PWD", worktree).env("PATH", env::path_with_binaries());
        command.env(env::TASK_ID, &run.task_id).env(env::TASK_FILE, self.project.tasks.path(&run.task_id));
        command.env(env::SUPERVISION, run.mode.word()).env(env::LANE, run.lane.word());
        command.env(env::ATTEMPT, run.attempts.len().max(1).to_string());
        let log = files::open_for_append(&self.project.store.output_path(&run.id))?;
        let job = Job::start(command, wiring, &run.mark(), log)?;
        self.run.child = job.identity().cloned();
        self.save()?;
        self.host.show(&self.run);
        Ok(job)
    }

    /// Runs `setup` or `check` to its end. If it fails: how, and the end of its output.
    pub fn run_script(&mut self, name: &str, script: &str) -> Result<Result<(), String>> {
        self.info(&format!("{name}: {script}"));
        let limit = self.config.limits.check.0;
        let mut job = self.spawn(process::shell(script), IoMode::Piped)?;
        let mut clock = AwakeClock::start();
        let waited = loop {
            match (job.poll(), limit.checked_sub(clock.read())) {
                (None, Some(left)) => match self.wait(left) {
                    Ok(()) => {}
                    Err(interrupt) => break Err(interrupt),
                },
                (status, _) => break Ok(status),
            }
        };
        job.end()?;
        let how = match waited? {
            Some(status) if status.success() => return Ok(Ok(())),
            Some(status) => format!("failed with {}", process::describe_exit(status)),
            None => format!("timed out after {}", clock::brief(limit)),
        };
        let output = text::last_lines(&job.last_output(), OUTPUT_LINES);
        Ok(Err(format!("the {name} `{script}` {how}\n{output}").trim_end().to_owned()))
    }
}
