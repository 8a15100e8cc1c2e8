//! Finds and removes the lock files that a killed git leaves behind.
//!
//! Such a file names no owner. But its owner was alive when the file was first seen, so once every git that
//! was then running in the repository has exited, and the file is unchanged, nobody holds it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{branch_ref, paths::RepoPaths};
use crate::error::failure;
use crate::sys::clock::{self, Time};
use crate::sys::process::{self, Probe, ProcessId};
use crate::sys::{files, lock::Lock, stat::Stamp};

/// How long to wait for the git processes that may hold a lock.
const HOLDER_TIMEOUT: Duration = Duration::from_secs(5);
/// An editor's own git library is no git process, but holds a lock only for a moment.
const MIN_AGE: Duration = Duration::from_secs(1);

/// Lists the lock files directly in a directory.
pub fn within(dir: &Path) -> Vec<PathBuf> {
    let names = files::names_in(dir).unwrap_or_default();
    names.iter().filter(|name| name.ends_with(".lock")).map(|name| dir.join(name)).collect()
}

pub fn of_branch(common_dir: &Path, branch: &str) -> PathBuf {
    common_dir.join(branch_ref(branch) + ".lock")
}

/// Lists the files that a commit, reset or merge in any worktree takes. The second guards the first.
pub fn of_all_refs(common_dir: &Path) -> [PathBuf; 3] {
    ["packed-refs.new", "packed-refs.lock", "reftable/tables.list.lock"].map(|name| common_dir.join(name))
}

/// Returns those of `locks` that exist and were written at `time` or later.
pub fn made_since(time: Time, locks: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    locks.into_iter().filter(|lock| files::modified(lock).is_some_and(|made| made >= time)).collect()
}

/// Returns the git processes in this repository, and those whose directory cannot be read.
fn possible_holders(common_dir: &Path) -> Result<Vec<ProcessId>> {
    let is_here = |dir: &Path| RepoPaths::around(dir).is_ok_and(|it| it.common_dir == common_dir);
    let gits = process::running(|name| name == "git" || name.starts_with("git-"))?;
    Ok(gits.into_iter().filter(|(_, dir)| dir.as_deref().is_none_or(is_here)).map(|(git, _)| git).collect())
}

/// Removes and returns those of `locks` that nobody holds. Fails if one may still be held. `guard` is a lock
/// of crank's, so that of two concurrent callers neither removes a new git's lock.
pub fn clear(common_dir: &Path, locks: Vec<PathBuf>, guard: &Path) -> Result<Vec<PathBuf>> {
    let mut seen: Vec<_> = locks.into_iter().filter_map(|lock| Some((Stamp::at(&lock)?, lock))).collect();
    if seen.is_empty() {
        return Ok(Vec::new());
    }
    let mut holders = possible_holders(common_dir)?;
    let first_seen = Time::now();
    let is_same = |(stamp, lock): &(Stamp, PathBuf)| Stamp::at(lock).as_ref() == Some(stamp);
    let is_old =
        |lock: &Path| files::modified(lock).is_some_and(|made| made.min(first_seen).age() >= MIN_AGE);
    clock::poll_until(HOLDER_TIMEOUT, || {
        holders.retain(|holder| holder.alive() != Probe::No);
        seen.retain(is_same);
        seen.iter().all(|(_, lock)| holders.is_empty() && is_old(lock)).then_some(())
    });
    if let Some((holder, (_, lock))) = holders.first().zip(seen.first()) {
        let message = format!("{} may be held by git process {}", lock.display(), holder.pid);
        return Err(failure(message, "wait for that command to finish"));
    }
    let _guard = Lock::take(guard)?;
    seen.retain(is_same);
    seen.into_iter().map(|(_, lock)| files::remove(&lock).map(|_| lock)).collect()
}
