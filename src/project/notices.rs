//! Alerts about a condition that lasts. Each is raised once, and goes away with its cause.
//!
//! No run depends on them, and a full disk may refuse them, so errors are ignored.

use std::path::PathBuf;

use anyhow::Result;

use super::{LowDisk, Project};
use crate::alert::{Alerts, Cause};
use crate::store::LockName;
use crate::sys::files;
use crate::sys::git::upstream::Behind;

const LOW_DISK: &str = "low-disk";
const BASE_BEHIND: &str = "base-behind";

impl Project {
    pub fn notice_low_disk(&self, disk: &LowDisk) {
        let message =
            format!("Workers have stopped starting tasks, because {disk}. They resume automatically.");
        let _ = self.notice_once(LOW_DISK, "the disk is nearly full", &message);
    }

    /// Returns how far the base is behind its upstream, if that makes tasks start from old code.
    pub fn old_base(&self, base: &str) -> Result<Option<Behind>> {
        if self.is_shared(base) { Ok(None) } else { self.git().behind_upstream(base) }
    }

    pub fn notice_base_behind(&self, behind: &Behind) {
        let _ =
            self.notice_once(BASE_BEHIND, "the base branch is behind its upstream", &format!("{behind}."));
    }

    /// Removes the alerts whose cause is gone.
    pub fn clear_resolved_notices(&self, base: &str) {
        if self.is_noticed(LOW_DISK) && self.low_disk().is_none() {
            let _ = self.end_notice(LOW_DISK);
        }
        if self.is_noticed(BASE_BEHIND) && matches!(self.old_base(base), Ok(None)) {
            let _ = self.end_notice(BASE_BEHIND);
        }
    }

    /// This file outlasts the alert, so that one which the user has dismissed does not come back.
    fn notice_marker(&self, cause: &str) -> PathBuf {
        self.store.dir().join("notices").join(cause)
    }

    pub fn has_notice_marker(&self, cause: &str) -> bool {
        self.notice_marker(cause).exists()
    }

    fn is_noticed(&self, cause: &str) -> bool {
        let id = Cause::Other(cause).alert_id(Some(&self.home));
        self.has_notice_marker(cause) || Alerts::open().is_ok_and(|alerts| alerts.get(&id).is_some())
    }

    pub fn notice_once(&self, cause: &str, title: &str, message: &str) -> Result<()> {
        let _queue = self.store.lock(LockName::Queue)?;
        if !self.is_noticed(cause) {
            self.notice(cause, title, message)?;
        }
        files::write(&self.notice_marker(cause), "")
    }

    pub fn end_notice(&self, cause: &str) -> Result<()> {
        let _queue = self.store.lock(LockName::Queue)?;
        files::remove(&self.notice_marker(cause))?;
        self.clear_alert(Cause::Other(cause))
    }
}
