//! Gathers the hand-over: the goal of a task's plan, and what its direct dependencies have done.

use anyhow::Result;

use crate::agent::handover::{self, Dependency, Goal};
use crate::run::trailers;
use crate::runner::RunContext;
use crate::sys::text;
use crate::task::{Folder, Task};

pub fn build(ctx: &RunContext) -> String {
    let tasks = ctx.task.depends_on.iter().filter_map(|id| ctx.project.tasks.task(id).ok());
    let dependencies: Vec<Dependency> = tasks.map(|task| dependency(ctx, task)).collect();
    handover::text(goal(ctx).as_ref(), &dependencies)
}

fn goal(ctx: &RunContext) -> Option<Goal> {
    let tasks = &ctx.project.tasks;
    let plan = tasks.task(ctx.task.discovered_from.as_ref()?).ok().filter(|task| task.is_plan)?;
    Some(Goal { text: tasks.document(&plan.id).ok()?.body(), file: tasks.path_of(&plan) })
}

fn dependency(ctx: &RunContext, task: Task) -> Dependency {
    // The task can be done without it, so a failure to read it holds nothing up.
    let done = from_run(ctx, &task).or_else(|| from_commit(ctx, &task).ok()?).unwrap_or_default();
    Dependency { id: task.id, title: task.title, ..done }
}

fn from_run(ctx: &RunContext, task: &Task) -> Option<Dependency> {
    let store = &ctx.project.store;
    let history = store.ledger_entry(&task.id);
    let last = history.last_run.as_ref().filter(|_| history.failure.is_none());
    let run = store.finished_run(history.standing_landing().or(last)?).ok()??;
    let notes = match run.landed_notes.join("\n\n") {
        none if none.is_empty() => run.note().unwrap_or_default().to_owned(),
        notes => notes,
    };
    Some(Dependency {
        notes,
        files: run.evidence.files,
        file_count: run.evidence.file_count,
        ..Dependency::default()
    })
}

/// The run may be another clone's, or pruned.
fn from_commit(ctx: &RunContext, task: &Task) -> Result<Option<Dependency>> {
    let git = ctx.repo_git();
    let id = text::sanitize_line(&task.id);
    let base = ctx.project.base_ref(&ctx.worktree()?.base);
    // This spares a long history the search for a task that was closed by hand.
    let since = task.created.map(|time| format!("--since={}", time.rfc3339()));
    let range: Vec<&str> = since.as_deref().into_iter().chain([&*base]).collect();
    let commits = git.log_grep(&[&format!("{}: {id}", trailers::TASK)], &range)?;
    let is_landing =
        |(_, message): &(String, String)| trailers::values(message, trailers::TASK).contains(&&*id);
    let Some((commit, message)) = commits.into_iter().find(is_landing) else { return Ok(None) };
    let mut files = git.changed_paths(&format!("{commit}^"), &commit)?;
    files.retain(|path| *path != Folder::path_in_git(&task.id));
    Ok(Some(Dependency { notes: message, file_count: files.len(), files, ..Dependency::default() }))
}
