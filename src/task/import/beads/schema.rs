//! One line of beads' `issues.jsonl`. Go writes an empty value as `null` or leaves it out.

use serde::Deserialize;

/// The field that tells an issue from a memory, which an export can hold too.
#[derive(Deserialize)]
#[serde(expecting = "an issue")]
pub struct Record {
    #[serde(rename = "_type")]
    pub kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an issue")]
pub struct Issue {
    pub id: String,
    pub title: String,
    pub description: Option<String>,
    pub design: Option<String>,
    pub acceptance_criteria: Option<String>,
    pub notes: Option<String>,
    pub status: Option<String>,
    pub priority: Option<i64>,
    pub issue_type: Option<String>,
    pub assignee: Option<String>,
    pub external_ref: Option<String>,
    pub close_reason: Option<String>,
    pub created_at: Option<String>,
    pub updated_at: Option<String>,
    pub defer_until: Option<String>,
    pub labels: Option<Vec<String>>,
    pub dependencies: Option<Vec<Dependency>>,
    pub comments: Option<Vec<Comment>>,
    pub pinned: Option<bool>,
    pub is_template: Option<bool>,
    pub ephemeral: Option<bool>,
}

#[derive(Deserialize)]
#[serde(expecting = "a dependency")]
pub struct Dependency {
    pub depends_on_id: String,
    #[serde(rename = "type")]
    pub kind: Option<Link>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Link {
    #[default]
    #[serde(alias = "")]
    Blocks,
    /// The other issue is the parent.
    ParentChild,
    /// This issue runs only if the other one fails.
    ConditionalBlocks,
    /// This issue waits for the other one's children.
    WaitsFor,
    /// `related`, `discovered-from` and all the rest, none of which blocks.
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(expecting = "a comment")]
pub struct Comment {
    pub author: Option<String>,
    pub text: Option<String>,
}

impl Issue {
    /// Returns the ids of the issues that this one has such a link to.
    pub fn linked(&self, kind: Link) -> impl Iterator<Item = String> {
        let links = self.dependencies.iter().flatten().filter(move |it| it.kind.unwrap_or_default() == kind);
        links.map(|link| task_id(&link.depends_on_id))
    }
}

pub fn task_id(issue_id: &str) -> String {
    issue_id.trim().to_lowercase()
}
