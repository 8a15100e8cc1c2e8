//! `crank task import`: imports another tool's tasks.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Format;
use crate::error::Exit;
use crate::project::Project;
use crate::sys::{console, text};
use crate::task::import::{self, Note};

#[derive(clap::Args, Debug)]
pub struct ImportArgs {
    /// Backlog.md, beans, ticket, a Markdown checklist, beads or task-master
    #[arg(long, value_name = "FORMAT")]
    from: import::Format,
    /// The tool's directory, or the checklist, issues.jsonl or tasks.json; crank does not change it
    path: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: ImportArgs) -> Result<()> {
    let report = project.tasks.import(args.from, &args.path)?;
    if args.format.json {
        console::print_json(&report)?;
    } else {
        for (label, notes) in [("note", &report.unmapped), ("skipped", &report.skipped)] {
            for Note { path, cause } in notes {
                console::say(&text::sanitize_line(&format!("{label}: {path}: {cause}")));
            }
        }
        console::print(&format!(
            "{} imported as supervised, {} already there, {} skipped",
            text::pluralize(report.imported.len(), "task"),
            report.existing.len(),
            report.skipped.len()
        ))?;
    }
    if report.imported.is_empty() && report.existing.is_empty() {
        return Err(Exit::Failure.quietly());
    }
    Ok(())
}
