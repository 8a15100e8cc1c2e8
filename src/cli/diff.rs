//! `crank diff`: shows what a task has changed.

use std::{io::IsTerminal, path::Path};

use anyhow::Result;

use super::{Format, TaskId};
use crate::error::Exit;
use crate::project::Project;
use crate::sys::{console, git::Git, process, waker::Waker};
use crate::worktree::diff;

#[derive(clap::Args, Debug)]
pub struct DiffArgs {
    #[command(flatten)]
    task: TaskId,
    /// Only the files and the size of their changes
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: DiffArgs) -> Result<()> {
    let (git, change) = diff::of_task(project, &args.task.id)?;
    let form = if args.stat { "--stat" } else { "--patch" };
    let git_args =
        ["diff", "--no-ext-diff", "--no-textconv", "--submodule=short", form, &change.from, &change.to];
    let plain =
        || git.run_with_stdin(&[&git_args[..], &["--no-color"]].concat(), b"").map(|output| output.stdout);
    if args.format.json {
        let files = git.changed_paths(&change.from, &change.to)?;
        let patch = String::from_utf8_lossy(&plain()?).into_owned();
        let json = serde_json::json!({ "task_id": args.task.id, "files": files, "diff": patch });
        return console::print_json(&json);
    }
    if !std::io::stdout().is_terminal() {
        return console::write(plain()?);
    }
    // Let git print it, so that the user's pager and colours apply.
    let mut command = git.command();
    command.args(git_args);
    if !console::colour_allowed() {
        command.arg("--no-color");
    }
    if let Some(pager) = pager_override(&git)? {
        command.env("GIT_PAGER", pager);
    }
    // Survive a Ctrl-C in the pager: this process still has to remove the temporary objects.
    let _signals = Waker::with_signals()?;
    let status = process::run(&mut command)?.status;
    if status.code().is_none_or(|code| code == 0) { Ok(()) } else { Err(Exit::Failure.quietly()) }
}

/// Returns the user's own pager if the repository's config names another one.
fn pager_override(git: &Git) -> Result<Option<String>> {
    let keys = r"^(core\.pager|pager\.diff)$";
    let scopes = git.run_optional(&["config", "--show-scope", "--name-only", "--get-regexp", keys])?;
    let is_of_repo = |line: &str| line.starts_with("local") || line.starts_with("worktree");
    if !scopes.unwrap_or_default().lines().any(is_of_repo) {
        return Ok(None);
    }
    Git::at(Path::new("/")).run(&["var", "GIT_PAGER"]).map(Some)
}
