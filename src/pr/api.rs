//! The GitHub API calls for a pull request.

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;

use super::snapshot::{CHECKS_FIELD, QUERY, Snapshot};
use super::threads::LineComment;
use crate::config::MergeMethod;
use crate::land::pr_record::PrRecord;
use crate::sys::github::{self, ApiError, Gh};

const ENQUEUE: &str = "mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { state } }
}";

/// GitHub's answer to a request to merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeReply {
    Merged,
    HeadMoved,
    MethodForbidden,
    NeedsQueue,
}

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

impl PullRequestApi<'_> {
    /// Lists every pull request that was opened from this branch, newest first.
    pub fn of_branch(&self, branch: &str) -> Result<Vec<PrSummary>> {
        let head = github::percent_encode(&format!("{}:{branch}", self.0.repo.owner));
        let mut found: Vec<PrSummary> = self.0.list(&format!("/pulls?state=all&head={head}"))?;
        found.sort_by_key(|pr| std::cmp::Reverse(pr.number));
        Ok(found)
    }

    pub fn create(&self, record: &PrRecord, title: &str, body: &str) -> Result<PrSummary> {
        let pr = json!({ "head": record.branch(), "base": record.base, "title": title, "body": body });
        self.0.request("POST", "/pulls", &pr)
    }

    pub fn set_open(&self, number: u64, open: bool) -> Result<()> {
        let state = if open { "open" } else { "closed" };
        self.0.send("PATCH", &format!("/pulls/{number}"), &json!({ "state": state }))
    }

    /// Reads the pull request with all its reviews and checks, so that none that blocks a merge is missed.
    pub fn snapshot(&self, number: u64) -> Result<Snapshot> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Repository {
            pull_request: Snapshot,
        }
        let mut reviews = Vec::new();
        let mut checks = Vec::new();
        let mut has_hidden_checks = false;
        let mut head = None;
        let mut variables = json!({ "number": number });
        for _ in 0..github::MAX_PAGES {
            let reply = self.0.query::<Repository>(QUERY, variables.clone(), CHECKS_FIELD)?;
            has_hidden_checks |= reply.is_partial;
            let mut page = reply.repository.pull_request;
            if *head.get_or_insert_with(|| page.head.clone()) != page.head {
                bail!(ApiError::Unreachable("the pull request changed while it was read".to_owned()));
            }
            reviews.append(&mut page.reviews.nodes);
            let mut infos = vec![("reviews", page.reviews.page_info.clone())];
            if let Some(page) = page.checks_page() {
                checks.append(&mut page.nodes);
                infos.push(("checks", page.page_info.clone()));
            }
            if infos.iter().all(|(_, info)| !info.has_next_page) {
                page.reviews.nodes = reviews;
                if let Some(page) = page.checks_page() {
                    page.nodes = checks;
                }
                return Ok(Snapshot { has_hidden_checks, ..page });
            }
            // A list that has ended keeps its last cursor, and so returns nothing more.
            for (name, info) in infos.into_iter().filter(|(_, info)| info.end_cursor.is_some()) {
                variables[name] = json!(info.end_cursor);
            }
        }
        bail!("it has more than {} pages of reviews or checks", github::MAX_PAGES)
    }

    pub fn line_comments(&self, number: u64) -> Result<Vec<LineComment>> {
        self.0.list(&format!("/pulls/{number}/comments"))
    }

    /// Asks GitHub to merge the base into the branch, unless its head is no longer `head`.
    pub fn update_branch(&self, number: u64, head: &str) -> Result<()> {
        let body = json!({ "expected_head_sha": head });
        match self.0.send("PUT", &format!("/pulls/{number}/update-branch"), &body) {
            // The head has moved, most likely by the last poll's update. The next poll handles the new head.
            Err(error) if github::refusal(&error) == Some(422) && self.snapshot(number)?.head != head => {
                Ok(())
            }
            updated => updated,
        }
    }

    /// Merges exactly `head`, or nothing.
    pub fn merge(
        &self,
        number: u64,
        head: &str,
        method: MergeMethod,
        subject: Option<&str>,
        message: &str,
    ) -> Result<MergeReply> {
        let mut body = json!({ "sha": head, "merge_method": method, "commit_message": message });
        if let Some(subject) = subject {
            body["commit_title"] = subject.into();
        }
        match self.0.send("PUT", &format!("/pulls/{number}/merge"), &body) {
            Ok(()) => Ok(MergeReply::Merged),
            // The settings and the base's rules both refuse with a 405, and only its message says why.
            Err(error) => match github::refusal(&error) {
                Some(409) => Ok(MergeReply::HeadMoved),
                Some(405) if github::refusal_says(&error, "through the merge queue") => {
                    Ok(MergeReply::NeedsQueue)
                }
                Some(405) if github::refusal_says(&error, "are not allowed on this") => {
                    Ok(MergeReply::MethodForbidden)
                }
                _ => Err(error),
            },
        }
    }

    /// Adds exactly the snapshot's head to the base's merge queue. Returns `false` if it now has another head.
    pub fn enqueue(&self, number: u64, snapshot: &Snapshot) -> Result<bool> {
        match self.0.mutate(ENQUEUE, json!({ "id": snapshot.id, "head": snapshot.head })) {
            // A refusal has no code for a head that has moved, or for one that somebody has just added.
            Err(error) if github::refusal(&error).is_some() => match self.snapshot(number)? {
                now if now.head != snapshot.head => Ok(false),
                now if now.is_in_merge_queue => Ok(true),
                _ => Err(error),
            },
            added => added.map(|()| true),
        }
    }
}

/// Finds the pull request for the work at `tip` among those of its branch, which are listed newest first.
pub fn own_among<'l>(record: &PrRecord, listed: &'l [PrSummary], tip: &str) -> Option<&'l PrSummary> {
    // One that was merged with other work dates from before the task was reopened. The head
    // alone cannot tell, since anyone may have updated or rebased the branch.
    let is_own = |it: &&PrSummary| {
        !it.is_merged() || it.head.sha == tip || record.last_before.is_some_and(|last| it.number > last)
    };
    listed.iter().find(|it| it.is_open()).or(listed.first().filter(is_own))
}
