//! `crank answer`: answers a task's question, or asks for changes.

use std::io::Read;

use anyhow::{Context, Result};

use super::{TaskId, require_person, retry::dispatch_requeued};
use crate::project::Project;
use crate::queue::{control, open_shell};

#[derive(clap::Args, Debug)]
pub struct AnswerArgs {
    #[command(flatten)]
    task: TaskId,
    /// The answer, or the changes that you want; `-` reads it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(project: &Project, args: AnswerArgs) -> Result<()> {
    require_person("answer")?;
    let id = &args.task.id;
    let text = if args.text == "-" { read_stdin()? } else { args.text };
    open_shell::require_none(project, id)?;
    dispatch_requeued(project, id, control::answer(project, id, &text)?)
}

/// A review tool may quote code that is not UTF-8, which must not cost the whole answer.
fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("cannot read the answer from standard input")?;
    Ok(String::from_utf8_lossy(&bytes).trim_end().replace('\0', "\u{fffd}"))
}
