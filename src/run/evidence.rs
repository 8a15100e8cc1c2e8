//! What is known of a run's work, beside the agent's word for it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::sys::git::DiffStat;
use crate::sys::text::{self, Fingerprint};
use crate::words;
use crate::words::FindingKind;

/// A record names this many files, and counts the rest.
const MAX_FILES: usize = 100;
/// Of more files that git does not see, one finding names the rest.
const MAX_NAMED: usize = 5;

/// Something about the work that a passing check does not show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: String,
    /// It reads on from `path:`, and never quotes a secret.
    pub message: String,
    /// Whether it keeps the work from landing by itself. Otherwise it is only a remark.
    pub holds: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", text::sanitize_line(&self.path), text::sanitize_line(&self.message))
    }
}

words! {
    ProofResult, "result" {
        Passed = "passed",
        Failed = "failed",
        /// Only for `accept`, which then proves nothing.
        PassesOnBase = "passes-on-base",
    }
}

/// A `check` or an `accept`, and how it last went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub command: String,
    pub result: ProofResult,
}

words! {
    Verdict, "verdict" {
        Approved = "approved",
        ChangesRequested = "changes-requested",
        /// The reviewer fell silent, crashed or could not start.
        Missing = "none",
    }
}

/// One reading of the work by a reviewer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// The tip of the branch, and its tree.
    pub commit: String,
    pub tree: String,
    /// How many attempts the author had made.
    pub after_attempts: usize,
    /// What the author had reported, which the run gets back afterwards.
    pub author_note: Option<String>,
    pub no_changes: bool,
    pub agent: Option<String>,
    /// `None` while it is under way.
    pub verdict: Option<Verdict>,
    pub notes: String,
}

/// What an agent has written where git does not see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unseen {
    pub ignored: Vec<String>,
    /// Tracked files whose edit `assume-unchanged` or `skip-worktree` hides.
    pub flagged: Vec<String>,
    /// The ref that holds them.
    pub saved: String,
    /// The check fails without them, and passes with them.
    pub is_needed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Of the change and the settings for which `in_diff` was found.
    pub examined: Option<Fingerprint>,
    pub in_diff: Vec<Finding>,
    pub unseen: Unseen,
    /// New files that an agent left out of its own commits.
    pub never_staged: Vec<String>,
    pub allowed: Vec<FindingKind>,
    pub files: Vec<String>,
    pub file_count: usize,
    /// That of the commit that has landed. Measuring it later is slow for a long history.
    pub size: Option<DiffStat>,
    pub check: Option<Proof>,
    pub accept: Option<Proof>,
    /// The agent's commits that are on the base without a landing, and have had their alert.
    pub base_commits: Vec<String>,
    /// How often a check has failed, and then passed on the same tree.
    pub flakes: u32,
    /// The task whose check has proved this one too.
    pub checked_with: Option<String>,
    /// It has landed on commits that came after its last check.
    pub is_overtaken: bool,
}

/// How long a run's commands have taken, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Times {
    /// With `services`.
    pub setup: u64,
    /// With `accept`, and with the checks of the base.
    pub check: u64,
}

/// Returns a finding for each of the first paths. The last one counts the rest.
fn for_each(paths: &[String], message: &str, holds: bool) -> Vec<Finding> {
    let finding = |path: &String| Finding {
        kind: FindingKind::Files,
        path: path.clone(),
        message: message.to_owned(),
        holds,
    };
    let mut findings: Vec<Finding> = paths.iter().take(MAX_NAMED).map(finding).collect();
    if let (Some(last), Some(more @ 1..)) = (findings.last_mut(), paths.len().checked_sub(MAX_NAMED)) {
        last.message += &format!(" (likewise {})", text::pluralize(more, "other file"));
    }
    findings
}

impl Evidence {
    pub const OVERTAKEN: &str = "its check ran without your latest commits, which arrived during two checks in a row and change \
         none of its files";

    pub fn set_files(&mut self, changed: &[String]) {
        self.files = changed.iter().take(MAX_FILES).cloned().collect();
        self.file_count = changed.len();
        self.never_staged.retain(|path| changed.contains(path));
    }

    /// Returns all findings. Those that hold come first, and one of an allowed kind is only a remark.
    pub fn findings(&self) -> Vec<Finding> {
        let Unseen { ignored, flagged, saved, is_needed } = &self.unseen;
        let needed =
            if *is_needed { ", but the check fails without the ignored files and hidden edits" } else { "" };
        let mut findings = self.in_diff.clone();
        if *is_needed && ignored.is_empty() && flagged.is_empty() {
            findings.extend(for_each(
                &[".".to_owned()],
                "the check fails without the ignored files and hidden edits",
                true,
            ));
        }
        for (paths, cause) in [
            (ignored, "git ignores it"),
            (flagged, "a skip-worktree or assume-unchanged flag hides its edit from git"),
        ] {
            let message = format!("{cause}, so it does not land{needed}; it is saved in {saved}");
            findings.extend(for_each(paths, &message, *is_needed));
        }
        findings.extend(for_each(
            &self.never_staged,
            "the agent did not stage it, but crank committed it",
            false,
        ));
        for finding in &mut findings {
            finding.holds = finding.holds && !self.allowed.contains(&finding.kind);
        }
        findings.sort_by_key(|finding| !finding.holds);
        findings
    }

    pub fn holds(&self) -> Vec<Finding> {
        self.findings().into_iter().filter(|finding| finding.holds).collect()
    }
}
