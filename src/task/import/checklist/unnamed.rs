//! Finds a plan's tasks among those that name no plan, as the first release wrote them.
//!
//! Such a task's id comes from the file's name and not its path, so equal lines of two `tasks.md` have one
//! id. The task belongs to the file that fits it best.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::identity::{Known, hashed_id};
use super::plan::Plan;
use crate::task::Folder;
use crate::task::import::{report::Note, single_file, source};

const SEARCH_DEPTH: usize = 8;
const NOT_SEARCHED: [&str; 3] = [".git", "node_modules", "target"];

/// How well a plan fits a task. The fields are compared in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_its_heading: bool,
    /// How many of the plan's items were imported together with the task.
    companions: usize,
}

struct Match {
    item: usize,
    task: Known,
    fit: Fit,
}

fn matches(folder: &Folder, name: &str, plan: &Plan) -> Vec<Match> {
    let mut repeats = HashMap::<&str, usize>::new();
    let mut found = Vec::new();
    let mut imports = HashMap::<Option<i64>, usize>::new();
    for (at, item) in plan.items.iter().enumerate() {
        let repeat = repeats.entry(item.title).and_modify(|count| *count += 1).or_default();
        if let Some(task) = Known::read(folder, hashed_id(name, item.title, *repeat, 6)) {
            // One import dated its items a millisecond apart, so this is when it began.
            let start =
                folder.task(&task.id).ok().and_then(|task| task.created).map(|time| time.0 - at as i64);
            *imports.entry(start).or_default() += 1;
            found.push((at, task, start));
        }
    }
    let with_fit = |(item, task, start): (usize, Known, Option<i64>)| {
        let fit =
            Fit { has_its_heading: task.is_in_place_of(&plan.items[item]), companions: imports[&start] };
        Match { item, task, fit }
    };
    found.into_iter().map(with_fit).collect()
}

/// Lists the checkout's files that have this name, less those of other checkouts inside it.
fn namesakes(folder: &Folder, name: &str) -> impl Iterator<Item = PathBuf> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let is_ours = || !entry.file_type().is_dir() || !entry.path().join(".git").exists();
        entry.depth() == 0 || (NOT_SEARCHED.iter().all(|name| entry.file_name() != *name) && is_ours())
    };
    let walk = walkdir::WalkDir::new(single_file::checkout(folder)).max_depth(SEARCH_DEPTH);
    let entries = walk.sort_by_file_name().into_iter().filter_entry(is_searched).flatten();
    entries.filter(move |entry| entry.file_name() == name).map(walkdir::DirEntry::into_path)
}

/// Returns the plan's tasks by title. One that another file fits just as well counts, and gets a note.
pub fn tasks_of<'a>(
    folder: &Folder,
    path: &Path,
    plan: &Plan<'a>,
    notes: &mut Vec<Note>,
) -> BTreeMap<&'a str, Vec<Known>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ours = matches(folder, &name, plan);
    let mut tasks = BTreeMap::<&str, Vec<Known>>::new();
    // The file that a task came from may be gone. One shared line under a foreign heading is no evidence.
    let is_foreign = |only: &Match| only.task.headings.iter().any(|heading| !plan.has_heading(heading));
    if ours.is_empty() || (ours.len() == 1 && plan.items.len() > 1 && is_foreign(&ours[0])) {
        return tasks;
    }
    let own_path = single_file::plan_path(folder, path);
    let mut rivals = HashMap::<String, (Fit, String)>::new();
    for other in namesakes(folder, &name) {
        let other_path = single_file::plan_path(folder, &other);
        let Some(document) = source::document(&other).ok().filter(|_| other_path != own_path) else {
            continue;
        };
        for Match { task, fit, .. } in matches(folder, &name, &Plan::of(&document.text)) {
            if rivals.get(&task.id).is_none_or(|(best, _)| *best < fit) {
                rivals.insert(task.id, (fit, other_path.clone()));
            }
        }
    }
    for Match { item, task, fit } in ours {
        let item = &plan.items[item];
        match rivals.get(&task.id) {
            Some((best, _)) if *best > fit => continue,
            Some((best, other)) if *best == fit => {
                let doubt =
                    format!("`{}` was matched to the task {}, but {other} matches too", item.title, task.id);
                notes.push(Note::new(path, format!("line {}: {doubt}", item.line)));
            }
            _ => {}
        }
        tasks.entry(item.title).or_default().push(task);
    }
    tasks
}
