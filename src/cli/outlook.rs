//! What lies ahead: `forecast`, `task graph` and `tmux --dry-run`.

use anyhow::Result;
use clap::Args;

use super::Format;
use super::table::{self, Cell, plain, styled};
use crate::error::failure;
use crate::project::Project;
use crate::queue::Board;
use crate::report::dry_run::{self, Step};
use crate::report::forecast;
use crate::report::graph::{self, Node, lanes, mermaid};
use crate::sys::console::{self, Style};
use crate::sys::text;
use crate::words::Supervision;
use crate::worker;

pub fn forecast(project: &Project, format: Format) -> Result<()> {
    let forecast = forecast::forecast(project)?;
    if format.json {
        console::print_json(&forecast.conflicts)?;
    } else {
        // A row for each file, since a list of them would be cut at the terminal's edge.
        let rows = forecast.conflicts.iter().flat_map(|conflict| {
            let [one, other] = &conflict.tasks;
            conflict.files.iter().map(move |file| [plain(one), plain(other), plain(file)])
        });
        table::print(["TASK", "WITH", "FILE"], rows.collect())?;
        let conflicts = match forecast.conflicts.len() {
            0 => "no conflict".to_owned(),
            pairs => text::pluralize(pairs, "conflicting pair"),
        };
        console::say(&format!(
            "{conflicts} among {}",
            text::pluralize(forecast.drafts.len(), "unfinished run")
        ));
    }
    for draft in forecast.drafts.iter().filter(|draft| !draft.against_base.is_empty()) {
        let files = text::abbreviate_list(&draft.against_base);
        console::say(&format!("{} conflicts with `{}` itself, in {files}", draft.task_id, draft.base));
    }
    if forecast.unseen.is_empty() {
        return Ok(());
    }
    Err(failure(
        format!("the forecast leaves out {}", forecast.unseen.join("\nand ")),
        "mend that, and try again",
    ))
}

#[derive(Args, Debug)]
pub struct Graph {
    /// Also the closed and cancelled tasks that nothing waits for
    #[arg(long)]
    all: bool,
    /// Print a Mermaid flowchart
    #[arg(long, conflicts_with = "json")]
    mermaid: bool,
    #[command(flatten)]
    format: Format,
}

fn caption<'a>(node: &Node) -> Cell<'a> {
    let after = match node.depends_on.is_empty() {
        true => String::new(),
        false => format!(" (after {})", text::abbreviate_list(&node.depends_on)),
    };
    match node.cycle.is_empty() {
        true => plain(format!("{}{after}", node.title)),
        false => {
            styled(format!("[cycle through {}] {}{after}", node.cycle.join(", "), node.title), Style::Bad)
        }
    }
}

impl Graph {
    pub fn run(self, project: &Project) -> Result<()> {
        let board = Board::load(project)?;
        let nodes = graph::of(&board, self.all);
        if self.format.json {
            return console::print_json(&nodes);
        } else if self.mermaid {
            return console::print(&mermaid::flowchart(&nodes));
        } else if nodes.is_empty() {
            console::say("no open tasks; `crank task create TITLE` adds one");
        }
        let (drawn, mut rows) = (lanes::draw(&nodes), Vec::new());
        for (node, row) in nodes.iter().zip(&drawn) {
            let phase = styled(node.phase_word(), node.phase.map_or(Style::Bad, table::phase_style));
            rows.push([plain(&row.lines), plain(node.id), phase, caption(node)]);
            rows.extend(row.below.as_ref().map(|lines| [plain(lines), plain(""), plain(""), plain("")]));
        }
        table::print(["", "ID", "PHASE", "TITLE"], rows)?;
        if drawn.iter().any(|row| row.is_cut) {
            console::say("the graph is too wide to draw every line; --mermaid and --json have them all");
        }
        Ok(())
    }
}

fn step_cells<'a>(step: &Step<'a>) -> [Cell<'a>; 6] {
    let doer = match (step.run, &step.agent, step.model) {
        (Some(command), ..) => format!("$ {}", text::truncate(command.trim(), 24)),
        (None, Some(agent), Some(model)) => format!("{agent} ({model})"),
        (None, agent, _) => agent.as_deref().unwrap_or("-").to_owned(),
    };
    let proviso = match step.after_review.is_empty() {
        true => String::new(),
        false => format!("[once you land {}] ", text::abbreviate_list(&step.after_review)),
    };
    [
        plain(step.round.to_string()),
        plain(step.task_id),
        plain(doer),
        step.check.map_or(styled("none", Style::Warn), |check| plain(text::truncate(check.trim(), 32))),
        plain(step.land.word()),
        plain(proviso + step.title),
    ]
}

pub fn dry_run(project: &Project, mode: Supervision, workers: usize, format: Format) -> Result<()> {
    let (config, board) = (project.config()?, Board::load(project)?);
    let plan = dry_run::plan(&board, &config, mode, workers)?;
    if format.json {
        console::print_json(&plan)?;
    } else {
        let header = ["ROUND", "TASK", "AGENT", "CHECK", "LAND", "TITLE"];
        table::print(header, plan.steps.iter().map(step_cells).collect())?;
        let left = plan
            .left
            .iter()
            .map(|left| text::sanitize_line(&format!("not {}: {}", left.task_id, left.reason)).into());
        let verb = if mode == Supervision::Supervised { "offer" } else { "run" };
        let (workers, tasks) =
            (text::pluralize(workers, &format!("{mode} worker")), text::pluralize(plan.steps.len(), "task"));
        let summary = format!("{workers} would {verb} {tasks}; nothing was started");
        console::say(&left.chain(plan.obstacles).chain([summary]).collect::<Vec<String>>().join("\n"));
    }
    // What would stop the real command stops this one too.
    worker::preflight(project, mode).map(drop)
}
