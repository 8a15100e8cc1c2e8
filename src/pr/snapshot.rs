//! A pull request at one moment, in the shape of `snapshot.graphql`.

use serde::Deserialize;

use super::checks::Check;

pub const QUERY: &str = include_str!("snapshot.graphql");
/// The field of the query that a token may be refused.
pub const CHECKS_FIELD: &str = "statusCheckRollup";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PrState {
    #[default]
    Open,
    Merged,
    Closed,
}

/// GitHub adds values to its enums, so most of them stay strings, and an unknown value means "wait".
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub id: String,
    pub state: PrState,
    pub is_draft: bool,
    pub base_ref_name: String,
    #[serde(rename = "headRefOid")]
    pub head: String,
    pub mergeable: String,
    pub merge_state_status: String,
    pub is_merge_queue_enabled: bool,
    pub is_in_merge_queue: bool,
    /// The last time that it left the merge queue, if it ever has.
    pub queue_removals: Page<QueueRemoval>,
    pub merge_commit: Option<Commit>,
    /// Oldest first.
    pub reviews: Page<Review>,
    pub commits: Page<CommitNode>,
    /// The token was refused some of the checks, or all of them.
    #[serde(skip)]
    pub has_hidden_checks: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    #[serde(default)]
    pub page_info: PageInfo,
    pub nodes: Vec<T>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageInfo {
    pub has_next_page: bool,
    pub end_cursor: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct QueueRemoval {
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct CommitNode {
    pub commit: Commit,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    pub oid: String,
    pub status_check_rollup: Option<Rollup>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Rollup {
    pub state: String,
    /// A check that the token may not read is `None`.
    pub contexts: Page<Option<Check>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Author {
    pub login: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Review {
    #[serde(rename = "fullDatabaseId")]
    pub id: String,
    pub state: String,
    pub body: String,
    #[serde(rename = "authorCanPushToRepository")]
    pub is_by_writer: bool,
    pub author: Option<Author>,
    pub commit: Option<Commit>,
}

impl Author {
    /// Returns the login, or GitHub's name for a deleted account.
    pub fn login_of(author: &Option<Author>) -> &str {
        author.as_ref().map_or("ghost", |author| &author.login)
    }
}

impl Review {
    pub fn login(&self) -> &str {
        Author::login_of(&self.author)
    }
}

impl Snapshot {
    pub fn checks_page(&mut self) -> Option<&mut Page<Option<Check>>> {
        Some(&mut self.commits.nodes.last_mut()?.commit.status_check_rollup.as_mut()?.contexts)
    }

    /// Returns the checks of the head, and of no other commit.
    pub fn rollup(&self) -> Option<&Rollup> {
        self.commits
            .nodes
            .last()
            .filter(|node| node.commit.oid == self.head)?
            .commit
            .status_check_rollup
            .as_ref()
    }
}
