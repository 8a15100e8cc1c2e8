//! Stores runs in `runs/<lane>/<bucket>/<id>/`. A run moves by an atomic rename, under the queue lock.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Store;
use crate::run::{Bucket, Lane, Run, RunId};
use crate::sys::{clock::Time, files};

const RECORD: &str = "run.json";

/// A run whose record cannot be read. It blocks its own task and no other.
#[derive(Clone, Debug)]
pub struct Damaged {
    pub id: RunId,
    pub lane: Lane,
    pub bucket: Bucket,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Unfinished {
    /// Oldest first.
    pub runs: Vec<Run>,
    pub damaged: Vec<Damaged>,
}

impl Store {
    fn bucket_dir(&self, lane: Lane, bucket: Bucket) -> PathBuf {
        self.dir().join("runs").join(lane.word()).join(bucket.word())
    }

    pub fn run_dir(&self, lane: Lane, bucket: Bucket, id: &RunId) -> PathBuf {
        self.bucket_dir(lane, bucket).join(id.as_str())
    }

    pub fn run_ids(&self, lane: Lane, bucket: Bucket) -> Result<Vec<RunId>> {
        let names = files::names_in(&self.bucket_dir(lane, bucket))?;
        Ok(names.iter().filter_map(|name| RunId::parse(name)).collect())
    }

    pub fn read_run(&self, lane: Lane, bucket: Bucket, id: &RunId) -> Result<Option<Run>> {
        let path = self.run_dir(lane, bucket, id).join(RECORD);
        let Some(mut run) = files::read_json::<Run>(&path)? else { return Ok(None) };
        run.id = id.clone();
        run.lane = lane;
        run.bucket = bucket;
        Ok(Some(run))
    }

    /// Reads the queued and active runs. The caller holds the queue lock, so that none is missed as it moves.
    pub fn unfinished(&self) -> Result<Unfinished> {
        let mut found = Unfinished::default();
        for &lane in Lane::ALL {
            for bucket in [Bucket::Queued, Bucket::Active] {
                for id in self.run_ids(lane, bucket)? {
                    let missing = || format!("{} has no {RECORD}", self.run_dir(lane, bucket, &id).display());
                    match self.read_run(lane, bucket, &id).and_then(|run| run.with_context(missing)) {
                        Ok(run) => found.runs.push(run),
                        Err(error) => {
                            found.damaged.push(Damaged { id, lane, bucket, cause: format!("{error:#}") })
                        }
                    }
                }
            }
        }
        found.runs.sort_by_key(|run| run.created);
        Ok(found)
    }

    /// Reads a finished run. They all end in the `work` lane.
    pub fn finished_run(&self, id: &RunId) -> Result<Option<Run>> {
        self.read_run(Lane::Work, Bucket::Done, id)
    }

    /// Returns the readable runs that ended at `since` or later, oldest first.
    pub fn finished_since(&self, since: Time) -> Result<Vec<Run>> {
        let ids = self.run_ids(Lane::Work, Bucket::Done)?;
        let written = |id| files::modified(&self.run_dir(Lane::Work, Bucket::Done, id).join(RECORD));
        // File times are coarser than the clock, so allow a second more.
        let recent = ids.iter().filter(|&id| written(id).is_some_and(|time| time.0 + 1000 >= since.0));
        let mut runs: Vec<Run> = recent.filter_map(|id| self.finished_run(id).ok()?).collect();
        runs.retain(|run| run.ended().is_some_and(|time| time >= since));
        runs.sort_by_key(Run::ended);
        Ok(runs)
    }

    /// Whether a run that a worker has had is still unfinished. It needs no lock, since it never looks for a run
    /// where that may be moving.
    pub fn is_unfinished(&self, id: &RunId) -> bool {
        let is_done = |&lane: &Lane| self.run_dir(lane, Bucket::Done, id).exists();
        self.files_dir(id).exists() && !Lane::ALL.iter().any(is_done)
    }

    /// Creates the run's directory atomically.
    pub fn add_run(&self, run: &Run) -> Result<()> {
        let staging = self.bucket_dir(run.lane, run.bucket).join(format!(".{}", run.id));
        files::write_json(&staging.join(RECORD), run)?;
        files::rename(&staging, &self.run_dir(run.lane, run.bucket, &run.id))
    }

    /// Removes a run that has done nothing, atomically.
    pub fn remove_run(&self, run: &Run) -> Result<()> {
        let hidden = self.bucket_dir(run.lane, run.bucket).join(format!(".{}", run.id));
        files::rename(&self.run_dir(run.lane, run.bucket, &run.id), &hidden)?;
        files::remove_tree(&hidden)
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        files::write_json(&self.run_dir(run.lane, run.bucket, &run.id).join(RECORD), run)
    }

    /// Moves the run to `bucket`, in the lane that its record calls for.
    pub fn move_run(&self, run: &mut Run, bucket: Bucket) -> Result<()> {
        let lane = if bucket == Bucket::Done { Lane::Work } else { Lane::of(run.role()) };
        if (lane, bucket) != (run.lane, run.bucket) {
            let from = self.run_dir(run.lane, run.bucket, &run.id);
            files::rename(&from, &self.run_dir(lane, bucket, &run.id))?;
            run.lane = lane;
            run.bucket = bucket;
        }
        Ok(())
    }
}
