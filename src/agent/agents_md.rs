//! The section that `crank init` offers for AGENTS.md. Agents inside a run get all this from the prompt.

use std::path::Path;

use anyhow::Result;

use crate::sys::encoding::{self, Encoding};
use crate::sys::files;

pub const FILE: &str = "AGENTS.md";
const HEADING: &str = "## Tasks (crank)";
const BODY: &str = "\
Work is queued as Markdown files in `.crank/`, and crank runs each task in a worktree of its own.

- `crank list` shows the queue, and `crank why ID` what a task waits for.
- `crank add \"TITLE\" --body \"WHAT TO DO, AND HOW TO TELL THAT IT IS DONE\"` files one. Do that for
  work that you notice and were not asked for. `--depends-on ID` orders two tasks.
- If `CRANK_RUN` is set, crank started you. End with `crank done --note \"WHAT YOU DID\"`, or with
  `crank report blocked \"WHY\"`, and leave merging and closing the task to crank.
";

fn read(home: &Path) -> Result<(Encoding, String)> {
    let path = home.join(FILE);
    Encoding::decode(&files::read(&path)?.unwrap_or_default()).map_err(|error| error.in_file(&path))
}

pub fn is_in(home: &Path) -> bool {
    read(home).is_ok_and(|(_, text)| text.contains(HEADING))
}

/// Appends the section, and keeps the rest of the file.
pub fn add_to(home: &Path) -> Result<()> {
    let (encoding, old) = read(home)?;
    let gap = match old.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let section = encoding::with_line_ends(&format!("{gap}{HEADING}\n\n{BODY}"), line_end);
    files::write_document(&home.join(FILE), &encoding.encode(&(old + &section)))
}
