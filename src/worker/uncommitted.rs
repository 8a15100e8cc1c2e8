//! Tells of the files that a task names and its worktree lacks.

use std::path::PathBuf;

use anyhow::Result;

use crate::runner::RunContext;
use crate::task::mentions;

/// Names each such file in the pane and the log. Returns those that the agent may read in the user's checkout.
pub fn announce(ctx: &RunContext) -> Result<Vec<PathBuf>> {
    let lease = ctx.worktree()?;
    let named = mentions::paths(&ctx.task, &ctx.body);
    let mut readable = Vec::new();
    for file in ctx.project.uncommitted_files(ctx.config, &lease.base, named, Some(&lease.path)) {
        ctx.info(&format!("the task names {file}"));
        if !file.may_be_secret() && !ctx.is_remote() {
            readable.push(ctx.project.home.join(&file.path));
        }
    }
    Ok(readable)
}
