//! The alerts folder. The number of `.json` files in it is the count, so no other file has that ending.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Alert, Call, Cause, Firing, notify};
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
        Ok(files::names_in(&self.dir)?
            .iter()
            .filter_map(|name| name.strip_suffix(".json"))
            .map(str::to_owned)
            .collect())
    }

    fn read(&self, id: &str) -> Result<Option<Alert>> {
        let path = self.path(id);
        let alert = files::read_json(&path)?.map(Alert::from_keys).transpose();
        alert.with_context(|| format!("{} is damaged", path.display()))
    }

    /// A file that cannot be read is given as a notice that says so.
    pub fn get(&self, id: &str) -> Option<Alert> {
        if id.contains('/') {
            return None;
        }
        let unreadable = |error| {
            Some(Alert {
                title: "unreadable alert".into(),
                message: format!("{error:#}"),
                ..Alert::default()
            })
        };
        let mut alert = Alert { id: id.to_owned(), ..self.read(id).unwrap_or_else(unreadable)? };
        if alert.created_at == Time::default() {
            alert.created_at = files::modified(&self.path(id)).unwrap_or_default();
        }
        Some(alert)
    }

    /// Newest first.
    pub fn list(&self) -> Result<Vec<Alert>> {
        let mut alerts: Vec<Alert> = self.ids()?.iter().filter_map(|id| self.get(id)).collect();
        alerts.sort_by_key(|alert| std::cmp::Reverse(alert.created_at));
        Ok(alerts)
    }

    pub fn stands(&self, firing: &Firing) -> bool {
        self.get(&firing.0).is_some_and(|alert| alert.firing() == *firing)
    }

    /// Wakes `waker` when an alert comes or goes. Call it before every look.
    pub fn watch(&self, waker: &mut Waker) {
        // Where the folder cannot be made, the waker looks now and then instead.
        let _ = files::make_dir(&self.dir);
        waker.watch(&self.dir);
    }

    /// Writes the alert in place of any that stands for the same cause.
    /// Callers hold the queue lock, so all that can take time is left to a detached helper.
    pub fn raise(&self, alert: &Alert, call: Call) -> Result<()> {
        let lock = self.lock()?;
        files::write_json(&self.path(&alert.id), alert)?;
        crash::point("alert");
        drop(lock);
        notify::hand_over(self, alert, call);
        Ok(())
    }

    /// Puts a dismissed alert back without calling anyone, unless a newer one has taken its place.
    pub fn restore(&self, alert: &Alert) -> Result<()> {
        let (_lock, path) = (self.lock()?, self.path(&alert.id));
        if path.exists() { Ok(()) } else { files::write_json(&path, alert) }
    }

    /// Whether there was such an alert.
    pub fn dismiss(&self, id: &str) -> Result<bool> {
        if id.contains('/') || self.path(id).symlink_metadata().is_err() {
            return Ok(false);
        }
        let _lock = self.lock()?;
        files::remove(&self.path(id))
    }

    /// Dismisses what the user has seen, and not a newer alert that has replaced it since.
    pub fn dismiss_firing(&self, firing: &Firing) -> Result<()> {
        let _lock = self.lock()?;
        if self.stands(firing) {
            files::remove(&self.path(&firing.0))?;
        }
        Ok(())
    }

    /// An alert goes when its cause does.
    pub fn clear(&self, repo: &Path, cause: Cause) -> Result<()> {
        self.dismiss(&cause.alert_id(Some(repo))).map(drop)
    }
}
