//! `crank migrate`: rewrites the old `autopilot` key in the task files.

use anyhow::Result;

use super::Format;
use crate::error::{Exit, describe, failure};
use crate::project::Project;
use crate::sys::{console, text};

#[derive(clap::Args, Debug)]
pub struct MigrateArgs {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: MigrateArgs) -> Result<()> {
    let mut changed = Vec::new();
    let mut failed = 0;
    for file in project.tasks.list()?.invalid.iter().filter(|file| file.problem.cause.contains("autopilot")) {
        match migrate(&args, project, &file.id) {
            Ok(supervision) => {
                changed.push(serde_json::json!({ "id": file.id, "supervision": supervision }));
                if !args.format.json {
                    console::print(&format!("{}: supervision: {supervision}", file.id))?;
                }
            }
            Err(error) => {
                failed += 1;
                console::say(&format!("crank: {}", describe(&error)));
            }
        }
    }
    if args.format.json {
        console::print_json(&changed)?;
    }
    let verb = if args.dry_run { "would change" } else { "changed" };
    console::say(&format!("{} {verb}", text::pluralize(changed.len(), "file")));
    if failed == 0 { Ok(()) } else { Err(Exit::Failure.quietly()) }
}

fn migrate(args: &MigrateArgs, project: &Project, id: &str) -> Result<String> {
    let preview =
        project.tasks.document(id)?.migrate().map_err(|problem| project.tasks.invalid(id, &problem))?;
    let supervision =
        preview.ok_or_else(|| failure(format!("{id} has no `autopilot` line to rewrite"), ""))?;
    if !args.dry_run {
        project.tasks.edit(id, |document| document.migrate().map(drop))?;
    }
    Ok(supervision.to_string())
}
