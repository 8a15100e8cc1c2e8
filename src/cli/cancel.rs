//! `crank cancel`: cancels a task's run.

use anyhow::Result;

use super::require_person;
use crate::land::pr_record::{self, PrRecord};
use crate::project::Project;
use crate::queue::{Board, Phase, control};
use crate::sys::console;
use crate::task::Status;

pub fn run(project: &Project, id: &str) -> Result<()> {
    let board = Board::load(project)?;
    if board.phase(id) == Some(Phase::NeedsHuman) && board.runs.of(id).is_none() {
        require_person("cancel")?;
        control::set_status(project, id, Status::Cancelled)?;
        console::say(&format!(
            "{id} had no run, so the task is cancelled; `crank task reopen {id}` brings it back"
        ));
        return Ok(());
    }
    control::cancel(project, id)?;
    console::say(&format!("{id} is cancelled; `crank retry {id}` takes it up again"));
    if PrRecord::is_open(project, id) {
        console::say("its pull request is being closed, unless it is merged already");
        pr_record::poll_now(project, id)?;
    }
    Ok(())
}
