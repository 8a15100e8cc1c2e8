//! Creates the files of a new loop.

use anyhow::Result;

use super::locate::{Location, PROMPT, RUN_LOG};
use crate::error::{refused, usage};
use crate::sys::{files, text};

pub const BACKLOG: &str = "backlog.md";

/// Turns the directory into a loop, and returns the paths of the new files. No file is replaced.
pub fn create(location: &Location) -> Result<Vec<String>> {
    let name = &location.name;
    if location.has_prompt() && location.has_run_log() {
        let hint = format!("write its runbook with `crank supervisor init {}`", text::quoted(name));
        return Err(refused(format!("{} is already a loop", location.relative("")), hint));
    }
    if !location.path("").is_dir() && text::safe_name(name) != *name {
        let hint = format!("use letters, digits, `-` and `_`, as in `{}`", text::slug(name));
        return Err(usage(format!("`{name}` is not a safe name for a directory and a tmux session"), hint));
    }
    let prompt = include_str!("templates/PROMPT.md").replace("@NAME@", name);
    let mut wanted = vec![(RUN_LOG, "# Run log\n")];
    // The backlog and the state belong to this prompt, and would be unused beside the user's own.
    if !location.path(PROMPT).exists() {
        wanted.push((BACKLOG, "# Backlog\n\n<!-- One item per line, as `- [ ] what to do` -->\n"));
        wanted.push(("loop-state.md", "# Loop state\n\nCurrent item: none\n"));
        wanted.push((PROMPT, &prompt));
    }
    let mut made = Vec::new();
    for (file, content) in wanted {
        if files::create_document(&location.path(file), content.as_bytes())? {
            made.push(location.relative(file));
        }
    }
    Ok(made)
}
