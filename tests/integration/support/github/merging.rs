//! The mock's merges and its merge queue.

use serde_json::{Value, json};

use super::{Data, Request, Response};

impl Data {
    /// The button, or the end of the merge queue: a squash, after which the branch is deleted.
    pub fn merge(&mut self, number: usize, message: &str) {
        self.merge_by("squash", number, message);
    }

    fn merge_by(&mut self, method: &str, number: usize, message: &str) {
        let (base, head, git) = (self.tip("main"), self.head(number), self.git());
        let message = format!("{} (#{number})\n\n{message}", self.pull(number).title);
        let tree = git.merge(&base, &head).unwrap().tree;
        match method {
            "squash" => drop(self.commit("main", &tree, &[&base], &message)),
            "merge" => drop(self.commit("main", &tree, &[&base, &head], &message)),
            _ => {
                assert!(git.is_ancestor(&base, &head).unwrap(), "the mock rebases only what is up to date");
                for commit in git.run(&["rev-list", "--reverse", &format!("{base}..{head}")]).unwrap().lines()
                {
                    let message = git.run(&["log", "-1", "--format=%B", commit]).unwrap();
                    self.commit("main", &git.tree_of(commit).unwrap(), &[&self.tip("main")], &message);
                }
            }
        }
        self.close(number);
        self.pull(number).merge = Some(self.tip("main"));
    }

    pub(super) fn answer_merge(&mut self, number: usize, request: &Request) -> Response {
        let method = request.text("merge_method");
        if request.text("sha") != self.head(number) {
            // dlang/dlang-bot#77 logs the status. Schema only for the message.
            return Response::refusal(409, "Head branch was modified. Review and try the merge again.");
        }
        if self.has_merge_queue {
            // anza-xyz/kit#94 has the message. Schema only for the status.
            let message =
                "Repository rule violations found\n\nChanges must be made through the merge queue\n\n";
            return Response::refusal(405, message);
        }
        if self.forbidden_methods.contains(&&*method) {
            // airbytehq/airbyte#38754 has the status, and bazelbuild/continuous-integration#2178 and
            // ridedott/merge-me-action#329 the first two messages. No record was found of the third.
            let kind = match &*method {
                "merge" => "Merge commits",
                "squash" => "Squash merges",
                _ => "Rebase merges",
            };
            return Response::refusal(405, &format!("{kind} are not allowed on this repository."));
        }
        self.merge_by(&method, number, &request.text("commit_message"));
        // hub4j GHPullRequestTest/squashMerge 11.
        Response::ok(
            json!({ "sha": self.tip("main"), "merged": true, "message": "Pull Request successfully merged" }),
        )
    }

    /// djinnos/djinn#768 reports the reason `manual`. The schema says only that a reason is text.
    pub fn dequeue(&mut self, number: usize, reason: &str) {
        self.pull(number).is_queued = false;
        self.pull(number).queue_removal = Some(reason.to_owned());
    }

    pub(super) fn enqueue(&mut self, variables: &Value) -> Response {
        let number = variables["id"].as_str().unwrap().strip_prefix("PR_").unwrap().parse().unwrap();
        if variables["head"] != self.head(number) || self.pull(number).is_queued {
            // No record was found of the messages for these two, and crank does not read them.
            return Response::not_enqueued("Pull request cannot be added");
        }
        self.pull(number).is_queued = true;
        // Schema only.
        Response::ok(
            json!({ "data": { "enqueuePullRequest": { "mergeQueueEntry": { "state": "QUEUED" } } } }),
        )
    }
}

impl Response {
    /// devantler-tech/platform#3138 has the type. The shape is that of another refused mutation, in
    /// hub4j GHPullRequestTest/enablePullRequestAutoMergeFailure 5.
    pub fn not_enqueued(message: &str) -> Response {
        let error = json!({ "type": "UNPROCESSABLE", "path": ["enqueuePullRequest"], "message": message });
        Response::ok(json!({ "data": { "enqueuePullRequest": null }, "errors": [error] }))
    }
}
