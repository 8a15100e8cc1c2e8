//! The semi-auto worker: runs one chosen task in its own window, and then opens a shell in its worktree.

use std::time::Duration;

use anyhow::Result;

use super::{Options, Worker};
use crate::dispatch::StartupStatus;
use crate::dispatch::eligibility::{self, Starter, WaitReason};
use crate::error::{Exit, failure};
use crate::queue::{Board, Candidate, LockedRun, Ownership, Runs};
use crate::run::{Bucket, Outcome, Run};
use crate::store::events::Kind;
use crate::sys::process::{self, Foreground};
use crate::sys::{clock::Time, console, env, terminal, text};

/// How often the worker behind a shell checks whether its task has moved on.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// Output this soon after a shell starts is its prompt, and not the user's activity.
const SHELL_START: Duration = Duration::from_secs(10);

impl<'p> Worker<'p> {
    pub(super) fn run_single(&mut self, id: &str, options: &Options) -> Result<()> {
        self.project.require_base(&self.base_at_start)?;
        let locked = if !options.queued {
            Some(self.take_chosen(id, options.agent.as_deref())?)
        } else if let Some(open) = Runs::load(self.project)?.of(id) {
            self.wait_to_continue(&open.run)?
        } else {
            None
        };
        let Some(locked) = locked else {
            // A window that has run nothing is of no use as a shell.
            self.host.reply(&StartupStatus::of(&failure("its worker was stopped", "")));
            return Ok(());
        };
        let mut run = self.work_on(locked)?;
        while run.bucket == Bucket::Queued
            && let Some(locked) = self.wait_to_continue(&run)?
        {
            run = self.work_on(locked)?;
        }
        self.stay_awake(false);
        self.project.store.log_event(Kind::Idle, None, None);
        self.host.reply(&match run.outcome() {
            Some(Outcome::Failed) => StartupStatus::of(&failure(format!("{id} {}", run.summary()), "")),
            _ => StartupStatus::Running,
        });
        self.waker.forget_interrupt();
        if self.is_told_to_stop() || !terminal::has_keyboard() {
            return Ok(());
        }
        self.open_shell(&run)
    }

    /// Claims the run once it can continue. Returns `None` if it leaves the queue or the worker must stop.
    fn wait_to_continue(&mut self, run: &Run) -> Result<Option<LockedRun<'p>>> {
        let id = &run.task_id;
        let mut last_shown = None;
        loop {
            self.project.watch(&mut self.waker);
            // A config that is broken for a moment must not end the wait.
            if let Ok(config) = self.read_config() {
                self.config = config;
            }
            let board = Board::load(self.project)?;
            if self.is_told_to_stop() || !board.runs.with(Ownership::Queued).any(|it| it.id == run.id) {
                return Ok(None);
            }
            self.stay_awake(true);
            let candidate = Candidate::Queued(run);
            let reason = eligibility::wait_reason(&board, &self.config, candidate, Starter::WaitingWindow);
            let mut timeout = board.runs.max_sleep(self.host.spawn_tick_if_due(&self.config));
            match &reason {
                None => match self.take_chosen(id, None) {
                    Err(error) if Exit::of(&error) == Exit::Refused => timeout = timeout.min(POLL_INTERVAL),
                    taken => return taken.map(Some),
                },
                Some(WaitReason::UsageLimit(limit)) => timeout = timeout.min(limit.until.remaining()),
                Some(WaitReason::Runner(wait)) => timeout = timeout.min(wait.until.remaining()),
                Some(_) => {}
            }
            if reason != last_shown
                && let Some(reason) = &reason
            {
                self.host.label(&run.window_name(), &run.title);
                console::say(&format!("{id} is queued, and will continue here automatically: {reason}"));
                self.host.reply(&StartupStatus::Waiting { obstacle: reason.to_string() });
            }
            last_shown = reason;
            self.waker.wait(timeout);
        }
    }

    /// Opens a shell. The worker stays behind it, so that reminders fire even when no other worker runs.
    fn open_shell(&mut self, run: &Run) -> Result<()> {
        self.host.unregister();
        self.waker.stop_watching();
        let worktree = run.worktree.as_ref().map(|lease| &lease.path).filter(|path| path.exists());
        let dir = worktree.unwrap_or(&self.project.home);
        let id = &run.task_id;
        let path = dir.display();
        console::say(&format!("Run `crank why {id}` to see what you can do next. This is a shell in {path}"));
        let mut command = process::command(env::user_shell());
        command.current_dir(dir).env("PWD", dir).env("PATH", env::path_with_binaries());
        let mut shell = Foreground::start(command)?;
        let started = Time::now();
        let has_landed = run.outcome() == Some(Outcome::Closed);
        while !has_landed && !self.has_moved_on(run) {
            self.waker.wait(self.host.spawn_tick_if_due(&self.config).min(POLL_INTERVAL));
            self.waker.forget_interrupt();
            if shell.poll().is_some() || self.waker.should_quit() {
                return Ok(());
            }
        }
        if !has_landed {
            // Each answer opens a new window, so old ones would pile up under stale names.
            // After a cancel the work stays in the worktree, and no other window leads there.
            let has_failed = self.project.store.ledger_entry(id).failure.is_some();
            if !has_failed && self.is_unused(&shell, started) {
                return Ok(());
            }
            self.host.label(&format!("{} shell", text::truncate(id, 24)), &run.title);
        }
        // The shell is the user's, whatever becomes of the repository.
        self.wait_for_child(&mut shell, |worker| worker.waker.should_quit());
        Ok(())
    }

    /// Returns whether the task has been answered, retried, landed or closed since this window left it.
    fn has_moved_on(&self, left: &Run) -> bool {
        let Ok(runs) = Runs::load(self.project) else { return false };
        let progress = |run: &Run| (run.id.clone(), run.attempts.len(), run.answers.len());
        if let Some(open) = runs.of(&left.task_id) {
            return progress(&open.run) != progress(left);
        }
        left.outcome().is_none() || self.project.store.ledger_entry(&left.task_id).failure.is_none()
    }

    /// Returns whether the shell's window is out of view, has been idle since its start, and runs nothing.
    fn is_unused(&self, shell: &Foreground, started: Time) -> bool {
        // Selecting a window counts as activity in it.
        let last_activity = "#{?window_active_clients,in view,#{window_activity}}";
        let Some(pane) = &self.host.me.pane else { return false };
        let seconds = pane.format(last_activity).ok().and_then(|seconds| seconds.parse::<i64>().ok());
        seconds.is_some_and(|seconds| Time(seconds * 1000) <= started.plus(SHELL_START)) && shell.is_alone()
    }
}
