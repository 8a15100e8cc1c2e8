//! `crank events`: prints or follows the event log.

use anyhow::Result;

use super::Format;
use crate::project::Project;
use crate::store::events::Event;
use crate::sys::{clock, console, text, waker::Waker};

#[derive(clap::Args, Debug)]
pub struct EventsArgs {
    /// Keep printing events as they happen
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

fn event_line(event: &Event) -> String {
    let note = event.note.as_deref().and_then(|note| note.lines().next()).unwrap_or_default();
    let task = event.task_id.as_deref().unwrap_or("-");
    let line = format!("{}  {:14}  {task}  {note}", event.time.local("%F %T"), event.event);
    text::sanitize_line(line.trim_end()).into_owned()
}

pub fn run(project: &Project, args: EventsArgs) -> Result<()> {
    let mut waker = Waker::default();
    let mut offset = 0;
    let reader = if args.follow { Some(console::Reader::watch(waker.handle())?) } else { None };
    loop {
        if args.follow {
            project.store.create()?;
            waker.watch(project.store.dir());
        }
        project.store.for_events(&mut offset, |event| {
            if args.format.json { console::print_json(&event) } else { console::print(&event_line(&event)) }
        })?;
        let Some(reader) = &reader else { return Ok(()) };
        waker.wait(clock::FOREVER);
        reader.require()?;
    }
}
