//! Lists tasks for `task list`, `task show` and `crank-claim`.

use std::path::PathBuf;

use serde::Serialize;

use crate::queue::{Board, Phase};
use crate::task::{Priority, Status, Task};
use crate::words::{FindingKind, Group, State, Supervision};

/// A task as it is printed. The fields of an invalid file are null, and never guessed.
#[derive(Debug, Serialize)]
pub struct TaskRow<'b> {
    pub id: &'b str,
    pub title: &'b str,
    pub status: Option<Status>,
    pub priority: Option<Priority>,
    pub supervision: Option<Supervision>,
    pub depends_on: &'b [String],
    pub labels: &'b [String],
    pub touches: &'b [String],
    pub discovered_from: Option<&'b str>,
    pub accept: Option<&'b str>,
    pub allow: &'b [FindingKind],
    pub phase: Phase,
    pub path: PathBuf,
    pub problem: Option<String>,
    /// The teammate whose claim it has, with `sync` on.
    pub owner: Option<String>,
}

fn owner(board: &Board, id: &str) -> Option<String> {
    board.teammates_claim(id).map(|claim| claim.owner.clone())
}

impl<'b> TaskRow<'b> {
    pub fn of(board: &Board, task: &'b Task, phase: Phase) -> TaskRow<'b> {
        TaskRow {
            id: &task.id,
            title: &task.title,
            status: Some(task.status),
            priority: Some(task.priority),
            supervision: Some(task.supervision),
            depends_on: &task.depends_on,
            labels: &task.labels,
            touches: &task.touches,
            discovered_from: task.discovered_from.as_deref(),
            accept: task.accept.as_deref(),
            allow: &task.allow,
            phase,
            path: board.project.tasks.path_of(task),
            problem: None,
            owner: owner(board, &task.id),
        }
    }

    /// Returns the row of any id that has a file or a run.
    pub fn by_id(board: &'b Board, id: &'b str) -> Option<TaskRow<'b>> {
        let phase = board.phase(id)?;
        if let Some(task) = board.list.task(id) {
            return Some(TaskRow::of(board, task, phase));
        }
        let problem = board.list.problem(id).map_or("its file is gone".to_owned(), ToString::to_string);
        Some(TaskRow {
            id,
            title: board.runs.of(id).map_or(id, |open| &open.run.title),
            status: None,
            priority: None,
            supervision: None,
            depends_on: &[],
            labels: &[],
            touches: &[],
            discovered_from: None,
            accept: None,
            allow: &[],
            phase,
            path: board.project.tasks.path_of_invalid(id),
            problem: Some(problem),
            owner: owner(board, id),
        })
    }
}

/// Returns every task in queue order, then the invalid files, then runs whose file is gone.
pub fn all<'b>(board: &'b Board) -> Vec<TaskRow<'b>> {
    let mut tasks: Vec<&Task> = board.list.tasks.iter().collect();
    tasks.sort_unstable_by_key(|task| task.order());
    let has_no_file = |id: &&String| board.list.task(id).is_none() && board.list.problem(id).is_none();
    let fileless = board.runs.open.iter().map(|open| &open.run.task_id).filter(has_no_file);
    let others = board.list.invalid.iter().map(|file| &file.id).chain(fileless);
    let rows = tasks.into_iter().map(|task| TaskRow::of(board, task, board.phase_of(task)));
    rows.chain(others.filter_map(|id| TaskRow::by_id(board, id))).collect()
}

/// A task with the state and the heading under which a screen shows it.
pub struct ShownTask<'b> {
    pub row: TaskRow<'b>,
    pub state: State,
    pub group: Group,
}

impl<'b> ShownTask<'b> {
    pub fn of(board: &Board, row: TaskRow<'b>) -> ShownTask<'b> {
        let state = board.state_in(row.id, row.phase);
        ShownTask { state, group: board.group(row.id, state), row }
    }
}

/// Returns the tasks that are unfinished or need a person, by group and then in queue order.
pub fn by_state<'b>(board: &'b Board) -> Vec<ShownTask<'b>> {
    let failed_continuations = board.failed_continuations();
    let rows =
        all(board).into_iter().filter(|row| !row.phase.is_over() || failed_continuations.contains(&row.id));
    let mut shown = Vec::from_iter(rows.map(|row| ShownTask::of(board, row)));
    shown.sort_by_key(|task| task.group);
    shown
}

pub fn ready<'b>(board: &'b Board) -> Vec<TaskRow<'b>> {
    board.ready().map(|task| TaskRow::of(board, task, Phase::Ready)).collect()
}
