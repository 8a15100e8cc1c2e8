//! Recognises and retries git's transient failures, which say nothing about the work.

use std::os::unix::process::ExitStatusExt;

use crate::sys::process::Captured;

/// These change no ref, index or worktree, so one that was killed can simply be run again.
const READ_ONLY_COMMANDS: [&str; 17] = [
    "cat-file",
    "check-ignore",
    "commit-tree",
    "config",
    "diff-files",
    "diff-index",
    "diff-tree",
    "for-each-ref",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "merge-tree",
    "rev-list",
    "rev-parse",
    "status",
    "var",
];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct TransientError {
    message: String,
    max_tries: u32,
}

impl TransientError {
    /// Returns whether to try again after `error`, which follows `earlier` transient errors in a row.
    pub fn allows_retry(error: &anyhow::Error, earlier: u32) -> bool {
        error.downcast_ref::<TransientError>().is_some_and(|transient| earlier + 1 < transient.max_tries)
    }

    /// Runs `action` again for as long as its transient errors allow.
    pub fn retry<T>(mut action: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
        let mut earlier = 0;
        loop {
            match action() {
                Err(error) if TransientError::allows_retry(&error, earlier) => earlier += 1,
                result => return result,
            }
        }
    }
}

pub(super) fn only_reads(args: &[&str]) -> bool {
    args.first().is_some_and(|name| READ_ONLY_COMMANDS.contains(name))
        || args.starts_with(&["worktree", "list"])
}

/// Returns whether a signal that crank did not send has killed git, or a program that git was waiting for.
pub(super) fn was_killed(output: &Captured) -> bool {
    // git translates neither this nor the name of a lock.
    let lost_child = || String::from_utf8_lossy(&output.stderr).contains(" died of signal ");
    output.status.is_some_and(|status| status.signal().is_some() || (!status.success() && lost_child()))
}

/// Returns the error for a failed command, which is transient if git was killed or found a lock taken.
pub(super) fn classify(message: String, output: &Captured) -> anyhow::Error {
    if was_killed(output) {
        TransientError { message, max_tries: 10 }.into()
    } else if output.code().is_some() && String::from_utf8_lossy(&output.stderr).contains(".lock'") {
        TransientError { message, max_tries: 3 }.into()
    } else {
        anyhow::anyhow!(message)
    }
}
