//! A task of another tool in crank's terms, and the file that is written for it.

use std::path::PathBuf;

use super::report::Note;
use crate::sys::{clock::Time, encoding, text};
use crate::task::{Folder, NewTask, Status, Task, TaskList, frontmatter::Frontmatter, lint, parse, yaml};

/// The key that names the checklist or the `tasks.json` that a task came from.
pub const PLAN: &str = "plan";

#[derive(Debug, Default)]
pub struct ImportedTask {
    pub id: String,
    pub path: PathBuf,
    /// Where it is in a file that holds many tasks, such as `line 3`.
    pub place: Option<String>,
    pub task: NewTask,
    pub created: Option<Time>,
    /// The task that this one is a part of, in a tool where that decides what is ready.
    pub parent: Option<String>,
    /// Why it is in the source and yet is not work.
    pub excluded: Option<&'static str>,
    /// Keys that mean nothing to crank, each with its lines as they were.
    pub kept: Vec<String>,
    /// What could not be mapped, and what was done instead.
    pub unmapped: Vec<String>,
}

impl ImportedTask {
    pub fn is_over(&self) -> bool {
        self.task.status.is_over()
    }

    pub fn note(&self, cause: impl ToString) -> Note {
        let place = self.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        Note::new(&self.path, place + &cause.to_string())
    }

    /// Keeps a key, unless its value is blank.
    pub fn keep(&mut self, key: &str, value: Option<&str>) {
        let value = value.filter(|value| !value.trim().is_empty());
        self.kept.extend(value.map(|value| format!("{key}: {}", yaml::scalar(value))));
    }

    pub fn keep_list(&mut self, key: &str, values: &[impl AsRef<str>]) {
        if !values.is_empty() {
            self.kept.push(format!("{key}: {}", yaml::list(values)));
        }
    }

    pub fn depend_on(&mut self, id: String) {
        if !self.task.depends_on.contains(&id) {
            self.task.depends_on.push(id);
        }
    }

    /// Makes an unfinished task a draft, so that it does not start before a person has read `cause`.
    pub fn hold(&mut self, cause: &str) {
        if !self.is_over() {
            self.task.status = Status::Draft;
            self.unmapped.push(format!("{cause}, so it is a draft"));
        }
    }

    pub fn text(&self) -> String {
        // `depends_on` is always written, so that a kept `blocked_by` is not mistaken for a misspelling.
        let mut lines = self.task.fields(self.created);
        if self.task.depends_on.is_empty() {
            lines.push("depends_on: []".to_owned());
        }
        lines.extend(self.kept.iter().cloned());
        let head = format!("---\n{}\n---\n", lines.join("\n"));
        encoding::with_line_ends(&head, encoding::line_end(&self.task.body)) + &self.task.body
    }

    /// Returns a warning if the dependency can never close.
    pub fn stuck_on(&self, dependency: &str, list: &TaskList) -> Option<String> {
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
    pub fn rename_reserved_keys(&mut self) {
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
    let text = format!("---\n{other}\n{field}\n---\n");
    let is_linted = |front: Frontmatter| front.fields.iter().skip(1).any(|field| lint::is_known(field.key));
    // The linter does not know `accept`, `allow` and `agent`, so the parser is asked too.
    let is_inert = |task: Task| {
        task.accept.is_none() && task.agent_key.is_none() && task.allow.is_empty() && task.unread.is_empty()
    };
    !Frontmatter::of(&text).is_ok_and(is_linted) && parse("", text.as_bytes()).is_ok_and(is_inert)
}

/// Reads a key that an earlier import kept in the task `id`.
pub fn kept_value(folder: &Folder, id: &str, key: &str) -> Option<String> {
    Frontmatter::of(&folder.document(id).ok()?.text).ok()?.text(key).ok()?
}

/// Dates tasks a millisecond apart, so that those of equal priority run in the order of their source.
pub fn date_in_order(tasks: &mut [ImportedTask]) {
    for (imported, time) in tasks.iter_mut().zip(Time::now().0..) {
        imported.created = Some(Time(time));
    }
}
