//! Imports task-master's `.taskmaster/tasks/tasks.json`. Each task and each subtask becomes a task.

mod schema;

use std::{collections::HashMap, path::Path};

use anyhow::Result;

use self::schema::{DEFAULT_TAG, Tag, Task, Text};
use super::imported::{ImportedTask, PLAN, date_in_order};
use super::single_file;
use crate::task::{Folder, NewTask, Status};

const EXPECTED: &str = r#"task-master writes {"tasks": […]}, or {"master": {"tasks": […]}}"#;

pub fn read(folder: &Folder, path: &Path) -> Result<Vec<ImportedTask>> {
    let text = single_file::read_json(path, ".taskmaster/tasks/tasks.json")?;
    let tags =
        schema::tags(&text).map_err(|error| single_file::json_error(path, error.line(), &error, EXPECTED))?;
    let mut tasks = Vec::new();
    for tag in &tags {
        for task in &tag.tasks {
            add(tag, task, task.id.to_string(), None, &mut tasks);
        }
    }
    let plan = single_file::plan_path(folder, path);
    for imported in &mut tasks {
        imported.path = path.to_owned();
        imported.keep(PLAN, Some(&plan));
    }
    date_in_order(&mut tasks);
    Ok(tasks)
}

/// The task that a subtask belongs to.
#[derive(Clone, Copy)]
struct Parent<'a> {
    number: &'a str,
    task: &'a Task,
    /// Its position among the imported tasks.
    at: usize,
}

/// Every tag numbers its tasks from 1, so the tag is a part of the id.
fn task_id(tag: &Tag, number: &str) -> String {
    match tag.name.as_str() {
        DEFAULT_TAG => format!("tm-{number}"),
        name => format!("tm-{}-{number}", name.to_lowercase().replace(['/', ' '], "-")),
    }
}

/// Returns the full number of a subtask, which most files give as `2` and some as `3.2`.
fn full_number(parent: Parent, number: &str) -> String {
    if number.starts_with(&format!("{}.", parent.number)) {
        number.to_owned()
    } else {
        format!("{}.{number}", parent.number)
    }
}

/// Returns the full number of what `task` depends on. In a subtask, a plain number means a sibling, or
/// a task of the tag if there is no such sibling.
fn resolve(tag: &Tag, task: &Task, parent: Option<Parent>, number: String) -> String {
    let Some(parent) = parent.filter(|_| !number.contains('.')) else { return number };
    let as_sibling = full_number(parent, &number);
    let mut siblings = parent.task.subtasks.iter().flatten().filter(|other| !std::ptr::eq(*other, task));
    let is_sibling = siblings.any(|other| full_number(parent, &other.id.to_string()) == as_sibling);
    if !is_sibling && tag.tasks.iter().any(|other| other.id.to_string() == number) {
        number
    } else {
        as_sibling
    }
}

fn add(tag: &Tag, task: &Task, number: String, parent: Option<Parent>, tasks: &mut Vec<ImportedTask>) {
    let id = task_id(tag, &number);
    let whole = parent.map(|parent| &tasks[parent.at]);
    let new = NewTask {
        title: if task.title.trim().is_empty() { id.clone() } else { task.title.clone() },
        priority: whole.map(|whole| whole.task.priority).unwrap_or_default(),
        labels: task.tags.iter().flatten().filter(|label| !label.trim().is_empty()).cloned().collect(),
        body: body(task, whole),
        ..NewTask::default()
    };
    let place = Some(format!("task {number} of the tag {}", tag.name));
    let parent_id = whole.map(|whole| whole.id.clone());
    let mut imported = ImportedTask { id, place, task: new, parent: parent_id.clone(), ..Default::default() };
    imported.keep("assignee", task.assignee.as_deref());
    imported.keep("parent", parent_id.as_deref());
    for dependency in task.dependencies.iter().flatten() {
        imported.depend_on(task_id(tag, &resolve(tag, task, parent, dependency.to_string())));
    }
    if let Some(word) = task.priority.as_deref().map(str::trim).filter(|word| !word.is_empty()) {
        // task-master has only words. A number might count in either direction.
        match word.parse().ok().filter(|_| word.starts_with(char::is_alphabetic)) {
            Some(priority) => imported.task.priority = priority,
            None => {
                let instead = imported.task.priority;
                imported.unmapped.push(format!("the priority `{word}` is unknown, so it is {instead}"));
            }
        }
    }
    set_status(&mut imported, task.status.as_deref().unwrap_or_default(), whole);
    let at = tasks.len();
    tasks.push(imported);
    add_subtasks(tag, Parent { number: &number, task, at }, tasks);
}

/// task-master has been known to give several subtasks one number, which then means the first of them.
fn add_subtasks(tag: &Tag, parent: Parent, tasks: &mut Vec<ImportedTask>) {
    let mut counts = HashMap::<String, usize>::new();
    for subtask in parent.task.subtasks.iter().flatten() {
        let number = full_number(parent, &subtask.id.to_string());
        let count = *counts.entry(number.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count == 1 {
            add(tag, subtask, number, Some(parent), tasks);
        } else {
            let at = tasks.len();
            add(tag, subtask, format!("{number}-{count}"), Some(parent), tasks);
            tasks[at].unmapped.push(format!("an earlier subtask is {number} too, so this one is renumbered"));
        }
    }
}

fn set_status(imported: &mut ImportedTask, word: &str, whole: Option<&ImportedTask>) {
    match word.trim().to_lowercase().replace('_', "-").as_str() {
        "" | "pending" => {}
        "in-progress" | "review" => imported.task.status = Status::InProgress,
        "done" | "completed" => imported.task.status = Status::Closed,
        "cancelled" => imported.task.status = Status::Cancelled,
        "deferred" => imported.task.status = Status::Draft,
        "blocked" => imported.hold("it is marked as blocked"),
        _ => imported.hold(&format!("the status `{word}` is unknown")),
    }
    // task-master never offers the subtasks of a finished task.
    if let Some(whole) = whole.filter(|whole| whole.is_over()) {
        imported.hold(&format!("it is unfinished, and its task {} is {}", whole.id, whole.task.status));
    }
}

fn body(task: &Task, whole: Option<&ImportedTask>) -> String {
    let markdown = |text: &Option<Text>| text.as_ref().map(Text::markdown);
    let context = whole.map(|whole| format!("This is a part of the task {}: {}", whole.id, whole.task.title));
    single_file::body(&[
        ("", task.description.as_deref()),
        ("Details", markdown(&task.details).as_deref()),
        ("Acceptance criteria", markdown(&task.acceptance_criteria).as_deref()),
        ("Test strategy", markdown(&task.test_strategy).as_deref()),
        ("", context.as_deref()),
    ])
}
