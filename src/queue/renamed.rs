//! A task file that was renamed while its task ran is still that task, and must not run a second time.

use crate::project::Project;
use crate::run::Run;
use crate::sys::files;
use crate::task::Task;

/// Returns the task's new id, if the run's file is gone and its very text has since appeared under another name.
pub fn new_id(project: &Project, run: &Run) -> Option<String> {
    if project.tasks.locate(&run.task_id).is_some() {
        return None;
    }
    // A twin that was there all along is a task of its own.
    let is_new =
        |task: &Task| files::changed(&project.tasks.path_of(task)).is_some_and(|time| time > run.created);
    let mut tasks = project.tasks.list().ok()?.tasks.into_iter();
    Some(tasks.find(|task| run.task_hashes.contains(&task.fingerprint) && is_new(task))?.id)
}
