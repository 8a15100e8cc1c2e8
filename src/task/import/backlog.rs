//! Imports Backlog.md's `backlog/tasks/task-12 - Title.md`, and its drafts, completed and archived tasks.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::source::{self, Dialect, SourceFile};
use super::{imported::ImportedTask, report::Note};
use crate::task::{Problem, Status};

const DIALECT: Dialect = Dialect {
    created: &["created_date", "created"],
    labels: "labels",
    depends_on: "dependencies",
    statuses: &[
        ("to do", Status::Open),
        ("done", Status::Closed),
        ("completed", Status::Closed),
        ("wont do", Status::Cancelled),
        ("skipped", Status::Cancelled),
        ("canceled", Status::Cancelled),
    ],
    priorities: &[("critical", 5), ("high", 4), ("medium", 3), ("low", 2)],
};

/// Splits `back-4.10` and `back-4.10 - Title` into `back` and `4.10`.
fn prefix_and_number(text: &str) -> Option<(&str, &str)> {
    let (prefix, rest) = text.split_once('-')?;
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
    let is_whole = !rest[end..].starts_with(char::is_alphabetic);
    let number = rest[..end].trim_end_matches('.');
    (is_whole && !number.is_empty()).then_some((prefix, number))
}

fn holds_no_tasks(file: &SourceFile) -> bool {
    let top = file.dirs.iter().find(|name| *name != "archive");
    top.is_some_and(|name| ["docs", "decisions", "milestones"].contains(&name.as_str()))
}

/// Tells tasks from the notes among them: a task has a task's name, or has frontmatter.
fn is_task(file: &SourceFile) -> bool {
    let has_frontmatter =
        || source::document(&file.path).is_ok_and(|it| it.text.trim_start().starts_with("---"));
    let is_numbered =
        prefix_and_number(&file.stem).is_some_and(|(prefix, _)| prefix.chars().all(char::is_alphabetic));
    is_numbered || file.stem.to_lowercase().starts_with("task-") || has_frontmatter()
}

pub fn read(dir: &Path, skipped: &mut Vec<Note>) -> Result<Vec<ImportedTask>> {
    let mut tasks = Vec::new();
    let mut archived = Vec::new();
    let files = source::files(dir, &["backlog", ".backlog"], usize::MAX, skipped)?;
    for file in files.iter().filter(|file| !holds_no_tasks(file) && is_task(file)) {
        let read = file.read(skipped, |front| {
            let from_name =
                prefix_and_number(&file.stem).map(|(prefix, number)| format!("{prefix}-{number}"));
            let id = front.text("id")?.or(from_name);
            DIALECT.read(&id.ok_or_else(|| Problem::whole_file("it has no id"))?, file, front)
        });
        let Some(mut imported) = read else { continue };
        imported.task.status = match imported.task.status {
            status if imported.is_over() => status,
            // In Backlog.md, archiving a task deletes it.
            _ if file.is_in("archive") => Status::Cancelled,
            _ if file.is_in("drafts") => Status::Draft,
            status => status,
        };
        if file.is_in("archive") { archived.push(imported) } else { tasks.push(imported) }
    }
    // Backlog.md reuses the ids of archived tasks.
    let live: HashSet<String> = tasks.iter().map(|task| task.id.clone()).collect();
    for old in archived {
        if live.contains(&old.id) {
            let cause = format!("it is archived, and a newer task has the id {}", old.id);
            skipped.push(Note::new(&old.path, cause));
        } else {
            tasks.push(old);
        }
    }
    fix_dependency_prefixes(&mut tasks);
    Ok(tasks)
}

/// Rewrites `task-3` or `3` as `back-3`. Dependencies keep the old prefix when a project changes it.
fn fix_dependency_prefixes(tasks: &mut [ImportedTask]) {
    let ids: HashSet<String> = tasks.iter().map(|task| task.id.clone()).collect();
    let unpadded = |number: &str| {
        number.split('.').map(|part| part.trim_start_matches('0')).collect::<Vec<_>>().join(".")
    };
    let number_of = |id: &str| match prefix_and_number(id) {
        Some(("draft", _)) => None,
        Some((prefix, number)) => (prefix.len() + 1 + number.len() == id.len()).then(|| unpadded(number)),
        None => Some(unpadded(id)),
    };
    let mut by_number = HashMap::<String, Vec<&String>>::new();
    for (number, id) in ids.iter().filter_map(|id| Some((number_of(id)?, id))) {
        by_number.entry(number).or_default().push(id);
    }
    for dependency in tasks.iter_mut().flat_map(|imported| &mut imported.task.depends_on) {
        let same_number = number_of(dependency).and_then(|number| by_number.get(&number));
        if !ids.contains(dependency)
            && let Some([only]) = same_number.map(Vec::as_slice)
        {
            dependency.clone_from(only);
        }
    }
}
