//! `crank forecast`: names the unfinished runs that will conflict.

use anyhow::Result;

use super::Format;
use super::table::{self, plain};
use crate::error::failure;
use crate::project::Project;
use crate::report::forecast;
use crate::sys::{console, text};

pub fn run(project: &Project, format: Format) -> Result<()> {
    let forecast = forecast::forecast(project)?;
    if format.json {
        console::print_json(&forecast.conflicts)?;
    } else {
        // Print a row for each file, since a list would be truncated at the terminal's edge.
        let rows = forecast.conflicts.iter().flat_map(|conflict| {
            let [one, other] = &conflict.tasks;
            conflict.files.iter().map(move |file| [plain(one), plain(other), plain(file)])
        });
        table::print(["TASK", "WITH", "FILE"], rows.collect())?;
        let conflicts = match forecast.conflicts.len() {
            0 => "no conflict".to_owned(),
            pairs => text::pluralize(pairs, "conflicting pair"),
        };
        let runs = text::pluralize(forecast.changes.len(), "unfinished run");
        console::say(&format!("{conflicts} among {runs}"));
    }
    for change in forecast.changes.iter().filter(|change| !change.against_base.is_empty()) {
        let files = text::abbreviate_list(&change.against_base);
        console::say(&format!("{} conflicts with `{}` itself, in {files}", change.task_id, change.base));
    }
    if forecast.errors.is_empty() {
        return Ok(());
    }
    let unseen = forecast.errors.join("\nand ");
    Err(failure(format!("the forecast skipped {unseen}"), "fix that and try again"))
}
