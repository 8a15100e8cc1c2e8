//! The mock's replies to GraphQL. No record of these very queries was found, so their shape is schema only.

use serde_json::{Value, json};

use super::{Data, PAGE, Response, checks::Reporter, reviews::Review};

fn connection(all: &[Value], after: &Value) -> Value {
    let start: usize = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let nodes: Vec<&Value> = all.iter().skip(start).take(PAGE).collect();
    let end = start + nodes.len();
    let cursor = (!nodes.is_empty()).then(|| end.to_string());
    json!({ "nodes": nodes, "pageInfo": { "hasNextPage": end < all.len(), "endCursor": cursor } })
}

/// Returns an error for each null check run. kirodotdev/KiroCrew#4830 has its path and message, and
/// open-mercato/cezar#1004 says that the rollup's state stays readable.
fn refusals(rollup: &Value) -> Vec<Value> {
    let nodes = rollup["contexts"]["nodes"].as_array().into_iter().flatten();
    let refusal = |(at, _)| {
        json!({
            "type": "FORBIDDEN",
            "path": ["repository", "pullRequest", "commits", "nodes", 0, "commit", "statusCheckRollup", "contexts", "nodes", at],
            "message": "Resource not accessible by personal access token",
        })
    };
    nodes.enumerate().filter(|(_, node)| node.is_null()).map(refusal).collect()
}

impl Data {
    pub(super) fn answer_graphql(&mut self, body: &Value) -> Response {
        let is_enqueue = body["query"].as_str().unwrap().contains("enqueuePullRequest");
        if is_enqueue { self.enqueue(&body["variables"]) } else { self.query_pull(&body["variables"]) }
    }

    fn rollup(&self, head: &str, after: &Value) -> Value {
        let checks = self.checks_of(head);
        if checks.is_empty() {
            return Value::Null;
        }
        let is_hidden = |reporter| self.hides_check_runs && reporter != Reporter::Status;
        let nodes: Vec<Value> = checks
            .iter()
            .map(|check| if is_hidden(check.reporter) { Value::Null } else { check.node() })
            .collect();
        json!({ "state": self.rollup_state(head), "contexts": connection(&nodes, after) })
    }

    /// Returns `mergeable` and `mergeStateStatus`. The base asks for no review, so only crank waits for one.
    /// A pull request in the merge queue stays `CLEAN`: netresearch/git-workflow-skill#134.
    fn merge_state(&self, number: usize) -> (&'static str, &'static str) {
        let (head, base) = (self.head(number), self.tip("main"));
        let unmet = self.unmet_checks(&head);
        if self.pulls[number - 1].merge.is_some() {
            // evergreen-ci/evergreen#2028 reports this of the REST API.
            ("UNKNOWN", "UNKNOWN")
        } else if !self.git().merge(&base, &head).unwrap().conflicts.is_empty() {
            ("CONFLICTING", "DIRTY")
        } else if self.must_be_up_to_date && !self.git().is_ancestor(&base, &head).unwrap() {
            ("MERGEABLE", "BEHIND")
        } else if unmet.iter().any(|check| check.is_required) {
            ("MERGEABLE", "BLOCKED")
        } else {
            ("MERGEABLE", if unmet.is_empty() { "CLEAN" } else { "UNSTABLE" })
        }
    }

    fn query_pull(&self, variables: &Value) -> Response {
        let number = variables["number"].as_u64().unwrap() as usize;
        let (pull, head) = (&self.pulls[number - 1], self.head(number));
        let reviews: Vec<Value> = pull.reviews.iter().map(Review::node).collect();
        let rollup = self.rollup(&head, &variables["checks"]);
        let state = match (&pull.merge, &pull.closed_at) {
            (Some(_), _) => "MERGED",
            (None, Some(_)) => "CLOSED",
            (None, None) => "OPEN",
        };
        let removals: Vec<Value> = pull.queue_removal.iter().map(|it| json!({ "reason": it })).collect();
        let (mergeable, status) = self.merge_state(number);
        let mut reply = json!({ "data": { "repository": { "pullRequest": {
            "id": format!("PR_{number}"),
            "state": state,
            "isDraft": pull.is_draft,
            "baseRefName": "main",
            "headRefOid": head,
            "mergeable": mergeable,
            "mergeStateStatus": status,
            "isMergeQueueEnabled": self.has_merge_queue && !self.hides_merge_queue,
            "isInMergeQueue": pull.is_queued,
            "queueRemovals": { "nodes": removals },
            "mergeCommit": pull.merge.as_ref().map(|oid| json!({ "oid": oid })),
            "reviews": connection(&reviews, &variables["reviews"]),
            "commits": { "nodes": [{ "commit": { "oid": head, "statusCheckRollup": rollup } }] },
        }}}});
        let errors = refusals(&rollup);
        if !errors.is_empty() {
            reply["errors"] = json!(errors);
        }
        Response::ok(reply)
    }
}
