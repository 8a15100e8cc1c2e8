//! Finds and stops all processes that descend from one command, wherever they have moved since.
//!
//! Processes are chosen by ancestry and by the mark in their environment, never by name.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal};

use super::{Entry, ProcessId, platform};
use crate::error::failure;
use crate::sys::{clock, env};

/// How long a process gets to clean up after SIGTERM.
const TERM_TIMEOUT: Duration = Duration::from_secs(3);
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub root: Option<ProcessId>,
    /// The value of `CRANK_MARK` that its processes inherit.
    pub mark: Option<String>,
    /// Whether it includes the orphans that this process has adopted since `root` started.
    pub adopted: bool,
}

pub(super) fn signal(entry: &Entry, signal: Signal) {
    if let Some(pid) = Pid::from_raw(entry.pid)
        && !pid.is_init()
    {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

impl Tree {
    /// Returns the live members. `known` keeps them between scans, since a parent's death hides its children.
    fn scan(&self, known: &mut HashSet<(i32, u64)>) -> Result<Vec<Entry>> {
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
            if known.contains(&(entry.pid, entry.started)) || is_adopted(&entry) || is_marked(&entry) {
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
        known.extend(members.iter().map(|entry| (entry.pid, entry.started)));
        Ok(members)
    }

    pub fn is_gone(&self) -> Result<bool> {
        Ok(self.members()?.is_empty())
    }

    /// Returns the names of its live members' programs.
    pub fn programs(&self) -> Result<Vec<String>> {
        Ok(self.members()?.into_iter().map(|entry| entry.program).collect())
    }

    pub(super) fn members(&self) -> Result<Vec<Entry>> {
        self.scan(&mut HashSet::new())
    }

    /// Returns the CPU time that its live members have used.
    pub fn cpu_time(&self) -> Result<Duration> {
        Ok(Duration::from_millis(self.members()?.iter().map(|entry| entry.cpu_millis).sum()))
    }

    /// Returns the CPU time of members that have left the root's session, as an agent's tool commands do.
    pub fn cpu_time_in_other_sessions(&self) -> Result<Duration> {
        let session = |pid| rustix::process::getsid(Pid::from_raw(pid)).ok().map(Pid::as_raw_pid);
        let mut members = self.members()?;
        members.retain(|entry| session(entry.pid) != self.root.as_ref().map(|root| root.pid));
        Ok(Duration::from_millis(members.iter().map(|entry| entry.cpu_millis).sum()))
    }

    /// Sends SIGTERM, and after [`TERM_TIMEOUT`] SIGKILL, until every member is verified gone.
    pub fn stop(&self) -> Result<()> {
        let mut known = HashSet::new();
        let mut terminated = HashSet::new();
        let mut survivors = Vec::new();
        let mut sweep = |must_kill: bool| -> Result<Option<()>> {
            survivors = self.scan(&mut known)?;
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
            let message = format!("process {} outlives SIGKILL", pids.join(", "));
            Err(failure(message, "end it by hand; crank leaves its worktree alone until then"))
        })
    }
}
