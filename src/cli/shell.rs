//! `crank shell`: opens a shell, or runs a command, in a task's worktree.

use std::{ffi::OsString, os::unix::process::ExitStatusExt};

use anyhow::Result;

use super::require_person;
use crate::project::Project;
use crate::worktree::shell;

#[derive(clap::Args, Debug)]
pub struct ShellArgs {
    /// The task's id
    id: String,
    /// Run this instead of $SHELL, and exit with its exit code
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(project: &Project, args: ShellArgs) -> Result<()> {
    require_person("shell")?;
    let status = shell::run(project, &args.id, &args.command)?;
    // A shell reports a signal in the same way.
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}
