//! `crank answer`: answers a task's question, or asks for changes.

use anyhow::Result;

use super::{CommaIds, require_person, retry::dispatch_requeued};
use crate::project::Project;
use crate::queue::{control, open_shell};
use crate::sys::console;

#[derive(clap::Args, Debug)]
pub struct AnswerArgs {
    #[command(flatten)]
    tasks: CommaIds,
    /// The answer, or the changes that you want; `-` reads it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(project: &Project, args: AnswerArgs) -> Result<()> {
    require_person("answer")?;
    let text =
        if args.text == "-" { console::read_stdin("the answer")?.trim_end().to_owned() } else { args.text };
    args.tasks.each(project, |project, id| {
        open_shell::require_none(project, id)?;
        dispatch_requeued(project, id, control::answer(project, id, &text.replace('\0', "\u{fffd}"))?)
    })
}
