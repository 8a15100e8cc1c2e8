//! The mock's pull requests. Heads, conflicts and merges are those of the bare repository.

use crank::sys::git::{Blob, Git};
use serde_json::{Value, json};

use super::{Data, Request, Response, page_of, reviews::Review};

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub branch: String,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
    pub labels: Vec<String>,
    /// The head that it had when it was closed or merged.
    pub closed_at: Option<String>,
    pub merge: Option<String>,
    pub is_queued: bool,
    /// Why it last left the merge queue.
    pub(super) queue_removal: Option<String>,
    pub(super) reviews: Vec<Review>,
}

fn invalid(error: Value) -> Response {
    Response::json(422, json!({ "message": "Validation Failed", "errors": [error] }))
}

impl Data {
    pub fn git(&self) -> Git<'static> {
        Git::at(&self.bare)
    }

    pub fn tip(&self, branch: &str) -> String {
        self.git().branch_tip(branch).unwrap().unwrap_or_default()
    }

    pub fn file(&self, branch: &str, path: &str) -> String {
        self.git().run(&["show", &format!("{branch}:{path}")]).unwrap_or_default()
    }

    pub fn pull(&mut self, number: usize) -> &mut Pull {
        &mut self.pulls[number - 1]
    }

    pub fn head(&self, number: usize) -> String {
        let pull = &self.pulls[number - 1];
        pull.closed_at.clone().unwrap_or_else(|| self.tip(&pull.branch))
    }

    pub(super) fn commit(&self, branch: &str, tree: &str, parents: &[&str], message: &str) -> String {
        let commit = self.git().commit_tree(tree, parents, message).unwrap();
        self.git().set_ref(&format!("refs/heads/{branch}"), &commit).unwrap();
        commit
    }

    /// Someone else's push.
    pub fn push(&self, branch: &str, path: &str, content: &str) {
        let (git, tip) = (self.git(), self.tip(branch));
        let blob = Blob { mode: "100644".to_owned(), id: git.write_blob(content.as_bytes(), path).unwrap() };
        self.commit(branch, &git.tree_with(&tip, path, Some(&blob)).unwrap(), &[&tip], "by someone else");
    }

    /// An approval and a passing commit status, for the present head.
    pub fn approve(&mut self, number: usize) {
        self.review(number, "writer", "APPROVED", "Looks right.", &[]);
        self.status(number, "ci", "SUCCESS");
    }

    /// Also deletes the branch.
    pub fn close(&mut self, number: usize) {
        self.pull(number).closed_at = Some(self.head(number));
        self.pull(number).is_queued = false;
        self.git().run(&["branch", "-D", &self.pulls[number - 1].branch]).unwrap();
    }

    /// hub4j GHPullRequestTest/queryPullRequestsQualifiedHead 6.
    fn listed(&self, number: usize) -> Value {
        let pull = &self.pulls[number - 1];
        json!({
            "number": number,
            "html_url": format!("http://github.localhost/acme/widgets/pull/{number}"),
            "state": if pull.closed_at.is_some() { "closed" } else { "open" },
            "merged_at": pull.merge.as_ref().map(|_| "2026-01-01T00:00:00Z"),
            "head": { "sha": self.head(number) },
        })
    }

    pub(super) fn answer_pulls(&mut self, request: &Request, path: &[&str]) -> Option<Response> {
        let number = path.first().map_or(Some(0), |number| number.parse().ok())?;
        Some(match (&*request.method, path.get(1..).unwrap_or_default()) {
            ("GET", []) if number == 0 => {
                let head = request.parameter("head");
                let is_listed =
                    |pull: &Pull| head.as_ref().is_none_or(|it| *it == format!("acme:{}", pull.branch));
                let numbers = (1..=self.pulls.len()).rev().filter(|at| is_listed(&self.pulls[at - 1]));
                page_of(&numbers.map(|number| self.listed(number)).collect::<Vec<_>>(), request)
            }
            ("POST", []) => self.open_pull(request),
            ("PATCH", []) => self.set_pull_state(number, &request.text("state")),
            ("GET", ["comments"]) => page_of(&self.line_comments(number), request),
            ("PUT", ["merge"]) => self.answer_merge(number, request),
            ("PUT", ["update-branch"]) => self.update_branch(number, &request.text("expected_head_sha")),
            _ => return None,
        })
    }

    fn open_pull(&mut self, request: &Request) -> Response {
        let branch = request.text("head");
        if self.tip(&branch).is_empty() {
            // ActionsDesk/cascading-downstream-merge#20.
            return invalid(json!({ "resource": "PullRequest", "field": "head", "code": "invalid" }));
        }
        if self.pulls.iter().any(|pull| pull.branch == branch && pull.closed_at.is_none()) {
            // hub4j GHIssueEventTest/testIssueReviewRequestedEvent 4.
            let message = format!("A pull request already exists for acme:{branch}.");
            return invalid(json!({ "resource": "PullRequest", "code": "custom", "message": message }));
        }
        self.pulls.push(Pull {
            branch,
            title: request.text("title"),
            body: request.text("body"),
            ..Pull::default()
        });
        // hub4j AppTest/testPullRequestSearch 6.
        Response::json(201, self.listed(self.pulls.len()))
    }

    fn set_pull_state(&mut self, number: usize, state: &str) -> Response {
        let head = self.head(number);
        let branch = &self.pulls[number - 1].branch;
        let tip = self.tip(branch);
        if state == "open" && tip != head {
            // pytorch/pytorch#114423, and cilium/cilium#47088 for the second message.
            let fate = if tip.is_empty() { "has been deleted" } else { "was force-pushed or recreated" };
            let message = format!("state cannot be changed. The {branch} branch {fate}.");
            return invalid(
                json!({ "resource": "PullRequest", "code": "custom", "field": "state", "message": message }),
            );
        }
        self.pull(number).closed_at = (state == "closed").then_some(head);
        // hub4j GHIssueEventTest/testIssueReviewRequestedEvent 10.
        Response::ok(self.listed(number))
    }

    fn update_branch(&mut self, number: usize, expected: &str) -> Response {
        let (base, head) = (self.tip("main"), self.head(number));
        if expected != head {
            // hub4j GHPullRequestTest/updateOutdatedBranchesUnexpectedHead 8.
            return Response::refusal(422, "expected head sha didn\u{2019}t match current head ref.");
        }
        let tree = self.git().merge(&head, &base).unwrap().tree;
        self.commit(&self.pulls[number - 1].branch, &tree, &[&head, &base], "Merge branch 'main'");
        // hub4j GHPullRequestTest/updateOutdatedBranches 7.
        Response::json(202, json!({ "message": "Updating pull request branch." }))
    }
}
