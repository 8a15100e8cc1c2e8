//! Counts the files and lines of a change.

use std::collections::HashMap;
use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Git;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffStat {
    pub files: usize,
    /// A count of lines. A binary file has none.
    pub added: usize,
    pub removed: usize,
}

impl fmt::Display for DiffStat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}

const NUMSTAT: [&str; 5] = ["diff-tree", "-r", "-M", "-z", "--numstat"];

/// Sums git's output by the commit that heads each part, without the file that `except` gives for that commit.
fn parse<'e>(output: &str, except: impl Fn(&str) -> Option<&'e str>) -> HashMap<&str, DiffStat> {
    let mut stats: HashMap<&str, DiffStat> = HashMap::new();
    let mut commit = "";
    let mut fields = output.split_terminator('\0');
    while let Some(field) = fields.next() {
        let [added, removed, path] = field.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            commit = field;
            stats.insert(commit, DiffStat::default());
            continue;
        };
        // A rename's two names follow in fields of their own.
        let path = if path.is_empty() { fields.nth(1) } else { Some(path) };
        let stat = stats.entry(commit).or_default();
        if path != except(commit) {
            stat.files += 1;
            stat.added += added.parse().unwrap_or(0);
            stat.removed += removed.parse().unwrap_or(0);
        }
    }
    stats
}

impl Git<'_> {
    /// Measures a change, without the file at `except`.
    pub fn diffstat(&self, from: &str, to: &str, except: &str) -> Result<DiffStat> {
        let output = self.run(&[&NUMSTAT[..], &[from, to]].concat())?;
        Ok(parse(&output, |_| Some(except)).remove("").unwrap_or_default())
    }

    /// Measures many commits with one git process, each without its file. One that git lacks is left out.
    pub fn diffstats(&self, except_by_commit: &HashMap<&str, String>) -> Result<HashMap<String, DiffStat>> {
        if except_by_commit.is_empty() {
            return Ok(HashMap::new());
        }
        let ids: String = except_by_commit.keys().map(|id| format!("{id}\n")).collect();
        let list = ["rev-list", "--no-walk", "--ignore-missing", "--stdin"];
        let present = self.run_with_stdin(&list, ids.as_bytes())?.stdout;
        let output =
            self.run_with_stdin(&[&NUMSTAT[..], &["--stdin", "--always"]].concat(), &present)?.text();
        let stats = parse(&output, |commit| except_by_commit.get(commit).map(String::as_str));
        Ok(stats.into_iter().map(|(commit, stat)| (commit.to_owned(), stat)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renames_binaries_and_the_excepted_file_are_counted_rightly() {
        let output =
            ["one", "2\t1\ta\tb", "1\t1\town", "-\t-\timage", "two", "3\t0\t", "old", "new", "empty", ""];
        let output = output.join("\0");
        let stats = parse(&output, |_| Some("own"));
        let numbers = |commit| [stats[commit].files, stats[commit].added, stats[commit].removed];
        assert_eq!(["one", "two", "empty"].map(numbers), [[2, 2, 1], [1, 3, 0], [0, 0, 0]]);
    }
}
