//! The id of a run.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::sys::{clock::Time, text};

/// `<task's safe name>.<time and random suffix>`, so that even a damaged run's directory names its task.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId(String);

impl RunId {
    pub fn new(task_id: &str) -> RunId {
        RunId(format!("{}.{:x}{}", text::safe_name(task_id), Time::now().0, text::random_name(3)))
    }

    /// Accepts only a text that is safe as one component of a path.
    pub fn parse(text: &str) -> Option<RunId> {
        let is_safe = text.contains('.') && text.split('.').all(|part| text::safe_name(part) == part);
        is_safe.then(|| RunId(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name under which its agent commits in the user's checkout, where it has no business.
    pub fn committer_at_home(&self) -> String {
        format!("crank agent {self}")
    }

    /// What the names of its rescue refs start with.
    pub fn rescue_prefix(&self) -> String {
        format!("refs/crank/rescue/{self}/")
    }

    pub fn rescue_ref(&self, what: &str, commit: &str) -> String {
        format!("{}{what}-{}", self.rescue_prefix(), crate::sys::git::short(commit))
    }

    pub fn is_of(&self, task_id: &str) -> bool {
        self.0.rsplit_once('.').is_some_and(|(task, _)| task == text::safe_name(task_id))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
