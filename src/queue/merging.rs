//! `merge-queue.json`: each base's merge queue, and who has the check slots. The queue lock guards it.
//!
//! The runs are the truth, and every reading first drops what no longer fits them. So a kill needs no
//! recovery here, and a lost file costs only checks: each run joins again.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{OpenRun, Ownership, Runs};
use crate::config::Config;
use crate::merge_queue::{Capacity, Entry, MergeQueue, Turn, Wait};
use crate::project::Project;
use crate::run::{Role, Run, RunId, Step};
use crate::store::LockName;
use crate::sys::process::ProcessId;
use crate::sys::{files, lock::Lock, text::Fingerprint};
use crate::words::Supervision;

/// Enough for the commits that running tasks have started from.
const PASSES_KEPT: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Merging {
    queues: BTreeMap<String, MergeQueue>,
    /// The first `check_slots` of these have a slot, and the others are next.
    checkers: Vec<ProcessId>,
    /// These two are from the config. They are stored so that all processes decide alike.
    check_slots: usize,
    batch: usize,
    /// Hashes of a tree and of the project's check that it has passed, the latest first.
    passes: Vec<Fingerprint>,
    #[serde(skip)]
    is_base_locked: bool,
}

/// Where a run is in the merge queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// It counts from 1.
    pub number: usize,
    pub length: usize,
    /// The task that lands next.
    pub first: String,
    pub wait: Option<Wait>,
    doing: &'static str,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "number {} of {} in the merge queue, ", self.number, self.length)?;
        match &self.wait {
            None => f.write_str(self.doing),
            Some(Wait::Ahead) => write!(f, "waiting for {} to land", self.first),
            Some(Wait::Slot) => f.write_str("waiting for one of the `check_slots`"),
            Some(Wait::Batch(id)) => write!(f, "being checked together with {id}"),
            Some(Wait::Verdict(id)) => write!(f, "waiting to see why the check fails for {id}"),
            Some(Wait::BaseMoved) => {
                f.write_str("waiting for checks that started before the base branch changed")
            }
            Some(Wait::BaseLocked) => f.write_str("waiting for another update of the base branch to finish"),
        }
    }
}

fn path(project: &Project) -> PathBuf {
    project.store.dir().join("merge-queue.json")
}

/// Whether the run may have an entry. One whose process is stopped loses its place, unless it is moving the base.
fn keeps_place(entry: &Entry, open: &OpenRun) -> bool {
    let is_moving_base = || entry.publishing.as_ref().is_some_and(|it| it.commit.is_some());
    matches!(open.run.step(), Step::Land | Step::MoveBase { .. })
        && open.ownership != Ownership::Parked
        && open.run.outcome().is_none()
        && (!open.is_stopped() || is_moving_base())
}

impl Merging {
    fn stored(project: &Project) -> Merging {
        files::read_json(&path(project)).ok().flatten().unwrap_or_default()
    }

    pub(super) fn read(project: &Project, runs: &Runs, _queue: &Lock) -> Result<Merging> {
        // Every claim reads this, and most have no use for it.
        if runs.open.iter().all(|open| open.run.is_from_shell()) {
            return Ok(Merging::default());
        }
        Merging::stored(project).fit_to(project, runs)
    }

    /// Reads it, with the runs that it was read beside.
    pub fn load(project: &Project) -> Result<(Merging, Runs)> {
        if !project.store.exists() {
            return Ok(Default::default());
        }
        let queue = project.store.lock(LockName::Queue)?;
        let runs = Runs::under(project, &queue)?;
        Ok((Merging::read(project, &runs, &queue)?, runs))
    }

    fn fit_to(mut self, project: &Project, runs: &Runs) -> Result<Merging> {
        self.checkers.retain(ProcessId::is_running);
        for queue in self.queues.values_mut() {
            queue.retain(|entry| runs.by_id(&entry.run).is_some_and(|open| keeps_place(entry, open)));
            for open in &runs.open {
                if open.owner().is_none_or(|owner| !self.checkers.contains(owner)) {
                    queue.abandon_check(&open.run.id);
                }
                if open.owner().is_none() {
                    queue.set_publishing(&open.run.id, None);
                }
            }
        }
        self.queues.retain(|_, queue| !queue.entries().is_empty());
        self.is_base_locked =
            !self.queues.is_empty() && Lock::try_take(&project.store.lock_path(LockName::Landing))?.is_none();
        Ok(self)
    }

    /// Changes it under the queue lock, and wakes whoever has something to do afterwards.
    pub fn update<T>(project: &Project, change: impl FnOnce(&mut Merging, &Runs) -> T) -> Result<T> {
        let queue = project.store.lock(LockName::Queue)?;
        let runs = Runs::under(project, &queue)?;
        let stored = Merging::stored(project);
        let mut merging = stored.clone().fit_to(project, &runs)?;
        for (base, queue) in &mut merging.queues {
            if let Some(tip) = project.git().moved_ref(&project.base_ref(base), &queue.known_tips())? {
                queue.see_base(tip);
            }
        }
        let result = change(&mut merging, &runs);
        if merging != (Merging { is_base_locked: merging.is_base_locked, ..stored }) {
            files::write_json(&path(project), &merging)?;
            merging.wake(project, &runs);
        }
        Ok(result)
    }

    /// Wakes only those whose turn it is: with many workers, waking all at each change would cost more than a landing.
    fn wake(&self, project: &Project, runs: &Runs) {
        for (entry, _) in self.turns().filter(|(_, turn)| turn.is_due()) {
            let _ = files::touch(&project.store.files_dir(&entry.run).join("turn"), SystemTime::now());
        }
        if runs.with(Ownership::Queued).next().is_some() {
            project.store.notify_waiters();
        }
    }

    pub fn set_limits(&mut self, config: &Config) {
        self.check_slots = config.limits.check_slots;
        self.batch = config.land.batch.get();
    }

    pub fn queue(&self, base: &str) -> Option<&MergeQueue> {
        self.queues.get(base)
    }

    /// Returns the queue of this base, which `new` makes if there is none.
    pub fn queue_or(&mut self, base: &str, new: impl FnOnce() -> MergeQueue) -> &mut MergeQueue {
        self.queues.entry(base.to_owned()).or_insert_with(new)
    }

    /// Returns the queue that the run is in.
    pub fn queue_of(&mut self, run: &RunId) -> Option<&mut MergeQueue> {
        self.queues.values_mut().find(|queue| queue.position(run).is_some())
    }

    pub fn leave(&mut self, run: &RunId) {
        if let Some(queue) = self.queue_of(run) {
            queue.leave(run);
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.queues.values().flat_map(MergeQueue::entries)
    }

    pub fn has(&self, run: &RunId) -> bool {
        self.entries().any(|entry| entry.run == *run)
    }

    fn capacity(&self) -> Capacity {
        let free_slots = (self.check_slots > 0).then(|| self.check_slots.saturating_sub(self.checkers.len()));
        Capacity { free_slots, batch: self.batch, is_base_locked: self.is_base_locked }
    }

    pub fn turns(&self) -> impl Iterator<Item = (&Entry, Turn)> {
        self.queues.values().flat_map(|queue| queue.entries().iter().zip(queue.turns(self.capacity())))
    }

    pub fn turn(&self, run: &RunId) -> Option<Turn> {
        self.turns().find(|(entry, _)| entry.run == *run).map(|(_, turn)| turn)
    }

    /// Returns the place of every run that is in a queue.
    pub fn places(&self) -> BTreeMap<RunId, Place> {
        let mut places = BTreeMap::new();
        for queue in self.queues.values() {
            let entries = queue.entries();
            for (at, turn) in queue.turns(self.capacity()).into_iter().enumerate() {
                let doing = match turn {
                    Turn::Merge | Turn::Check(_) => "about to be checked",
                    Turn::Checking => "being checked",
                    Turn::Repair => "with a conflict",
                    Turn::Blame => "with a failed check",
                    Turn::Publish | Turn::Wait(_) => "landing",
                };
                let wait = if let Turn::Wait(wait) = turn { Some(wait) } else { None };
                let first = entries[0].task_id.clone();
                let place = Place { number: at + 1, length: entries.len(), first, wait, doing };
                places.insert(entries[at].run.clone(), place);
            }
        }
        places
    }

    pub fn has_free_slot(&self) -> bool {
        self.capacity().free_slots != Some(0)
    }

    /// Asks for a check slot, and returns whether the process has one. If not, it is in line for the next.
    pub fn request_slot(&mut self, process: &ProcessId) -> bool {
        if !self.checkers.contains(process) {
            self.checkers.push(process.clone());
        }
        self.check_slots == 0 || self.checkers.iter().take(self.check_slots).any(|it| it == process)
    }

    pub fn free_slot(&mut self, process: &ProcessId) {
        self.checkers.retain(|it| it != process);
    }

    pub fn has_passed(&self, pass: &Fingerprint) -> bool {
        self.passes.contains(pass)
    }

    pub fn remember_pass(&mut self, pass: Fingerprint) {
        self.passes.retain(|known| *known != pass);
        self.passes.insert(0, pass);
        self.passes.truncate(PASSES_KEPT);
    }

    /// Returns the run that is being repaired in one of these files. Other changes to them wait until it has joined
    /// the queue again, or it would need a second repair.
    pub fn repair_in<'r>(&self, runs: &'r Runs, files: &[String]) -> Option<&'r Run> {
        let overlaps = |run: &Run| {
            run.repairs.last().is_some_and(|repair| repair.conflicts.iter().any(|path| files.contains(path)))
        };
        runs.open.iter().find(|open| overlaps(&open.run) && self.is_repairing(open)).map(|open| &open.run)
    }

    pub fn is_repairing(&self, open: &OpenRun) -> bool {
        let run = &open.run;
        let is_joining = *run.step() == Step::Land && run.was_last(Role::Repair) && !self.has(&run.id);
        open.ownership == Ownership::Owned
            && (run.repair().is_some() || is_joining)
            // Only these attempts have a time limit.
 && run.mode == Supervision::Unsupervised
 && run.waiting().is_none()
            && !open.is_stopped()
    }
}
