//! `cancel`, `retry`, `answer`, `pause`, `resume` and `tick`.

use anyhow::Result;
use clap::Args;

use super::{TaskId, require_person};
use crate::agent::prompt;
use crate::dispatch;
use crate::error::{failure, refused};
use crate::land::pr_record::{self, PrRecord};
use crate::project::Project;
use crate::queue::control::{self, Requeued};
use crate::queue::nudge::{self, Delivery};
use crate::queue::{Board, Phase, pause};
use crate::sys::{clock::Time, console};
use crate::task::Status;
use crate::tick::{self, Scope};

pub fn cancel(project: &Project, id: &str) -> Result<()> {
    let board = Board::load(project)?;
    if board.phase(id) == Some(Phase::NeedsHuman) && board.runs.of(board.id_of_run(id)).is_none() {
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

#[derive(Args, Debug)]
pub struct Retry {
    #[command(flatten)]
    task: TaskId,
    /// Start from the base; the earlier work is saved under refs/crank/rescue/
    #[arg(long)]
    fresh: bool,
}

#[derive(Args, Debug)]
pub struct Answer {
    #[command(flatten)]
    task: TaskId,
    /// The answer, or the changes that you want
    #[arg(allow_hyphen_values = true)]
    text: String,
}

fn set_going(project: &Project, id: &str, again: Requeued) -> Result<()> {
    console::say(&match again {
        Requeued::Queued(run) => dispatch::dispatch(project, &run)?,
        Requeued::Ready => format!("{id} is open again"),
    });
    Ok(())
}

impl Retry {
    pub fn run(self, project: &Project) -> Result<()> {
        set_going(project, &self.task.id, control::retry(project, &self.task.id, self.fresh)?)
    }
}

impl Answer {
    pub fn run(self, project: &Project) -> Result<()> {
        require_person("answer")?;
        set_going(project, &self.task.id, control::answer(project, &self.task.id, &self.text)?)
    }
}

#[derive(Args, Debug)]
pub struct Nudge {
    #[command(flatten)]
    task: TaskId,
    /// One line; by default, a reminder to carry on and report
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
}

impl Nudge {
    pub fn run(self, project: &Project) -> Result<()> {
        require_person("nudge")?;
        let id = &self.task.id;
        let hint = format!("look at its pane, which `crank status {id}` names");
        match nudge::send(project, id, self.text.as_deref().unwrap_or(prompt::NUDGE))? {
            Delivery::Refused(why) => return Err(refused(format!("cannot nudge {id}: {why}"), hint)),
            Delivery::Failed(why) => return Err(failure(format!("{id}: {why}"), hint)),
            delivery => console::say(&format!("{id}: {delivery}")),
        }
        Ok(())
    }
}

pub fn pause(project: &Project) -> Result<()> {
    pause::pause(project, "by `crank pause`")?;
    console::say("claiming is paused; running tasks go on");
    Ok(())
}

pub fn resume(project: &Project) -> Result<()> {
    let was_limited = !project.store.usage_limits().is_empty();
    pause::end_usage_limits(project, Time(i64::MAX))?;
    let was_held = pause::resume(project)? || was_limited;
    console::say(if was_held { "claiming goes on" } else { "claiming was not paused" });
    Ok(())
}

#[derive(Args, Debug)]
pub struct Tick {
    /// Only what is due
    #[arg(long, hide = true)]
    due: bool,
}

impl Tick {
    pub fn run(self, project: &Project) -> Result<()> {
        tick::tick(project, if self.due { Scope::Due } else { Scope::Everything })
    }
}
