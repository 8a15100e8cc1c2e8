//! What is known about a task's pull request. It outlives a run, so that a retry finds the same one.
//!
//! It says what crank pushes to and merges, and so lies outside the store, where an agent can write.
//! Only a poll writes it. Add keys with defaults.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::failure;
use crate::project::Project;
use crate::run::{Disposition, Run, RunId};
use crate::store::polls::Poll;
use crate::sys::{files, github::Repo, text};

const OPEN: &str = "open";
const OVER: &str = "over";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrRecord {
    pub task_id: String,
    /// The last run that waited for it.
    pub run: RunId,
    pub repo: Repo,
    pub remote: String,
    pub base: String,
    pub number: Option<u64>,
    pub url: Option<String>,
    /// The branch's newest pull request, or 0, before this work was first pushed. Any later one is this work's.
    pub last_before: Option<u64>,
    /// It was closed, and the task has been done again since.
    pub reopen: bool,
    /// The tip in the run's step when that was last pushed.
    #[serde(rename = "sent")]
    pub pushed_tip: Option<String>,
    /// The last head of the remote branch that the local one has held. No other is ever overwritten.
    #[serde(rename = "known")]
    pub remote_head: Option<String>,
    pub labelled: bool,
    /// How often it has gone back to the agent in this run.
    pub rounds: u32,
    /// How often it has gone back for nothing but replies in threads, which `rounds` leaves out.
    #[serde(default)]
    pub reply_rounds: u32,
    /// The reviews that the agent has been given, and the last head whose failed checks it has.
    #[serde(rename = "passed_on")]
    pub delivered_reviews: Vec<String>,
    pub failed_head: Option<String>,
    /// The last head that was in GitHub's merge queue. crank does not add it a second time.
    #[serde(default)]
    pub queued_head: Option<String>,
    /// Set as soon as it is seen merged, which may be long before the task can close.
    pub merge: Option<Merge>,
    /// Set once nothing is left to do about it.
    pub disposition: Option<Disposition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Merge {
    pub commit: String,
    pub head: String,
    pub into: String,
}

/// Where the pull request's head or its base was last fetched to. Each task has its own, so that polls do not collide.
pub fn fetched_ref(task_id: &str, what: &str) -> String {
    format!("refs/crank/pr/{}/{what}", text::safe_name(task_id))
}

pub fn schedule(project: &Project, task_id: &str) -> Poll {
    project.store.poll("pr", task_id)
}

/// Has the task's pull request polled now, in another process, even if no worker is left to do so.
pub fn poll_now(project: &Project, task_id: &str) -> Result<()> {
    schedule(project, task_id).poll_now()?;
    project.spawn_tick()
}

fn dir(project: &Project, name: &str) -> Result<PathBuf> {
    Ok(project.private_dir()?.join("pull-requests").join(name))
}

fn path(project: &Project, dir_name: &str, task_id: &str) -> Result<PathBuf> {
    Ok(dir(project, dir_name)?.join(text::safe_name(task_id) + ".json"))
}

impl PrRecord {
    pub fn read(project: &Project, task_id: &str) -> Result<Option<PrRecord>> {
        let read = |name| {
            files::read_json(&path(project, name, task_id)?).map_err(|error| {
                failure(format!("{error:#}"), "remove that file; crank will find the pull request again")
            })
        };
        match read(OPEN)? {
            None => read(OVER),
            open => Ok(open),
        }
    }

    /// Returns the pull request that this run has had or will continue, for showing.
    pub fn of_run(project: &Project, run: &Run) -> Option<PrRecord> {
        let record = PrRecord::read(project, &run.task_id).ok()??;
        let is_its = record.run == run.id || record.disposition.is_none();
        (is_its && record.number.is_some()).then_some(record)
    }

    /// What GitHub says became of it, once the run has ended. A cancel alone does not close it.
    pub fn disposition_for(&self, run: &Run) -> Option<Disposition> {
        run.outcome().and(self.merge.as_ref().map(|_| Disposition::Merged).or(self.disposition))
    }

    pub fn is_open(project: &Project, task_id: &str) -> bool {
        path(project, OPEN, task_id).is_ok_and(|path| path.exists())
    }

    pub fn open_ids(project: &Project) -> Vec<String> {
        let Ok(dir) = dir(project, OPEN) else { return Vec::new() };
        let names = files::names_in(&dir).unwrap_or_default();
        let records = names.iter().filter_map(|name| files::read_json::<PrRecord>(&dir.join(name)).ok()?);
        records.map(|record| record.task_id).collect()
    }

    /// Starts a record for a run that has no open pull request. One that was closed unmerged is used again.
    pub fn begin(
        project: &Project,
        config: &Config,
        run: &Run,
        earlier: Option<PrRecord>,
    ) -> Result<PrRecord> {
        let repo = config.land.repo(&project.git())?;
        let earlier = earlier.filter(|earlier| earlier.repo == repo);
        let closed = earlier.as_ref().filter(|earlier| earlier.disposition == Some(Disposition::Closed));
        Ok(PrRecord {
            task_id: run.task_id.clone(),
            run: run.id.clone(),
            repo,
            remote: config.land.remote.clone(),
            base: run.worktree.as_ref().context("the run has no worktree")?.base.clone(),
            number: closed.and_then(|closed| closed.number),
            url: closed.and_then(|closed| closed.url.clone()),
            last_before: None,
            reopen: closed.is_some(),
            pushed_tip: None,
            remote_head: earlier.as_ref().and_then(|earlier| earlier.remote_head.clone()),
            labelled: closed.is_some_and(|closed| closed.labelled),
            rounds: 0,
            reply_rounds: 0,
            delivered_reviews: closed.map(|closed| closed.delivered_reviews.clone()).unwrap_or_default(),
            failed_head: None,
            queued_head: None,
            merge: None,
            disposition: None,
        })
    }

    /// Saves the record. Finished ones go to another directory, so that finding the open ones stays cheap.
    pub fn save(&self, project: &Project) -> Result<()> {
        let open = path(project, OPEN, &self.task_id)?;
        if self.disposition.is_none() {
            return files::write_json(&open, self);
        }
        files::write_json(&path(project, OVER, &self.task_id)?, self)?;
        files::remove(&open).map(drop)
    }

    pub fn number(&self) -> Result<u64> {
        self.number.context("the task has no pull request")
    }

    /// The remote branch. It comes from the id alone, since the local name can change and an agent can write it.
    pub fn branch(&self) -> String {
        format!("crank/{}", text::safe_name(&self.task_id))
    }

    /// Its address, for as long as it is not known to be merged or closed.
    pub fn open_url(&self) -> Option<&str> {
        let is_open = self.disposition.is_none() && self.merge.is_none() && !self.reopen;
        if is_open { self.url.as_deref() } else { None }
    }
}
