//! `crank status`: shows what is running and what needs you. A script gets a row for each run instead.

use anyhow::Result;

use super::table::{self, plain, styled};
use super::{Format, config_or_defaults, ids};
use crate::config::Config;
use crate::error;
use crate::project::Project;
use crate::queue::Board;
use crate::report::status::{self, RunRow};
use crate::report::{tasks, team, why};
use crate::run::{Finding, Lane, TokenUsage};
use crate::sys::console::{self, Style};
use crate::sys::{clock, text};
use crate::ui::theme;
use crate::words::{Group, State};

#[derive(clap::Args, Debug)]
pub struct StatusArgs {
    /// Show the details of these tasks only
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: StatusArgs) -> Result<()> {
    let config = config_or_defaults(project);
    let limits = &config.limits;
    let board = Board::load(project)?;
    let ids = ids::split(project, &args.ids);
    let mut rows = if ids.is_empty() { status::of_all(&board, limits)? } else { Vec::new() };
    for id in &ids {
        let own = status::of_task(&board, limits, id);
        if own.is_empty() {
            let why = match (board.teammates_claim(id), board.history(id).last_run) {
                (Some(claim), _) => claim.to_string(),
                (None, Some(_)) => "the record of its last run has been removed".to_owned(),
                (None, None) if board.team.shared.is_some() => "has not run in this clone".to_owned(),
                (None, None) => "has not run yet".to_owned(),
            };
            board.require(id)?;
            console::say(&format!("{}, and {why}", board.describe(id)));
        }
        rows.extend(own);
    }
    if args.format.json {
        return console::print_json(&rows);
    }
    if !ids.is_empty() {
        return rows.iter().try_for_each(|row| print_in_full(&board, row));
    }
    let tasks = tasks::by_state(&board);
    if console::is_terminal() {
        print_tasks(&board, &config, &tasks, &rows)?;
    } else {
        table::print([""; 8], rows.iter().map(cells).collect())?;
    }
    let mut counts = Group::tally(&Vec::from_iter(tasks.iter().map(|task| task.group)));
    if counts.is_empty() {
        counts.push("no open tasks".to_owned());
    }
    counts.push(text::pluralize(project.store.live_workers()?.len(), "worker"));
    let pause = project.store.pause().map(|pause| format!("the queue is paused: {}", pause.reason));
    let red_base = board.red_base.as_ref().map(ToString::to_string);
    let overrun = board.daily_overrun(limits).map(|overrun| overrun.to_string());
    let parts = [Some(counts.join(", ")), pause, red_base, overrun, team::summary(&board)];
    console::say(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "));
    Ok(())
}

/// Prints the tasks that are running, need a person or have just ended, each with a line on what is happening.
fn print_tasks(board: &Board, config: &Config, tasks: &[tasks::ShownTask], runs: &[RunRow]) -> Result<()> {
    let run_of = |id: &str| runs.iter().find(|run| run.task_id == id);
    let is_shown = |task: &&tasks::ShownTask| task.group <= Group::Running || run_of(task.row.id).is_some();
    let open = tasks.iter().filter(is_shown).map(|task| (task.row.id, task.row.title, task.state));
    let is_finished =
        |run: &&RunRow| run.lane == Lane::Work && tasks.iter().all(|it| it.row.id != run.task_id);
    let finished = runs.iter().filter(is_finished);
    let finished = finished.filter_map(|run| Some((&*run.task_id, &*run.title, board.state(&run.task_id)?)));
    let mut lines = Vec::new();
    for (id, title, state) in open.chain(finished) {
        let run = run_of(id);
        let age = run.map(|run| clock::age(run.since)).unwrap_or_default();
        lines.push([plain(id), styled(state.word(), theme::of_state(state)), plain(age), plain(title)]);
        let detail = match state {
            State::Landed | State::Closed => run.and_then(|run| run.note.clone()),
            // One task that cannot be explained must not hide the others.
            _ => why::why(board, config, id)
                .map_or_else(|error| Some(error::describe(&error)), |why| why.reasons.into_iter().next()),
        };
        if let Some(detail) = detail.as_deref().and_then(|detail| detail.lines().next()) {
            lines.push([plain(""), plain(""), plain(""), styled(detail.to_owned(), Style::Dim)]);
        }
    }
    table::print(["TASK", "STATE", "AGE", "TITLE"], lines)
}

fn gate(row: &RunRow) -> Option<String> {
    if row.dropped {
        return Some("no longer on the base".to_owned());
    }
    row.gate.as_ref().map(|gate| if row.undone { format!("{gate}, then undone") } else { gate.clone() })
}

/// Returns the columns that scripts read.
fn cells(row: &RunRow) -> [table::Cell<'_>; 8] {
    let note = row.note.as_deref().and_then(|note| note.lines().next()).unwrap_or(&row.title);
    [
        plain(&row.task_id),
        match (row.lane, row.phase) {
            (Lane::Work, Some(phase)) => plain(phase.word()),
            (Lane::Work, None) => plain("-"),
            (Lane::Chore, _) => plain("(chore)"),
        },
        plain(row.state.word()),
        plain(row.liveness.word()),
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

fn print_in_full(board: &Board, row: &RunRow) -> Result<()> {
    let is_piped = !console::is_terminal();
    if !is_piped && row.lane == Lane::Chore {
        return Ok(());
    }
    let state = board.state(&row.task_id).filter(|_| !is_piped).map_or(row.state.word(), State::word);
    let usage = |it: TokenUsage| format!("{it} ({} in, {} cached, {} out)", it.input, it.cached, it.output);
    let fields = [
        ("task", Some(format!("{}: {}", row.task_id, row.title))),
        ("phase", row.phase.filter(|_| is_piped).map(|phase| phase.to_string())),
        (
            "run",
            Some(if is_piped {
                format!("{} ({} lane, {})", row.run, row.lane, row.bucket)
            } else {
                row.run.to_string()
            }),
        ),
        ("mode", row.mode.map(|mode| mode.to_string())),
        ("state", Some(format!("{state}, for {}", clock::age(row.since)))),
        ("liveness", is_piped.then(|| row.liveness.to_string())),
        ("attempt", Some(row.attempt.to_string())),
        ("agent", row.agent.clone()),
        ("tokens", row.tokens.map(usage)),
        ("gate", gate(row).filter(|_| is_piped || row.undone || row.dropped)),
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
