//! Imports a checklist: each `- [ ]` or `- [x]` line is a task, and the indented text below is its body.

mod identity;
mod marks;
mod order;
mod plan;
mod stated;
#[cfg(test)]
mod tests;
mod unnamed;

use std::path::Path;

use anyhow::Result;

use self::plan::{Item, Plan};
use super::imported::{ImportedTask, PLAN, date_in_order};
use super::{report::Note, single_file, source};
use crate::task::{Folder, NewTask, Status, markdown};

pub fn read(folder: &Folder, path: &Path, notes: &mut Vec<Note>) -> Result<Vec<ImportedTask>> {
    let refuse = |cause: String, hint| single_file::refusal(&Note::new(path, cause), hint);
    let document = source::document(path)
        .map_err(|problem| refuse(problem.to_string(), "name a Markdown file with `- [ ]` lines"))?;
    let prose = markdown::scan(&document.text).filter(|line| line.is_prose);
    single_file::refuse_conflict(path, prose.map(|line| (line.index, line.text)))?;
    let plan = Plan::of(&document.text);
    let waits = order::dependencies(&plan)
        .ok_or_else(|| refuse("its order needs too many dependencies".to_owned(), "split the plan"))?;
    let plan_path = single_file::plan_path(folder, path);
    let ids = identity::ids(folder, &plan_path, &plan, unnamed::tasks_of(folder, path, &plan, notes));

    let mut tasks = Vec::new();
    for ((item, id), waits) in plan.items.iter().zip(&ids).zip(waits) {
        let task = NewTask {
            title: item.title.to_owned(),
            status: item.status(),
            depends_on: waits.items.iter().map(|&at| ids[at].clone()).collect(),
            body: body(&plan_path, &plan, item),
            ..NewTask::default()
        };
        let place = Some(format!("line {}", item.line));
        let mut imported =
            ImportedTask { id: id.clone(), path: path.to_owned(), place, task, ..Default::default() };
        imported.keep(PLAN, Some(&plan_path));
        imported.keep_list("headings", &item.headings);
        imported.keep("section", item.headings.last().copied());
        imported.keep("parent", item.parent.map(|at| ids[at].as_str()));
        if item.status() == Status::Draft {
            imported.hold(&format!("the mark `[{}]` is unknown", item.mark));
        }
        for number in waits.missing {
            imported.hold(&format!("it depends on {number}, which is not in the plan"));
        }
        tasks.push(imported);
    }
    date_in_order(&mut tasks);
    Ok(tasks)
}

/// Ends the item's text with where it stands, since an agent is given the body and not the keys.
fn body(plan_path: &str, plan: &Plan, item: &Item) -> String {
    let parents = std::iter::successors(item.parent, |&at| plan.items[at].parent);
    let mut trail: Vec<&str> = parents.map(|at| plan.items[at].title).collect();
    trail.extend(item.headings.iter().rev());
    trail.reverse();
    let under = if trail.is_empty() { ".".to_owned() } else { format!(", under: {}", trail.join(" > ")) };
    let gap = if item.body.is_empty() { "" } else { "\n" };
    format!("{}{gap}This task is one item of the plan `{plan_path}`{under}\n", item.body)
}
