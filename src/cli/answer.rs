//! `crank answer`: answers a task's question, or asks for changes.

use anyhow::Result;

use super::{TaskId, require_person, retry::dispatch_requeued};
use crate::project::Project;
use crate::queue::control;

#[derive(clap::Args, Debug)]
pub struct AnswerArgs {
    #[command(flatten)]
    task: TaskId,
    /// The answer, or the changes that you want
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(project: &Project, args: AnswerArgs) -> Result<()> {
    require_person("answer")?;
    dispatch_requeued(project, &args.task.id, control::answer(project, &args.task.id, &args.text)?)
}
