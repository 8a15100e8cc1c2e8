//! Finds and stops all processes that descend from one command, wherever they have moved since.
//!
//! Processes are chosen by ancestry, by their session and by the mark in their environment, never by name.

use std::collections::{HashMap, HashSet};
use std::{cell::RefCell, time::Duration};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal};

use super::{Entry, ProcessId, platform};
use crate::error::failure;
use crate::sys::{clock, env};

/// How long a process gets to clean up after SIGTERM.
pub const TERM_TIMEOUT: Duration = Duration::from_secs(3);
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub root: Option<ProcessId>,
    /// The value of `CRANK_MARK` that its processes inherit.
    pub mark: Option<String>,
    /// Whether it includes the orphans that this process has adopted since `root` started.
    pub adopted: bool,
    pub seen: RefCell<Seen>,
}

/// What earlier scans have found. A parent's death hides its children, and macOS hides the mark of its own programs.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    processes: HashSet<(i32, u64)>,
    /// The sessions that a member has begun, and that still had a process at the last scan.
    sessions: HashSet<i32>,
}

impl Seen {
    /// For a root that has just been started in a session of its own.
    pub(super) fn in_session(root: i32) -> RefCell<Seen> {
        RefCell::new(Seen { sessions: HashSet::from([root]), ..Seen::default() })
    }
}

pub(super) fn signal(entry: &Entry, signal: Signal) {
    if let Some(pid) = Pid::from_raw(entry.pid)
        && !pid.is_init()
    {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

impl Tree {
    /// Returns the live members.
    pub(super) fn members(&self) -> Result<Vec<Entry>> {
        let Seen { processes: known, sessions } = &mut *self.seen.borrow_mut();
        let own_pid = rustix::process::getpid().as_raw_pid();
        let table = platform::Table::load().context("cannot read the process table")?;
        let root = self.root.as_ref().filter(|root| root.boot == platform::boot_id());
        known.extend(root.map(|root| (root.pid, root.rounded_start())));
        let is_adopted = |entry: &Entry| {
            let starters = || table.variable(entry.pid, env::DETACHED_FROM).unwrap_or_default();
            self.adopted
                && entry.parent == own_pid
                && root.is_some_and(|root| entry.started >= root.started)
                && !starters().split(' ').any(|id| id.parse() == Ok(own_pid))
        };
        let is_marked =
            |entry: &Entry| self.mark.is_some() && table.variable(entry.pid, env::MARK) == self.mark;
        let mut children: HashMap<i32, Vec<Entry>> = HashMap::new();
        let mut members = Vec::new();
        for entry in table.entries().filter(|entry| entry.pid != own_pid) {
            if known.contains(&(entry.pid, entry.started))
                || sessions.contains(&entry.session)
                || is_adopted(&entry)
                || is_marked(&entry)
            {
                members.push(entry);
            } else {
                children.entry(entry.parent).or_default().push(entry);
            }
        }
        let mut next = 0;
        while let Some(member) = members.get(next) {
            members.extend(children.remove(&member.pid).unwrap_or_default());
            next += 1;
        }
        members.retain(|entry| !entry.is_zombie);
        *known = members.iter().map(|entry| (entry.pid, entry.started)).collect();
        // An empty session's id may be given to a stranger.
        sessions.retain(|session| members.iter().any(|entry| entry.session == *session));
        sessions.extend(members.iter().filter(|entry| entry.session == entry.pid).map(|entry| entry.pid));
        Ok(members)
    }

    pub fn is_gone(&self) -> Result<bool> {
        Ok(self.members()?.is_empty())
    }

    /// Returns the names of its live members' programs.
    pub fn programs(&self) -> Result<Vec<String>> {
        Ok(self.members()?.into_iter().map(|entry| entry.program).collect())
    }

    /// Sends SIGTERM, and after [`TERM_TIMEOUT`] SIGKILL, until every member is verified gone.
    pub fn stop(&self) -> Result<()> {
        let mut terminated = HashSet::new();
        let mut survivors = Vec::new();
        let mut sweep = |must_kill: bool| -> Result<Option<()>> {
            survivors = self.members()?;
            for entry in &survivors {
                if must_kill {
                    signal(entry, Signal::KILL);
                } else if terminated.insert(entry.pid) {
                    signal(entry, Signal::TERM);
                    // A stopped process acts on SIGTERM only once it runs again.
                    signal(entry, Signal::CONT);
                }
            }
            Ok(survivors.is_empty().then_some(()))
        };
        let result = clock::poll_until(TERM_TIMEOUT, || sweep(false).transpose())
            .or_else(|| clock::poll_until(KILL_TIMEOUT, || sweep(true).transpose()));
        result.unwrap_or_else(|| {
            let pids: Vec<String> = survivors.iter().map(|entry| entry.pid.to_string()).collect();
            let message = format!("process {} survived SIGKILL", pids.join(", "));
            Err(failure(message, "stop it by hand; crank will not touch its worktree until then"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::process::{self, Probe};

    #[test]
    fn an_orphan_without_the_mark_is_found_by_its_session() {
        let script = "sleep 600 > /dev/null & echo $$ $!";
        let printed = process::capture(process::shell(script), b"", Duration::from_mins(1)).unwrap().text();
        let [root, orphan] = printed.split(' ').flat_map(str::parse).collect::<Vec<i32>>()[..] else {
            panic!()
        };
        let orphan = ProcessId::of(orphan).unwrap();
        Tree { seen: Seen::in_session(root), ..Tree::default() }.stop().unwrap();
        assert_eq!(orphan.alive(), Probe::No);
    }
}
