//! What a new worktree would lack: the upstream's commits, and uncommitted files that a task names.
//!
//! These are warnings, which hold nothing back. So where git cannot answer, there are none.

use std::collections::BTreeMap;

use crate::config::Config;
use crate::project::{Project, UncommittedFile};
use crate::queue::Board;
use crate::sys::text;
use crate::task::{Task, mentions};

/// Returns a sentence if the base is behind its upstream.
pub fn in_base(project: &Project, config: &Config) -> Option<String> {
    let behind = project.old_base(&project.base(config).ok().filter(|_| !config.sync)?).ok()??;
    Some(behind.to_string())
}

/// Returns a sentence if teammates have pushed tasks that the checkout lacks.
pub fn unseen_tasks(board: &Board) -> Option<String> {
    let ids = Some(board.team.unseen(&board.list)).filter(|ids| !ids.is_empty())?;
    let upstream = board.team.shared.as_ref()?.upstream();
    let ids = text::sanitize_line(&text::abbreviate_list(&ids)).into_owned();
    Some(format!("`{upstream}` has tasks that you have not pulled yet: {ids}"))
}

/// Returns a sentence for each uncommitted file that these tasks name.
pub fn in_tasks<'t>(
    project: &Project,
    config: &Config,
    tasks: impl IntoIterator<Item = &'t Task>,
) -> Vec<String> {
    let Ok(base) = project.base(config) else { return Vec::new() };
    let mut named_by = BTreeMap::<String, Vec<&str>>::new();
    for task in tasks {
        let Ok(document) = project.tasks.document(&task.id) else { continue };
        for path in mentions::paths(task, &document.body()) {
            named_by.entry(path).or_default().push(&task.id);
        }
    }
    let files = project.uncommitted_files(config, &base, named_by.keys().cloned(), None);
    let describe = |file: &UncommittedFile| {
        let ids = &named_by[&file.path];
        let subject = if ids.len() == 1 { "task" } else { "tasks" };
        let verb = if ids.len() == 1 { "names" } else { "name" };
        format!("{subject} {} {verb} {file}", text::abbreviate_list(ids))
    };
    files.iter().map(describe).collect()
}

/// Returns both kinds of warning, for a command that starts these tasks.
pub fn all<'t>(project: &Project, config: &Config, tasks: impl IntoIterator<Item = &'t Task>) -> Vec<String> {
    in_base(project, config).into_iter().chain(in_tasks(project, config, tasks)).collect()
}
