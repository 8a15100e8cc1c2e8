//! Closing a task's file once its work is done.

use anyhow::Result;

use super::{LockedRun, RemoteFile, TeamView, renamed};
use crate::run::Answer;
use crate::sys::crash;
use crate::task::{self, Document, Problem, Status};

fn close(document: &mut Document, answers: &[Answer]) -> Result<(), Problem> {
    let mut with_answers = document.clone();
    if !answers.is_empty() {
        with_answers.append(&Answer::section(answers));
    }
    with_answers.set_status(Status::Closed)?;
    // Answers that would make the file too large stay in the run's record, since the task has to close.
    if Document::decode(&with_answers.encode()).is_err() {
        return document.set_status(Status::Closed);
    }
    *document = with_answers;
    Ok(())
}

/// Returns the file as it reads once closed, unless it is closed already or would not be a valid task.
pub fn closed_text(open: &[u8], answers: &[Answer]) -> Option<Vec<u8>> {
    if task::parse("", open).is_ok_and(|task| task.status == Status::Closed) {
        return None;
    }
    let mut document = Document::decode(open).ok()?;
    close(&mut document, answers).ok()?;
    let closed = document.encode();
    task::parse("", &closed).is_ok().then_some(closed)
}

/// Edits the file in the main checkout, and leaves it uncommitted. It is idempotent.
pub fn close_file(run: &mut LockedRun) -> Result<()> {
    let tasks = &run.project.tasks;
    let id = renamed::new_id(run.project, run).unwrap_or_else(|| run.task_id.clone());
    match tasks.read(&id) {
        None => run.log("the task file is gone, so there is nothing to close"),
        Some(Ok(task)) if task.status == Status::Closed => {}
        // The edit would stand in the way of the pull that closes it.
        Some(_) if TeamView::read(run.project).incoming(&id).is_some_and(RemoteFile::is_over) => {}
        Some(_) => {
            run.remember_text(&tasks.bytes(&id)?);
            run.save()?;
            tasks.edit(&id, |document| close(document, &run.answers))?;
        }
    }
    crash::point("close");
    Ok(())
}
