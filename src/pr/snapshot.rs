//! A pull request at one moment, in the shape of `snapshot.graphql`.

use serde::Deserialize;

pub const QUERY: &str = include_str!("snapshot.graphql");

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
    pub state: PrState,
    pub is_draft: bool,
    pub base_ref_name: String,
    #[serde(rename = "headRefOid")]
    pub head: String,
    pub mergeable: String,
    pub merge_state_status: String,
    pub is_merge_queue_enabled: bool,
    pub merge_commit: Option<Commit>,
    /// Oldest first.
    pub reviews: Page<Review>,
    pub commits: Page<CommitNode>,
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
    pub contexts: Page<Check>,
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

/// A check run, or a commit status under the second name of each field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    #[serde(alias = "context")]
    pub name: String,
    #[serde(alias = "state")]
    pub conclusion: Option<String>,
    #[serde(alias = "description")]
    pub summary: Option<String>,
    #[serde(alias = "targetUrl")]
    pub details_url: Option<String>,
    pub is_required: bool,
}

impl Check {
    pub fn has_passed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("SUCCESS" | "NEUTRAL" | "SKIPPED"))
    }

    pub fn has_failed(&self) -> bool {
        let other_failures = ["CANCELLED", "ACTION_REQUIRED", "STALE", "STARTUP_FAILURE"];
        self.is_fixable() || self.conclusion.as_deref().is_some_and(|it| other_failures.contains(&it))
    }

    /// Returns whether it failed in a way that an agent could fix.
    pub fn is_fixable(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("FAILURE" | "ERROR" | "TIMED_OUT"))
    }
}

impl Review {
    pub fn login(&self) -> &str {
        self.author.as_ref().map_or("ghost", |author| &author.login)
    }
}

impl Snapshot {
    pub fn checks_page(&mut self) -> Option<&mut Page<Check>> {
        Some(&mut self.commits.nodes.last_mut()?.commit.status_check_rollup.as_mut()?.contexts)
    }

    /// Returns the checks of the head, and of no other commit.
    pub fn checks(&self) -> &[Check] {
        let head = self.commits.nodes.last().filter(|node| node.commit.oid == self.head);
        let rollup = head.and_then(|node| node.commit.status_check_rollup.as_ref());
        rollup.map_or(&[], |rollup| &rollup.contexts.nodes)
    }
}
