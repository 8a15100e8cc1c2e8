//! A run whose lock this process holds. A stored run changes only through this guard.
#![expect(clippy::disallowed_methods, reason = "the one place that applies transitions")]

use std::ops::{Deref, DerefMut};

use anyhow::Result;

use super::{Ownership, Runs, announce, drafts, pause, renamed, task_copy, teardown};
use crate::agent::Progress;
use crate::project::Project;
use crate::run::{
    AlertAction, Bucket, Lane, Outcome, Owner, Release, Run, RunStatus, StartReason, Step, Transition,
};
use crate::store::{LockName, events::Kind, inbox::Inbox};
use crate::sys::{clock::Time, crash, git, lock::Lock, process::tree::Tree};
use crate::words::Supervision;

pub struct LockedRun<'p> {
    pub project: &'p Project,
    run: Run,
    lock: Lock,
}

impl Deref for LockedRun<'_> {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl DerefMut for LockedRun<'_> {
    fn deref_mut(&mut self) -> &mut Run {
        &mut self.run
    }
}

impl<'p> LockedRun<'p> {
    pub(super) fn new(project: &'p Project, run: Run, lock: Lock) -> LockedRun<'p> {
        LockedRun { project, run, lock }
    }

    /// Locks the task's run, if it has one that is `wanted` and nobody else holds its lock.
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
        Ok(project
            .store
            .try_run_lock(&open.run.task_id)?
            .map(|lock| LockedRun::new(project, open.run.clone(), lock)))
    }

    /// Stores the one run of a store aside, in place of the last. Returns `None` if another process has its lock.
    pub fn begin_alone(project: &'p Project, run: Run, owner: Owner) -> Result<Option<LockedRun<'p>>> {
        let queue = project.store.lock(LockName::Queue)?;
        let Some(lock) = project.store.try_run_lock(&run.task_id)? else { return Ok(None) };
        project.store.clear_if_aside()?;
        let mut run = LockedRun::new(project, run, lock);
        run.claim(&queue, owner, true)?;
        Ok(Some(run))
    }

    /// Stores a new or queued run as active, with this owner.
    pub(super) fn claim(&mut self, _queue: &Lock, owner: Owner, is_new: bool) -> Result<()> {
        self.run.apply(Transition::Adopt(owner));
        if is_new {
            self.run.bucket = Bucket::Active;
            return self.project.store.add_run(&self.run);
        }
        self.project.store.move_run(&mut self.run, Bucket::Active)?;
        self.save()
    }

    /// Gives the run the lowest slot that no other unfinished run has, unless it has one. Returns the slot.
    pub fn take_slot(&mut self) -> Result<u32> {
        if let Some(slot) = self.slot {
            return Ok(slot);
        }
        let store = &self.project.store;
        let _queue = store.lock(LockName::Queue)?;
        let runs = store.unfinished()?.runs.into_iter().chain(store.finished_runs_with_shell());
        let taken: Vec<u32> = runs.filter_map(|run| run.slot).collect();
        let slot = (1..).find(|slot| !taken.contains(slot)).unwrap_or_default();
        self.slot = Some(slot);
        self.save()?;
        Ok(slot)
    }

    pub fn save(&self) -> Result<()> {
        self.project.store.save_run(&self.run)
    }

    /// Applies a transition and saves it.
    pub fn advance(&mut self, transition: Transition) -> Result<()> {
        self.after_attempt();
        let changes_owner = matches!(transition, Transition::Adopt(_));
        self.run.apply(transition);
        if !changes_owner && self.lane == Lane::of(self.role()) {
            return self.save();
        }
        let store = &self.project.store;
        let _queue = store.lock(LockName::Queue)?;
        self.save()?;
        store.move_run(&mut self.run, Bucket::Active)?;
        store.notify_waiters();
        Ok(())
    }

    /// Applies the run's last change, saves it and frees its lock, all at once as others see it.
    pub fn release(mut self, release: Release) -> Result<Run> {
        self.after_attempt();
        teardown::run(self.project, &self.run);
        let alert = self.run.apply_release(release);
        let store = &self.project.store;
        let _queue = store.lock(LockName::Queue)?;
        match (self.status(), alert) {
            (RunStatus::Finished(outcome), _) => self.record_outcome(outcome)?,
            (_, AlertAction::Raise) => {
                announce::parked(self.project, &self.run);
                pause::count_if_blocked(self.project, &self.run)?;
            }
            (_, AlertAction::Clear) => announce::clear_alert(self.project, &self.run),
            (_, AlertAction::Keep) => {}
        }
        let bucket = match self.status() {
            RunStatus::Finished(_) => Bucket::Done,
            RunStatus::Queued => Bucket::Queued,
            _ => Bucket::Active,
        };
        self.save()?;
        store.move_run(&mut self.run, bucket)?;
        drop(self.lock);
        store.notify_waiters();
        Ok(self.run)
    }

    /// Removes a run that has not begun, so that its task is as if it had never been taken.
    pub fn discard(self) -> Result<()> {
        let store = &self.project.store;
        let _queue = store.lock(LockName::Queue)?;
        store.remove_run(&self.run)?;
        drop(self.lock);
        store.notify_waiters();
        Ok(())
    }

    fn record_outcome(&mut self, outcome: Outcome) -> Result<()> {
        self.save()?;
        crash::point("finish");
        let store = &self.project.store;
        store.update_ledger(&self.task_id, |history| history.record(&self.run, outcome))?;
        if outcome == Outcome::Closed {
            store.remove_review(&self.task_id)?;
        }
        // A renamed task gets the outcome and the worktree, or it would start again from nothing.
        if outcome != Outcome::Closed
            && let Some(id) = renamed::new_id(self.project, &self.run)
        {
            store.update_ledger(&id, |history| history.record(&self.run, outcome))?;
            store.update_ledger(&self.task_id, |history| history.worktree = None)?;
            announce::clear_alert(self.project, &self.run);
            self.task_id = id;
        }
        if self.mode == Supervision::Unsupervised && !self.is_from_shell() && outcome == Outcome::Failed {
            store.extend_failure_streak(&self.id)?;
        }
        announce::finished(self.project, &self.run, outcome);
        Ok(())
    }

    /// Does what is due when an attempt is over, whoever ends it. Nobody is needed in its pane any more.
    fn after_attempt(&mut self) {
        if self.has_agent_running()
            && let Err(error) = self.file_drafts()
        {
            self.log(&format!("could not file its agent's drafts: {error:#}"));
        }
        if self.waiting().is_some() {
            announce::clear_alert(self.project, &self.run);
        }
        if self.has_agent_running()
            && let Err(error) = task_copy::take_back_edits(self.project, &self.run)
        {
            self.log(&format!("could not revert an edit of the task file: {error:#}"));
        }
    }

    /// Carries out what its agent has asked for with `crank add` and `crank cancel`.
    pub fn file_drafts(&mut self) -> Result<()> {
        drafts::answer_requests(self.project, &mut self.run)
    }

    pub fn event(&self, kind: Kind, note: Option<&str>) {
        self.project.store.log_event(kind, Some(&self.run), note);
    }

    pub fn log(&self, message: &str) {
        self.project.store.log_line(&self.id, message);
    }

    pub fn is_cancelled(&self) -> bool {
        self.project.store.cancel_requested(&self.id) && !self.is_committed()
    }

    /// Stops whatever a former owner left running. A run changes hands only after this.
    pub fn stop_processes(&self) -> Result<()> {
        Tree { root: self.child.clone(), mark: Some(self.mark()), ..Tree::default() }.stop()?;
        git::await_marked(&self.git_mark())
    }

    /// What follows an attempt that was cut short: its report if it made one, else a new start at no cost.
    pub fn after_interrupted_attempt(&self) -> Result<Transition> {
        let report = Inbox::of(&self.project.store, &self.run).final_report()?;
        Ok(report.map_or(Transition::Start(StartReason::Interrupted), Transition::Report))
    }

    /// Ends the attempt that was cut short, if there is one.
    pub fn end_attempt(&mut self) -> Result<()> {
        if *self.step() == Step::Running {
            if let Some(Progress { meter, .. }) = Progress::replay(&self.project.store, &self.run)
                && let Some(attempt) = self.run.attempts.last_mut()
            {
                attempt.tokens = meter.tokens().or(attempt.tokens);
                attempt.cost = meter.cost().or(attempt.cost);
            }
            self.advance(self.after_interrupted_attempt()?)?;
        }
        Ok(())
    }

    /// Returns how to give up a run whose processes are gone. That loses nothing and costs no restart.
    pub fn abandon(&mut self, why: &str) -> Result<Release> {
        self.end_attempt()?;
        if self.is_cancelled() {
            return Ok(Release::cancel());
        }
        if let Some(release) = self.due_release() {
            return Ok(release);
        }
        self.log(&format!("queued again: {why}"));
        self.event(Kind::Requeued, Some(why));
        Ok(Release::Requeue)
    }

    /// Raises the alerts of parked runs again. It all happens under the queue lock, so that no reminder
    /// fires twice, and an answer never finds its run locked.
    pub fn remind_all(project: &Project, is_due: impl Fn(&Run) -> bool) -> Result<()> {
        let queue = project.store.lock(LockName::Queue)?;
        for run in Runs::under(project, &queue)?.with(Ownership::Parked).filter(|run| is_due(run)) {
            let Some(lock) = project.store.try_run_lock(&run.task_id)? else { continue };
            let mut run = LockedRun::new(project, run.clone(), lock);
            run.reminded = Some(Time::now());
            announce::remind(project, &run);
            run.save()?;
        }
        Ok(())
    }
}
