//! The calls to GitHub that concern a pull request.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;

use super::snapshot::{QUERY, Snapshot};
use crate::config::MergeMethod;
use crate::land::pr_record::PrRecord;
use crate::sys::github::{self, ApiError, Gh};

pub struct PullRequestApi<'a>(pub Gh<'a>);

#[derive(Debug, Deserialize)]
pub struct PrSummary {
    pub number: u64,
    pub html_url: String,
    state: String,
    merged_at: Option<String>,
    pub head: Head,
}

#[derive(Debug, Deserialize)]
pub struct Head {
    pub sha: String,
}

impl PrSummary {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

/// A review's comment on a line.
#[derive(Debug, Deserialize)]
pub struct ReviewComment {
    pub path: String,
    pub line: Option<u64>,
    pub original_line: Option<u64>,
    pub body: String,
}

impl PullRequestApi<'_> {
    /// All that were ever opened from this branch, the newest first.
    pub fn of_branch(&self, branch: &str) -> Result<Vec<PrSummary>> {
        let head = github::encoded(&format!("{}:{branch}", self.0.repo.owner));
        let mut found: Vec<PrSummary> = self.0.list(&format!("/pulls?state=all&head={head}"))?;
        found.sort_by_key(|listed| std::cmp::Reverse(listed.number));
        Ok(found)
    }

    pub fn create(&self, branch: &str, base: &str, title: &str, body: &str) -> Result<PrSummary> {
        self.0.ask("POST", "/pulls", &json!({ "head": branch, "base": base, "title": title, "body": body }))
    }

    pub fn set_open(&self, number: u64, open: bool) -> Result<()> {
        self.0.send(
            "PATCH",
            &format!("/pulls/{number}"),
            &json!({ "state": if open { "open" } else { "closed" } }),
        )
    }

    /// With all its reviews and checks: an unread page must never pass the gate.
    pub fn snapshot(&self, number: u64) -> Result<Snapshot> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Repository {
            pull_request: Snapshot,
        }
        let (mut reviews, mut checks, mut head) = (Vec::new(), Vec::new(), None);
        let mut variables = json!({ "number": number });
        for _ in 0..github::MAX_PAGES {
            let mut page = self.0.query::<Repository>(QUERY, variables.clone())?.pull_request;
            if *head.get_or_insert_with(|| page.head.clone()) != page.head {
                bail!(ApiError::Unreachable("the pull request changed while it was read".to_owned()));
            }
            reviews.append(&mut page.reviews.nodes);
            let checks_info = page.checks_page().map(|page| {
                checks.append(&mut page.nodes);
                page.page_info.clone()
            });
            let infos =
                [("reviews", page.reviews.page_info.clone()), ("checks", checks_info.unwrap_or_default())];
            if infos.iter().all(|(_, info)| !info.has_next_page) {
                page.reviews.nodes = reviews;
                if let Some(page) = page.checks_page() {
                    page.nodes = checks;
                }
                return Ok(page);
            }
            // A list that has ended keeps its last cursor, and so gives nothing more.
            for (name, info) in infos.into_iter().filter(|(_, info)| info.end_cursor.is_some()) {
                variables[name] = json!(info.end_cursor);
            }
        }
        bail!("it has more than {} pages of reviews or checks", github::MAX_PAGES)
    }

    pub fn review_comments(&self, number: u64, review: &str) -> Result<Vec<ReviewComment>> {
        self.0.list(&format!("/pulls/{number}/reviews/{}/comments", github::encoded(review)))
    }

    /// Has GitHub merge the base into the branch, unless its head is no longer `head`.
    pub fn update_branch(&self, number: u64, head: &str) -> Result<()> {
        let body = json!({ "expected_head_sha": head });
        match self.0.send("PUT", &format!("/pulls/{number}/update-branch"), &body) {
            // Most likely by the update that the last look asked for. The next one judges that head.
            Err(error) if github::refusal(&error) == Some(422) && self.snapshot(number)?.head != head => {
                Ok(())
            }
            updated => updated,
        }
    }

    /// Merges `head` and nothing else. `false` if the pull request has another head by now.
    pub fn merge(&self, number: u64, head: &str, method: MergeMethod, message: &str) -> Result<bool> {
        let body = json!({ "sha": head, "merge_method": method, "commit_message": message });
        match self.0.send("PUT", &format!("/pulls/{number}/merge"), &body) {
            Err(error) if github::refusal(&error) == Some(409) => Ok(false),
            merged => merged.map(|()| true),
        }
    }
}

/// Which of the branch's pull requests, the newest first, is the one for the work at `tip`.
pub fn own_among<'l>(record: &PrRecord, listed: &'l [PrSummary], tip: &str) -> Option<&'l PrSummary> {
    // One that was merged with other work belongs to the task's past, before it was reopened. The head
    // alone cannot tell, since anyone may have updated or rebased the branch.
    let is_own = |it: &&PrSummary| {
        !it.is_merged() || it.head.sha == tip || record.last_before.is_some_and(|last| it.number > last)
    };
    listed.iter().find(|it| it.is_open()).or(listed.first().filter(is_own))
}
