//! Semi-auto: one chosen task in a window of its own, and then a shell in its worktree.

use anyhow::Result;

use super::Worker;
use crate::{
    error::{Exit, failure},
    land,
    queue::{Held, Runs, Tenure, staffing::Reply},
    run::{Bucket, Outcome, Run, events::Kind},
    sys::{
        console, env,
        process::{self, Foreground, terminal},
    },
};

impl<'p> Worker<'p> {
    pub(super) fn run_single(&mut self, id: &str, agent: Option<&str>) -> Result<()> {
        self.project.require_base(&self.base_at_start)?;
        let held = self.take_chosen(id, agent)?;
        let mut run = self.work_on(held)?;
        while run.bucket == Bucket::Queued
            && let Some(held) = self.wait_to_go_on(&run)?
        {
            run = self.work_on(held)?;
        }
        self.project.state.log_event(Kind::Idle, None, None);
        self.desk.reply(&match run.ending.as_ref().map(|ending| ending.outcome) {
            Some(Outcome::Failed) => Reply::of(&failure(format!("{id} {}", land::summary(&run)), "")),
            _ => Reply::Running,
        });
        self.waker.forget_interrupt();
        if self.is_told_to_stop() || !terminal::has_keyboard() {
            return Ok(());
        }
        self.leave_shell(&run)
    }

    /// The run waits for a chore slot or for a usage limit to end. `None` if it is no longer this window's to do.
    fn wait_to_go_on(&mut self, run: &Run) -> Result<Option<Held<'p>>> {
        self.desk.reply(&Reply::Running);
        loop {
            self.project.watch(&mut self.waker);
            let is_waiting = Runs::look(self.project)?.with(Tenure::Queued).any(|queued| queued.id == run.id);
            if self.is_told_to_stop() || !is_waiting {
                return Ok(None);
            }
            match self.take_chosen(&run.task_id, None) {
                Err(error) if Exit::of(&error) == Exit::Refused => {}
                taken => return taken.map(Some),
            }
            let until_due = run.not_before.map(|time| time.remaining()).filter(|left| !left.is_zero());
            let nap = self.desk.poke(&self.config);
            self.waker.wait(until_due.map_or(nap, |left| left.min(nap)));
        }
    }

    /// The worker stays behind the shell, so that reminders fire even when no other worker runs.
    fn leave_shell(&mut self, run: &Run) -> Result<()> {
        self.desk.sign_off();
        self.waker.stop_watching();
        let worktree = run.workspace.as_ref().map(|workspace| &workspace.path).filter(|path| path.exists());
        let dir = worktree.unwrap_or(&self.project.home);
        console::say(&format!(
            "`crank why {}` says what can be done next. This is a shell in {}",
            run.task_id,
            dir.display()
        ));
        let mut command = process::command(env::user_shell());
        command.current_dir(dir).env("PWD", dir).env("PATH", env::path_with_binaries());
        self.attend(&mut Foreground::start(command)?);
        Ok(())
    }
}
