//! Decides which of the source's tasks are new, which are there already, and which cannot be imported.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::imported::{ImportedTask, PLAN, kept_value};
use super::{format::Format, report::ImportReport, single_file};
use crate::sys::text;
use crate::task::{Folder, Task, block_style, frontmatter::Frontmatter, markdown, names, parse};

const MAX_ID_BYTES: usize = 200;

/// Returns the tasks to write, and adds the others to `report`.
pub fn new_tasks(
    folder: &Folder,
    format: Format,
    found: Vec<ImportedTask>,
    report: &mut ImportReport,
) -> Result<Vec<ImportedTask>> {
    let mut counts = HashMap::<String, usize>::new();
    for imported in &found {
        *counts.entry(imported.id.clone()).or_default() += 1;
    }
    let mut new = Vec::new();
    let mut skipped = HashSet::new();
    for mut imported in found {
        imported.rename_reserved_keys();
        let id = &imported.id;
        let cause = match (imported.excluded, validate(&imported, counts[id])) {
            (Some(cause), _) => cause.to_owned(),
            (None, Err(cause)) if format.is_single_file() => {
                return Err(single_file::refusal(&imported.note(cause), "fix the file, and import it again"));
            }
            (None, Err(cause)) => cause,
            (None, Ok(_)) if folder.locate(id).is_none() => {
                new.push(imported);
                continue;
            }
            (None, Ok(task)) if is_imported_already(folder, format, &imported, &task) => {
                report.existing.push(imported.id);
                continue;
            }
            (None, Ok(_)) => format!("another task has the id {id}; rename one of them"),
        };
        report.skipped.push(imported.note(cause));
        skipped.insert(imported.id);
    }
    // The id of a task that did not come with this source may belong to an unrelated task here.
    for imported in new.iter_mut().filter(|imported| !imported.is_over()) {
        for id in imported.task.depends_on.clone() {
            if skipped.contains(&id) {
                imported.hold(&format!("its dependency {id} was skipped"));
            } else if !counts.contains_key(&id) && folder.locate(&id).is_some() {
                imported
                    .hold(&format!("its dependency {id} is not in the source, and may be another task here"));
            }
        }
    }
    Ok(new)
}

/// Returns the task as crank will read it. `count` is how many tasks of the source have its id.
fn validate(imported: &ImportedTask, count: usize) -> Result<Task, String> {
    let id = &imported.id;
    if !names::is_id(id) || names::unprintable(id).is_some() || id.len() > MAX_ID_BYTES {
        return Err(format!("the id `{}` cannot be used as a file name", text::truncate(id, 60)));
    }
    if count > 1 {
        let holders = if imported.place.is_some() { "tasks" } else { "files" };
        return Err(format!("{count} {holders} have the id {id}; give each its own"));
    }
    let text = imported.text();
    // An alias or a merge key could turn a kept key into `run`.
    if block_style::rewrite(&text) != Ok(None) {
        return Err("it uses YAML anchors or tags, which are not imported; write the values out".to_owned());
    }
    parse(id, text.as_bytes()).map_err(|problem| problem.cause)
}

/// Returns whether the existing task with this id is this one. Most tools number their tasks, so two
/// projects use the same ids, often on the same day.
fn is_imported_already(folder: &Folder, format: Format, imported: &ImportedTask, new: &Task) -> bool {
    let id = &imported.id;
    let old = folder.task(id).ok();
    let has_its_title = old.as_ref().is_some_and(|old| old.title == new.title);
    let has_its_body = || {
        let body = &imported.task.body;
        has_content(body) && folder.document(id).is_ok_and(|old| old.body().trim().starts_with(body.trim()))
    };
    match format {
        // Its reader has matched the items with the existing tasks.
        Format::Checklist => true,
        // Its tasks have no dates, so their file stands in for one.
        Format::Taskmaster => {
            let plan = Frontmatter::of(&imported.text()).and_then(|front| front.text(PLAN)).ok().flatten();
            if kept_value(folder, id, PLAN) == plan {
                has_its_title || has_its_body()
            } else {
                has_its_title && has_its_body()
            }
        }
        Format::Backlog | Format::Beans | Format::Ticket | Format::Beads => {
            match old.and_then(|old| old.created).zip(new.created) {
                Some((one, other)) => one == other && (has_its_title || has_its_body()),
                None => has_its_title,
            }
        }
    }
}

/// Returns whether a body has more than a template's comments and section headings.
fn has_content(body: &str) -> bool {
    let is_section = |line| markdown::heading(line).is_some_and(|(level, _)| level > 1);
    markdown::scan(body).any(|line| line.is_prose && !line.text.trim().is_empty() && !is_section(line.text))
}
