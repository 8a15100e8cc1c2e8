//! A task file that was renamed while its task ran is still that task, and must not run a second time.

use crate::project::Project;
use crate::run::Run;
use crate::sys::files;
use crate::task::{Task, TaskList};

/// The task that the run's file has become, if the file is gone and its very text has since appeared elsewhere.
pub fn successor<'l>(project: &Project, list: &'l TaskList, run: &Run) -> Option<&'l Task> {
    if list.task(&run.task_id).is_some() || list.problem(&run.task_id).is_some() {
        return None;
    }
    // A twin that was there all along is a task of its own.
    let is_new =
        |task: &Task| files::changed(&project.tasks.path_of(task)).is_some_and(|time| time > run.created);
    list.tasks.iter().find(|task| run.task_hashes.contains(&task.fingerprint) && is_new(task))
}
