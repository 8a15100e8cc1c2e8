//! `crank tmux --dry-run`: shows what the workers would run.

use anyhow::Result;

use super::table::{self, Cell, plain, styled};
use super::worker::ModeArgs;
use crate::project::Project;
use crate::queue::Board;
use crate::report::dry_run::{self, PlannedTask};
use crate::sys::console::{self, Style};
use crate::sys::text;
use crate::words::Supervision;
use crate::worker;

fn step_cells<'a>(step: &PlannedTask<'a>) -> [Cell<'a>; 6] {
    let runner = match (step.run, &step.agent, step.model) {
        (Some(command), ..) => format!("$ {}", text::truncate(command.trim(), 24)),
        (None, Some(agent), Some(model)) => format!("{agent} ({model})"),
        (None, agent, _) => agent.as_deref().unwrap_or("-").to_owned(),
    };
    let reviews = text::abbreviate_list(&step.after_review);
    let condition =
        if step.after_review.is_empty() { String::new() } else { format!("[after you land {reviews}] ") };
    [
        plain(step.round.to_string()),
        plain(step.task_id),
        plain(runner),
        step.check.map_or(styled("none", Style::Warn), |check| plain(text::truncate(check.trim(), 32))),
        plain(step.land.word()),
        plain(condition + step.title),
    ]
}

pub fn run(project: &Project, kind: &ModeArgs, workers: usize, json: bool) -> Result<()> {
    let (mode, runner) = (kind.mode, kind.runner.as_deref());
    let config = project.config()?.with_runner(runner)?;
    let board = Board::load(project)?;
    let plan = dry_run::plan(&board, &config, mode, workers)?;
    if json {
        console::print_json(&plan)?;
    } else {
        let header = ["ROUND", "TASK", "AGENT", "CHECK", "LAND", "TITLE"];
        table::print(header, plan.steps.iter().map(step_cells).collect())?;
        for left in &plan.left {
            console::say(&text::sanitize_line(&format!("skipped {}: {}", left.task_id, left.reason)));
        }
        for blocker in &plan.obstacles {
            console::say(blocker);
        }
        let verb = if mode == Supervision::Supervised { "offer" } else { "run" };
        let workers = text::pluralize(workers, &format!("{mode} worker"));
        let tasks = text::pluralize(plan.steps.len(), "task");
        console::say(&format!("{workers} would {verb} {tasks}; nothing was started"));
    }
    // Fail wherever the real command would.
    worker::preflight(project, mode, runner).map(drop)
}
