//! Tasks: the Markdown files in `.crank/`.

mod block_style;
mod cache;
mod create;
mod dates;
mod document;
mod edit;
mod field;
mod folder;
mod frontmatter;
pub mod import;
mod lint;
mod listing;
mod markdown;
pub mod mentions;
mod names;
mod parse;
mod plan;
mod template;
#[cfg(test)]
mod tests;
mod values;
mod yaml;

use std::{cmp::Reverse, fmt};

use serde::{Deserialize, Serialize};

pub use self::{
    create::NewTask,
    document::{Document, READ_LIMIT},
    folder::{FOLDER_NAME, Folder},
    parse::{parse, split_list},
};
use crate::sys::{clock::Time, text::Fingerprint};
use crate::words;
use crate::words::{FindingKind, Supervision, same_word};

/// The key and the value that make a task a plan. Users may have a `plan` or a `role` key of their own.
const PLAN_KEY: &str = "crank_role";
const PLAN_VALUE: &str = "plan";

words! {
    /// The status in the task file. Live state is not kept there.
    #[derive(Default)]
    Status, "status" {
        #[default]
        Open = "open" | "todo" | "ready",
        InProgress = "in_progress" | "doing" | "wip" | "started",
        NeedsHuman = "needs_human",
        Draft = "draft",
        Closed = "closed" | "done" | "complete" | "completed" | "finished" | "resolved",
        Cancelled = "cancelled" | "canceled" | "wontfix" | "won't fix",
    }
}

impl Status {
    pub fn is_over(self) -> bool {
        matches!(self, Status::Closed | Status::Cancelled)
    }
}

/// A priority from 1 to 5, where 5 is the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Priority(u8);

impl Default for Priority {
    fn default() -> Priority {
        Priority(3)
    }
}

impl Priority {
    const WORDS: [(&str, u8); 6] =
        [("critical", 5), ("high", 4), ("medium", 3), ("normal", 3), ("low", 2), ("deferred", 1)];
    const SYNONYMS: [(&str, u8); 3] = [("urgent", 5), ("highest", 5), ("lowest", 1)];
}

impl std::str::FromStr for Priority {
    type Err = String;

    fn from_str(typed: &str) -> Result<Priority, String> {
        let mut words = Priority::WORDS.into_iter().chain(Priority::SYNONYMS);
        let by_word = || words.find(|(word, _)| same_word(typed, word)).map(|(_, number)| number);
        let digits = typed.strip_suffix(".0").unwrap_or(typed);
        let number = digits.parse().ok().or_else(by_word).filter(|number| (1..=5).contains(number));
        number.map(Priority).ok_or_else(|| format!("priority `{typed}` is not 1 to 5 (5 is the most urgent)"))
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub status: Status,
    pub priority: Priority,
    pub supervision: Supervision,
    pub created: Option<Time>,
    /// Only the blocking dependencies.
    pub depends_on: Vec<String>,
    pub labels: Vec<String>,
    pub touches: Vec<String>,
    pub coding_agent: Option<String>,
    /// The value of `agent:`. Use [`crate::agent::named_in`], since it may be a free key of the user's.
    pub agent_key: Option<String>,
    pub model: Option<String>,
    pub check: Option<String>,
    pub accept: Option<String>,
    pub allow: Vec<FindingKind>,
    pub run: Option<String>,
    /// The task whose agent filed it.
    pub discovered_from: Option<String>,
    /// Its product is draft tasks, and not a change.
    pub is_plan: bool,
    /// Why `accept` or `allow` is not read. These were once free keys, so that does not make the task invalid.
    pub unread: Vec<String>,
    pub archived: bool,
    pub fingerprint: Fingerprint,
}

impl Task {
    /// Returns the queue order: the most urgent first, then the oldest (undated last), then by id.
    pub fn order(&self) -> impl Ord + '_ {
        (self.rank(), &self.id)
    }

    /// Returns the task whose agent filed it, for as long as it is a draft.
    pub fn drafted_by(&self) -> Option<&str> {
        self.discovered_from.as_deref().filter(|_| self.status == Status::Draft)
    }

    /// Returns the commands that it would have crank run, each with its key.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let keys = [("run", &self.run), ("check", &self.check), ("accept", &self.accept)];
        keys.into_iter().filter_map(|(key, command)| Some((key, command.as_deref()?)))
    }

    /// Returns [`Task::order`] without the id.
    pub fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.priority), self.created.unwrap_or(Time(i64::MAX)))
    }
}

/// Why a file cannot be read as a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}{cause}", .line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Problem {
    /// Counted from 1.
    pub line: Option<usize>,
    pub cause: String,
    needs_migration: bool,
}

impl Problem {
    fn at(index: usize, cause: impl Into<String>) -> Problem {
        Problem { line: Some(index + 1), ..Problem::whole_file(cause) }
    }

    fn whole_file(cause: impl Into<String>) -> Problem {
        // A cause may quote a value of any length. Keep its start (the error) and its end (the fix).
        const KEPT: usize = 160;
        let mut cause = cause.into();
        if cause.len() > 2 * KEPT {
            let middle = cause.floor_char_boundary(KEPT)..cause.ceil_char_boundary(cause.len() - KEPT);
            cause.replace_range(middle, "…");
        }
        Problem { line: None, cause, needs_migration: false }
    }

    /// Returns whether `crank migrate` is the fix.
    pub fn needs_migration(&self) -> bool {
        self.needs_migration
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invalid {
    pub id: String,
    pub problem: Problem,
}

/// The valid and the invalid task files, each sorted by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskList {
    pub tasks: Vec<Task>,
    pub invalid: Vec<Invalid>,
}

impl TaskList {
    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.binary_search_by(|task| task.id.as_str().cmp(id)).ok().map(|at| &self.tasks[at])
    }

    pub fn problem(&self, id: &str) -> Option<&Problem> {
        let at = self.invalid.binary_search_by(|file| file.id.as_str().cmp(id)).ok()?;
        Some(&self.invalid[at].problem)
    }
}
