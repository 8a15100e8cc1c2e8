//! Maps a beads issue to a task.

use std::collections::{HashMap, HashSet};

use super::schema::{Comment, Issue, Link, task_id};
use crate::sys::clock::Time;
use crate::task::import::{imported::ImportedTask, single_file};
use crate::task::{NewTask, Priority, Status};

/// What an issue's meaning depends on, beyond its own line.
pub struct Context {
    pub children: HashMap<String, Vec<String>>,
    pub finished: HashSet<String>,
    pub now: Time,
}

/// Returns why the issue is not work.
pub fn exclusion(issue: &Issue) -> Option<&'static str> {
    let causes = [
        (issue.status.as_deref() == Some("tombstone"), "the issue is deleted"),
        (issue.is_template == Some(true), "the issue is a template"),
        (issue.ephemeral == Some(true), "the issue is ephemeral"),
        (issue.issue_type.as_deref() == Some("message"), "the issue is a message"),
    ];
    causes.into_iter().find_map(|(applies, cause)| applies.then_some(cause))
}

pub fn task(issue: &Issue, context: &Context) -> ImportedTask {
    let id = task_id(&issue.id);
    let title = if issue.title.trim().is_empty() { &id } else { &issue.title };
    let labels = issue.labels.iter().flatten().filter(|label| !label.trim().is_empty());
    let task = NewTask {
        title: title.clone(),
        labels: labels.cloned().collect(),
        body: body(issue),
        ..NewTask::default()
    };
    let parent = issue.linked(Link::ParentChild).next();
    let mut imported = ImportedTask { id, task, excluded: exclusion(issue), ..ImportedTask::default() };
    imported.keep("issue_type", issue.issue_type.as_deref());
    imported.keep("assignee", issue.assignee.as_deref());
    imported.keep("external_ref", issue.external_ref.as_deref());
    imported.keep("close_reason", issue.close_reason.as_deref());
    imported.keep("parent", parent.as_deref());
    imported.keep_list("related", &issue.linked(Link::Other).collect::<Vec<_>>());
    imported.parent = parent;

    // In beads 0 is the most urgent, and is what a line without a priority has.
    match issue.priority.unwrap_or(0) {
        urgency @ 0..=4 => imported.task.priority = Priority(5 - urgency as u8),
        other => imported.unmapped.push(format!("the priority `{other}` is unknown, so it is 3")),
    }
    if let Some(stated) = &issue.created_at {
        imported.created = Time::parse(stated);
        if imported.created.is_none() {
            imported.unmapped.push(format!("`{stated}` is not a date, so the task has no date"));
        }
    }
    add_dependencies(&mut imported, issue, context);
    set_status(&mut imported, issue, context);
    imported
}

fn add_dependencies(imported: &mut ImportedTask, issue: &Issue, context: &Context) {
    let fanned_out = issue.linked(Link::WaitsFor).flat_map(|spawner| {
        let children = context.children.get(&spawner).into_iter().flatten();
        let others: Vec<_> = children.filter(|child| **child != task_id(&issue.id)).cloned().collect();
        if others.is_empty() { vec![spawner] } else { others }
    });
    for id in issue.linked(Link::Blocks).chain(issue.linked(Link::ConditionalBlocks)).chain(fanned_out) {
        imported.depend_on(id);
    }
}

fn set_status(imported: &mut ImportedTask, issue: &Issue, context: &Context) {
    let has_blocker = imported.task.depends_on.iter().any(|id| !context.finished.contains(id));
    match issue.status.as_deref().unwrap_or_default() {
        "" | "open" => {}
        "blocked" if has_blocker => {}
        "blocked" => imported.hold("it is blocked by something other than an issue"),
        "in_progress" | "hooked" => imported.task.status = Status::InProgress,
        "deferred" | "pinned" => imported.task.status = Status::Draft,
        "closed" => imported.task.status = Status::Closed,
        "tombstone" => imported.task.status = Status::Cancelled,
        other => imported.hold(&format!("the status `{other}` is unknown")),
    }
    if let Some(until) = &issue.defer_until
        && Time::parse(until).is_some_and(|time| time > context.now)
    {
        imported.hold(&format!("it is deferred until {until}"));
    }
    if issue.pinned == Some(true) {
        imported.hold("it is pinned");
    }
    if issue.issue_type.as_deref() == Some("gate") {
        imported.hold("it is a gate, which waits for something outside");
    }
    for id in issue.linked(Link::ConditionalBlocks) {
        imported.hold(&format!("it is meant to run only if {id} fails"));
    }
}

fn body(issue: &Issue) -> String {
    let quote = |Comment { author, text }: &Comment| {
        Some(format!("**{}:** {}", author.as_deref().unwrap_or("unknown"), text.as_ref()?.trim()))
    };
    let comments: Vec<_> = issue.comments.iter().flatten().filter_map(quote).collect();
    single_file::body(&[
        ("", issue.description.as_deref()),
        ("Design", issue.design.as_deref()),
        ("Acceptance criteria", issue.acceptance_criteria.as_deref()),
        ("Notes", issue.notes.as_deref()),
        ("Comments", Some(&comments.join("\n\n"))),
    ])
}
