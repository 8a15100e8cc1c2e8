//! Errors that carry an exit code and a hint.

use std::io;

/// The exit codes that scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Nothing = 3,
    Refused = 4,
    Cancelled = 130,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Failure {
    exit: Exit,
    message: String,
    hint: String,
}

impl Exit {
    pub fn because(self, message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
        Failure { exit: self, message: message.into(), hint: hint.into() }.into()
    }

    /// Returns an error that ends the program with this code and no message.
    pub fn quietly(self) -> anyhow::Error {
        self.because("", "")
    }

    pub fn of(error: &anyhow::Error) -> Exit {
        error.downcast_ref::<Failure>().map_or(Exit::Failure, |failure| failure.exit)
    }
}

pub fn failure(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Exit::Failure.because(message, hint)
}

pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Exit::Usage.because(message, hint)
}

/// Returns the error for a valid request that the current state forbids.
pub fn refused(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Exit::Refused.because(message, hint)
}

/// Returns what the user can do about `error`, if that is known.
pub fn hint(error: &anyhow::Error) -> Option<&str> {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return Some(failure.hint.as_str()).filter(|hint| !hint.is_empty());
    }
    match error.chain().find_map(|cause| cause.downcast_ref::<io::Error>())?.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            Some("free some disk space and try again")
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            Some("check the permissions of that path and its directory, and try again")
        }
        _ => None,
    }
}

/// Returns the message and its hint on one line, for notes and alerts.
pub fn describe(error: &anyhow::Error) -> String {
    match hint(error) {
        Some(hint) => format!("{error:#}; {hint}"),
        None => format!("{error:#}"),
    }
}
