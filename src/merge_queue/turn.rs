//! What each entry of the merge queue does next: a pure function of the queue and the free check slots.

use super::{Check, CheckState, Entry, MergeQueue, Scope};
use crate::run::RunId;

/// What the queue may use just now.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// `None` where there is no limit.
    pub free_slots: Option<usize>,
    /// How many entries one check may prove.
    pub batch: usize,
    /// Someone holds the landing lock.
    pub is_base_locked: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    /// Merge it onto the entries ahead.
    Merge,
    /// It conflicts, and leaves for a repair.
    Repair,
    Check(Check),
    /// It is first and has failed every try. It leaves, to find out whose fault that is.
    Blame,
    Publish,
    Checking,
    Wait(Wait),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    /// It has passed, or needs the entries ahead to be merged first.
    Ahead,
    Slot,
    /// This task's check will prove it too.
    Batch(String),
    /// It is not known yet whether this task is at fault for a failed check.
    Verdict(String),
    BaseMoved,
    BaseLocked,
}

impl Turn {
    /// Whether it gives an owner something to do.
    pub fn is_due(&self) -> bool {
        !matches!(self, Turn::Checking | Turn::Wait(_))
    }

    pub fn needs_slot(&self) -> bool {
        matches!(self, Turn::Check(_) | Turn::Blame)
    }
}

impl MergeQueue {
    /// Returns the entry whose check is in this state, and stands for the entry at `at` too.
    pub(super) fn batch_of(&self, at: usize, state: CheckState) -> Option<&Entry> {
        self.entries[at + 1..].iter().find(|it| it.state() == Some(state) && it.covers(&self.entries[at]))
    }

    pub(super) fn is_proven(&self, at: usize) -> bool {
        let entry = &self.entries[at];
        let needs_no_check = || entry.check.is_none() || self.batch_of(at, CheckState::Passed).is_some();
        entry.state() == Some(CheckState::Passed)
            || (entry.tree().is_some() && entry.accept.is_none() && needs_no_check())
    }

    pub fn may_land(&self, run: &RunId) -> bool {
        self.position(run) == Some(0) && self.is_proven(0)
    }

    /// Returns the task whose check has proved this entry, if that was not its own.
    pub fn proven_by(&self, at: usize) -> Option<&str> {
        self.batch_of(at, CheckState::Passed).map(|last| last.task_id.as_str())
    }

    /// Returns every entry's turn, in order.
    pub fn turns(&self, capacity: Capacity) -> Vec<Turn> {
        let mut turns: Vec<Turn> = (0..self.entries.len()).map(|at| self.wish(at, capacity)).collect();
        if let Some(free) = capacity.free_slots {
            self.share_slots(&mut turns, free, capacity.batch);
        }
        turns
    }

    /// Returns the entry's turn if there were a slot for every check.
    fn wish(&self, at: usize, capacity: Capacity) -> Turn {
        let (entry, ahead) = (&self.entries[at], &self.entries[..at]);
        let verdict_on = |other: &Entry| Turn::Wait(Wait::Verdict(other.task_id.clone()));
        let failed_ahead = || ahead.iter().find(|other| other.has_failed());
        let tree = match &entry.merged {
            _ if entry.is_late => return Turn::Wait(Wait::BaseMoved),
            None if ahead.last().is_none_or(|last| last.merged.is_some()) => return Turn::Merge,
            None => return Turn::Wait(Wait::Ahead),
            Some(merged) => &merged.tree,
        };
        let Some(tree) = tree else { return failed_ahead().map_or(Turn::Repair, verdict_on) };
        if self.is_proven(at) {
            return match at {
                0 if capacity.is_base_locked && entry.publishing.is_none() => Turn::Wait(Wait::BaseLocked),
                0 => Turn::Publish,
                _ => Turn::Wait(Wait::Ahead),
            };
        }
        // Another try would tell nothing while the fault may lie ahead.
        let suspect = || (0..at).find(|&it| entry.covers(&self.entries[it]) && !self.is_proven(it));
        let doubt = match entry.state() {
            Some(CheckState::Running) => return Turn::Checking,
            Some(CheckState::FailedEveryTry) if at == 0 => return Turn::Blame,
            Some(CheckState::FailedEveryTry) => failed_ahead().or(ahead.first()),
            Some(_) => failed_ahead().or_else(|| suspect().map(|it| &self.entries[it])),
            None => ahead.iter().find(|other| other.state() == Some(CheckState::FailedEveryTry)),
        };
        if let Some(other) = doubt {
            return verdict_on(other);
        }
        if let Some(last) = self.batch_of(at, CheckState::Running) {
            return Turn::Wait(Wait::Batch(last.task_id.clone()));
        }
        let scope = if self.proven_by(at).is_some() { Scope::Accept } else { Scope::Batch(Vec::new()) };
        let failures = entry.result().map_or(0, |checked| checked.check.failures);
        Turn::Check(Check { tree: tree.clone(), scope, failures })
    }

    /// Gives the free slots to the entries at the front. Where there are too few, the last of several checks for all.
    fn share_slots(&self, turns: &mut [Turn], mut free: usize, batch: usize) {
        let mut at = 0;
        while at < turns.len() {
            if !turns[at].needs_slot() {
                at += 1;
                continue;
            }
            if free == 0 {
                turns[at] = Turn::Wait(Wait::Slot);
                continue;
            }
            let first = &self.entries[at];
            let can_join = |&it: &usize| {
                matches!(&turns[it], Turn::Check(Check { scope: Scope::Batch(_), failures: 0, .. }))
                    && first.check.is_some()
                    && self.entries[it].check == first.check
            };
            let alike = (at..turns.len()).take_while(can_join).count();
            let is_in_failed_batch = self.entries[at..].iter().any(|it| it.has_failed() && it.covers(first));
            let wanted = if is_in_failed_batch {
                alike.div_ceil(2)
            } else {
                turns[at..].iter().filter(|turn| turn.needs_slot()).count().div_ceil(free)
            };
            let last = at + wanted.min(alike).min(batch).max(1) - 1;
            turns[at..last].fill(Turn::Wait(Wait::Batch(self.entries[last].task_id.clone())));
            if let Turn::Check(Check { scope: Scope::Batch(runs), .. }) = &mut turns[last] {
                runs.extend(self.entries[at..last].iter().map(|entry| entry.run.clone()));
            }
            free -= 1;
            at = last + 1;
        }
    }
}
