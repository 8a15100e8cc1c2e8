//! The mock's pull requests. Heads, conflicts and merges are those of the bare repository.

use crank::sys::git::{Blob, Git};
use serde_json::{Value, json};

use super::{Data, PAGE, Request, Response, page_of};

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
    /// Each with its comments on lines.
    reviews: Vec<(Value, Vec<Value>)>,
    /// Each with the commit that it ran on.
    checks: Vec<(String, Value)>,
}

fn connection(all: &[Value], after: &Value) -> Value {
    let start: usize = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let nodes: Vec<&Value> = all.iter().skip(start).take(PAGE).collect();
    let end = start + nodes.len();
    let cursor = (!nodes.is_empty()).then(|| end.to_string());
    json!({ "nodes": nodes, "pageInfo": { "hasNextPage": end < all.len(), "endCursor": cursor } })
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

    fn commit(&self, branch: &str, tree: &str, parents: &[&str], message: &str) -> String {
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

    /// Of the present head. `guest` has no write access.
    pub fn review(&mut self, number: usize, login: &str, state: &str, body: &str, on_lines: &[&str]) {
        let review = json!({
            "fullDatabaseId": self.pull(number).reviews.len().to_string(),
            "state": state,
            "body": body,
            "authorCanPushToRepository": login != "guest",
            "author": { "login": login },
            "commit": { "oid": self.head(number) },
        });
        let remarks = on_lines.iter().map(|body| json!({ "path": "file", "line": 1, "body": body }));
        self.pull(number).reviews.push((review, remarks.collect()));
    }

    /// A required check run on the present head.
    pub fn check(&mut self, number: usize, name: &str, conclusion: &str) {
        let check = json!({
            "name": name, "conclusion": conclusion, "summary": format!("output of {name}"),
            "detailsUrl": null, "isRequired": true,
        });
        let head = self.head(number);
        self.pull(number).checks.push((head, check));
    }

    /// An approval and a passing commit status, for the present head.
    pub fn approve(&mut self, number: usize) {
        self.review(number, "writer", "APPROVED", "Looks right.", &[]);
        let status = json!({ "context": "ci", "state": "SUCCESS", "description": null, "targetUrl": null, "isRequired": true });
        let head = self.head(number);
        self.pull(number).checks.push((head, status));
    }

    /// The button: a squash, after which the branch is deleted.
    pub fn merge(&mut self, number: usize, message: &str) {
        let (base, head, pull) = (self.tip("main"), self.head(number), self.pull(number).clone());
        let tree = self.git().merge(&base, &head).unwrap().tree;
        let commit =
            self.commit("main", &tree, &[&base], &format!("{} (#{number})\n\n{message}", pull.title));
        self.close(number);
        self.pull(number).merge = Some(commit);
    }

    /// Also deletes the branch.
    pub fn close(&mut self, number: usize) {
        self.pull(number).closed_at = Some(self.head(number));
        self.git().run(&["branch", "-D", &self.pulls[number - 1].branch]).unwrap();
    }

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
                let branch = request.parameter("head")?.strip_prefix("acme:")?.to_owned();
                let numbers = (1..=self.pulls.len()).rev().filter(|at| self.pulls[at - 1].branch == branch);
                page_of(&numbers.map(|number| self.listed(number)).collect::<Vec<_>>(), request)
            }
            // Unlike GitHub it takes a second for one branch, so that a test would see it.
            ("POST", []) => {
                let (branch, title, body) =
                    (request.text("head"), request.text("title"), request.text("body"));
                self.git().branch_tip(&branch).unwrap()?;
                self.pulls.push(Pull { branch, title, body, ..Pull::default() });
                Response::ok(self.listed(self.pulls.len()))
            }
            ("PATCH", []) => {
                let head = self.head(number);
                if request.text("state") == "open" && self.tip(&self.pulls[number - 1].branch) != head {
                    return Some(Response::refusal(422, "The branch was deleted or force-pushed"));
                }
                self.pull(number).closed_at = (request.text("state") == "closed").then_some(head);
                Response::ok(self.listed(number))
            }
            ("GET", ["reviews", id, "comments"]) => {
                page_of(&self.pull(number).reviews[id.parse::<usize>().ok()?].1, request)
            }
            ("PUT", ["merge"]) if request.text("sha") != self.head(number) => {
                Response::refusal(409, "Head branch was modified")
            }
            ("PUT", ["merge"]) => {
                self.merge(number, &request.text("commit_message"));
                Response::ok(json!({ "merged": true }))
            }
            ("PUT", ["update-branch"]) if request.text("expected_head_sha") == self.head(number) => {
                let (base, head) = (self.tip("main"), self.head(number));
                let tree = self.git().merge(&head, &base).unwrap().tree;
                self.commit(&self.pulls[number - 1].branch, &tree, &[&head, &base], "Merge branch 'main'");
                Response::raw(202, "")
            }
            _ => return None,
        })
    }

    pub(super) fn query_pull(&self, variables: &Value) -> Response {
        let number = variables["number"].as_u64().unwrap() as usize;
        let (pull, head, base, git) =
            (&self.pulls[number - 1], self.head(number), self.tip("main"), self.git());
        let has_conflict = !git.merge(&base, &head).unwrap().conflicts.is_empty();
        let is_behind = self.must_be_up_to_date && !git.is_ancestor(&base, &head).unwrap();
        let reviews: Vec<Value> = pull.reviews.iter().map(|(review, _)| review.clone()).collect();
        let checks: Vec<Value> =
            pull.checks.iter().filter(|(on, _)| *on == head).map(|(_, it)| it.clone()).collect();
        let rollup =
            (!checks.is_empty()).then(|| json!({ "contexts": connection(&checks, &variables["checks"]) }));
        let state = if pull.merge.is_some() {
            "MERGED"
        } else if pull.closed_at.is_some() {
            "CLOSED"
        } else {
            "OPEN"
        };
        // Never BLOCKED: as on a branch without rules, nothing but crank itself stands before a merge.
        let status = if has_conflict {
            "DIRTY"
        } else if is_behind {
            "BEHIND"
        } else {
            "CLEAN"
        };
        Response::ok(json!({ "data": { "repository": { "pullRequest": {
            "state": state,
            "isDraft": pull.is_draft,
            "baseRefName": "main",
            "headRefOid": head,
            "mergeable": if has_conflict { "CONFLICTING" } else { "MERGEABLE" },
            "mergeStateStatus": status,
            "isMergeQueueEnabled": false,
            "mergeCommit": pull.merge.as_ref().map(|oid| json!({ "oid": oid })),
            "reviews": connection(&reviews, &variables["reviews"]),
            "commits": { "nodes": [{ "commit": { "oid": head, "statusCheckRollup": rollup } }] },
        }}}}))
    }
}
