//! Caches parsed task files, so that a listing compares stamps and opens only what has changed.
//!
//! A file can change twice within one tick of the clock and keep its stamp. So a result is cached only
//! if the tick of the file's last change had ended before it was read: any later change then shows.
//!
//! Agents can write to the cache, so nothing that comes from it may be executed.

use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};

use super::{Invalid, Problem, Task, TaskList};
use crate::sys::stat::{Nanos, Stamp};

const BUILD: &str = env!("CRANK_BUILD_ID");
/// The cache is rewritten once more than one file in this many is out of date. Fewer are quicker to read again.
const STALE_SHARE: usize = 128;

pub type ParseResult = Result<Task, Problem>;

pub trait Files {
    /// Returns the time by this machine's clock.
    fn now(&self) -> Nanos;
    /// Returns the time by the file system's clock, or `None` if the cache cannot be written.
    fn file_clock(&self) -> Option<Nanos>;
    /// Parses a file, unless it is gone. If the result may be cached, adds the stamp from just before.
    fn read(&self, id: &str) -> Option<(ParseResult, Option<Stamp>)>;
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct CacheEntry<'a> {
    stamp: Stamp,
    id: &'a str,
    /// Left encoded, so that a rewrite only copies it.
    parsed: &'a [u8],
}

fn is_settled(stamp: &Stamp, now: Nanos) -> bool {
    const SECOND: Nanos = 1_000_000_000;
    // No nanoseconds means a resolution of 1 or 2 s. Other file systems tick at least every 10 ms.
    let tick = if stamp.changed % SECOND == 0 { 3 * SECOND } else { SECOND / 20 };
    stamp.changed.saturating_add(tick) < now
}

/// Hashes the entries, to detect another build's cache or one that a power cut has damaged.
fn checksum(build: &str, entries: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(build.as_bytes());
    hasher.write(entries);
    hasher.finish().to_le_bytes()
}

fn entries(stored: &[u8]) -> impl Iterator<Item = CacheEntry<'_>> {
    let verified = stored.split_last_chunk().filter(|(entries, found)| **found == checksum(BUILD, entries));
    let mut rest = verified.map_or(&[][..], |(entries, _)| entries);
    std::iter::from_fn(move || {
        let entry;
        (entry, rest) = postcard::take_from_bytes(rest).ok()?;
        Some(entry)
    })
}

/// Returns the cached result of each unchanged file, and the number of cached files that are gone.
fn look_up<'a>(stored: &'a [u8], ids: &[&str], stamps: &[Option<Stamp>]) -> (Vec<Option<&'a [u8]>>, usize) {
    let mut entries = entries(stored).peekable();
    let mut gone = 0;
    let find = |(&id, &stamp): (&&str, &Option<Stamp>)| {
        while let Some(entry) = entries.next_if(|entry| entry.id <= id) {
            if entry.id == id {
                return (Some(entry.stamp) == stamp).then_some(entry.parsed);
            }
            gone += 1;
        }
        None
    };
    let found = ids.iter().zip(stamps).map(find).collect();
    (found, gone + entries.count())
}

/// Reads the files `ids`, which are sorted. Also returns a new cache, if one is worth storing.
pub fn list(
    stored: &[u8],
    ids: &[&str],
    stamps: &[Option<Stamp>],
    files: &impl Files,
) -> (TaskList, Option<Vec<u8>>) {
    let (hits, gone) = look_up(stored, ids, stamps);
    let is_worth_storing = |added: usize| added + gone > ids.len() / STALE_SHARE;
    let now = files.now();
    let misses = hits.iter().zip(stamps).filter(|(hit, _)| hit.is_none()).filter_map(|(_, stamp)| *stamp);
    let cacheable = misses.filter(|stamp| is_settled(stamp, now)).count();
    let read_at = if is_worth_storing(cacheable) { files.file_clock().map(|at| at.min(now)) } else { None };

    let mut list = TaskList { tasks: Vec::with_capacity(ids.len()), invalid: Vec::new() };
    let mut new = read_at.map(|_| Vec::with_capacity(stored.len()));
    let mut added = 0;
    let mut keep = |entry: CacheEntry| new = new.take().and_then(|new| postcard::to_extend(&entry, new).ok());
    for ((&id, &stamp), hit) in ids.iter().zip(stamps).zip(hits) {
        let parsed = if let (Some(encoded), Some(stamp)) = (hit, stamp)
            && let Ok(parsed) = postcard::from_bytes::<ParseResult>(encoded)
        {
            keep(CacheEntry { stamp, id, parsed: encoded });
            // An id becomes a path, so it comes from the directory and never from the cache.
            parsed.map(|task| Task { id: id.to_owned(), ..task })
        } else {
            let Some((parsed, stamp)) = files.read(id) else { continue };
            if let (Some(stamp), Some(read_at)) = (stamp, read_at)
                && is_settled(&stamp, read_at)
                && let Ok(encoded) = postcard::to_stdvec(&parsed)
            {
                keep(CacheEntry { stamp, id, parsed: &encoded });
                added += 1;
            }
            parsed
        };
        match parsed {
            Ok(task) => list.tasks.push(task),
            Err(problem) => list.invalid.push(Invalid { id: id.to_owned(), problem }),
        }
    }
    match new {
        Some(mut new) if is_worth_storing(added) => {
            new.extend(checksum(BUILD, &new));
            (list, Some(new))
        }
        _ => (list, None),
    }
}

#[cfg(test)]
mod tests;
