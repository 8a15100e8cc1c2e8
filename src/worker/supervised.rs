//! The supervised worker: shows the picker, runs the chosen task, and repeats. It never claims by itself.

use std::os::unix::process::ExitStatusExt;

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};

use super::{Worker, launch};
use crate::dispatch::StartupStatus;
use crate::error::{self, failure, usage};
use crate::queue::recover;
use crate::run::Bucket;
use crate::store::events::Kind;
use crate::sys::process::{self, Foreground};
use crate::sys::terminal;

impl Worker<'_> {
    pub(super) fn run_supervised(&mut self) -> Result<()> {
        if !terminal::has_keyboard() {
            return Err(usage("a supervised worker needs a terminal", "run `crank tmux --mode supervised`"));
        }
        self.host.reply(&StartupStatus::Running);
        let mut message = None;
        while let Some(id) = self.pick(message.as_deref())? {
            message = Some(self.run_picked(&id)?);
        }
        Ok(())
    }

    /// Runs the picked task, and returns the line for the picker to show next.
    fn run_picked(&mut self, id: &str) -> Result<String> {
        let mut run = match self.take_chosen(id, None) {
            Ok(locked) => self.work_on(locked)?,
            Err(error) => return Ok(error::describe(&error)),
        };
        // Picking a task includes the repair of its branch.
        while run.bucket == Bucket::Queued && run.repair().is_some() && !self.is_told_to_stop() {
            let Ok(locked) = self.take_chosen(id, None) else { break };
            run = self.work_on(locked)?;
        }
        self.project.store.log_event(Kind::Idle, None, None);
        Ok(format!("{id}: {}", run.summary()))
    }

    /// Returns the picked task's id, or `None` if the worker must stop. No key leaves the picker.
    fn pick(&mut self, message: Option<&str>) -> Result<Option<String>> {
        self.stay_awake(false);
        self.host.label("pick", "");
        self.waker.watch(&self.project.store.signals_dir());
        loop {
            self.waker.forget_interrupt();
            if self.is_told_to_stop() {
                return Ok(None);
            }
            recover::all(self.project)?;
            let mut command = launch::picker(self.project, message);
            command.arg("--required");
            let mut picker = Foreground::start(command)?;
            let Some(status) = self.wait_for_child(&mut picker, Worker::is_told_to_stop) else {
                picker.stop()?;
                return Ok(None);
            };
            if status.success() {
                return Ok(Some(picker.output()?.trim_end_matches('\n').to_owned()));
            }
            // A picker that was killed is restarted. One that fails or crashes would only do so again.
            if !matches!(status.signal(), Some(SIGINT | SIGQUIT | SIGTERM | SIGKILL | SIGHUP)) {
                let message = format!("the picker ended with {}", process::describe_exit(status));
                return Err(failure(message, "run `crank-pick` to see why"));
            }
        }
    }

    /// Keeps ticking until the child exits. Returns `None` if `must_stop` says so first.
    pub(super) fn wait_for_child(
        &mut self,
        child: &mut Foreground,
        must_stop: fn(&Self) -> bool,
    ) -> Option<std::process::ExitStatus> {
        loop {
            let status = child.poll();
            self.waker.forget_interrupt();
            if status.is_some() || must_stop(self) {
                return status;
            }
            self.waker.wait(self.host.spawn_tick_if_due(&self.config));
        }
    }
}
