//! `crank task import`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::Format;
use crate::error::Exit;
use crate::project::Project;
use crate::sys::{console, text};
use crate::task::import::{self, Note};

#[derive(Args, Debug)]
pub struct Import {
    /// Backlog.md, beans, ticket, or a Markdown checklist
    #[arg(long, value_name = "FORMAT")]
    from: import::Format,
    /// The tool's folder, or the checklist's file; it is only read
    path: PathBuf,
    #[command(flatten)]
    format: Format,
}

impl Import {
    pub fn run(self, project: &Project) -> Result<()> {
        let report = project.tasks.import(self.from, &self.path)?;
        if self.format.json {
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
}
