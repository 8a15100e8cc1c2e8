//! `crank task graph`: draws the dependencies between tasks.

use anyhow::Result;

use crate::cli::Format;
use crate::cli::table::{self, Cell, plain, styled};
use crate::project::Project;
use crate::queue::Board;
use crate::report::graph::{self, Node, lanes, mermaid};
use crate::sys::console::{self, Style};
use crate::sys::text;

#[derive(clap::Args, Debug)]
pub struct GraphArgs {
    /// Include closed and cancelled tasks that nothing depends on
    #[arg(long)]
    all: bool,
    /// Print a Mermaid flowchart
    #[arg(long, conflicts_with = "json")]
    mermaid: bool,
    #[command(flatten)]
    format: Format,
}

fn caption<'a>(node: &Node) -> Cell<'a> {
    let mut caption = node.title.to_string();
    if !node.depends_on.is_empty() {
        caption += &format!(" (after {})", text::abbreviate_list(&node.depends_on));
    }
    if node.cycle.is_empty() {
        return plain(caption);
    }
    styled(format!("[cycle through {}] {caption}", node.cycle.join(", ")), Style::Bad)
}

pub fn run(project: &Project, args: GraphArgs) -> Result<()> {
    let board = Board::load(project)?;
    let nodes = graph::of(&board, args.all);
    if args.format.json {
        return console::print_json(&nodes);
    } else if args.mermaid {
        return console::print(&mermaid::flowchart(&nodes));
    } else if nodes.is_empty() {
        console::say("there are no open tasks; run `crank add TITLE` to add one");
    }
    let drawn = lanes::draw(&nodes);
    let mut rows = Vec::new();
    for (node, row) in nodes.iter().zip(&drawn) {
        let missing = || styled(node.phase_word(), Style::Bad);
        let phase = node.phase.map_or_else(missing, |phase| table::state(&board, node.id, phase));
        rows.push([plain(&row.lines), plain(node.id), phase, caption(node)]);
        rows.extend(row.below.as_ref().map(|lines| [plain(lines), plain(""), plain(""), plain("")]));
    }
    table::print(["", "ID", "STATE", "TITLE"], rows)?;
    if drawn.iter().any(|row| row.is_cut) {
        console::say(
            "the graph is too wide to draw in full; use --mermaid or --json to see every dependency",
        );
    }
    Ok(())
}
