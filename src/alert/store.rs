//! The alerts folder. The number of `.json` files in it is the count, so no other file has that ending.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Alert, Call, Cause};
use crate::sys::{crash, env, files, lock::Lock};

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

    /// Newest first. A file that cannot be read is listed as a notice that says so.
    pub fn list(&self) -> Result<Vec<Alert>> {
        let read = |id: String| {
            let unreadable = |error| {
                let created_at = files::modified(&self.path(&id)).unwrap_or_default();
                Some(Alert {
                    title: "unreadable alert".into(),
                    message: format!("{error:#}"),
                    created_at,
                    ..Alert::default()
                })
            };
            files::read_json(&self.path(&id)).unwrap_or_else(unreadable).map(|alert| Alert { id, ..alert })
        };
        let mut alerts: Vec<Alert> = self.ids()?.into_iter().filter_map(read).collect();
        alerts.sort_by_key(|alert| std::cmp::Reverse(alert.created_at));
        Ok(alerts)
    }

    /// Writes the alert in place of any that stands for the same cause.
    pub fn raise(&self, alert: &Alert, _call: Call) -> Result<()> {
        let _lock = self.lock()?;
        files::write_json(&self.path(&alert.id), alert)?;
        crash::point("alert");
        Ok(())
    }

    /// Whether there was such an alert.
    pub fn dismiss(&self, id: &str) -> Result<bool> {
        if id.contains('/') || !self.path(id).exists() {
            return Ok(false);
        }
        let _lock = self.lock()?;
        files::remove(&self.path(id))
    }

    /// An alert goes when its cause does.
    pub fn clear(&self, repo: &Path, cause: Cause) -> Result<()> {
        self.dismiss(&cause.alert_id(Some(repo))).map(drop)
    }
}
