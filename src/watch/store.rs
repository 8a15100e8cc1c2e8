//! A watch's directory: its definition, the log of all its events, and its progress through them.
//!
//! It is in the private directory, because its commands are executed and the cursor is passed to them.
//! Its lock is taken before a run's and the queue's, and is never held while one of its commands runs.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Definition, Event, Owner, definition::is_name};
use crate::alert::Cause;
use crate::error::{failure, refused};
use crate::project::Project;
use crate::queue::Board;
use crate::store::polls::Poll;
use crate::sys::process::{Probe, ProcessId, tree::Tree};
use crate::sys::{clock, crash, files, json_lines, lock::Lock, text};

const DEFINITION: &str = "definition.json";
const PROGRESS: &str = "progress.json";
const LOG: &str = "events.jsonl";
const MAX_DELIVERY_BYTES: usize = 1024 * 1024;
/// Long enough for the stream's holder to kill a command that ignores SIGTERM.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// As the check printed it.
    pub cursor: Value,
    pub done: bool,
    pub(super) check_error: Option<String>,
    pub(super) stream_error: Option<String>,
    /// The process that last held the stream.
    pub(super) holder: Option<ProcessId>,
    /// Offsets in the log: how far the owner has consumed it, and how far a person has been alerted.
    pub(super) consumed: u64,
    pub(super) alerted: u64,
}

impl Progress {
    pub fn is_streaming(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.alive() != Probe::No)
    }

    pub fn last_error(&self) -> Option<&str> {
        self.check_error.as_deref().or(self.stream_error.as_deref())
    }
}

pub struct Watch<'p> {
    pub(super) project: &'p Project,
    pub name: String,
    pub definition: Definition,
    /// The progress as it was when last read or changed.
    pub progress: Progress,
    pub(super) dir: PathBuf,
    /// The keys of the events in the log, up to the offset `seen_up_to`.
    seen: HashSet<String>,
    seen_up_to: u64,
}

/// A watch whose files cannot be read. It does not block the others.
pub struct Damaged {
    pub name: String,
    pub cause: String,
}

#[derive(Default)]
pub struct Watches<'p> {
    pub valid: Vec<Watch<'p>>,
    pub damaged: Vec<Damaged>,
}

fn root(project: &Project) -> Result<PathBuf> {
    Ok(project.private_dir()?.join("watches"))
}

fn lock(project: &Project, name: &str) -> Result<Lock> {
    project.store.create()?;
    Lock::take(&project.store.dir().join("locks/watches").join(name))
}

pub(super) fn alert_name(name: &str) -> String {
    format!("watch-{name}")
}

fn no_such(name: &str) -> anyhow::Error {
    failure(format!("there is no watch `{name}`"), "run `crank watch list` to see the watches")
}

impl<'p> Watches<'p> {
    pub fn load(project: &'p Project) -> Result<Watches<'p>> {
        let mut found = Watches::default();
        for name in files::names_in(&root(project)?)? {
            match Watch::find(project, &name) {
                Ok(watch) => found.valid.extend(watch),
                Err(error) => {
                    let cause = format!("{error:#}; run `crank watch rm {name}`, and add it again");
                    found.damaged.push(Damaged { name, cause });
                }
            }
        }
        Ok(found)
    }
}

impl<'p> Watch<'p> {
    pub fn add(project: &Project, name: &str, definition: &Definition) -> Result<()> {
        definition.validate(name)?;
        if let Owner::Task(id) = &definition.owner {
            Board::load(project)?.require(id)?;
        }
        let _lock = lock(project, name)?;
        let dir = root(project)?.join(name);
        if dir.join(DEFINITION).exists() {
            let hint = format!("choose another name, or run `crank watch rm {name}` first");
            return Err(refused(format!("a watch `{name}` already exists"), hint));
        }
        // An interrupted removal may have left an earlier watch's events.
        files::remove_tree(&dir)?;
        Watch::poll(project, name).poll_now()?;
        files::write_private(&dir.join(DEFINITION), serde_json::to_vec(definition)?)?;
        project.store.notify_waiters();
        Ok(())
    }

    pub fn find(project: &'p Project, name: &str) -> Result<Option<Watch<'p>>> {
        let dir = root(project)?.join(name);
        if !is_name(name) || !dir.is_dir() {
            return Ok(None);
        }
        let Some(definition) = files::read_json(&dir.join(DEFINITION))? else { return Ok(None) };
        let progress = files::read_json(&dir.join(PROGRESS))?.unwrap_or_default();
        let name = name.to_owned();
        Ok(Some(Watch { project, name, definition, progress, dir, seen: HashSet::new(), seen_up_to: 0 }))
    }

    pub fn require(project: &'p Project, name: &str) -> Result<Watch<'p>> {
        Watch::find(project, name)?.ok_or_else(|| no_such(name))
    }

    /// Removes a watch and waits for its processes to exit. Returns the number of undelivered events.
    pub fn remove(project: &Project, name: &str) -> Result<usize> {
        let dir = root(project)?.join(name);
        if !is_name(name) || !dir.join(DEFINITION).exists() {
            return Err(no_such(name));
        }
        let lock = lock(project, name)?;
        let watch = Watch::find(project, name).ok().flatten();
        let dropped = watch.as_ref().and_then(|it| it.count_pending().ok()).map_or(0, |(count, ..)| count);
        Watch::erase(project, name)?;
        drop(lock);
        if let Some(watch) = watch {
            watch.stop_processes()?;
        }
        Ok(dropped)
    }

    /// Deletes the watch's files and its alert. The caller holds the lock.
    pub(super) fn erase(project: &Project, name: &str) -> Result<()> {
        let dir = root(project)?.join(name);
        project.clear_alert(Cause::Other(&alert_name(name)))?;
        files::remove(&dir.join(DEFINITION))?;
        crash::point("watch-erase");
        files::remove_tree(&dir)
    }

    pub fn poll(project: &Project, name: &str) -> Poll {
        project.store.poll("watch", name)
    }

    /// Reads the watch again. Returns `None` if it, or its repository, has been removed.
    pub(super) fn reload(&self) -> Result<Option<Watch<'p>>> {
        let now = Watch::find(self.project, &self.name)?;
        Ok(now.filter(|now| now.definition.id == self.definition.id && self.project.store.exists()))
    }

    /// Runs `change` under the lock, on the current progress, unless the watch has been removed.
    pub(super) fn change<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        // Taking the lock would recreate the state directory of a deleted repository.
        if self.reload()?.is_none() {
            return Ok(None);
        }
        let _lock = lock(self.project, &self.name)?;
        let Some(now) = self.reload()? else { return Ok(None) };
        self.progress = now.progress;
        change(self).map(Some)
    }

    /// Updates and saves the progress. Call this only inside [`Watch::change`].
    pub(super) fn record(&mut self, change: impl FnOnce(&mut Progress)) -> Result<()> {
        let before = self.progress.clone();
        change(&mut self.progress);
        if self.progress == before {
            return Ok(());
        }
        files::write_private(&self.dir.join(PROGRESS), serde_json::to_vec(&self.progress)?)
    }

    /// Appends the events whose `seq` is new. Call this only inside [`Watch::change`].
    pub(super) fn store(&mut self, events: &[Event]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let log = self.dir.join(LOG);
        json_lines::for_each(&log, &mut self.seen_up_to, |event: Event| {
            self.seen.insert(event.key());
            Ok(true)
        })?;
        let mut in_batch = HashSet::new();
        for event in events.iter().filter(|it| !self.seen.contains(&it.key()) && in_batch.insert(it.key())) {
            files::append_json(&log, event)?;
            crash::point("watch-event");
        }
        if !in_batch.is_empty() {
            self.project.store.notify_waiters();
        }
        Ok(())
    }

    /// Returns the undelivered events, and the offset of their end.
    pub fn pending(&self) -> Result<(Vec<Event>, u64)> {
        let mut end = self.progress.consumed;
        Ok((json_lines::read(&self.dir.join(LOG), &mut end)?, end))
    }

    /// Like [`Watch::pending`], with only as many as one run is given. The rest wait for the next.
    pub(super) fn next_pending(&self) -> Result<(Vec<Event>, u64)> {
        let (mut events, mut end, mut size) = (Vec::new(), self.progress.consumed, 0);
        json_lines::for_each(&self.dir.join(LOG), &mut end, |event: Event| {
            size += event.json().len();
            events.push(event);
            Ok(size < MAX_DELIVERY_BYTES)
        })?;
        Ok((events, end))
    }

    /// Returns how many events are pending, the last of them, and the offset of their end.
    pub fn count_pending(&self) -> Result<(usize, Option<Event>, u64)> {
        let (mut count, mut last, mut end) = (0, None, self.progress.consumed);
        json_lines::for_each(&self.dir.join(LOG), &mut end, |event| {
            (count, last) = (count + 1, Some(event));
            Ok(true)
        })?;
        Ok((count, last, end))
    }

    pub(super) fn processes_of(&self, part: &str) -> Tree {
        Tree { mark: Some(self.mark(part)), ..Tree::default() }
    }

    /// Stops the processes of a watch that is done or removed.
    pub(super) fn stop_processes(&self) -> Result<()> {
        // The holder exits by itself. Killing its tree would also kill a `notify` command that it started.
        if clock::poll_until(STOP_TIMEOUT, || (!self.progress.is_streaming()).then_some(())).is_none() {
            Tree { root: self.progress.holder.clone(), ..Tree::default() }.stop()?;
        }
        self.processes_of("stream").stop()?;
        self.processes_of("check").stop()
    }

    /// Returns the mark that all processes of its `check` or its `stream` carry.
    pub(super) fn mark(&self, part: &str) -> String {
        format!("watch/{}/{part}", text::safe_name(&self.definition.id))
    }
}
