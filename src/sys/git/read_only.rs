//! Makes git read-only: it runs no program that a repository names, and adds nothing to the repository.

use std::{path::PathBuf, process::Command, sync::Arc};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Git, paths::RepoPaths};

const SETTINGS: [(&str, &str); 6] = [
    ("core.fsmonitor", "false"),
    // Writing even a scratch index would run `post-index-change`.
    ("core.hooksPath", "/dev/null"),
    ("core.splitIndex", "false"),
    ("core.fsync", "none"),
    ("user.name", "crank"),
    ("user.email", "crank@example.invalid"),
];
const DRIVERS: &str = r"^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver)$";
/// Fixed, so that one tree on one parent is always the same commit.
const DATE: &str = "@1000000000 +0000";

pub(super) struct ReadOnly {
    /// Receives all new objects, so that snapshots of uncommitted files do not pile up in the repository.
    scratch: Arc<TempDir>,
    objects: PathBuf,
    /// Harmless values for the keys that name a filter or a merge driver.
    drivers: Vec<(String, &'static str)>,
}

impl ReadOnly {
    pub(super) fn apply(&self, command: &mut Command) {
        let drivers = self.drivers.iter().map(|(key, value)| (key.as_str(), *value));
        // Not `-c`, which cannot take a key with `=` in it.
        for (at, (key, value)) in SETTINGS.into_iter().chain(drivers).enumerate() {
            let variable = format!("CRANK_GIT_SETTING_{at}");
            command.arg(format!("--config-env={key}={variable}")).env(variable, value);
        }
        // In quotes, since the variable is a list and the path may hold a colon.
        let objects = self.objects.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        command.env("GIT_OBJECT_DIRECTORY", self.scratch.path());
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{objects}\""));
        command.envs([("GIT_AUTHOR_DATE", DATE), ("GIT_COMMITTER_DATE", DATE), ("GIT_NO_LAZY_FETCH", "1")]);
    }

    pub(super) fn skips_filters(&self) -> bool {
        self.drivers.iter().any(|(key, _)| key.starts_with("filter."))
    }
}

/// Returns the key of `entry` with a harmless value. `entry` is a key, a line break and its value.
fn harmless(entry: &str) -> Option<(String, &'static str)> {
    let (key, command) = entry.split_once('\n').unwrap_or((entry, ""));
    let value = match key.rsplit('.').next()? {
        // The usual "keep ours" driver.
        "driver" if command == "true" => "true",
        "driver" => "git merge-file %A %O %B",
        "required" => "false",
        _ => "",
    };
    Some((key.to_owned(), value))
}

impl<'a> Git<'a> {
    /// Returns a read-only copy. The objects that it writes can be read only through it and its clones.
    ///
    /// Call it again for each refresh and each worktree: that keeps the objects, and rereads the config.
    pub fn read_only(&self) -> Result<Git<'a>> {
        let paths = RepoPaths::at(&self.dir).with_context(|| format!("{} is gone", self.dir.display()))?;
        let plain = Git { read_only: None, ..self.clone() };
        let entries = plain.run_optional(&["config", "-z", "--get-regexp", DRIVERS])?.unwrap_or_default();
        let scratch = match &self.read_only {
            Some(read_only) => read_only.scratch.clone(),
            None => Arc::new(tempfile::tempdir().context("cannot create a temporary directory")?),
        };
        let drivers = entries.split_terminator('\0').filter_map(harmless).collect();
        let read_only = ReadOnly { scratch, objects: paths.common_dir.join("objects"), drivers };
        Ok(Git { read_only: Some(Arc::new(read_only)), ..plain })
    }
}
