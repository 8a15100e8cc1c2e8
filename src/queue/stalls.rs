//! Finds what holds up a landing without failing it: a stopped process, or a hook that does not end.

use std::{fmt, path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Merging, OpenRun, Runs};
use crate::project::Project;
use crate::sys::clock::{self, Time};
use crate::sys::process::{Probe, ProcessId, tree::Tree};
use crate::sys::{files, text};

pub const ALERT: &str = "stalled-landing";

/// Who holds the landing lock. The lock itself cannot tell.
#[derive(Serialize, Deserialize)]
pub struct LockHolder {
    process: ProcessId,
    since: Time,
}

impl LockHolder {
    fn path(project: &Project) -> PathBuf {
        project.store.dir().join("landing.json")
    }

    /// Records this process, and returns the file to remove before the lock is freed.
    pub fn record(project: &Project) -> Result<PathBuf> {
        let path = LockHolder::path(project);
        files::write_json(&path, &LockHolder { process: ProcessId::current()?, since: Time::now() })?;
        Ok(path)
    }

    fn read(project: &Project) -> Option<LockHolder> {
        let holder: LockHolder = files::read_json(&LockHolder::path(project)).ok()??;
        (holder.process.alive() == Probe::Yes).then_some(holder)
    }
}

#[derive(Clone, Debug)]
pub struct Stall {
    /// `None` for an undo, or a move of the base after a pull request.
    pub task_id: Option<String>,
    pub process: ProcessId,
    cause: Cause,
}

#[derive(Clone, Debug)]
enum Cause {
    Stopped,
    /// `mark` is that of its git commands.
    Slow {
        since: Time,
        mark: Option<String>,
    },
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = self
            .task_id
            .as_ref()
            .map_or("an update of the base branch".into(), |id| format!("the landing of {id}"));
        let pid = self.process.pid;
        let Cause::Slow { since, mark } = &self.cause else {
            return write!(f, "{what} is stalled: its process {pid} is suspended, for example by Ctrl-Z");
        };
        write!(
            f,
            "{what} is stalled: its process {pid} has been waiting for git for {}",
            clock::age(*since)
        )?;
        let mut programs = Tree { mark: mark.clone(), ..Tree::default() }.programs().unwrap_or_default();
        programs.retain(|program| program != "git");
        programs.dedup();
        if programs.is_empty() {
            Ok(())
        } else {
            write!(f, ", which runs {}", text::abbreviate_list(&programs))
        }
    }
}

impl Stall {
    /// The command that gets it moving.
    pub fn remedy(&self) -> String {
        match self.cause {
            Cause::Stopped => format!("kill -CONT {}", self.process.pid),
            Cause::Slow { .. } => "crank stop --now".to_owned(),
        }
    }

    fn of(
        process: &ProcessId,
        open: Option<&OpenRun>,
        since: Option<Time>,
        limit: Duration,
    ) -> Option<Stall> {
        let cause = if process.is_stopped() {
            Cause::Stopped
        } else {
            Cause::Slow {
                since: since.filter(|it| it.age() > limit)?,
                mark: open.map(|it| it.run.git_mark()),
            }
        };
        Some(Stall { task_id: open.map(|it| it.run.task_id.clone()), process: process.clone(), cause })
    }
}

/// Returns the stalls. Making a commit and moving the base may take as long as `limit`.
pub fn find(project: &Project, runs: &Runs, merging: &Merging, limit: Duration) -> Vec<Stall> {
    let mut holder = LockHolder::read(project);
    let mut stalls = Vec::new();
    for open in runs.open.iter().filter(|open| !open.run.needs_agent()) {
        let Some(process) = open.owner() else { continue };
        let entry = merging.entries().find(|entry| entry.run == open.run.id);
        let publishing = entry.and_then(|entry| Some(entry.publishing.as_ref()?.since));
        let holding = holder.take_if(|holder| holder.process == *process).map(|holder| holder.since);
        stalls.extend(Stall::of(process, Some(open), publishing.or(holding), limit));
    }
    stalls.extend(holder.and_then(|holder| Stall::of(&holder.process, None, Some(holder.since), limit)));
    stalls
}

/// Whether the alert does not agree with these stalls.
pub fn is_alert_due(project: &Project, stalls: &[Stall]) -> bool {
    stalls.is_empty() == project.has_notice_marker(ALERT)
}

/// Raises the alert, or clears it once nothing is held up.
pub fn update_alert(project: &Project, stalls: &[Stall]) -> Result<()> {
    if !is_alert_due(project, stalls) {
        return Ok(());
    }
    if stalls.is_empty() {
        return project.end_notice(ALERT);
    }
    let line = |stall: &Stall| format!("{stall}. Run `{}` to fix that.", stall.remedy());
    project.notice_once(
        ALERT,
        "a landing is stalled",
        &stalls.iter().map(line).collect::<Vec<_>>().join("\n"),
    )
}
