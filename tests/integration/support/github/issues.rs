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

    fn shown(&self, number: usize) -> Value {
        let issue = &self.issues[number - FIRST];
        let mut shown = json!({
            "number": number,
            "title": issue.title,
            "body": issue.body,
            "html_url": format!("http://github.localhost/acme/widgets/issues/{number}"),
            "state": if issue.is_closed { "closed" } else { "open" },
            "labels": issue.labels.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>(),
        });
        if issue.is_pull_request {
            shown["pull_request"] = json!({});
        }
        shown
    }

    fn labels(&mut self, number: usize) -> &mut Vec<String> {
        if number < FIRST { &mut self.pull(number).labels } else { &mut self.issue(number).labels }
    }

    pub(super) fn answer_issues(&mut self, request: &Request, path: &[&str]) -> Option<Response> {
        let number: usize = path.get(1).and_then(|number| number.parse().ok()).unwrap_or_default();
        if number >= FIRST && self.issue(number).is_deleted {
            return Some(Response::refusal(410, "This issue was deleted"));
        }
        match (&*request.method, path) {
            ("GET", ["collaborators", login, "permission"]) => {
                let levels = [("owner", "admin"), ("writer", "write"), ("guest", "read")];
                let (_, level) = levels.into_iter().find(|(known, _)| known == login)?;
                return Some(Response::ok(json!({ "permission": level })));
            }
            ("GET", ["issues"]) => {
                let label = request.parameter("labels")?;
                let is_listed =
                    |issue: &Issue| !issue.is_closed && !issue.is_deleted && issue.labels.contains(&label);
                let numbers = (FIRST..).zip(&self.issues).filter(|(_, issue)| is_listed(issue));
                return Some(page_of(
                    &numbers.map(|(number, _)| self.shown(number)).collect::<Vec<_>>(),
                    request,
                ));
            }
            ("GET", ["issues", _]) => return Some(Response::ok(self.shown(number))),
            ("GET", ["issues", _, "comments"]) => {
                let shown =
                    |(login, body): &(String, String)| json!({ "user": { "login": login }, "body": body });
                let comments = (1..).zip(&self.issue(number).comments).map(|(id, comment)| {
                    let mut comment = shown(comment);
                    comment["id"] = json!(id);
                    comment
                });
                return Some(page_of(&comments.collect::<Vec<_>>(), request));
            }
            ("POST", ["issues", _, "comments"]) => {
                self.issue(number).comments.push(("owner".into(), request.text("body")))
            }
            ("PATCH", ["issues", _]) => self.issue(number).is_closed = request.text("state") == "closed",
            ("POST", ["issues", _, "labels"]) => {
                let label = request.body["labels"][0].as_str()?.to_owned();
                self.labels(number).retain(|other| *other != label);
                self.labels(number).push(label);
            }
            ("DELETE", ["issues", _, "labels", label]) => {
                let at = self.labels(number).iter().position(|other| *other == decoded(label))?;
                self.labels(number).remove(at);
            }
            _ => return None,
        }
        Some(Response::ok(json!({})))
    }
}
