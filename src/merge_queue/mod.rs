//! The merge queue as data: its entries, every change to it, and whose turn it is. Nothing here runs git.
//!
//! The entries form a chain of trees. The first is merged onto the root, and each of the others onto the one
//! before it. A result counts only for the tree that it was found for, so no change has to cancel any.

mod entry;
mod turn;

use serde::{Deserialize, Serialize};

use self::entry::Checked;
pub use self::entry::{Check, CheckState, Entry, Merged, Publishing, Scope, Work};
pub use self::turn::{Capacity, Turn, Wait};
use crate::run::RunId;
use crate::sys::git::Commit;

/// After this many passed checks that the base has overtaken, work may land without another.
const OVERTAKEN_ENOUGH: usize = 2;
/// After this many, it gives up for now.
const MAX_OVERTAKEN: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeQueue {
    /// The tip of the base, as last seen.
    base: Commit,
    /// The tree that the first entry is merged onto. It lacks the task files that the queue's own landings
    /// have closed, or every landing would void the checks behind it.
    root: String,
    /// The base has commits of someone else's that the root lacks.
    is_stale: bool,
    entries: Vec<Entry>,
}

/// What becomes of the first entry when the base has moved under its passed check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overtaken {
    Lands,
    IsCheckedAgain,
    GivesUp,
}

impl MergeQueue {
    pub fn new(base: Commit) -> MergeQueue {
        MergeQueue { root: base.tree.clone(), base, is_stale: false, entries: Vec::new() }
    }

    pub fn base(&self) -> &Commit {
        &self.base
    }

    pub fn root(&self) -> &str {
        &self.root
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn position(&self, run: &RunId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.run == *run)
    }

    pub fn entry(&self, run: &RunId) -> Option<&Entry> {
        Some(&self.entries[self.position(run)?])
    }

    fn entry_mut(&mut self, run: &RunId) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.run == *run)
    }

    /// The work that is expected to land before this run's, in order.
    pub fn work_ahead_of(&self, run: &RunId) -> Vec<Work> {
        let ahead = self.entries.iter().take_while(|entry| entry.run != *run);
        let hopeful = ahead.filter(|entry| entry.state() != Some(CheckState::FailedEveryTry));
        hopeful.map(|entry| entry.work.clone()).collect()
    }

    pub fn contains(&self, entry: &Entry) -> bool {
        self.entries.iter().any(|known| known.is_same(entry))
    }

    /// Puts work at the back, unless it is in the queue already. `merged` may save merging it again.
    pub fn join(&mut self, entry: Entry, merged: Option<Merged>) {
        if !self.contains(&entry) {
            self.leave(&entry.run);
            self.entries.push(Entry { merged, is_late: self.is_stale, ..entry });
            self.settle();
        }
    }

    pub fn leave(&mut self, run: &RunId) {
        self.retain(|entry| entry.run != *run);
    }

    pub fn retain(&mut self, stays: impl FnMut(&Entry) -> bool) {
        self.entries.retain(stays);
        self.settle();
    }

    /// The base as it was last seen, and the commit that the first entry is moving it to.
    pub fn known_tips(&self) -> Vec<&str> {
        let next = self.entries.first().and_then(|first| first.publishing.as_ref()?.commit.as_deref());
        [self.base.id.as_str()].into_iter().chain(next).collect()
    }

    /// Takes note of the base's tip.
    pub fn see_base(&mut self, tip: Commit) {
        if !self.known_tips().contains(&tip.id.as_str()) {
            self.is_stale |= tip.tree != self.base.tree;
            self.base = tip;
            self.settle();
        }
    }

    /// Returns the first entry that has yet to be merged, and the tree to merge it onto.
    pub fn next_merge(&self) -> Option<(&Entry, &str)> {
        let mut onto = self.root.as_str();
        for entry in self.entries.iter().take_while(|entry| !entry.is_late) {
            if entry.merged.is_none() {
                return Some((entry, onto));
            }
            onto = entry.tree().unwrap_or(onto);
        }
        None
    }

    /// Records a merge of this entry. One that the queue has no use for any more is ignored.
    pub fn record_merge(&mut self, entry: &Entry, merged: Merged) {
        if self.next_merge().is_some_and(|(next, onto)| next.is_same(entry) && onto == merged.onto)
            && let Some(entry) = self.entry_mut(&entry.run)
        {
            entry.merged = Some(merged);
            self.settle();
        }
    }

    /// Records that a check has begun or ended. `check` is as its [`Turn`] gave it.
    pub fn record_check(&mut self, run: &RunId, check: &Check, state: CheckState) {
        let Some(entry) = self.entry_mut(run) else { return };
        let has_failed = matches!(state, CheckState::Failed | CheckState::FailedEveryTry);
        let check = Check { failures: check.failures + u32::from(has_failed), ..check.clone() };
        entry.checked = Some(Checked { check, state });
        self.settle();
    }

    /// Whether the run's check is under way, and its result is still of use.
    pub fn is_checking(&self, run: &RunId) -> bool {
        self.entry(run).and_then(Entry::state) == Some(CheckState::Running)
    }

    /// Forgets a check that nobody will finish. It counts as no failure.
    pub fn abandon_check(&mut self, run: &RunId) {
        let Some(entry) = self.entry_mut(run) else { return };
        match &mut entry.checked {
            Some(it) if it.state != CheckState::Running => {}
            Some(it) if it.check.failures > 0 => it.state = CheckState::Failed,
            _ => entry.checked = None,
        }
        self.settle();
    }

    pub fn set_publishing(&mut self, run: &RunId, publishing: Option<Publishing>) {
        if let Some(entry) = self.entry_mut(run) {
            entry.publishing = publishing;
        }
    }

    /// Deals with a first entry that has passed on a tree without the base's latest commits.
    /// `shares_files` says whether those touch a file of its own.
    pub fn overtake(&mut self, shares_files: bool) -> Overtaken {
        let passed: Vec<usize> = (1..self.entries.len()).filter(|&at| self.is_proven(at)).collect();
        let Some(first) = self.entries.first_mut() else { return Overtaken::IsCheckedAgain };
        first.overtaken += 1;
        let count = first.overtaken;
        if (OVERTAKEN_ENOUGH..MAX_OVERTAKEN).contains(&count) && !shares_files {
            return Overtaken::Lands;
        }
        first.publishing = None;
        for at in passed {
            self.entries[at].overtaken = self.entries[at].overtaken.max(1);
        }
        if count >= MAX_OVERTAKEN {
            self.entries.remove(0);
        } else if count >= OVERTAKEN_ENOUGH {
            // It may be overtaken for ever, and must not hold the others up.
            self.entries.rotate_left(1);
        }
        self.restart();
        if count >= MAX_OVERTAKEN { Overtaken::GivesUp } else { Overtaken::IsCheckedAgain }
    }

    /// Records that the base has moved from the commit `from` to the run's commit `to`.
    /// `is_as_checked` is false if a hook has changed that.
    pub fn record_landing(&mut self, run: &RunId, from: &str, to: Commit, is_as_checked: bool) {
        let first = self.entries.first().filter(|first| first.run == *run && is_as_checked);
        let root = first.and_then(Entry::tree).map(str::to_owned);
        self.entries.retain(|entry| entry.run != *run);
        if self.base.id == from {
            self.base = to;
        }
        match root {
            Some(root) => {
                self.root = root;
                self.settle();
            }
            None => self.restart(),
        }
    }

    /// Makes an entry wait for a new root, because it conflicts only with the old one.
    pub fn postpone(&mut self, run: &RunId) {
        let Some(at) = self.position(run) else { return };
        let entry = self.entries.remove(at);
        self.entries.push(Entry { is_late: true, ..entry });
        self.is_stale = true;
        self.settle();
    }

    /// Builds the chain again on the base as it is.
    pub fn restart(&mut self) {
        self.root.clone_from(&self.base.tree);
        self.is_stale = false;
        for entry in &mut self.entries {
            entry.is_late = false;
        }
        self.settle();
    }

    /// Forgets every merge, as is needed once git has pruned their trees.
    pub fn forget_merges(&mut self) {
        for entry in &mut self.entries {
            entry.merged = None;
        }
        self.restart();
    }

    /// Drops whatever no longer fits the chain.
    fn settle(&mut self) {
        let mut onto = Some(self.root.clone());
        for entry in &mut self.entries {
            entry.merged.take_if(|merged| entry.is_late || Some(&merged.onto) != onto.as_ref());
            onto = entry.merged.as_ref().map(|merged| merged.tree.as_ref().unwrap_or(&merged.onto).clone());
        }
        for at in 0..self.entries.len() {
            let is_partial = self.entries[at].result().is_some_and(|it| it.check.scope == Scope::Accept);
            if is_partial && self.batch_of(at, CheckState::Passed).is_none() {
                self.entries[at].checked = None;
            }
        }
        // A check is never given up for someone else's commit, or frequent commits would let none end.
        if self.is_stale && self.entries.iter().all(|entry| entry.result().is_none()) {
            self.restart();
        }
    }
}

#[cfg(test)]
mod tests;
