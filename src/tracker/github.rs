//! GitHub Issues as a tracker source.

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::source::{Comment, Source, TrackerItem};
use crate::sys::github::{self, Gh};

pub struct Issues<'a>(pub Gh<'a>);

#[derive(Deserialize)]
struct Issue {
    number: u64,
    title: String,
    body: Option<String>,
    html_url: String,
    state: String,
    labels: Vec<Named>,
    /// GitHub lists pull requests among the issues.
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Named {
    #[serde(alias = "login")]
    name: String,
}

impl From<Issue> for TrackerItem {
    fn from(issue: Issue) -> TrackerItem {
        TrackerItem {
            key: issue.number.to_string(),
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            url: issue.html_url,
            is_open: issue.state != "closed",
            labels: issue.labels.into_iter().map(|label| label.name).collect(),
        }
    }
}

/// Turns "not found" and "gone" into `None`.
fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(github::refusal(&error), Some(404 | 410)) => Ok(None),
        result => result.map(Some),
    }
}

fn path(key: &str) -> String {
    format!("/issues/{}", github::percent_encode(key))
}

impl Source for Issues<'_> {
    fn identity(&self) -> String {
        // The host is omitted, because the config may name it one day and not the next.
        format!("github-{}/{}", self.0.repo.owner, self.0.repo.name).to_lowercase()
    }

    fn labelled(&self, label: &str) -> Result<Vec<TrackerItem>> {
        let query =
            format!("/issues?state=open&sort=created&direction=asc&labels={}", github::percent_encode(label));
        let issues: Vec<Issue> = self.0.list(&query)?;
        Ok(issues.into_iter().filter(|issue| issue.pull_request.is_none()).map(TrackerItem::from).collect())
    }

    fn item(&self, key: &str) -> Result<Option<TrackerItem>> {
        let issue = optional(self.0.get::<Issue>(&path(key)))?;
        // An issue that was transferred has a new number, which in this repository is another issue's.
        Ok(issue.map(|issue| TrackerItem { key: key.to_owned(), ..issue.into() }))
    }

    fn comments(&self, key: &str) -> Result<Vec<Comment>> {
        #[derive(Deserialize)]
        struct IssueComment {
            user: Option<Named>,
            body: Option<String>,
        }
        let listed: Vec<IssueComment> = self.0.list(&format!("{}/comments", path(key)))?;
        let comment =
            |it: IssueComment| Some(Comment { author: it.user?.name, text: it.body.unwrap_or_default() });
        Ok(listed.into_iter().filter_map(comment).collect())
    }

    /// Asks for the permission, because a comment's `author_association` also covers read-only members.
    fn has_write_access(&self, author: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let path = format!("/collaborators/{}/permission", github::percent_encode(author));
        let access = optional(self.0.get::<Access>(&path))?;
        Ok(access.is_some_and(|access| matches!(&*access.permission, "admin" | "maintain" | "write")))
    }

    fn comment(&self, key: &str, markdown: &str) -> Result<()> {
        self.0.send("POST", &format!("{}/comments", path(key)), &json!({ "body": markdown }))
    }

    fn set_label(&self, key: &str, label: &str, present: bool) -> Result<()> {
        if present { self.0.add_label(key.parse()?, label) } else { self.0.remove_label(key.parse()?, label) }
    }

    fn set_open(&self, key: &str, open: bool) -> Result<()> {
        self.0.send("PATCH", &path(key), &json!({ "state": if open { "open" } else { "closed" } }))
    }
}
