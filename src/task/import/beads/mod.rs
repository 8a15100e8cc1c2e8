//! Imports beads' `.beads/issues.jsonl`, which has one issue to a line.

mod convert;
mod schema;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use self::schema::{Issue, Link, Record, task_id};
use super::{imported::ImportedTask, report::Note, single_file};
use crate::sys::clock::Time;

const EXPECTED: &str = "beads writes one issue to a line, as a JSON object with `id` and `title`";

/// An issue, and its line in the file.
struct Entry<'a> {
    number: usize,
    text: &'a str,
    issue: Issue,
}

pub fn read(path: &Path) -> Result<Vec<ImportedTask>> {
    let text = single_file::read_json(path, ".beads/issues.jsonl")?;
    let entries = latest_versions(path, entries(path, &text)?)?;
    let mut children = HashMap::<String, Vec<String>>::new();
    let mut finished = HashSet::new();
    for Entry { issue, .. } in &entries {
        for parent in issue.linked(Link::ParentChild).filter(|_| convert::exclusion(issue).is_none()) {
            children.entry(parent).or_default().push(task_id(&issue.id));
        }
        if issue.status.as_deref() == Some("closed") {
            finished.insert(task_id(&issue.id));
        }
    }
    let context = convert::Context { children, finished, now: Time::now() };
    let convert = |Entry { number, issue, .. }: &Entry| ImportedTask {
        path: path.to_owned(),
        place: Some(format!("line {number}")),
        ..convert::task(issue, &context)
    };
    Ok(entries.iter().map(convert).collect())
}

fn entries<'a>(path: &Path, text: &'a str) -> Result<Vec<Entry<'a>>> {
    let mut entries = Vec::new();
    for (text, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let refuse = |error| single_file::json_error(path, number, &error, EXPECTED);
        // A list or an indented object would otherwise be reported as a file that was cut short.
        if text.trim_start().starts_with('[') || text.trim() == "{" {
            let note = Note::new(path, format!("line {number}: this is not a complete issue"));
            return Err(single_file::refusal(&note, &format!("check --from: {EXPECTED}")));
        }
        let record: Record = serde_json::from_str(text).map_err(refuse)?;
        if record.kind.as_deref() != Some("memory") {
            entries.push(Entry { number, text, issue: serde_json::from_str(text).map_err(refuse)? });
        }
    }
    Ok(entries)
}

/// Keeps one line for each id. A merge of two branches can leave several versions of an issue.
fn latest_versions<'a>(path: &Path, entries: Vec<Entry<'a>>) -> Result<Vec<Entry<'a>>> {
    let updated = |entry: &Entry| entry.issue.updated_at.as_deref().and_then(Time::parse);
    let mut latest: Vec<Entry> = Vec::new();
    let mut positions = HashMap::new();
    for entry in entries {
        let at = *positions.entry(entry.issue.id.clone()).or_insert(latest.len());
        let Some(other) = latest.get(at) else {
            latest.push(entry);
            continue;
        };
        match updated(other).zip(updated(&entry)) {
            Some((old, new)) if old < new => latest[at] = entry,
            Some((old, new)) if old > new => {}
            _ if other.text.trim() == entry.text.trim() => {}
            _ => {
                let id = &entry.issue.id;
                let cause = format!("line {}: line {} has the id {id} too", entry.number, other.number);
                return Err(single_file::refusal(&Note::new(path, cause), "remove one of the two lines"));
            }
        }
    }
    Ok(latest)
}
