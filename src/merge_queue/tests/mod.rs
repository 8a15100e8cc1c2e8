//! Here a tree is a set of letters, one for each change in it, and a task is named for its letter.

mod simulation;
mod turns;

use super::*;
use crate::sys::text::Fingerprint;

fn run_of(task: char) -> RunId {
    RunId::parse(&format!("{task}.1")).unwrap()
}

fn commit(tree: &str) -> Commit {
    Commit { id: format!("commit of {tree}"), tree: tree.to_owned() }
}

fn with(tree: &str, change: char) -> String {
    let mut letters: Vec<char> = tree.chars().chain([change]).collect();
    letters.sort_unstable();
    letters.into_iter().collect()
}

fn entry(task: char, has_accept: bool) -> Entry {
    let work = Work { start: commit(""), end: commit(&task.to_string()) };
    let accept = has_accept.then(|| Fingerprint::of(b"accept"));
    Entry::new(run_of(task), task.to_string(), work, Some(Fingerprint::of(b"check")), accept)
}

/// Makes every merge that is due. `conflicts` says whether a task conflicts with a tree.
fn merge_all(queue: &mut MergeQueue, conflicts: impl Fn(char, &str) -> bool) {
    while let Some((entry, onto)) = queue.next_merge() {
        let (entry, onto) = (entry.clone(), onto.to_owned());
        let task = entry.task_id.chars().next().unwrap();
        let tree = (!conflicts(task, &onto)).then(|| with(&onto, task));
        queue.record_merge(&entry, Merged { onto, tree });
    }
}
