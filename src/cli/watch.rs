//! `crank watch`: adds, lists and removes watches, and prints their events.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;
use serde_json::{Value, json};

use super::Format;
use super::table::{self, plain, styled};
use crate::project::Project;
use crate::sys::console::{self, Style};
use crate::sys::{clock, text};
use crate::tick;
use crate::watch::{self, Definition, Owner, Watch, Watches};

const CURSOR_COLUMNS: usize = 24;

#[derive(Subcommand, Debug)]
#[command(defer = true)]
pub enum Command {
    /// Add a watch
    Add(AddArgs),
    /// List the watches, each with its cursor and its last error
    List(Format),
    /// Remove a watch and its events
    Rm {
        /// The watch's name
        name: String,
    },
    /// Print the events that have not been delivered yet
    Events(EventsArgs),
    #[command(hide = true)]
    Hold { name: String },
}

#[derive(clap::Args, Debug)]
pub struct AddArgs {
    /// Letters, digits, `-`, `_` and `.`
    name: String,
    /// A shell command that prints {"cursor": …, "events": [{"seq": …}], "done": true}; {cursor} is the last cursor
    #[arg(long, value_name = "CMD")]
    check: String,
    /// Who gets the events: `man` sends you an alert, and `task:ID` runs that task again with them
    #[arg(long, value_name = "man|task:ID", default_value = "man")]
    #[arg(value_parser = |word: &str| Owner::try_from(word.to_owned()))]
    owner: Owner,
    /// A long-running shell command that prints one event per line, for delivery between checks
    #[arg(long, value_name = "CMD")]
    stream: Option<String>,
    /// The time between checks [default: `poll` under [limits]]
    #[arg(long, value_name = "DUR", value_parser = clock::parse_duration)]
    every: Option<Duration>,
    /// How long one check may take
    #[arg(long, value_name = "DUR", value_parser = clock::parse_duration, default_value = "1m")]
    timeout: Duration,
}

#[derive(clap::Args, Debug)]
pub struct EventsArgs {
    /// Print only the events of this watch
    name: Option<String>,
    /// Also mark them as seen. Without a name, this skips events that belong to a task
    #[arg(long)]
    ack: bool,
    #[command(flatten)]
    format: Format,
}

impl Command {
    pub(super) fn only_looks(&self) -> bool {
        matches!(self, Command::List(_) | Command::Events(EventsArgs { ack: false, .. }))
    }
}

pub fn run(project: &Project, command: Command) -> Result<()> {
    match command {
        Command::Add(AddArgs { name, check, owner, stream, every, timeout }) => {
            let definition = Definition { id: text::random_name(12), owner, check, stream, every, timeout };
            Watch::add(project, &name, &definition)?;
            console::say(&format!("{name} is polled whenever a worker, `crank wait` or `crank tick` runs"));
            Ok(())
        }
        Command::List(format) => list(project, format),
        Command::Rm { name } => {
            match Watch::remove(project, &name)? {
                0 => console::say(&format!("removed {name}")),
                n => console::say(&format!("removed {name}, with {} unseen", text::pluralize(n, "event"))),
            }
            Ok(())
        }
        Command::Events(args) => events(project, args),
        Command::Hold { name } => tick::hold_stream(project, &name),
    }
}

#[derive(Default, Serialize)]
struct WatchRow {
    name: String,
    owner: Option<Owner>,
    cursor: Value,
    last_error: Option<String>,
    pending: usize,
    waits_for: Option<String>,
    done: bool,
    check: Option<String>,
    stream: Option<String>,
    streaming: bool,
}

impl WatchRow {
    fn of(watch: &Watch) -> Result<WatchRow> {
        let definition = watch.definition.clone();
        let progress = &watch.progress;
        Ok(WatchRow {
            name: watch.name.clone(),
            owner: Some(definition.owner),
            cursor: progress.cursor.clone(),
            last_error: progress.last_error().map(str::to_owned),
            pending: watch.count_pending()?.0,
            waits_for: watch.blocker()?,
            done: progress.done,
            check: Some(definition.check),
            stream: definition.stream,
            streaming: progress.is_streaming(),
        })
    }

    fn cells(&self) -> [table::Cell<'_>; 5] {
        let note = match (&self.last_error, &self.waits_for) {
            (Some(error), _) => styled(error, Style::Bad),
            (_, Some(blocker)) => {
                styled(format!("its events cannot be delivered yet: {blocker}"), Style::Warn)
            }
            _ if self.done => styled("done", Style::Dim),
            _ if self.streaming => styled("streaming", Style::Busy),
            _ => plain(""),
        };
        let cursor = text::truncate(&watch::word(&self.cursor), CURSOR_COLUMNS);
        [
            plain(&self.name),
            plain(self.owner.as_ref().map_or_else(|| "-".to_owned(), Owner::to_string)),
            plain(self.pending.to_string()),
            if cursor.is_empty() { plain("-") } else { plain(cursor) },
            note,
        ]
    }
}

fn list(project: &Project, format: Format) -> Result<()> {
    let Watches { valid, damaged } = Watches::load(project)?;
    let mut rows = valid.iter().map(WatchRow::of).collect::<Result<Vec<_>>>()?;
    for watch in damaged {
        rows.push(WatchRow { name: watch.name, last_error: Some(watch.cause), ..WatchRow::default() });
    }
    if format.json {
        return console::print_json(&rows);
    }
    if rows.is_empty() {
        console::say("there are no watches; run `crank watch add` to add one");
    }
    table::print(["NAME", "OWNER", "EVENTS", "CURSOR", "NOTE"], rows.iter().map(WatchRow::cells).collect())
}

fn chosen<'p>(args: &EventsArgs, project: &'p Project) -> Result<Vec<Watch<'p>>> {
    if let Some(name) = &args.name {
        return Ok(vec![Watch::require(project, name)?]);
    }
    let Watches { mut valid, damaged } = Watches::load(project)?;
    for watch in damaged {
        console::say(&watch.cause);
    }
    valid.retain(|watch| !args.ack || watch.definition.owner == Owner::Man);
    Ok(valid)
}

fn events(project: &Project, args: EventsArgs) -> Result<()> {
    let mut watches = chosen(&args, project)?;
    let pending = watches.iter().map(Watch::pending).collect::<Result<Vec<_>>>()?;
    let all = watches.iter().zip(&pending);
    let all = all.flat_map(|(watch, (events, _))| events.iter().map(move |event| (&watch.name, event)));
    // Print everything first, so that no event is acknowledged without being shown.
    if args.format.json {
        let rows = all.map(|(watch, event)| json!({ "watch": watch, "seq": event.seq(), "data": event }));
        console::print_json(&rows.collect::<Vec<_>>())?;
    } else {
        let lines = all.map(|(name, event)| format!("{name}  {}\n", text::sanitize_line(&event.json())));
        console::write(lines.collect::<String>())?;
    }
    if args.ack {
        for (watch, (_, end)) in watches.iter_mut().zip(pending) {
            watch.acknowledge(end)?;
        }
    }
    Ok(())
}
