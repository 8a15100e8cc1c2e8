//! Imports a tracker item as a task file. Its text can only become the title's value and the body.

use anyhow::Result;

use super::{link::Link, source::TrackerItem};
use crate::config::Tracker;
use crate::error::failure;
use crate::project::Project;
use crate::sys::{console, crash, files, text};
use crate::task::NewTask;

const TITLE_COLUMNS: usize = 200;
/// Well within the size limit of a task file, in any writing system.
const BODY_CHARS: usize = 100_000;

/// Creates the task. The id is derived from the item, so a file from a crash or another clone is reused.
pub fn import_item(project: &Project, name: &str, tracker: &Tracker, item: &TrackerItem) -> Result<Link> {
    let tasks = &project.tasks;
    let id = text::safe_name(&format!("{name}-{}", item.key));
    let url = text::sanitize_line(&item.url);
    let source_line = format!("From <{url}>");
    let title = text::truncate(item.title.trim(), TITLE_COLUMNS);
    let body: String = text::sanitize(item.body.trim()).chars().take(BODY_CHARS).collect();
    let task = NewTask {
        title: if title.is_empty() { format!("Issue {}", item.key) } else { title },
        supervision: tracker.supervision,
        body: format!("{source_line}\n\n{body}").trim_end().to_owned(),
        ..NewTask::default()
    };
    let content = task.text();
    tasks.parsed(&id, content.as_bytes())?;
    if tasks.locate(&id).is_none() && files::create_document(&tasks.path(&id), content.as_bytes())? {
        console::say(&format!("{id}: imported from {url}"));
        crash::point("intake");
    } else if !tasks.document(&id)?.body().contains(&source_line) {
        let message = format!("{url} cannot become task {id}, since another task has that id");
        return Err(failure(message, "rename that task's file, or the tracker"));
    }
    Ok(Link { key: item.key.clone(), task_id: id, ..Link::default() })
}
