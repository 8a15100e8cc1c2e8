//! The repositories that have had a run, so that one screen can show them all.

use std::path::{Path, PathBuf};

use super::Project;
use crate::sys::{env, files};

const FILE: &str = "home.json";

impl Project {
    /// Records this repository. Errors are ignored, since no claim may fail over this.
    pub fn register(&self) {
        let Ok(path) = self.private_dir().map(|dir| dir.join(FILE)) else { return };
        if recorded(&path).as_ref() != Some(&self.home) {
            let _ = files::write_json(&path, &self.home);
        }
    }

    /// Returns the recorded repositories that are still where they were.
    pub fn known() -> Vec<Project> {
        let Ok(dir) = env::crank_home().map(|home| home.join("repos")) else { return Vec::new() };
        let find = |key: &String| {
            Project::find(&recorded(&dir.join(key).join(FILE))?).ok().filter(|project| project.key() == *key)
        };
        files::names_in(&dir).unwrap_or_default().iter().filter_map(find).collect()
    }
}

fn recorded(path: &Path) -> Option<PathBuf> {
    files::read_json(path).ok()?
}
