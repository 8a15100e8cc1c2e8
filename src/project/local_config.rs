//! Keeps `.crank/config.local.toml` out of commits.

use anyhow::Result;

use super::Project;
use crate::config::LOCAL_FILE_NAME;
use crate::sys::files;
use crate::task::FOLDER_NAME;

impl Project {
    /// Has git ignore the local config. Unlike a `.gitignore`, `info/exclude` is no change to the checkout.
    pub fn ignore_local_config(&self) -> Result<()> {
        let path = self.paths.common_dir.join("info/exclude");
        let pattern = format!("/{FOLDER_NAME}/{LOCAL_FILE_NAME}");
        let mut bytes = files::read(&path)?.unwrap_or_default();
        if String::from_utf8_lossy(&bytes).lines().any(|line| line == pattern) {
            return Ok(());
        }
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.push(b'\n');
        }
        bytes.extend(format!("{pattern}\n").bytes());
        files::write_document(&path, &bytes)
    }
}
