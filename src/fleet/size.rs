//! How large a change is.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::{land::diff::Change, sys::git::Git};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Size {
    pub files: usize,
    /// Lines; a binary file has none.
    pub added: usize,
    pub removed: usize,
}

impl Size {
    /// Leaves out the file at `except`.
    pub fn of(git: &Git, change: &Change, except: &str) -> Result<Size> {
        let except = format!(":(exclude,literal){except}");
        let args = ["diff-tree", "-r", "-M", "--numstat", &change.from, &change.to, "--", &except];
        let mut size = Size::default();
        for line in git.run(&args)?.lines() {
            let mut counts = line.split('\t').map(|count| count.parse::<usize>().unwrap_or(0));
            size.files += 1;
            size.added += counts.next().unwrap_or(0);
            size.removed += counts.next().unwrap_or(0);
        }
        Ok(size)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}
