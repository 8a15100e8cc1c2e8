//! Imports from beans: `.beans/ID--title.md`, with finished tasks under `archive/`.

use std::path::Path;

use anyhow::Result;

use super::source::{self, Dialect};
use super::{imported::ImportedTask, report::Note};
use crate::task::{Problem, Status, frontmatter::Frontmatter, parse};

const DIALECT: Dialect = Dialect {
    created: &["created_at"],
    labels: "tags",
    depends_on: "blocked_by",
    statuses: &[
        ("todo", Status::Open),
        ("backlog", Status::Draft),
        ("completed", Status::Closed),
        ("done", Status::Closed),
        ("scrapped", Status::Cancelled),
    ],
    priorities: &[("critical", 5), ("high", 4), ("normal", 3), ("low", 2), ("deferred", 1)],
};

/// Returns the beans that this one blocks: `blocking`, or in the old format `links` of type `blocks`.
fn blocked(front: &Frontmatter) -> Result<Vec<String>, Problem> {
    let mut ids = front.value("blocking", parse::blocking_ids)?.unwrap_or_default();
    for link in front.value("links", parse::texts)?.unwrap_or_default() {
        if let Some(id) = link.trim_matches(['{', '}', ' ']).strip_prefix("blocks:") {
            ids.push(id.trim_matches([' ', '"', '\'']).to_owned());
        }
    }
    Ok(ids.iter().map(|id| id.to_lowercase()).collect())
}

pub fn read(dir: &Path, skipped: &mut Vec<Note>) -> Result<Vec<ImportedTask>> {
    let mut tasks = Vec::new();
    let mut edges = Vec::new();
    for file in source::files(dir, &[".beans"], usize::MAX, skipped)? {
        let read = file.read(skipped, |front| {
            let id = file.stem.split("--").next().unwrap_or_default();
            if front.text("id")?.is_some_and(|stated| !stated.eq_ignore_ascii_case(id)) {
                return Err(Problem::whole_file(
                    "its file name does not contain its `id`, so it is not a bean; check --from",
                ));
            }
            Ok((DIALECT.read(id, &file, front)?, blocked(front)?))
        });
        if let Some((imported, blocked)) = read {
            edges.extend(blocked.into_iter().map(|id| (tasks.len(), id)));
            tasks.push(imported);
        }
    }
    for (at, blocked) in edges {
        let blocker = tasks[at].id.clone();
        match tasks.iter_mut().find(|imported| imported.id == blocked) {
            Some(imported) if imported.task.depends_on.contains(&blocker) => {}
            Some(imported) => imported.task.depends_on.push(blocker),
            None => tasks[at].unmapped.push(format!("it blocks {blocked}, which is missing")),
        }
    }
    Ok(tasks)
}
