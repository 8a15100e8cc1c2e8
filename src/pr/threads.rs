//! Groups the comments on a pull request's lines into threads.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::snapshot::Author;

/// A comment on a line or a file, as `/pulls/N/comments` lists it. A review's own listing has no lines.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct LineComment {
    pub id: u64,
    /// The first comment of its thread, if this is a reply.
    pub in_reply_to_id: Option<u64>,
    pub pull_request_review_id: Option<u64>,
    pub user: Option<Author>,
    pub body: String,
    pub path: String,
    /// The diff down to the last line that the comment is about.
    pub diff_hunk: Option<String>,
    /// This and `start_line` are null once a later commit has changed the lines.
    pub line: Option<u64>,
    pub start_line: Option<u64>,
    pub original_line: Option<u64>,
    pub original_start_line: Option<u64>,
    /// `LEFT` is the file before the change.
    pub side: Option<String>,
}

impl LineComment {
    /// Says what it is about, such as `src/a.rs:4-7`.
    pub fn place(&self) -> String {
        let (start, end, remark) = match (self.line, self.original_line) {
            (None, None) => return self.path.clone(),
            (None, Some(end)) => {
                (self.original_start_line, end, " (outdated: these lines have changed since)")
            }
            (Some(end), _) if self.side.as_deref() == Some("LEFT") => {
                (self.start_line, end, " (before your change)")
            }
            (Some(end), _) => (self.start_line, end, ""),
        };
        let start = start.filter(|start| *start != end).map(|start| format!("{start}-")).unwrap_or_default();
        format!("{}:{start}{end}{remark}", self.path)
    }
}

#[derive(Debug)]
pub struct ThreadComment {
    pub comment: LineComment,
    /// It is part of a review that the agent is to act on. Any other comment is only context.
    pub is_new: bool,
}

/// Returns the threads in which one of `reviews` has a comment, oldest first. Each ends at its last such
/// comment, so that a stranger's words reach the agent only if someone with write access has replied below them.
pub fn of_reviews(mut comments: Vec<LineComment>, reviews: &[&str]) -> Vec<Vec<ThreadComment>> {
    comments.sort_by_key(|comment| comment.id);
    let mut threads: BTreeMap<u64, Vec<ThreadComment>> = BTreeMap::new();
    for comment in comments {
        let is_new = comment.pull_request_review_id.is_some_and(|id| reviews.contains(&&*id.to_string()));
        let first = comment.in_reply_to_id.unwrap_or(comment.id);
        threads.entry(first).or_default().push(ThreadComment { comment, is_new });
    }
    let up_to_last_new = |mut thread: Vec<ThreadComment>| {
        thread.truncate(thread.iter().rposition(|it| it.is_new)? + 1);
        Some(thread)
    };
    threads.into_values().filter_map(up_to_last_new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_ends_at_its_last_new_comment() {
        let comment = |(id, in_reply_to_id, review)| LineComment {
            id,
            in_reply_to_id,
            pull_request_review_id: Some(review),
            ..LineComment::default()
        };
        let all = [(4, Some(1), 20), (1, None, 10), (2, None, 10), (3, None, 20), (5, Some(1), 30)];
        let threads = of_reviews(all.map(comment).into(), &["20"]);
        let ids = |thread: &Vec<ThreadComment>| thread.iter().map(|it| (it.comment.id, it.is_new)).collect();
        assert_eq!(
            threads.iter().map(ids).collect::<Vec<Vec<_>>>(),
            [vec![(1, false), (4, true)], vec![(3, true)]]
        );
    }

    #[test]
    fn a_place_names_the_lines_and_says_if_they_are_not_the_present_ones() {
        let table = [
            (None, Some(7), Some(5), "RIGHT", "a:7"),
            (Some(4), Some(7), Some(5), "RIGHT", "a:4-7"),
            (None, Some(7), Some(7), "LEFT", "a:7 (before your change)"),
            (None, None, Some(5), "RIGHT", "a:5 (outdated: these lines have changed since)"),
            (None, None, None, "RIGHT", "a"),
        ];
        for (start_line, line, original_line, side, place) in table {
            let side = Some(side.to_owned());
            let comment = LineComment {
                path: "a".into(),
                start_line,
                line,
                original_line,
                side,
                ..LineComment::default()
            };
            assert_eq!(comment.place(), place);
        }
    }
}
