//! Landing through a pull request.
//!
//! A worker only gets the branch ready and parks the run at [`Step::PullRequest`]. All that needs the
//! network happens in [`look`], which never holds a run while it waits for an answer.

mod api;
mod decide;
mod finish;
mod follow;
mod publish;
mod remote;
mod run_access;
mod snapshot;

use anyhow::Result;

use self::{api::PullRequestApi, remote::Remote, snapshot::PrState};
use crate::alert::Cause;
use crate::config::Config;
use crate::error::failure;
use crate::land::pr_record::PrRecord;
use crate::project::Project;
use crate::queue::{OpenRun, Ownership, Runs};
use crate::run::{Bucket, Gate, Run, Step, Wait};
use crate::sys::{github::Gh, text};

const LABEL: &str = "needs-human";

/// Whether the run waits at its pull request, or for one.
pub fn is_waiting(open: &OpenRun) -> bool {
    open.ownership == Ownership::Parked && matches!(open.run.step(), Step::PullRequest { .. })
}

/// The tasks whose pull request is open, or is to be opened.
pub fn followed(project: &Project, runs: &Runs) -> Vec<String> {
    let mut ids = PrRecord::open_ids(project);
    ids.extend(runs.open.iter().filter(|open| is_waiting(open)).map(|open| open.run.task_id.clone()));
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// Whether the task's pull request is merged, and no look has finished with it yet. It asks, and changes nothing.
pub fn is_merged(project: &Project, task_id: &str, give_up: &dyn Fn() -> bool) -> Result<bool> {
    let record = PrRecord::read(project, task_id)?.filter(|record| record.disposition.is_none());
    let Some(record) = record else { return Ok(false) };
    let forge = PullRequestApi(Gh::new(record.repo.clone(), give_up));
    Ok(match (record.number, &record.pushed_tip) {
        _ if record.merge.is_some() => true,
        (Some(number), _) => forge.snapshot(number)?.state == PrState::Merged,
        (None, Some(sent)) => api::own_among(&record, &forge.of_branch(&record.branch())?, sent)
            .is_some_and(|it| it.is_merged()),
        (None, None) => false,
    })
}

fn alert_name(task_id: &str) -> String {
    format!("pr-{}", text::safe_name(task_id))
}

/// Tells a person that the pull request cannot be opened or followed. Later looks go on trying.
/// With no run there is no gate, and it takes a notice, which is only for news.
pub fn block(project: &Project, task_id: &str, trouble: &str, is_news: bool) -> Result<()> {
    let runs = Runs::load(project)?;
    if runs.of(task_id).is_none() && is_news {
        return project.notice(&alert_name(task_id), &format!("pull request of {task_id}"), trouble);
    }
    let Some(open) = runs.of(task_id).filter(|open| is_waiting(open)) else { return Ok(()) };
    let url = PrRecord::read(project, task_id).ok().flatten().and_then(|record| record.url);
    run_access::wait(project, &open.run, Wait::with_alert(Gate::Blocked, trouble), url.as_deref())
}

/// One look at one task's pull request.
struct PrSync<'a> {
    project: &'a Project,
    config: &'a Config,
    forge: PullRequestApi<'a>,
    remote: Remote<'a>,
    record: PrRecord,
}

/// Takes the task's pull request as far as it can go now, and gives the run if that has been queued.
/// The caller holds the lock of [`poll`].
pub fn poll(project: &Project, config: &Config, id: &str, give_up: &dyn Fn() -> bool) -> Result<Option<Run>> {
    let waiting = Runs::load(project)?.of(id).filter(|open| is_waiting(open)).map(|open| open.run.clone());
    let record = match (PrRecord::read(project, id)?, waiting) {
        (Some(record), _) if record.disposition.is_none() => record,
        // The step alone is not obeyed: an agent can write it.
        (_, Some(_)) if !config.land.uses_pull_requests() => {
            return Err(failure(
                "no `pr` is set under [land] any more",
                format!("`crank land {id}` lands it"),
            ));
        }
        (earlier, Some(run)) => PrRecord::begin(project, config, &run, earlier)?,
        (_, None) => return Ok(None),
    };
    let forge = PullRequestApi(Gh::new(record.repo.clone(), give_up));
    let remote = Remote::new(project, config, &record, give_up);
    let mut look = PrSync { project, config, forge, remote, record };
    let queued = |open: Option<OpenRun>| open.map(|open| open.run).filter(|run| run.bucket == Bucket::Queued);
    let before = queued(look.run()?).map(|run| run.id);
    look.go()?;
    // Best effort: a run that has been queued must not go unseen over the alerts folder.
    let _ = project.clear_alert(Cause::Other(&alert_name(id)));
    Ok(queued(look.run()?).filter(|run| before.as_ref() != Some(&run.id)))
}

impl PrSync<'_> {
    fn run(&self) -> Result<Option<OpenRun>> {
        Ok(Runs::load(self.project)?.of(&self.record.task_id).cloned())
    }

    fn save(&self) -> Result<()> {
        self.record.save(self.project)
    }

    fn wait(&self, run: &Run, wait: Wait) -> Result<()> {
        run_access::wait(self.project, run, wait, self.record.url.as_deref())
    }

    fn set_label(&mut self, wanted: bool) -> Result<()> {
        let Some(number) = self.record.number else { return Ok(()) };
        match (self.record.labelled, wanted) {
            (false, true) => self.forge.0.add_label(number, LABEL)?,
            (true, false) => self.forge.0.remove_label(number, LABEL)?,
            _ => return Ok(()),
        }
        self.record.labelled = wanted;
        self.save()
    }

    fn go(&mut self) -> Result<()> {
        if self.record.merge.is_some() {
            return self.end_merged();
        }
        let open = self.run()?;
        if open.is_none() && self.was_cancelled()? {
            return self.withdraw();
        }
        let waiting = open.as_ref().filter(|open| is_waiting(open)).map(|open| &open.run);
        if let Some(run) = waiting.filter(|run| self.record.run != run.id) {
            (self.record.run, self.record.rounds) = (run.id.clone(), 0);
            self.save()?;
        }
        if self.record.number.is_none() || self.record.reopen {
            let Some(run) = waiting else { return Ok(()) };
            if !self.open(run)? {
                return Ok(());
            }
        }
        let mut snapshot = self.forge.snapshot(self.record.number()?)?;
        if let Some(run) = waiting.filter(|run| snapshot.state == PrState::Open && !self.is_pushed(run)) {
            if !self.push(run)? {
                return Ok(());
            }
            snapshot = self.forge.snapshot(self.record.number()?)?;
        }
        match (snapshot.state, self.run()?) {
            (PrState::Merged, _) => self.note_merge(&snapshot),
            (PrState::Closed, _) => self.end_closed(),
            (PrState::Open, Some(open)) if open.ownership == Ownership::Parked => {
                self.follow(&open.run, &snapshot)
            }
            (PrState::Open, _) => Ok(()),
        }
    }
}
