//! Reads and writes the alerts directory. Its `.json` files are counted, so only alerts have that extension.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Alert, Cause, Firing};
use crate::sys::{clock::Time, crash, env, files, lock::Lock, waker::Waker};

#[derive(Clone, Debug)]
pub struct Alerts {
    dir: PathBuf,
}

impl Alerts {
    pub fn open() -> Result<Alerts> {
        Ok(Alerts { dir: env::alerts_dir()? })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    fn path(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}.json"))
    }

    fn lock(&self) -> Result<Lock> {
        Lock::take(&self.dir.join(".lock"))
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let names = files::names_in(&self.dir)?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect())
    }

    fn read(&self, id: &str) -> Result<Option<Alert>> {
        let path = self.path(id);
        let alert = files::read_json(&path)?.map(Alert::from_keys).transpose();
        alert.with_context(|| format!("{} is damaged", path.display()))
    }

    /// Reads an alert. An unreadable file is returned as a notice that gives the error.
    pub fn get(&self, id: &str) -> Option<Alert> {
        if id.contains('/') {
            return None;
        }
        let mut alert = match self.read(id) {
            Ok(alert) => alert?,
            Err(error) => {
                Alert { title: "unreadable alert".into(), message: format!("{error:#}"), ..Alert::default() }
            }
        };
        alert.id = id.to_owned();
        if alert.created_at == Time::default() {
            alert.created_at = files::modified(&self.path(id)).unwrap_or_default();
        }
        Some(alert)
    }

    /// Returns all alerts, newest first.
    pub fn list(&self) -> Result<Vec<Alert>> {
        let mut alerts: Vec<Alert> = self.ids()?.iter().filter_map(|id| self.get(id)).collect();
        alerts.sort_by_key(|alert| std::cmp::Reverse(alert.created_at));
        Ok(alerts)
    }

    pub fn is_pending(&self, firing: &Firing) -> bool {
        self.get(&firing.0).is_some_and(|alert| alert.firing() == *firing)
    }

    /// Wakes `waker` when an alert is added or removed. Call it before every read.
    pub fn watch(&self, waker: &mut Waker) {
        // If the directory cannot be created, the waker polls instead.
        let _ = files::make_dir(&self.dir);
        waker.watch(&self.dir);
    }

    /// Writes the alert, replacing any with the same cause.
    pub(super) fn write(&self, alert: &Alert) -> Result<()> {
        let _lock = self.lock()?;
        files::write_json(&self.path(&alert.id), alert)?;
        crash::point("alert");
        Ok(())
    }

    /// Restores a dismissed alert without announcing it, unless a newer one has replaced it.
    pub fn restore(&self, alert: &Alert) -> Result<()> {
        let _lock = self.lock()?;
        let path = self.path(&alert.id);
        if path.exists() { Ok(()) } else { files::write_json(&path, alert) }
    }

    pub fn dismiss(&self, id: &str) -> Result<()> {
        if id.contains('/') || self.path(id).symlink_metadata().is_err() {
            return Ok(());
        }
        let _lock = self.lock()?;
        files::remove(&self.path(id)).map(drop)
    }

    /// Dismisses what the user has seen, and not a newer alert that has replaced it since.
    pub fn dismiss_firing(&self, firing: &Firing) -> Result<()> {
        let _lock = self.lock()?;
        if self.is_pending(firing) {
            files::remove(&self.path(&firing.0))?;
        }
        Ok(())
    }

    /// Removes the alert for a cause that no longer applies.
    pub fn clear(&self, repo: &Path, cause: Cause) -> Result<()> {
        self.dismiss(&cause.alert_id(Some(repo)))
    }
}
