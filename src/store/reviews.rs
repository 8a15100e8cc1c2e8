//! A person's review of a task: the comments that are not sent yet, and the work as they last saw it.

use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::sys::{files, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedReview {
    pub comments: Vec<Comment>,
    /// The work as it was last shown.
    pub look: Option<Look>,
    /// The different work that was shown before that, so that reopening the screen shows the same changes.
    pub earlier_look: Option<Look>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    /// The two trees of the whole change.
    pub from: String,
    pub to: String,
    /// The run and how many attempts it had made. Another round makes another look, even if it changes nothing.
    pub round: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    /// `None` for the work as a whole.
    pub spot: Option<Spot>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub path: String,
    /// `None` for the file as a whole.
    pub line: Option<QuotedLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotedLine {
    /// In the new file, or for a removed line in the old one.
    pub number: usize,
    #[serde(rename = "removed")]
    pub is_removed: bool,
    pub code: String,
}

impl Store {
    fn reviews_dir(&self) -> PathBuf {
        self.dir.join("reviews")
    }

    fn review_dir(&self, task_id: &str) -> PathBuf {
        self.reviews_dir().join(text::safe_name(task_id))
    }

    fn review_path(&self, task_id: &str) -> PathBuf {
        self.review_dir(task_id).join("review.json")
    }

    /// Returns the file for those objects of the looks that the repository does not have.
    pub fn review_objects_path(&self, task_id: &str) -> PathBuf {
        self.review_dir(task_id).join("objects.pack")
    }

    pub fn review(&self, task_id: &str) -> Result<SavedReview> {
        let path = self.review_path(task_id);
        let with_hint =
            |error| crate::error::failure(format!("{error:#}"), "remove that file to start the review over");
        Ok(files::read_json(&path).map_err(with_hint)?.unwrap_or_default())
    }

    /// Changes what is on disk now, since a second screen may have added to it. Returns the result.
    pub fn update_review(&self, task_id: &str, change: impl FnOnce(&mut SavedReview)) -> Result<SavedReview> {
        let before = self.review(task_id)?;
        let mut review = before.clone();
        change(&mut review);
        if review != before {
            files::write_json(&self.review_path(task_id), &review)?;
        }
        Ok(review)
    }

    pub fn remove_review(&self, task_id: &str) -> Result<()> {
        files::remove_tree(&self.review_dir(task_id))
    }

    /// Removes the reviews of all other tasks.
    pub fn keep_reviews_of<'i>(&self, task_ids: impl Iterator<Item = &'i String>) -> Result<()> {
        let kept: HashSet<String> = task_ids.map(|id| text::safe_name(id)).collect();
        let dir = self.reviews_dir();
        let names = files::names_in(&dir)?;
        names
            .iter()
            .filter(|name| !kept.contains(*name))
            .try_for_each(|name| files::remove_any(&dir.join(name)))
    }
}
