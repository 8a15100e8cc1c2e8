//! Imports the tasks of other tools. The source is only read, and no existing task is changed.

mod admit;
mod backlog;
mod beads;
mod beans;
mod checklist;
mod format;
mod imported;
mod relations;
mod report;
mod single_file;
mod source;
mod taskmaster;
#[cfg(test)]
mod tests;
mod ticket;
mod write;

use std::path::Path;

use anyhow::Result;

pub use self::{
    format::Format,
    report::{ImportReport, Note},
};
use super::Folder;
use crate::error::failure;

impl Folder {
    pub fn import(&self, format: Format, source: &Path) -> Result<ImportReport> {
        // Two imports at once would both find a task new.
        let lock = self.lock()?;
        let mut report = ImportReport::default();
        let mut found = match format {
            Format::Backlog => backlog::read(source, &mut report.skipped),
            Format::Beans => beans::read(source, &mut report.skipped),
            Format::Ticket => ticket::read(source, &mut report.skipped),
            Format::Checklist => checklist::read(self, source, &mut report.unmapped),
            Format::Beads => beads::read(source),
            Format::Taskmaster => taskmaster::read(self, source),
        }?;
        if found.is_empty() && report.skipped.is_empty() {
            let message = format!("{} contains no {format} tasks", source.display());
            return Err(failure(message, "check the path and the format after --from"));
        }
        relations::link_parents(&mut found);
        relations::note_cycles(&mut found);
        let new = admit::new_tasks(self, format, found, &mut report)?;
        write::all_or_none(self, &lock, &new)?;
        let list = self.list()?;
        for imported in new {
            let stuck = imported.task.depends_on.iter().filter_map(|id| imported.stuck_on(id, &list));
            let causes = imported.unmapped.iter().cloned().chain(stuck);
            report.unmapped.extend(causes.map(|cause| imported.note(cause)));
            report.imported.push(imported.id);
        }
        Ok(report)
    }
}
