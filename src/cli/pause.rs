//! `crank pause`: stops workers from claiming tasks.

use anyhow::Result;

use crate::project::Project;
use crate::queue::pause;
use crate::sys::console;

pub fn run(project: &Project) -> Result<()> {
    pause::pause(project, "by `crank pause`")?;
    console::say("the queue is paused; running tasks continue");
    Ok(())
}
