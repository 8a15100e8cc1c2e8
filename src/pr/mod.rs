//! Lands work through a pull request.
//!
//! A worker only prepares the branch and parks the run at [`Step::PullRequest`]. All network calls happen
//! in [`poll`], which never keeps a run locked while it waits for a reply.

mod actions;
mod api;
mod checks;
mod decide;
mod failure;
mod feedback;
mod finish;
mod follow;
mod lock_run;
mod merge;
mod pace;
mod publish;
mod quote;
mod remote;
mod snapshot;
mod threads;

use anyhow::Result;

pub use self::merge::{forbidden_method, merge_methods};
pub use self::pace::poll_interval;
use self::{api::PullRequestApi, snapshot::PrState};
use crate::alert::Cause;
use crate::config::Config;
use crate::error::failure;
use crate::land::pr_record::PrRecord;
use crate::project::Project;
use crate::queue::{OpenRun, Ownership, Runs};
use crate::run::{Bucket, Gate, Run, Step, Wait};
use crate::sys::{github::Gh, text};

const LABEL: &str = "needs-human";

/// Returns whether the run is parked at its pull request, which may not be open yet.
pub fn is_waiting(open: &OpenRun) -> bool {
    open.ownership == Ownership::Parked && matches!(open.run.step(), Step::PullRequest { .. })
}

/// Lists the tasks whose pull request is open or about to be opened.
pub fn followed(project: &Project, runs: &Runs) -> Vec<String> {
    let mut ids = PrRecord::open_ids(project);
    ids.extend(runs.open.iter().filter(|open| is_waiting(open)).map(|open| open.run.task_id.clone()));
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// Asks GitHub whether the task's pull request is merged, unless a poll has finished it. Changes nothing.
pub fn is_merged(project: &Project, task_id: &str, give_up: &dyn Fn() -> bool) -> Result<bool> {
    let record = PrRecord::read(project, task_id)?.filter(|record| record.disposition.is_none());
    let Some(record) = record else { return Ok(false) };
    let api = PullRequestApi(Gh::new(record.repo.clone(), give_up));
    let listed = || api.of_branch(&record.branch());
    Ok(match (record.number, &record.pushed_tip) {
        _ if record.merge.is_some() => true,
        (Some(number), _) => api.snapshot(number)?.state == PrState::Merged,
        (None, Some(tip)) => api::own_among(&record, &listed()?, tip).is_some_and(|pr| pr.is_merged()),
        (None, None) => false,
    })
}

fn alert_name(task_id: &str) -> String {
    format!("pr-{}", text::safe_name(task_id))
}

/// Tells the user that the pull request cannot be opened or polled. Later polls keep trying.
/// A task with no run has no gate, so it gets a notice, and only for a new error.
pub fn block(project: &Project, task_id: &str, error: &str, is_new: bool) -> Result<()> {
    let runs = Runs::load(project)?;
    if runs.of(task_id).is_none() && is_new {
        return project.notice(&alert_name(task_id), &format!("pull request of {task_id}"), error);
    }
    let Some(open) = runs.of(task_id).filter(|open| is_waiting(open)) else { return Ok(()) };
    let url = PrRecord::read(project, task_id).ok().flatten().and_then(|record| record.url);
    lock_run::wait(project, &open.run, Wait::with_alert(Gate::Blocked, error), url.as_deref())
}

/// One poll of one task's pull request.
struct PrSync<'a> {
    project: &'a Project,
    config: &'a Config,
    api: PullRequestApi<'a>,
    give_up: &'a dyn Fn() -> bool,
    record: PrRecord,
}

/// Advances the task's pull request as far as possible, and returns its run if this poll queued it.
/// The caller holds the poll's lock.
pub fn poll(project: &Project, config: &Config, id: &str, give_up: &dyn Fn() -> bool) -> Result<Option<Run>> {
    let waiting = Runs::load(project)?.of(id).filter(|open| is_waiting(open)).map(|open| open.run.clone());
    let record = match (PrRecord::read(project, id)?, waiting) {
        (Some(record), _) if record.disposition.is_none() => record,
        // The step alone is not trusted, since an agent can write it.
        (_, Some(_)) if !config.land.uses_pull_requests() => {
            let hint = format!("run `crank land {id}` to land it");
            return Err(failure("`pr` is no longer set under [land]", hint));
        }
        (earlier, Some(run)) => PrRecord::begin(project, config, &run, earlier)?,
        (_, None) => return Ok(None),
    };
    let api = PullRequestApi(Gh::new(record.repo.clone(), give_up));
    let mut sync = PrSync { project, config, api, give_up, record };
    let queued = |open: Option<OpenRun>| open.map(|open| open.run).filter(|run| run.bucket == Bucket::Queued);
    let before = queued(sync.load_run()?).map(|run| run.id);
    sync.advance()?;
    // Best effort: an error in the alerts directory must not hide a queued run from the caller.
    let _ = project.clear_alert(Cause::Other(&alert_name(id)));
    Ok(queued(sync.load_run()?).filter(|run| before.as_ref() != Some(&run.id)))
}

impl PrSync<'_> {
    fn load_run(&self) -> Result<Option<OpenRun>> {
        Ok(Runs::load(self.project)?.of(&self.record.task_id).cloned())
    }

    fn save(&self) -> Result<()> {
        self.record.save(self.project)
    }

    fn wait(&self, run: &Run, wait: Wait) -> Result<()> {
        lock_run::wait(self.project, run, wait, self.record.url.as_deref())
    }

    fn set_label(&mut self, wanted: bool) -> Result<()> {
        let Some(number) = self.record.number else { return Ok(()) };
        match (self.record.labelled, wanted) {
            (false, true) => self.api.0.add_label(number, LABEL)?,
            (true, false) => self.api.0.remove_label(number, LABEL)?,
            _ => return Ok(()),
        }
        self.record.labelled = wanted;
        self.save()
    }

    fn advance(&mut self) -> Result<()> {
        if self.record.merge.is_some() {
            return self.finish_merged();
        }
        let open = self.load_run()?;
        if open.is_none() && self.was_cancelled()? {
            return self.withdraw();
        }
        let waiting = open.as_ref().filter(|open| is_waiting(open)).map(|open| &open.run);
        if let Some(run) = waiting.filter(|run| self.record.run != run.id) {
            self.record.run = run.id.clone();
            self.record.rounds = 0;
            self.record.reply_rounds = 0;
            self.save()?;
        }
        if self.record.number.is_none() || self.record.reopen {
            let Some(run) = waiting else { return Ok(()) };
            if !self.open(run)? {
                return Ok(());
            }
        }
        let mut snapshot = self.api.snapshot(self.record.number()?)?;
        if let Some(run) = waiting.filter(|run| snapshot.state == PrState::Open && !self.is_pushed(run)) {
            if !self.push(run)? {
                return Ok(());
            }
            snapshot = self.api.snapshot(self.record.number()?)?;
        }
        match (snapshot.state, self.load_run()?) {
            (PrState::Merged, _) => self.record_merge(&snapshot),
            (PrState::Closed, _) => self.finish_closed(),
            (_, Some(open)) if open.ownership == Ownership::Parked => self.follow(&open.run, &snapshot),
            (PrState::Open, _) => Ok(()),
        }
    }
}
