//! Imports the tasks of other tools. The source is only read, and no existing task is changed.

mod backlog;
mod beans;
mod checklist;
mod source;
#[cfg(test)]
mod tests;
mod ticket;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::{
    Folder, NewTask, Problem, Status, TaskList, frontmatter::Frontmatter, lint, markdown, names, parse,
};
use crate::error::failure;
use crate::sys::{clock::Time, encoding, files, text};
use crate::words;

words! {
    Format, "format" {
        Backlog = "backlog",
        Beans = "beans",
        Ticket = "ticket",
        Checklist = "checklist",
    }
}

/// A task of another tool, in crank's terms.
#[derive(Debug, Default)]
struct ImportedTask {
    id: String,
    path: PathBuf,
    task: NewTask,
    created: Option<Time>,
    /// Keys that mean nothing to crank, each with its lines as they were.
    kept: Vec<String>,
    /// What could not be mapped, and what was done instead.
    unmapped: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    pub path: String,
    pub cause: String,
}

impl Note {
    fn new(path: &Path, cause: impl ToString) -> Note {
        Note { path: path.display().to_string(), cause: cause.to_string() }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct ImportReport {
    pub imported: Vec<String>,
    /// Tasks that an earlier import wrote. They are left unchanged.
    pub existing: Vec<String>,
    /// Files that hold a task, and were not imported.
    pub skipped: Vec<Note>,
    /// How imported tasks differ from their sources.
    pub unmapped: Vec<Note>,
}

impl ImportedTask {
    fn is_over(&self) -> bool {
        matches!(self.task.status, Status::Closed | Status::Cancelled)
    }

    fn text(&self) -> String {
        // `depends_on` is always written, so that a kept `blocked_by` is not mistaken for a misspelling.
        let mut lines = self.task.fields(self.created);
        if self.task.depends_on.is_empty() {
            lines.push("depends_on: []".to_owned());
        }
        lines.extend(self.kept.iter().cloned());
        let head = format!("---\n{}\n---\n", lines.join("\n"));
        encoding::with_line_ends(&head, encoding::line_end(&self.task.body)) + &self.task.body
    }

    /// A skipped dependency's id may belong to an unrelated task here, whose closing would start this one.
    fn draft_if_dependency_skipped(&mut self, skipped: &HashSet<String>) {
        if self.is_over() {
            return;
        }
        for id in self.task.depends_on.iter().filter(|id| skipped.contains(*id)) {
            self.task.status = Status::Draft;
            self.unmapped.push(format!("its dependency {id} was skipped, so it is a draft"));
        }
    }

    /// Returns a warning if the dependency can never close.
    fn stuck_on(&self, dependency: &str, list: &TaskList) -> Option<String> {
        let is_over = self.is_over();
        let state = match list.task(dependency) {
            None => "is missing",
            Some(task) if task.status == Status::Cancelled && !is_over => "is cancelled",
            Some(_) => return None,
        };
        let fix = format!("crank task dep rm {} {}", text::quoted(&self.id), text::quoted(dependency));
        let hint = if is_over { String::new() } else { format!("; it waits until `{fix}`") };
        Some(format!("its dependency {dependency} {state}{hint}"))
    }

    /// Renames the kept keys that crank would obey or reject. An imported `run` must never be executed.
    fn rename_reserved_keys(&mut self) {
        for lines in &mut self.kept {
            let key = lines.split(':').next().unwrap_or_default();
            if !is_unknown(lines, "depends_on: []") {
                self.unmapped.push(format!("`{key}` is kept as `imported_{key}`"));
                lines.insert_str(0, "imported_");
            } else if !is_unknown(lines, "labels: []") {
                self.unmapped.push(format!("`{key}` is kept, but does not block: that tool has no such key"));
            }
        }
    }
}

/// Returns whether crank ignores `field` in a frontmatter that also has the field `other`.
fn is_unknown(field: &str, other: &str) -> bool {
    Frontmatter::of(&format!("---\n{other}\n{field}\n---\n")).is_ok_and(|Frontmatter { fields, .. }| {
        !fields[1..].iter().any(|field| lint::is_known(field.key)) && lint::near_misses(&fields).is_ok()
    })
}

/// Skips the tasks whose id is not a valid file name, or is used by several files.
fn with_usable_ids(tasks: Vec<ImportedTask>, skipped: &mut Vec<Note>) -> Vec<ImportedTask> {
    let mut counts = HashMap::<String, usize>::new();
    for task in &tasks {
        *counts.entry(task.id.clone()).or_default() += 1;
    }
    let mut usable = Vec::new();
    for task in tasks {
        let id = &task.id;
        if !names::is_id(id) || names::unprintable(id).is_some() || id.len() > 200 {
            let cause = format!("the id `{}` cannot name a task file", text::truncate(id, 60));
            skipped.push(Note::new(&task.path, cause));
        } else if let count @ 2.. = counts[id] {
            skipped.push(Note::new(&task.path, format!("{count} files have the id {id}; give each its own")));
        } else {
            usable.push(task);
        }
    }
    usable
}

impl Folder {
    pub fn import(&self, format: Format, source: &Path) -> Result<ImportReport> {
        let mut report = ImportReport::default();
        let found = match format {
            Format::Backlog => backlog::read(source, &mut report.skipped),
            Format::Beans => beans::read(source, &mut report.skipped),
            Format::Ticket => ticket::read(source, &mut report.skipped),
            Format::Checklist => checklist::read(source),
        }?;
        if found.is_empty() && report.skipped.is_empty() {
            let message = format!("{} holds no {format} tasks", source.display());
            return Err(failure(message, "check the path, and the word after --from"));
        }
        let mut left_out: HashSet<String> = found.iter().map(|imported| imported.id.clone()).collect();
        let mut new = Vec::new();
        for mut imported in with_usable_ids(found, &mut report.skipped) {
            imported.rename_reserved_keys();
            match self.is_new(format, &imported) {
                Ok(is_new) => {
                    left_out.remove(&imported.id);
                    if is_new { new.push(imported) } else { report.existing.push(imported.id) }
                }
                Err(problem) => report.skipped.push(Note::new(&imported.path, problem.cause)),
            }
        }
        let mut written = Vec::new();
        for mut imported in new {
            imported.draft_if_dependency_skipped(&left_out);
            if files::create_document(&self.path(&imported.id), imported.text().as_bytes())? {
                written.push(imported);
            } else {
                report.skipped.push(Note::new(&imported.path, id_conflict(&imported.id).cause));
            }
        }
        let list = self.list()?;
        for imported in written {
            let stuck = imported.task.depends_on.iter().filter_map(|id| imported.stuck_on(id, &list));
            let causes = imported.unmapped.iter().cloned().chain(stuck);
            report.unmapped.extend(causes.map(|cause| Note::new(&imported.path, cause)));
            report.imported.push(imported.id);
        }
        Ok(report)
    }

    /// Returns `false` if an earlier import wrote the task, and fails if another task has its id.
    fn is_new(&self, format: Format, imported: &ImportedTask) -> Result<bool, Problem> {
        let id = &imported.id;
        let new = parse(id, imported.text().as_bytes())?;
        if self.locate(id).is_none() {
            return Ok(true);
        }
        let has_its_body = || {
            let body = &imported.task.body;
            has_content(body) && self.document(id).is_ok_and(|old| old.body().trim().starts_with(body.trim()))
        };
        // A checklist's ids come from its text. Other tools number their tasks, so two projects use the
        // same ids, often on the same day.
        let is_the_same = format == Format::Checklist
            || self.task(id).is_ok_and(|old| match old.created.zip(new.created) {
                Some((one, other)) => one == other && (old.title == new.title || has_its_body()),
                None => old.title == new.title,
            });
        if is_the_same { Ok(false) } else { Err(id_conflict(id)) }
    }
}

fn id_conflict(id: &str) -> Problem {
    Problem::whole_file(format!("another task has the id {id}; rename one of them"))
}

/// Returns whether a body has more than a template's comments and section headings.
fn has_content(body: &str) -> bool {
    let is_section = |line| markdown::heading(line).is_some_and(|(level, _)| level > 1);
    markdown::scan(body).any(|line| line.is_prose && !line.text.trim().is_empty() && !is_section(line.text))
}
