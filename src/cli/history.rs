//! `events` and `logs`.

use anyhow::Result;
use clap::Args;

use super::{Format, TaskId};
use crate::error::failure;
use crate::project::Project;
use crate::queue::Runs;
use crate::store::events::Event;
use crate::sys::{clock, console, files, text, waker::Waker};

#[derive(Args, Debug)]
pub struct Events {
    /// Keep printing events as they happen
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

fn event_line(event: &Event) -> String {
    let note = event.note.as_deref().and_then(|note| note.lines().next()).unwrap_or_default();
    let line = format!(
        "{}  {:14}  {}  {note}",
        event.time.local("%F %T"),
        event.event,
        event.task_id.as_deref().unwrap_or("-")
    );
    text::sanitize_line(line.trim_end()).into_owned()
}

impl Events {
    pub fn run(self, project: &Project) -> Result<()> {
        let (mut waker, mut offset) = (Waker::default(), 0);
        let reader = self.follow.then(|| console::Reader::watch(waker.handle())).transpose()?;
        loop {
            if self.follow {
                project.store.create()?;
                waker.watch(project.store.dir());
            }
            let line = |event: &Event| {
                Ok(if self.format.json { serde_json::to_string(event)? } else { event_line(event) } + "\n")
            };
            console::write(project.store.events(&mut offset)?.iter().map(line).collect::<Result<String>>()?)?;
            let Some(reader) = &reader else { return Ok(()) };
            waker.wait(clock::FOREVER);
            reader.require()?;
        }
    }
}

#[derive(Args, Debug)]
pub struct Logs {
    #[command(flatten)]
    task: TaskId,
    #[command(flatten)]
    format: Format,
}

impl Logs {
    pub fn run(self, project: &Project) -> Result<()> {
        let id = &self.task.id;
        let open = Runs::load(project)?.of(id).map(|open| open.run.id.clone());
        let Some(run) = open.or_else(|| project.store.ledger_entry(id).last_run) else {
            project.tasks.require(id)?;
            return Err(failure(
                format!("{id} has not run yet"),
                format!("`crank why {id}` says what it waits for"),
            ));
        };
        let path = project.store.output_path(&run);
        let output = text::from_terminal(&files::read(&path)?.unwrap_or_default());
        if self.format.json {
            return console::print_json(
                &serde_json::json!({ "task_id": id, "run": run, "path": path, "output": output }),
            );
        }
        console::write(output)
    }
}
