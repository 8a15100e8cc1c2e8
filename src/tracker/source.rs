//! The interface to a tracker. All text that comes through it is untrusted.

use anyhow::Result;

/// An issue, ticket or card.
#[derive(Clone, Debug)]
pub struct TrackerItem {
    /// Unique in its source, and permanent: `12`, `ENG-12`.
    pub key: String,
    pub title: String,
    pub body: String,
    pub url: String,
    pub is_open: bool,
    pub labels: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub author: String,
    pub text: String,
}

/// A listing is either complete or an error. Every change but `comment` is idempotent.
/// To add a tracker, implement this, give it a word in `TrackerSource`, and add its arm in `tracker::poll`. Intake,
/// verbs, replies and retries are shared.
pub trait Source {
    /// Returns what distinguishes this source's keys from another's, such as the repository's name.
    fn identity(&self) -> String;

    /// Lists the open items that have the label.
    fn labelled(&self, label: &str) -> Result<Vec<TrackerItem>>;

    /// Fetches an item. Returns `None` if it has been deleted.
    fn item(&self, key: &str) -> Result<Option<TrackerItem>>;

    /// Lists an item's comments, oldest first.
    fn comments(&self, key: &str) -> Result<Vec<Comment>>;

    fn has_write_access(&self, author: &str) -> Result<bool>;

    fn comment(&self, key: &str, markdown: &str) -> Result<()>;

    fn set_label(&self, key: &str, label: &str, present: bool) -> Result<()>;

    fn set_open(&self, key: &str, open: bool) -> Result<()>;
}
