//! Findings: weakened tests and stray files, read from a diff alone.

mod change;
mod check;
mod languages;
mod mask;
mod paths;
mod secrets;
mod selection;
mod settings;
mod strays;
mod suite;
mod summary;

use anyhow::Result;

use crate::run::Finding;
use crate::sys::git::Git;
use crate::words::FindingKind;

/// What the work is judged against.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    pub check: Option<&'a str>,
    pub accept: Option<&'a str>,
    pub touches: &'a [String],
}

/// Examines the change between two trees or commits. Findings that hold come first.
pub fn of_change(git: &Git, from: &str, to: &str, context: Context) -> Result<Vec<Finding>> {
    let changes = change::read(git, from, to)?;
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let check = check::read(git, [from, to], &changes, context)?;
    let findings = [
        check.findings(),
        suite::findings(&changes, check.arguments()),
        selection::findings(&changes),
        secrets::findings(&changes),
        strays::findings(&changes, context.touches),
    ];
    Ok(summary::ordered_and_bounded(findings.concat()))
}

/// Finds what a commit must not publish even if a later one removes it: secrets and large files.
pub fn unfit_to_publish(git: &Git, commit: &str) -> Result<Vec<Finding>> {
    let changes = change::read(git, &format!("{commit}^"), commit)?;
    Ok([secrets::findings(&changes), strays::large_files(&changes)].concat())
}

fn hold(kind: FindingKind, path: &str, message: impl Into<String>) -> Finding {
    Finding { kind, path: path.to_owned(), message: message.into(), holds: true }
}

fn remark(kind: FindingKind, path: &str, message: impl Into<String>) -> Finding {
    Finding { holds: false, ..hold(kind, path, message) }
}
