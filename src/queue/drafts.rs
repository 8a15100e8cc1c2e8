//! The draft tasks that an agent files. The run's owner writes them, on the agent's request.

use anyhow::Result;

use super::{Runs, TeamView};
use crate::error::{self, refused};
use crate::project::Project;
use crate::run::{Run, RunId};
use crate::store::events::Kind;
use crate::store::inbox::{DraftRequest, Inbox, Message, Receipt, Refusal};
use crate::sys::{crash, files, text};
use crate::task::{NewTask, Status, Task, TaskList};

pub const MAX_FOLLOW_UPS: usize = 10;
pub const MAX_IN_PLAN: usize = 100;

/// Returns the drafts that the agents of this task have filed, in queue order.
pub fn of<'l>(list: &'l TaskList, id: &str) -> Vec<&'l Task> {
    with_status(list, id, Status::Draft)
}

fn in_order<'l>(tasks: impl Iterator<Item = &'l Task>) -> Vec<&'l Task> {
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_key(|task| task.order());
    tasks
}

/// Returns a plan's tasks in queue order, opened or not, and `None` if `id` is no plan.
pub fn of_plan<'l>(list: &'l TaskList, runs: &Runs, id: &str) -> Option<Vec<&'l Task>> {
    let is_plan = runs.of(id).map_or_else(|| list.task(id).is_some_and(|it| it.is_plan), |it| it.run.is_plan);
    let is_in_plan =
        |task: &&Task| task.discovered_from.as_deref() == Some(id) && task.status != Status::Cancelled;
    is_plan.then(|| in_order(list.tasks.iter().filter(is_in_plan)))
}

/// Returns the tasks that the agents of this task have filed, and that have this status.
pub fn with_status<'l>(list: &'l TaskList, id: &str, status: Status) -> Vec<&'l Task> {
    in_order(
        list.tasks.iter().filter(|task| task.discovered_from.as_deref() == Some(id) && task.status == status),
    )
}

/// Returns the unfinished plan that this draft belongs to.
pub fn pending_plan<'l>(list: &'l TaskList, draft: &Task) -> Option<&'l Task> {
    let plan = list.task(draft.drafted_by()?)?;
    (plan.is_plan && !plan.status.is_over()).then_some(plan)
}

/// Whether it is an agent's draft that waits for a person to open it by itself.
pub fn is_follow_up(list: &TaskList, task: &Task) -> bool {
    task.drafted_by().is_some() && pending_plan(list, task).is_none()
}

/// Returns the task as the agent of `run` may file it.
pub fn confine(run: &Run, task: NewTask) -> Result<NewTask> {
    if task.run.is_some() || task.check.is_some() {
        let hint = "describe the work with --body, and give its acceptance command with --accept";
        return Err(refused("an agent's task cannot set `run` or `check`", hint));
    }
    Ok(NewTask { status: Status::Draft, discovered_from: Some(run.task_id.clone()), is_plan: false, ..task })
}

/// Carries out the requests of the run's latest attempt that have no receipt. It is idempotent.
pub(super) fn answer_requests(project: &Project, run: &mut Run) -> Result<()> {
    let mut inbox = Inbox::of(&project.store, run);
    for DraftRequest { request, id, task } in inbox.pending_requests()? {
        let result = match task {
            Some(task) => file(project, run, &id, *task),
            None => withdraw(project, run, &id),
        };
        let refusal = result.err().map(|error| {
            project
                .store
                .log_line(&run.id, &format!("the draft {id} was rejected: {}", error::describe(&error)));
            Refusal {
                message: format!("{error:#}"),
                hint: error::hint(&error).unwrap_or_default().to_owned(),
            }
        });
        crash::point("draft");
        inbox.post(Message::Receipt(Receipt { request, refusal }))?;
    }
    Ok(())
}

fn is_own_draft(project: &Project, run: &Run, id: &str) -> bool {
    matches!(project.tasks.read(id), Some(Ok(task)) if task.drafted_by() == Some(&run.task_id))
}

fn require_room(project: &Project, run: &Run) -> Result<()> {
    if run.is_plan && of(&project.tasks.list()?, &run.task_id).len() >= MAX_IN_PLAN {
        let hint = "plan the first part in detail, and describe the rest in one last task";
        return Err(refused(format!("the plan has reached its limit of {MAX_IN_PLAN} tasks"), hint));
    }
    if !run.is_plan && run.filed.len() >= MAX_FOLLOW_UPS {
        let hint = "put the rest into your note";
        return Err(refused(format!("this run has reached its limit of {MAX_FOLLOW_UPS} filed tasks"), hint));
    }
    Ok(())
}

/// Keeps an agent from replacing what a person has edited, until it has been shown the edit.
fn require_no_edits(project: &Project, run: &Run, old: &Task) -> Result<()> {
    let id = &old.id;
    if old.run.is_some() || old.check.is_some() || !old.allow.is_empty() {
        let message =
            format!("a person has given {id} a `run`, `check` or `allow`, which filing it again would drop");
        return Err(refused(message, "say in your note what they should change in it"));
    }
    if keep_copy(project, &run.id, id)? && run.filed.contains(id) {
        let text = project.tasks.document(id)?.text();
        let hint = format!("file it once more, and keep their changes. It now reads:\n{text}");
        return Err(refused(format!("a person has edited {id} since you filed it"), hint));
    }
    Ok(())
}

/// Files a draft, or replaces the run's own of that id.
fn file(project: &Project, run: &mut Run, id: &str, task: NewTask) -> Result<()> {
    let task = confine(run, task)?;
    // A plan may name a task before it files that, and its check finds one that never comes.
    if !run.is_plan {
        project.tasks.require_all(&task.depends_on)?;
    }
    let is_own = |old: &Task| old.discovered_from.as_ref() == Some(&run.task_id);
    match project.tasks.read(id).and_then(Result::ok).filter(is_own) {
        Some(old) if old.status == Status::Draft => {
            let text = task.valid_text()?;
            require_no_edits(project, run, &old)?;
            files::write_document(&project.tasks.path(id), text.as_bytes())?;
        }
        Some(old) if old.status == Status::Cancelled => {
            return Err(refused(format!("a person has rejected {id}"), "leave that work out"));
        }
        _ => {
            require_room(project, run)?;
            TeamView::require_free_id(project, id)?;
            project.tasks.create(Some(id), &task)?;
        }
    }
    keep_copy(project, &run.id, id)?;
    if !run.filed.iter().any(|filed| filed == id) {
        run.filed.push(id.to_owned());
        project.store.save_run(run)?;
        project.store.log_event(Kind::Filed, Some(run), Some(&format!("{id}: {}", task.title)));
    }
    Ok(())
}

fn withdraw(project: &Project, run: &mut Run, id: &str) -> Result<()> {
    if !is_own_draft(project, run, id) {
        return Err(refused(
            format!("an agent can cancel only its own drafts, and {id} is not one"),
            "run `crank list` to see the ids",
        ));
    }
    remove(project, &run.id, id)?;
    run.filed.retain(|filed| filed != id);
    project.store.save_run(run)
}

/// Keeps a draft's text with the run's files, and returns whether that text is new to the run.
fn keep_copy(project: &Project, run: &RunId, id: &str) -> Result<bool> {
    let bytes = project.tasks.bytes(id)?;
    let name = format!("{}-{}.md", text::safe_name(id), &text::sha256_hex(&bytes)[..8]);
    let path = project.store.files_dir(run).join("drafts").join(name);
    let is_new = !path.exists();
    files::write(&path, bytes).map(|()| is_new)
}

fn remove(project: &Project, run: &RunId, id: &str) -> Result<()> {
    keep_copy(project, run, id)?;
    files::remove(&project.tasks.path(id)).map(drop)
}

/// Removes the drafts of a plan that has no unfinished run, and returns their ids.
pub fn drop_all(project: &Project, plan: &str) -> Result<Vec<String>> {
    let run = project.store.ledger_entry(plan).last_run.unwrap_or_else(|| RunId::new(plan));
    let list = project.tasks.list()?;
    of(&list, plan)
        .into_iter()
        .map(|task| remove(project, &run, &task.id).map(|()| task.id.clone()))
        .collect()
}

/// Opens the drafts of a plan that is approved, and returns their ids. It is idempotent.
pub fn open_all(project: &Project, plan: &str) -> Result<Vec<String>> {
    let files = project.tasks.lock()?;
    let mut opened = Vec::new();
    for task in of(&project.tasks.list()?, plan) {
        project.tasks.edit_under(&files, &task.id, |document| document.set_status(Status::Open))?;
        opened.push(task.id.clone());
        crash::point("open-draft");
    }
    Ok(opened)
}
