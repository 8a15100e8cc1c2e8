//! Why a person must look at work before it lands, although it has passed its check.

use std::{fmt, mem::discriminant};

use serde::{Deserialize, Serialize};

use super::RunId;
use crate::sys::{git, text};

/// The most serious comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewReason {
    CancelledInFile,
    UnpushedInnerWork(Vec<String>),
    NestedRepositories(Vec<String>),
    CopiedFiles(Vec<String>),
    ProtectedFiles(Vec<String>),
    /// The branch builds on the commit `fork`, which the base no longer has.
    RewrittenBase {
        base: String,
        fork: String,
    },
    ConflictMarkers(Vec<String>),
    RepairLeftNothing(RunId),
    RepairUnchecked,
    NoChanges,
    NoCheck,
    ReviewMode,
}

impl fmt::Display for ReviewReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // None is left out, since an approval covers what was listed.
        let paths = self.paths().join(", ");
        match self {
            Self::CancelledInFile => write!(f, "done, but its file says `status: cancelled`"),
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
            Self::ConflictMarkers(_) => write!(f, "it adds conflict markers to {paths}"),
            Self::RepairLeftNothing(run) => write!(
                f,
                "the repair has left nothing of its work, which is saved under refs/crank/rescue/{run}/"
            ),
            Self::RepairUnchecked => write!(f, "repaired, but no `check` is configured to prove it"),
            Self::NoChanges => write!(f, "it reported done, but changed nothing"),
            Self::NoCheck => write!(f, "done, but no `check` is configured to prove it"),
            Self::ReviewMode => write!(f, "done, and ready for your review"),
        }
    }
}

impl ReviewReason {
    /// Whether it holds for as long as the work is unapproved. The others are found again at each landing.
    pub(super) fn is_lasting(&self) -> bool {
        use ReviewReason::*;
        matches!(self, RepairLeftNothing(_) | RepairUnchecked | NoChanges | NoCheck | ReviewMode)
    }

    /// Whether approving this approves `other` too.
    pub fn covers(&self, other: &ReviewReason) -> bool {
        discriminant(self) == discriminant(other)
            && other.paths().iter().all(|path| self.paths().contains(path))
    }

    fn paths(&self) -> &[String] {
        match self {
            Self::UnpushedInnerWork(paths)
            | Self::NestedRepositories(paths)
            | Self::CopiedFiles(paths)
            | Self::ProtectedFiles(paths)
            | Self::ConflictMarkers(paths) => paths,
            _ => &[],
        }
    }
}
