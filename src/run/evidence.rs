//! What is known of a run's work, beside the agent's word for it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::words::FindingKind;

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
        write!(f, "{}: {}", self.path, self.message)
    }
}
