//! Findings: weakened tests and stray files, read from a diff alone.

use anyhow::Result;

use crate::run::Finding;
use crate::sys::git::Git;

/// What the work is judged against.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    pub check: Option<&'a str>,
    pub accept: Option<&'a str>,
    pub touches: &'a [String],
}

/// Examines the change between two trees or commits. Findings that hold come first.
pub fn of_change(_git: &Git, _from: &str, _to: &str, _context: Context) -> Result<Vec<Finding>> {
    Ok(Vec::new())
}
