//! Why a person must look at work before it lands, although it has passed its check.

use std::{fmt, mem::discriminant};

use serde::{Deserialize, Serialize};

use super::{Damage, Finding, RunId};
use crate::sys::{git, text};

/// The most serious comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewReason {
    CancelledInFile,
    Damaged(Damage),
    Findings(Vec<Finding>),
    UnpushedInnerWork(Vec<String>),
    NestedRepositories(Vec<String>),
    CopiedFiles(Vec<String>),
    ProtectedFiles(Vec<String>),
    /// The branch builds on the commit `fork`, which the base no longer has.
    RewrittenBase {
        base: String,
        fork: String,
    },
    OthersWork(Vec<String>),
    ConflictMarkers(Vec<String>),
    OneSidedConflicts(Vec<String>),
    ReviewerObjects,
    /// Why, in a line.
    NoVerdict(String),
    NotReviewed,
    AcceptPassesOnBase,
    RepairLeftNothing(RunId),
    RepairUnchecked,
    NoChanges,
    NoCheck,
    ReviewMode,
    /// A plan with this many tasks.
    Plan(usize),
}

impl fmt::Display for ReviewReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // None is left out, since an approval covers what was listed.
        let paths = self.paths().join(", ");
        match self {
            Self::CancelledInFile => write!(f, "done, but its file says `status: cancelled`"),
            Self::Damaged(damage) => write!(f, "it may be incomplete: {}", damage.describe()),
            Self::Findings(findings) => {
                f.write_str(&findings.iter().map(Finding::to_string).collect::<Vec<_>>().join("; "))
            }
            Self::OneSidedConflicts(_) => {
                write!(f, "the repair has kept only one side of the conflict in {paths}")
            }
            Self::ReviewerObjects => write!(f, "the reviewer asks for changes, and has no round left"),
            Self::NoVerdict(why) => write!(f, "the reviewer gave no verdict ({why})"),
            Self::NotReviewed => write!(f, "the reviewer has no round left for its latest changes"),
            Self::AcceptPassesOnBase => {
                write!(f, "its `accept` already passes on the base branch, so it proves nothing")
            }
            Self::UnpushedInnerWork(_) => {
                write!(f, "it has work inside {paths} that is not committed and pushed")
            }
            Self::NestedRepositories(_) => {
                write!(f, "{paths} is a repository but no submodule, so none of its files would land")
            }
            Self::CopiedFiles(_) => {
                write!(f, "it commits {paths}, which `copy` brought and your checkout ignores")
            }
            Self::ProtectedFiles(_) => write!(f, "it changes protected files: {paths}"),
            Self::RewrittenBase { base, fork } => {
                let base = text::quoted(base);
                let fix = format!("git rebase --onto {base} {}", git::short(fork));
                write!(f, "it builds on commits that are no longer on `{base}`; `{fix}` leaves them out")
            }
            Self::OthersWork(_) => {
                write!(f, "it changes {paths}, which may be the work of a task that it was repaired against")
            }
            Self::ConflictMarkers(_) => write!(f, "it adds conflict markers to {paths}"),
            Self::RepairLeftNothing(run) => write!(
                f,
                "the repair has left nothing of its work, which is saved under {}",
                run.rescue_prefix()
            ),
            Self::RepairUnchecked => write!(f, "repaired, but no `check` is configured to prove it"),
            Self::NoChanges => write!(f, "it reported done, but changed nothing"),
            Self::NoCheck => write!(f, "done, but no `check` is configured to prove it"),
            Self::Plan(0) => write!(f, "the plan has no tasks"),
            Self::Plan(count) => {
                write!(f, "its agent has planned {}, for you to review", text::pluralize(*count, "task"))
            }
            Self::ReviewMode => write!(f, "done, and ready for your review"),
        }
    }
}

impl ReviewReason {
    /// Whether it holds for as long as the work is unapproved. The others are found again at each landing.
    pub(super) fn is_lasting(&self) -> bool {
        use ReviewReason::*;
        !matches!(
            self,
            CancelledInFile
                | Findings(_)
                | UnpushedInnerWork(_)
                | NestedRepositories(_)
                | CopiedFiles(_)
                | ProtectedFiles(_)
                | RewrittenBase { .. }
                | OthersWork(_)
                | ConflictMarkers(_)
        )
    }

    /// Whether approving this approves `other` too.
    pub fn covers(&self, other: &ReviewReason) -> bool {
        if let (Self::Findings(listed), Self::Findings(found)) = (self, other) {
            return found.iter().all(|finding| listed.contains(finding));
        }
        discriminant(self) == discriminant(other)
            && other.paths().iter().all(|path| self.paths().contains(path))
    }

    fn paths(&self) -> &[String] {
        match self {
            Self::UnpushedInnerWork(paths)
            | Self::NestedRepositories(paths)
            | Self::CopiedFiles(paths)
            | Self::ProtectedFiles(paths)
            | Self::OneSidedConflicts(paths)
            | Self::OthersWork(paths)
            | Self::ConflictMarkers(paths) => paths,
            _ => &[],
        }
    }
}
