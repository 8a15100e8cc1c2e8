//! Remembers how each file read, so that a listing looks at stamps and opens only what has changed.
//!
//! A file can change twice within one tick of the clock and keep its stamp. So a reading is remembered only
//! if the tick of the file's last change was over before it was read: any later change then shows.
//!
//! Agents can write where this is kept. Nothing that comes from it may be executed.

use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};

use super::{Invalid, Problem, Task, TaskList};
use crate::sys::stat::{Nanos, Stamp};

const BUILD: &str = env!("CRANK_BUILD_ID");
/// The cache is rewritten once more than one file in this many is out of date. Fewer are quicker to read again.
const STALE_SHARE: usize = 128;

pub type ParseResult = Result<Task, Problem>;

pub trait Files {
    /// This machine's clock.
    fn now(&self) -> Nanos;
    /// The file system's clock; `None` where the cache cannot be written.
    fn file_clock(&self) -> Option<Nanos>;
    /// `None` if the file is gone. The stamp is from just before the reading, if that may be remembered.
    fn read(&self, id: &str) -> Option<(ParseResult, Option<Stamp>)>;
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct CacheEntry<'a> {
    stamp: Stamp,
    id: &'a str,
    /// Left encoded, so that a rewrite only copies it.
    reading: &'a [u8],
}

fn is_settled(stamp: &Stamp, now: Nanos) -> bool {
    const SECOND: Nanos = 1_000_000_000;
    // Whole seconds betray a file system that counts in one or two of them. Others tick every 10 ms at most.
    let tick = if stamp.changed % SECOND == 0 { 3 * SECOND } else { SECOND / 20 };
    stamp.changed.saturating_add(tick) < now
}

/// Tells another build's cache from ours, and one that a power cut has damaged.
fn seal(build: &str, records: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(build.as_bytes());
    hasher.write(records);
    hasher.finish().to_le_bytes()
}

fn records(stored: &[u8]) -> impl Iterator<Item = CacheEntry<'_>> {
    let sealed = stored.split_last_chunk().filter(|(records, found)| **found == seal(BUILD, records));
    let mut rest = sealed.map_or(&[][..], |(records, _)| records);
    std::iter::from_fn(move || {
        let record;
        (record, rest) = postcard::take_from_bytes(rest).ok()?;
        Some(record)
    })
}

/// What is remembered of each file that has not changed, and how many remembered files are gone.
fn recall<'a>(stored: &'a [u8], ids: &[&str], stamps: &[Option<Stamp>]) -> (Vec<Option<&'a [u8]>>, usize) {
    let (mut records, mut gone) = (records(stored).peekable(), 0);
    let find = |(&id, &stamp): (&&str, &Option<Stamp>)| {
        while let Some(record) = records.next_if(|record| record.id <= id) {
            if record.id == id {
                return (Some(record.stamp) == stamp).then_some(record.reading);
            }
            gone += 1;
        }
        None
    };
    let found = ids.iter().zip(stamps).map(find).collect();
    (found, gone + records.count())
}

/// Reads the files `ids`, which are sorted. Also gives a new cache, if one is worth storing.
pub fn list(
    stored: &[u8],
    ids: &[&str],
    stamps: &[Option<Stamp>],
    files: &impl Files,
) -> (TaskList, Option<Vec<u8>>) {
    let (remembered, gone) = recall(stored, ids, stamps);
    let is_worth_storing = |learnt: usize| learnt + gone > ids.len() / STALE_SHARE;
    let now = files.now();
    let missed = remembered.iter().zip(stamps).filter_map(|(known, stamp)| stamp.filter(|_| known.is_none()));
    let learnable = missed.filter(|stamp| is_settled(stamp, now)).count();
    let before_reading =
        is_worth_storing(learnable).then(|| files.file_clock()).flatten().map(|at| at.min(now));

    let mut list = TaskList { tasks: Vec::with_capacity(ids.len()), invalid: Vec::new() };
    let (mut new, mut learnt) = (before_reading.map(|_| Vec::with_capacity(stored.len())), 0);
    let mut keep =
        |record: CacheEntry| new = new.take().and_then(|new| postcard::to_extend(&record, new).ok());
    for ((&id, &stamp), encoded) in ids.iter().zip(stamps).zip(remembered) {
        let decoded = encoded.and_then(|encoded| postcard::from_bytes::<ParseResult>(encoded).ok());
        let reading = if let (Some(reading), Some(encoded), Some(stamp)) = (decoded, encoded, stamp) {
            keep(CacheEntry { stamp, id, reading: encoded });
            // An id becomes a path, so it is always the folder's own.
            reading.map(|task| Task { id: id.to_owned(), ..task })
        } else {
            let Some((mut reading, stamp)) = files.read(id) else { continue };
            let settled = stamp.filter(|stamp| before_reading.is_some_and(|at| is_settled(stamp, at)));
            if let Some((stamp, encoded)) = settled.and_then(|stamp| Some((stamp, encode(&mut reading)?))) {
                keep(CacheEntry { stamp, id, reading: &encoded });
                learnt += 1;
            }
            reading
        };
        match reading {
            Ok(task) => list.tasks.push(task),
            Err(problem) => list.invalid.push(Invalid { id: id.to_owned(), problem }),
        }
    }
    let sealed = |mut new: Vec<u8>| {
        new.extend(seal(BUILD, &new));
        new
    };
    (list, new.filter(|_| is_worth_storing(learnt)).map(sealed))
}

/// Without the id, which its record has.
fn encode(reading: &mut ParseResult) -> Option<Vec<u8>> {
    let id = reading.as_mut().map(|task| std::mem::take(&mut task.id)).unwrap_or_default();
    let encoded = postcard::to_stdvec(reading).ok();
    if let Ok(task) = reading {
        task.id = id;
    }
    encoded
}

#[cfg(test)]
mod tests;
