//! A run whose lock this process holds. Only through this does a run change.

use std::io::Write;

use anyhow::Result;

use super::{Ownership, Runs};
use crate::alert::{self, Alert, Alerts, Call, Cause};
use crate::project::Project;
use crate::run::{Bucket, Ending, Gate, Outcome, Owner, Parked, Run, StartReason, Step, Verb};
use crate::store::{LockName, events::Kind, inbox::Inbox};
use crate::sys::{clock::Time, crash, files, git, lock::Lock, process::tree::Tree, text};
use crate::words::Supervision;

pub struct LockedRun<'p> {
    pub project: &'p Project,
    pub run: Run,
    /// `None` once the run has been parked, queued or finished.
    lock: Option<Lock>,
}

impl<'p> LockedRun<'p> {
    pub(super) fn new(project: &'p Project, run: Run, lock: Lock) -> LockedRun<'p> {
        LockedRun { project, run, lock: Some(lock) }
    }

    /// Takes the lock of a task's run, if it has one whose tenure is `wanted` and nobody else holds it.
    pub fn take(
        project: &'p Project,
        task_id: &str,
        wanted: impl Fn(Ownership, &Run) -> bool,
    ) -> Result<Option<LockedRun<'p>>> {
        let queue = project.store.lock(LockName::Queue)?;
        let runs = Runs::under(project, &queue)?;
        let Some(open) = runs.of(task_id).filter(|open| wanted(open.ownership, &open.run)) else {
            return Ok(None);
        };
        Ok(project.store.try_run_lock(task_id)?.map(|lock| LockedRun::new(project, open.run.clone(), lock)))
    }

    pub fn is_in_hand(&self) -> bool {
        self.lock.is_some()
    }

    pub fn save(&self) -> Result<()> {
        self.project.store.save_run(&self.run)
    }

    /// Logs the intent to take `step`.
    pub fn turn_to(&mut self, step: Step) -> Result<()> {
        self.run.step = step;
        self.save()
    }

    pub fn event(&self, kind: Kind, note: Option<&str>) {
        self.project.store.log_event(kind, Some(&self.run), note);
    }

    /// Adds a line of crank's own to the run's output.
    pub fn log(&self, message: &str) {
        if let Ok(mut log) = files::open_for_append(&self.project.store.output_path(&self.run.id)) {
            let _ = writeln!(log, "[crank {}] {}", Time::now().rfc3339(), text::sanitize(message));
        }
    }

    /// Makes this process the owner of a parked or queued run, or moves its own to the right lane.
    pub fn adopt(&mut self, owner: Owner) -> Result<()> {
        let _queue = self.project.store.lock(LockName::Queue)?;
        (self.run.owner, self.run.parked) = (owner, None);
        self.save()?;
        self.project.store.move_run(&mut self.run, Bucket::Active)?;
        self.project.store.notify_waiters();
        Ok(())
    }

    /// Ends whatever a former owner left running. A run changes hands only after this.
    pub fn end_processes(&self) -> Result<()> {
        Tree { root: self.run.child.clone(), mark: Some(self.run.mark()), adopted: false }.end()?;
        git::await_marked(&self.run.git_mark())
    }

    /// After an attempt was cut short: goes on from its report if it made one, else starts again at no cost.
    pub fn take_stock(&mut self) -> Result<()> {
        if self.run.step != Step::Running {
            return Ok(());
        }
        if self.run.waiting().is_some() {
            self.clear_alert();
        }
        self.run.step = Step::Start { brief: StartReason::Interrupted };
        if let Some(attempt) = self.run.attempts.last_mut() {
            (attempt.ended, attempt.waiting) = (Some(Time::now()), None);
        }
        if let Some(report) = Inbox::of(&self.project.store, &self.run).final_report()? {
            self.run.absorb(&report);
        }
        Ok(())
    }

    /// Writes the run's last change and frees its lock in one go, as others see it.
    fn let_go(&mut self, bucket: Bucket, also: impl FnOnce(&LockedRun) -> Result<()>) -> Result<()> {
        let state = &self.project.store;
        let _queue = state.lock(LockName::Queue)?;
        also(self)?;
        self.save()?;
        state.move_run(&mut self.run, bucket)?;
        self.lock = None;
        state.notify_waiters();
        Ok(())
    }

    /// Leaves the run for a worker, to go on from its present step.
    pub fn requeue(&mut self) -> Result<()> {
        (self.run.owner, self.run.parked, self.run.child) = (Owner::Nobody, None, None);
        self.let_go(Bucket::Queued, |_| Ok(()))
    }

    /// Leaves the run waiting for an answer to what its agent reported.
    pub fn park_for_person(&mut self) -> Result<()> {
        let verb = self.run.verb.unwrap_or(Verb::Blocked);
        let reason =
            self.run.note.clone().unwrap_or_else(|| format!("it reported `{verb}` and gave no reason"));
        self.event(Kind::NeedsHelp, Some(&reason));
        self.park(Parked { gate: None, reason, retry: false, alerted: Time::now() }, true)
    }

    /// Leaves finished work waiting at a gate. `before` is the hold that this try at landing began from.
    pub fn park_at(
        &mut self,
        gate: Gate,
        reason: String,
        retry: bool,
        before: Option<&Parked>,
    ) -> Result<()> {
        let same = before.filter(|before| before.gate.as_ref() == Some(&gate) && before.reason == reason);
        if same.is_none() {
            self.event(Kind::Gated, Some(&format!("{gate}: {reason}")));
        }
        let alerted = same.map_or_else(Time::now, |before| before.alerted);
        self.park(Parked { gate: Some(gate), reason, retry, alerted }, same.is_none())
    }

    fn park(&mut self, hold: Parked, is_news: bool) -> Result<()> {
        (self.run.owner, self.run.parked, self.run.child) = (Owner::Nobody, Some(hold), None);
        self.let_go(Bucket::Active, |held| {
            if is_news {
                held.alert_about_hold();
            }
            Ok(())
        })
    }

    /// Raises the alerts of parked runs again. All of it happens under the queue lock, so that no reminder
    /// fires twice, and an answer never finds its run taken.
    pub fn remind_all(project: &Project, is_due: impl Fn(&Run) -> bool) -> Result<()> {
        let queue = project.store.lock(LockName::Queue)?;
        for run in Runs::under(project, &queue)?.with(Ownership::Parked).filter(|run| is_due(run)) {
            let Some(lock) = project.store.try_run_lock(&run.task_id)? else { continue };
            let held = LockedRun::new(project, Run { reminded: Some(Time::now()), ..run.clone() }, lock);
            held.alert_about_hold();
            held.save()?;
        }
        Ok(())
    }

    fn alert_about_hold(&self) {
        let Some(hold) = &self.run.parked else { return };
        let kind = match (&hold.gate, self.run.verb) {
            (Some(Gate::WaitingApproval), _) => alert::Kind::Completed,
            (Some(Gate::RebaseFailed), _) => alert::Kind::Failed,
            (None, Some(Verb::NeedsDecision | Verb::Paused)) => alert::Kind::NeedsHelp,
            _ => alert::Kind::Blocked,
        };
        self.alert(kind, &hold.reason);
    }

    /// A run goes on even if its alert cannot be written: its status still tells the truth.
    pub fn alert(&self, kind: alert::Kind, message: &str) {
        let run = &self.run;
        let mut alert =
            Alert::new(Some(&self.project.home), Cause::Task(&run.task_id), kind, &run.title, message);
        if let Some(pane) = &run.pane {
            alert = alert.in_pane(pane, &run.window_name());
        }
        let is_attended = run.mode == Supervision::Supervised && !run.from_shell;
        let call = if is_attended { Call::Popup } else { Call::Quiet };
        if let Err(error) = Alerts::open().and_then(|alerts| alerts.raise(&alert, call)) {
            self.log(&format!("no alert was written: {error:#}"));
        }
    }

    pub fn clear_alert(&self) {
        if let Err(error) = self.project.clear_alert(Cause::Task(&self.run.task_id)) {
            self.log(&format!("the alert was not cleared: {error:#}"));
        }
    }

    pub fn cancel(&mut self) -> Result<()> {
        self.run.turn_to_failure("cancelled by request");
        self.finish(Outcome::Cancelled)
    }

    /// Ends the run. Recovery calls this again if the first call was cut short.
    pub fn finish(&mut self, outcome: Outcome) -> Result<()> {
        self.run.ending.get_or_insert(Ending { outcome, time: Time::now() });
        self.let_go(Bucket::Done, |held| {
            held.save()?;
            crash::point("finish");
            let (state, run) = (&held.project.store, &held.run);
            state.update_ledger(&run.task_id, |entry| entry.record(run, outcome))?;
            if run.mode == Supervision::Unsupervised && !run.from_shell && outcome == Outcome::Failed {
                state.extend_failure_streak(&run.id)?;
            }
            held.announce(outcome);
            Ok(())
        })
    }

    fn announce(&self, outcome: Outcome) {
        let (run, note) = (&self.run, self.run.note.as_deref());
        match outcome {
            Outcome::Failed | Outcome::Cancelled => self.event(Kind::TaskFailed, note),
            Outcome::Released => self.event(Kind::Released, None),
            Outcome::Closed if run.from_shell => self.event(Kind::TaskCompleted, note),
            Outcome::Closed | Outcome::Superseded => {}
        }
        match outcome {
            Outcome::Failed => self.alert(alert::Kind::Failed, note.unwrap_or("it gave no reason")),
            // Whoever picked the task wants to hear of it, unless they landed it themselves.
            Outcome::Closed if run.mode == Supervision::Supervised && !run.approved && !run.from_shell => {
                self.alert(
                    alert::Kind::Completed,
                    format!("Landed. {}", note.unwrap_or_default()).trim_end(),
                );
            }
            _ => self.clear_alert(),
        }
    }
}
