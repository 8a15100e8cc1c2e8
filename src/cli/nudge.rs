//! `crank nudge`: types a message into a running agent.

use anyhow::Result;

use super::{CommaIds, require_person};
use crate::agent::prompt;
use crate::error::{failure, refused};
use crate::project::Project;
use crate::queue::Runs;
use crate::queue::nudge::{self, Delivery};
use crate::sys::console;

#[derive(clap::Args, Debug)]
pub struct NudgeArgs {
    #[command(flatten)]
    tasks: CommaIds,
    /// One line of text [default: a reminder to continue and report]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
}

pub fn run(project: &Project, args: NudgeArgs) -> Result<()> {
    require_person("nudge")?;
    args.tasks.each(project, |project, id| send(project, id, args.text.as_deref()))
}

fn send(project: &Project, id: &str, text: Option<&str>) -> Result<()> {
    let hint = format!("check its pane; `crank status {id}` shows which one");
    let role = Runs::load(project)?.of(id).map(|open| open.run.role()).unwrap_or_default();
    match nudge::send(project, id, text.unwrap_or(prompt::nudge(role)))? {
        Delivery::Refused(why) => return Err(refused(format!("cannot nudge {id}: {why}"), hint)),
        Delivery::Failed(why) => return Err(failure(format!("{id}: {why}"), hint)),
        delivery => console::say(&format!("{id}: {delivery}")),
    }
    Ok(())
}
