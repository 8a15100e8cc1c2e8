//! Gives each item its id: that of the task which an earlier import made of it, or else a new one.

use std::collections::{BTreeMap, HashSet};

use super::plan::{Item, Plan};
use crate::sys::text;
use crate::task::{Folder, frontmatter::Frontmatter, parse};

/// An item's id comes from its plan and its text, so it is the same after lines are added, moved or ticked.
/// `repeat` tells equal lines of one plan apart.
fn id(plan: &str, title: &str, repeat: usize) -> String {
    hashed_id(plan, title, repeat, 8)
}

pub fn hashed_id(scope: &str, title: &str, repeat: usize, digits: usize) -> String {
    let hash = text::sha256_hex(format!("{scope}\n{title}\n{repeat}").as_bytes());
    format!("{}-{}", text::slug(title).to_lowercase().trim_end_matches('-'), &hash[..digits])
}

/// A task that an earlier import made of a line with the item's text.
#[derive(Clone)]
pub struct Known {
    pub id: String,
    /// Its headings, the outermost first. A task that names no plan has only the innermost.
    pub headings: Vec<String>,
}

impl Known {
    pub fn read(folder: &Folder, id: String) -> Option<Known> {
        folder.locate(&id)?;
        let text = folder.document(&id).map(|document| document.text).unwrap_or_default();
        let front = Frontmatter::of(&text).unwrap_or_default();
        let section = || front.text("section").ok().flatten().into_iter().collect();
        let headings = front.value("headings", parse::texts).ok().flatten().unwrap_or_else(section);
        Some(Known { id, headings })
    }

    pub fn is_in_place_of(&self, item: &Item) -> bool {
        let mut pairs = self.headings.iter().rev().zip(item.headings.iter().rev());
        self.headings.is_empty() == item.headings.is_empty() && pairs.all(|(old, new)| old == new)
    }
}

/// Returns the id of each item. `unnamed` holds this plan's tasks that do not name their plan, by title.
pub fn ids(folder: &Folder, path: &str, plan: &Plan, mut unnamed: BTreeMap<&str, Vec<Known>>) -> Vec<String> {
    let mut by_title = BTreeMap::<&str, Vec<usize>>::new();
    for (at, item) in plan.items.iter().enumerate() {
        by_title.entry(item.title).or_default().push(at);
    }
    let mut known = BTreeMap::new();
    for (&title, items) in &by_title {
        let tasks = (0..).map(|repeat| (repeat, Known::read(folder, id(path, title, repeat))));
        let tasks = tasks.take_while(|(repeat, task)| *repeat < items.len() || task.is_some());
        known.insert(title, tasks.filter_map(|(_, task)| task).collect::<Vec<_>>());
    }
    forget_other_plans(plan, &mut known);
    let mut ids = vec![String::new(); plan.items.len()];
    for (title, mut items) in by_title {
        let mut tasks = unnamed.remove(title).unwrap_or_default();
        tasks.extend(known.remove(title).unwrap_or_default());
        // Equal lines are told apart by their headings first, so that a new one does not take an old one's task.
        items.retain(|&at| {
            let found = tasks.iter().position(|task| task.is_in_place_of(&plan.items[at]));
            found.map(|found| ids[at] = tasks.remove(found).id).is_none()
        });
        let unused = (0..).map(|repeat| id(path, title, repeat)).filter(|id| folder.locate(id).is_none());
        for (at, id) in items.into_iter().zip(tasks.into_iter().map(|task| task.id).chain(unused)) {
            ids[at] = id;
        }
    }
    ids
}

/// Drops the tasks of a plan that had this path before: its title is gone, and so are most of its lines.
fn forget_other_plans(plan: &Plan, known: &mut BTreeMap<&str, Vec<Known>>) {
    let mut shared = BTreeMap::<String, usize>::new();
    for title in known.values().flatten().filter_map(|task| task.headings.first()) {
        *shared.entry(title.clone()).or_default() += 1;
    }
    let has_one_title =
        plan.items.iter().map(|item| item.headings.first()).collect::<HashSet<_>>().len() == 1;
    shared.retain(|title, count| has_one_title && !plan.has_heading(title) && 2 * *count <= plan.items.len());
    for tasks in known.values_mut() {
        tasks.retain(|task| task.headings.first().is_none_or(|title| !shared.contains_key(title)));
    }
}
