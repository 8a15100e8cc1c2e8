//! The mock's issues, labels and comments.

use serde_json::{Value, json};

use super::{Data, Request, Response, http::decoded, page_of};

const FIRST: usize = 101;

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub labels: Vec<String>,
    pub is_closed: bool,
    pub is_deleted: bool,
    /// GitHub lists pull requests among the issues.
    pub is_pull_request: bool,
    /// Each with its author. gh's own account is `owner`.
    pub comments: Vec<(String, String)>,
}

impl Data {
    pub fn issue(&mut self, number: usize) -> &mut Issue {
        &mut self.issues[number - FIRST]
    }

    /// hub4j AppTest/testQueryIssues 4, and AppTest/testGetIssues 10 for a pull request among the issues.
    fn shown(&self, number: usize) -> Value {
        let issue = &self.issues[number - FIRST];
        let kind = if issue.is_pull_request { "pull" } else { "issues" };
        let url = format!("http://github.localhost/acme/widgets/{kind}/{number}");
        let mut shown = json!({
            "number": number,
            "title": issue.title,
            "body": issue.body,
            "html_url": url,
            "state": if issue.is_closed { "closed" } else { "open" },
            "labels": shown_labels(&issue.labels),
        });
        if issue.is_pull_request {
            shown["pull_request"] = json!({ "html_url": url });
        }
        shown
    }

    /// hub4j AppTest/testIssueSearch 10.
    fn shown_comments(&mut self, number: usize) -> Vec<Value> {
        let shown = |(id, (login, body)): (u64, &(String, String))| json!({ "id": id, "user": { "login": login }, "body": body });
        (1..).zip(&self.issue(number).comments).map(shown).collect()
    }

    fn labels(&mut self, number: usize) -> &mut Vec<String> {
        if number < FIRST { &mut self.pull(number).labels } else { &mut self.issue(number).labels }
    }

    pub(super) fn answer_issues(&mut self, request: &Request, path: &[&str]) -> Option<Response> {
        let number: usize = path.get(1).and_then(|number| number.parse().ok()).unwrap_or_default();
        if number >= FIRST && self.issue(number).is_deleted {
            // Schema only. It gives the status, and crank does not read the message.
            return Some(Response::refusal(410, "This issue was deleted"));
        }
        Some(match (&*request.method, path) {
            // hub4j GHRepositoryTest/getPermission 3 and 4, and GHRepositoryTest/hasPermission 16 for `none`.
            // Schema only for `write`.
            ("GET", ["collaborators", login, "permission"]) => {
                let level = match *login {
                    "owner" => "admin",
                    "writer" => "write",
                    "guest" => "read",
                    _ => "none",
                };
                Response::ok(json!({ "permission": level, "user": { "login": login } }))
            }
            ("GET", ["issues"]) => {
                let label = request.parameter("labels")?;
                let is_listed =
                    |issue: &Issue| !issue.is_closed && !issue.is_deleted && issue.labels.contains(&label);
                let numbers = (FIRST..).zip(&self.issues).filter(|(_, issue)| is_listed(issue));
                page_of(&numbers.map(|(number, _)| self.shown(number)).collect::<Vec<_>>(), request)
            }
            // hub4j AppTest/reactions 2.
            ("GET", ["issues", _]) => Response::ok(self.shown(number)),
            ("GET", ["issues", _, "comments"]) => page_of(&self.shown_comments(number), request),
            // hub4j GHIssueTest/issueComment 12.
            ("POST", ["issues", _, "comments"]) => {
                self.issue(number).comments.push(("owner".into(), request.text("body")));
                Response::json(201, self.shown_comments(number).pop()?)
            }
            // hub4j AppTest/testCreateIssue 9.
            ("PATCH", ["issues", _]) => {
                self.issue(number).is_closed = request.text("state") == "closed";
                Response::ok(self.shown(number))
            }
            // hub4j GHIssueTest/addLabels 6.
            ("POST", ["issues", _, "labels"]) => {
                let label = request.body["labels"][0].as_str()?.to_owned();
                self.labels(number).retain(|other| *other != label);
                self.labels(number).push(label);
                Response::ok(shown_labels(self.labels(number)))
            }
            // hub4j GHIssueTest/removeLabels 9, and 10 for a label that the issue lacks.
            ("DELETE", ["issues", _, "labels", label]) => {
                let Some(at) = self.labels(number).iter().position(|other| *other == decoded(label)) else {
                    return Some(Response::refusal(404, "Label does not exist"));
                };
                self.labels(number).remove(at);
                Response::ok(shown_labels(self.labels(number)))
            }
            _ => return None,
        })
    }
}

fn shown_labels(names: &[String]) -> Value {
    names.iter().map(|name| json!({ "name": name })).collect()
}
