//! `crank resume`: ends a pause, or the wait for a usage limit or for a red base.

use anyhow::Result;

use super::config_or_defaults;
use crate::project::Project;
use crate::queue::{RedBase, Runs, budget::DailyOverrun, pause};
use crate::sys::{clock::Time, console};

pub fn run(project: &Project) -> Result<()> {
    let was_limited = !project.store.usage_limits().is_empty();
    pause::end_usage_limits(project, Time(i64::MAX))?;
    let was_paused = pause::resume(project)? || was_limited;
    let was_paused = RedBase::end(project)? || was_paused;
    if let Some(overrun) =
        DailyOverrun::find(project, &Runs::load(project)?, &config_or_defaults(project).limits)
    {
        console::say(&overrun.to_string());
        return Ok(());
    }
    console::say(if was_paused { "the queue is running again" } else { "the queue was not paused" });
    Ok(())
}
