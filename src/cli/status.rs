//! `crank status`: shows each run's state and liveness.

use anyhow::Result;

use super::table::{self, plain, styled};
use super::{Format, config_or_defaults, ids};
use crate::project::Project;
use crate::queue::Board;
use crate::report::status::{self, RunRow};
use crate::report::team;
use crate::run::{Finding, Lane, Liveness, TokenUsage};
use crate::sys::console::{self, Style};
use crate::sys::{clock, text};

#[derive(clap::Args, Debug)]
pub struct StatusArgs {
    /// Only the runs of these tasks, in full
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: StatusArgs) -> Result<()> {
    let limits = config_or_defaults(project).limits;
    let board = Board::load(project)?;
    let ids = ids::split(project, &args.ids);
    let mut rows = if ids.is_empty() { status::of_all(&board, &limits)? } else { Vec::new() };
    for id in &ids {
        let own = status::of_task(&board, &limits, id);
        if own.is_empty() {
            let why = match (board.teammates_claim(id), board.history(id).last_run) {
                (Some(claim), _) => claim.to_string(),
                (None, Some(_)) => "the record of its last run is gone".to_owned(),
                (None, None) if board.team.shared.is_some() => "has not run in this clone".to_owned(),
                (None, None) => "has not run yet".to_owned(),
            };
            console::say(&format!("{id} is {}, and {why}", board.require(id)?));
        }
        rows.extend(own);
    }
    if args.format.json {
        return console::print_json(&rows);
    }
    if !ids.is_empty() {
        return rows.iter().try_for_each(print_in_full);
    }
    let header = ["TASK", "PHASE", "STATE", "LIVENESS", "TRY", "AGENT", "AGE", "NOTE"];
    table::print(header, rows.iter().map(cells).collect())?;
    let workers = text::pluralize(project.store.live_workers()?.len(), "worker");
    let pause = project.store.pause().map(|pause| format!("; claiming is paused: {}", pause.reason));
    let ready = text::pluralize(board.ready().count(), "task");
    let red_base = board.red_base.as_ref().map(|red| format!("; {red}"));
    let overrun =
        board.daily_overrun(&config_or_defaults(project).limits).map(|overrun| format!("; {overrun}"));
    let team = team::summary(&board).map(|team| format!("; {team}"));
    let obstacles: String = [pause, red_base, overrun, team].into_iter().flatten().collect();
    console::say(&format!("{workers}, {ready} ready{obstacles}"));
    Ok(())
}

fn gate(row: &RunRow) -> Option<String> {
    if row.dropped {
        return Some("no longer on the base".to_owned());
    }
    row.gate.as_ref().map(|gate| if row.undone { format!("{gate}, then undone") } else { gate.clone() })
}

fn cells(row: &RunRow) -> [table::Cell<'_>; 8] {
    let is_unhealthy = matches!(row.liveness, Liveness::Dead | Liveness::Wedged);
    let note = row.note.as_deref().and_then(|note| note.lines().next()).unwrap_or(&row.title);
    [
        plain(&row.task_id),
        match (row.lane, row.phase) {
            (Lane::Work, Some(phase)) => styled(phase.word(), table::phase_style(phase)),
            (Lane::Work, None) => styled("-", Style::Dim),
            (Lane::Chore, _) => styled("(chore)", Style::Dim),
        },
        plain(row.state.word()),
        styled(row.liveness.word(), if is_unhealthy { Style::Bad } else { Style::Plain }),
        plain(row.attempt.to_string()),
        plain(row.agent.as_deref().unwrap_or("-")),
        plain(clock::age(row.since)),
        plain(
            gate(row)
                .or_else(|| row.landing.clone())
                .map_or_else(|| note.to_owned(), |gate| format!("{gate}: {note}")),
        ),
    ]
}

fn print_in_full(row: &RunRow) -> Result<()> {
    let usage = |it: TokenUsage| format!("{it} ({} in, {} cached, {} out)", it.input, it.cached, it.output);
    let fields = [
        ("task", Some(format!("{}: {}", row.task_id, row.title))),
        ("phase", row.phase.map(|phase| phase.to_string())),
        ("run", Some(format!("{} ({} lane, {})", row.run, row.lane, row.bucket))),
        ("mode", row.mode.map(|mode| mode.to_string())),
        ("state", Some(format!("{}, for {}", row.state.word(), clock::age(row.since)))),
        ("liveness", Some(row.liveness.to_string())),
        ("attempt", Some(row.attempt.to_string())),
        ("agent", row.agent.clone()),
        ("tokens", row.tokens.map(usage)),
        ("gate", gate(row)),
        ("landing", row.landing.clone()),
        ("pr", row.pull_request.clone()),
        ("commit", row.commit.clone()),
        ("worktree", row.worktree.as_ref().map(|path| path.display().to_string())),
        ("branch", row.branch.clone()),
        ("pane", row.pane.clone()),
        (
            "findings",
            (!row.findings.is_empty()).then(|| {
                row.findings.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n          ")
            }),
        ),
        ("note", row.note.as_ref().map(|note| note.replace('\n', "\n          "))),
    ];
    let lines: Vec<String> =
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name:10}{}", value?))).collect();
    console::print(&format!("{}{}", if row.lane == Lane::Chore { "\n" } else { "" }, lines.join("\n")))
}
