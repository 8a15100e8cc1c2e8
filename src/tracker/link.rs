//! Links an item to its task. The link outlives both, so an item is imported only once.
//!
//! A link decides which task a reply answers or a closing cancels, so it is kept outside the state
//! directory, where an agent can write. New fields need defaults.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::source::Source;
use crate::error::failure;
use crate::project::Project;
use crate::sys::{files, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub key: String,
    pub task_id: String,
    /// The mark of the last status update that was posted in full.
    #[serde(rename = "told")]
    pub last_posted: Option<String>,
    pub closed_by: Option<Closer>,
    /// Nothing more is expected of the item, so it is fetched only when its task has a status update.
    #[serde(rename = "is_resting")]
    pub is_dormant: bool,
    /// Closing the item cancelled the task, so reopening it reopens the task.
    pub has_cancelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closer {
    Crank,
    Person,
}

/// The links of one source. They are keyed by its identity, so a tracker may be renamed in the config.
pub struct Links(PathBuf);

impl Links {
    pub fn of(project: &Project, source: &dyn Source) -> Result<Links> {
        Ok(Links(project.private_dir()?.join("trackers").join(text::safe_name(&source.identity()))))
    }

    fn path(&self, key: &str) -> PathBuf {
        self.0.join(text::safe_name(key) + ".json")
    }

    pub fn has(&self, key: &str) -> bool {
        self.path(key).exists()
    }

    /// Reads every link. A damaged one does not block the others.
    pub fn all(&self) -> Result<Vec<Result<Link>>> {
        let read = |name: &String| {
            files::read_json(&self.0.join(name))
                .map_err(|error| {
                    failure(format!("{error:#}"), "remove that file; crank will find its task again")
                })
                .transpose()
        };
        Ok(files::names_in(&self.0)?.iter().filter_map(read).collect())
    }

    pub fn save(&self, link: &Link) -> Result<()> {
        files::write_json(&self.path(&link.key), link)
    }
}
