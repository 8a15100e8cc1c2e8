//! `status` and `why`.

use anyhow::Result;
use clap::Args;

use super::table::{self, plain, styled};
use super::{Format, TaskId};
use crate::config::Config;
use crate::error;
use crate::project::Project;
use crate::queue::Board;
use crate::report::status::{self, RunRow};
use crate::report::why;
use crate::run::{Lane, Liveness};
use crate::sys::console::{self, Style};
use crate::sys::{clock, text};

/// Looking must work while the config is broken: that is when it is needed most.
pub fn config_or_defaults(project: &Project) -> Config {
    project
        .config()
        .inspect_err(|error| console::say(&format!("crank: {}", error::describe(error))))
        .unwrap_or_default()
}

#[derive(Args, Debug)]
pub struct Status {
    /// Only this task's run, in full
    id: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub fn run(self, project: &Project) -> Result<()> {
        let (limits, board) = (config_or_defaults(project).limits, Board::load(project)?);
        let rows = match &self.id {
            Some(id) => status::of_task(&board, &limits, id),
            None => status::of_all(&board, &limits)?,
        };
        if let Some(id) = self.id.as_ref().filter(|_| rows.is_empty()) {
            let why = match board.history(id).last_run {
                Some(_) => "the record of its last run is gone",
                None => "has not run yet",
            };
            console::say(&format!("{id} is {}, and {why}", board.require(id)?));
        }
        if self.format.json {
            return console::print_json(&rows);
        }
        if self.id.is_some() {
            return rows.iter().try_for_each(print_in_full);
        }
        table::print(
            ["TASK", "PHASE", "STATE", "LIVENESS", "TRY", "AGENT", "AGE", "NOTE"],
            rows.iter().map(cells).collect(),
        )?;
        let workers = text::pluralize(project.store.live_workers()?.len(), "worker");
        let pause = project
            .store
            .pause()
            .map(|pause| format!("; claiming is paused: {}", pause.reason))
            .unwrap_or_default();
        console::say(&format!("{workers}, {} ready{pause}", text::pluralize(board.ready().count(), "task")));
        Ok(())
    }
}

fn gate(row: &RunRow) -> Option<String> {
    row.gate.as_ref().map(|gate| if row.undone { format!("{gate}, then undone") } else { gate.clone() })
}

fn cells(row: &RunRow) -> [table::Cell<'_>; 8] {
    let is_amiss = matches!(row.liveness, Liveness::Dead | Liveness::Wedged);
    let note = row.note.as_deref().and_then(|note| note.lines().next()).unwrap_or(&row.title);
    [
        plain(&row.task_id),
        match row.phase.filter(|_| row.lane == Lane::Work) {
            Some(phase) => styled(phase.word(), table::phase_style(phase)),
            None => styled(if row.lane == Lane::Chore { "(chore)" } else { "-" }, Style::Dim),
        },
        plain(row.state.word()),
        styled(row.liveness.word(), if is_amiss { Style::Bad } else { Style::Plain }),
        plain(row.attempt.to_string()),
        plain(row.agent.as_deref().unwrap_or("-")),
        plain(clock::age(row.since)),
        plain(gate(row).map_or_else(|| note.to_owned(), |gate| format!("{gate}: {note}"))),
    ]
}

fn print_in_full(row: &RunRow) -> Result<()> {
    let fields = [
        ("task", Some(format!("{}: {}", row.task_id, row.title))),
        ("phase", row.phase.map(|phase| phase.to_string())),
        ("run", Some(format!("{} ({} lane, {})", row.run, row.lane, row.bucket))),
        ("mode", row.mode.map(|mode| mode.to_string())),
        ("state", Some(format!("{}, for {}", row.state.word(), clock::age(row.since)))),
        ("liveness", Some(row.liveness.to_string())),
        ("attempt", Some(row.attempt.to_string())),
        ("agent", row.agent.clone()),
        (
            "tokens",
            row.tokens.map(|it| format!("{it} ({} in, {} cached, {} out)", it.input, it.cached, it.output)),
        ),
        ("gate", gate(row)),
        ("pr", row.pull_request.clone()),
        ("commit", row.commit.clone()),
        ("worktree", row.worktree.as_ref().map(|path| path.display().to_string())),
        ("branch", row.branch.clone()),
        ("pane", row.pane.clone()),
        ("note", row.note.as_ref().map(|note| note.replace('\n', "\n          "))),
    ];
    let lines: Vec<String> =
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name:10}{}", value?))).collect();
    console::print(&format!("{}{}", if row.lane == Lane::Chore { "\n" } else { "" }, lines.join("\n")))
}

#[derive(Args, Debug)]
pub struct Why {
    #[command(flatten)]
    task: TaskId,
    #[command(flatten)]
    format: Format,
}

impl Why {
    pub fn run(self, project: &Project) -> Result<()> {
        let why = why::why(&Board::load(project)?, &config_or_defaults(project), &self.task.id)?;
        if self.format.json {
            return console::print_json(&why);
        }
        let mut lines = vec![format!("{} is {}", why.id, why.phase)];
        lines.extend(why.reasons.iter().map(|reason| format!("  {}", reason.replace('\n', "\n    "))));
        let widest = why.next.iter().map(|way| way.command.len()).max().unwrap_or(0);
        lines.extend((widest > 0).then(|| "next:".to_owned()));
        lines.extend(why.next.iter().map(|way| format!("  {:widest$}  {}", way.command, way.does)));
        console::print(&lines.join("\n"))
    }
}
