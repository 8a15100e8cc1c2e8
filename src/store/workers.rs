//! Registers workers. Each holds the lock of a numbered slot, and describes itself in a file of that number.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{LockName, Store};
use crate::run::WorkerKind;
use crate::sys::{files, lock::Lock, process::ProcessId, tmux::Pane};
use crate::words::Supervision;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worker {
    pub slot: usize,
    pub mode: Supervision,
    #[serde(rename = "role")]
    pub kind: WorkerKind,
    /// Its only task, if its kind is `Single`.
    pub task: Option<String>,
    pub runner: Option<String>,
    pub process: ProcessId,
    pub pane: Option<Pane>,
}

impl Worker {
    pub fn claims_tasks(&self) -> bool {
        self.mode == Supervision::Unsupervised && self.kind == WorkerKind::Loop
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    AfterTask,
    Now,
}

/// A request names the process, so that the slot's next worker does not obey it.
#[derive(Serialize, Deserialize)]
struct StopRequest {
    process: ProcessId,
    stop: Stop,
}

/// A worker's own entry. It counts as alive until this is dropped.
pub struct Registration {
    pub worker: Worker,
    store: Store,
    lock: Option<Lock>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _ = files::remove(&self.store.worker_path(self.worker.slot));
        self.lock = None;
        self.store.notify_waiters();
    }
}

impl Store {
    fn worker_path(&self, slot: usize) -> PathBuf {
        self.dir().join("workers").join(format!("{slot}.json"))
    }

    fn try_slot(&self, slot: usize) -> Result<Option<Lock>> {
        Lock::try_take(&self.dir().join("locks/workers").join(slot.to_string()))
    }

    pub fn register_worker(
        &self,
        mode: Supervision,
        task: Option<String>,
        runner: Option<String>,
        pane: Option<Pane>,
    ) -> Result<Registration> {
        let kind = if task.is_some() { WorkerKind::Single } else { WorkerKind::Loop };
        let _queue = self.lock(LockName::Queue)?;
        let mut worker = Worker { slot: 0, mode, kind, task, runner, process: ProcessId::current()?, pane };
        let mut lock = None;
        while lock.is_none() {
            worker.slot += 1;
            lock = self.try_slot(worker.slot)?;
        }
        files::write_json(&self.worker_path(worker.slot), &worker)?;
        self.notify_waiters();
        Ok(Registration { worker, store: self.clone(), lock })
    }

    pub fn live_workers(&self) -> Result<Vec<Worker>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let _queue = self.lock(LockName::Queue)?;
        let mut live = Vec::new();
        for name in files::names_in(&self.dir().join("workers"))? {
            let Some(slot) = name.strip_suffix(".json").and_then(|slot| slot.parse().ok()) else { continue };
            if self.try_slot(slot)?.is_none() {
                live.extend(files::read_json::<Worker>(&self.worker_path(slot)).ok().flatten());
            }
        }
        live.sort_by_key(|worker| worker.slot);
        Ok(live)
    }

    /// Returns the live workers of this mode that will claim further tasks.
    pub fn staying_workers(&self, mode: Supervision) -> Result<Vec<Worker>> {
        let stays = |worker: &Worker| {
            worker.mode == mode && worker.kind == WorkerKind::Loop && self.stop_for(worker).is_none()
        };
        Ok(self.live_workers()?.into_iter().filter(stays).collect())
    }

    /// Returns the runner on which new tasks would run: that of the unsupervised workers, unless one of them has none.
    pub fn runner_of_workers(&self) -> Result<Option<String>> {
        Ok(self
            .staying_workers(Supervision::Unsupervised)?
            .into_iter()
            .map(|worker| worker.runner)
            .min()
            .flatten())
    }

    /// Returns the tasks that have a window of their own, which runs them or waits to.
    pub fn tasks_with_windows(&self) -> Result<Vec<String>> {
        let staying = self.live_workers()?.into_iter().filter(|worker| self.stop_for(worker).is_none());
        Ok(staying.filter_map(|worker| worker.task).collect())
    }

    fn stop_path(&self, worker: &Worker) -> PathBuf {
        self.stops_dir().join(worker.slot.to_string())
    }

    pub fn request_stop(&self, worker: &Worker, stop: Stop) -> Result<()> {
        let stop = self.stop_for(worker).map_or(stop, |earlier| earlier.max(stop));
        files::write_json(&self.stop_path(worker), &StopRequest { process: worker.process.clone(), stop })?;
        self.notify_waiters();
        Ok(())
    }

    pub fn stop_for(&self, worker: &Worker) -> Option<Stop> {
        let request: StopRequest = files::read_json(&self.stop_path(worker)).ok()??;
        (request.process == worker.process).then_some(request.stop)
    }
}
