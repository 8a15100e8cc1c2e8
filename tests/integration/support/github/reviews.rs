//! The mock's reviews, and their comments on lines.

use serde_json::{Value, json};

use super::Data;

/// Real ids do not fit in 32 bits.
const FIRST_ID: u64 = 5_000_000_001;

#[derive(Clone, Debug)]
pub(super) struct Review {
    id: u64,
    login: String,
    state: String,
    body: String,
    commit: String,
    comments: Vec<Comment>,
}

#[derive(Clone, Debug)]
struct Comment {
    id: u64,
    reply_to: Option<u64>,
    body: String,
    /// The line of `file` that it is about, which is the first.
    line: String,
}

impl Review {
    /// Schema only, with the values of PyGithub PullRequestReview.setUp, which is a REST reply.
    pub(super) fn node(&self) -> Value {
        json!({
            "fullDatabaseId": self.id.to_string(),
            "state": self.state,
            "body": self.body,
            "authorCanPushToRepository": matches!(&*self.login, "owner" | "writer"),
            "author": { "login": self.login },
            "commit": { "oid": self.commit },
        })
    }
}

impl Data {
    pub(super) fn new_id(&mut self) -> u64 {
        self.ids_given += 1;
        FIRST_ID + self.ids_given
    }

    fn first_line(&self, number: usize) -> String {
        self.file(&self.head(number), "file").lines().next().unwrap_or_default().to_owned()
    }

    /// Reviews the present head, and returns the ids of the comments on its line `file:1`.
    /// Only `owner` and `writer` have write access.
    pub fn review(
        &mut self,
        number: usize,
        login: &str,
        state: &str,
        body: &str,
        on_lines: &[&str],
    ) -> Vec<u64> {
        let line = self.first_line(number);
        let comment = |body: &&str| Comment {
            id: self.new_id(),
            reply_to: None,
            body: body.to_string(),
            line: line.clone(),
        };
        let comments: Vec<Comment> = on_lines.iter().map(comment).collect();
        let ids = comments.iter().map(|comment| comment.id).collect();
        let (id, commit) = (self.new_id(), self.head(number));
        let review =
            Review { id, login: login.into(), state: state.into(), body: body.into(), commit, comments };
        self.pull(number).reviews.push(review);
        ids
    }

    /// Replies in a thread, which makes a review with no body: Maxsky5/openducktor#786.
    pub fn reply(&mut self, number: usize, login: &str, thread: u64, body: &str) {
        let id = self.new_id();
        self.review(number, login, "COMMENTED", "", &[]);
        let reviews = &mut self.pull(number).reviews;
        let first = reviews.iter().flat_map(|review| &review.comments).find(|it| it.id == thread).unwrap();
        let reply = Comment { id, reply_to: Some(thread), body: body.to_owned(), line: first.line.clone() };
        reviews.last_mut().unwrap().comments.push(reply);
    }

    /// hub4j GHPullRequestTest/pullRequestReviewComments 27, and vitali87/croft#454 for an outdated comment.
    pub(super) fn line_comments(&self, number: usize) -> Vec<Value> {
        let present = self.first_line(number);
        let shown = |review: &Review, comment: &Comment| {
            let mut shown = json!({
                "id": comment.id,
                "pull_request_review_id": review.id,
                "user": { "login": review.login },
                "body": comment.body,
                "path": "file",
                "diff_hunk": format!("@@ -0,0 +1 @@\n+{}", comment.line),
                "start_line": null,
                "original_start_line": null,
                "line": (comment.line == present).then_some(1),
                "original_line": 1,
                "side": "RIGHT",
            });
            if let Some(first) = comment.reply_to {
                shown["in_reply_to_id"] = json!(first);
            }
            shown
        };
        let reviews = self.pulls[number - 1].reviews.iter();
        reviews
            .flat_map(|review| review.comments.iter().map(move |comment| (review, comment)))
            .map(|(review, comment)| shown(review, comment))
            .collect()
    }
}
