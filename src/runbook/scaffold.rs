//! Creates the files of a new loop.

use anyhow::Result;

use super::locate::{Folder, PROMPT, RUN_LOG};
use crate::error::{refused, usage};
use crate::sys::{files, text};

pub const BACKLOG: &str = "backlog.md";

/// Turns the directory into a loop, and returns the paths of the new files. No file is replaced.
pub fn create(folder: &Folder) -> Result<Vec<String>> {
    let name = &folder.name;
    if folder.is_loop() {
        let hint = format!("write its runbook with `crank supervisor init {}`", text::quoted(name));
        return Err(refused(format!("{} is a loop already", folder.relative("")), hint));
    }
    if !folder.path("").is_dir() && text::safe_name(name) != *name {
        let hint = format!("use letters, digits, `-` and `_`, as in `{}`", text::slug(name));
        return Err(usage(format!("`{name}` is awkward as the name of a folder and a tmux session"), hint));
    }
    let prompt = include_str!("templates/PROMPT.md").replace("@NAME@", name);
    let mut wanted = vec![(RUN_LOG, "# Run log\n")];
    // The backlog and the state belong to this prompt, and would mean nothing beside a person's own.
    if !folder.path(PROMPT).exists() {
        wanted.push((BACKLOG, "# Backlog\n\n<!-- One item a line, as `- [ ] what to do` -->\n"));
        wanted.push(("loop-state.md", "# Loop state\n\nItem in hand: none\n"));
        wanted.push((PROMPT, &prompt));
    }
    let mut made = Vec::new();
    for (file, content) in wanted {
        if files::create_document(&folder.path(file), content.as_bytes())? {
            made.push(folder.relative(file));
        }
    }
    Ok(made)
}
