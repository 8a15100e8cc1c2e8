//! `crank review`: opens the review screen.

use anyhow::Result;

use crate::error::usage;
use crate::project::Project;
use crate::sys::console;
use crate::ui;

#[derive(clap::Args, Debug)]
pub struct ReviewArgs {
    /// The task [default: each task that needs review, in turn]
    id: Option<String>,
}

pub fn run(project: &Project, args: ReviewArgs) -> Result<()> {
    if !ui::screen::is_available() {
        let hint = "use `crank diff ID` to print the change, and `crank answer ID -` to send comments";
        return Err(usage("the review screen needs a terminal", hint));
    }
    if let Some((summary, _)) = ui::review::run(project, args.id.as_deref())? {
        console::say(&summary);
    }
    Ok(())
}
