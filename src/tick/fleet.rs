//! The workers that a tick stands in for.

use anyhow::Result;

use crate::project::Project;
use crate::queue::Runs;
use crate::store::workers::Worker;
use crate::words::Supervision;

/// The workers that claim tasks. While there are any, their tasks' checks run with their environment and no other.
pub(super) struct Fleet(Vec<Worker>);

impl Fleet {
    pub(super) fn load(project: &Project) -> Result<Fleet> {
        let mut workers = project.store.live_workers()?;
        workers.retain(|worker| worker.claims_tasks() && worker.process.is_running());
        Ok(Fleet(workers))
    }

    pub(super) fn size(&self) -> usize {
        self.0.len()
    }

    fn includes_this_process(&self) -> bool {
        self.0.iter().any(|worker| worker.process.is_self_or_starter())
    }

    /// Whether this process may run the commands of a run in this mode.
    pub(super) fn allows(&self, mode: Supervision) -> bool {
        mode == Supervision::Supervised || self.0.is_empty() || self.includes_this_process()
    }

    pub(super) fn has_free_worker(&self, project: &Project, runs: &Runs) -> bool {
        self.0.iter().any(|worker| runs.is_free(project, worker))
    }
}
