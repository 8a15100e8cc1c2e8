//! Closing a task's file once its work is done.

use anyhow::Result;

use super::LockedRun;
use crate::run::Answer;
use crate::sys::{crash, text::Fingerprint};
use crate::task::{self, Document, Problem, Status};

fn close(document: &mut Document, answers: &[Answer]) -> Result<(), Problem> {
    if !answers.is_empty() {
        document.append(&Answer::section(answers));
    }
    document.set_status(Status::Closed)
}

/// The file as it reads once closed. `None` unless that is a valid task, and one that was not closed already.
pub fn closed_text(open: &[u8], answers: &[Answer]) -> Option<Vec<u8>> {
    if task::parse("", open).is_ok_and(|task| task.status == Status::Closed) {
        return None;
    }
    let mut document = Document::decode(open).ok()?;
    close(&mut document, answers).ok()?;
    Some(document.encode()).filter(|closed| task::parse("", closed).is_ok())
}

impl LockedRun<'_> {
    pub fn remember_text(&mut self, bytes: &[u8]) {
        let text = Fingerprint::of(bytes);
        if !self.run.task_hashes.contains(&text) {
            self.run.task_hashes.push(text);
        }
    }

    /// Edits the file in the home checkout, and leaves it uncommitted. Doing so twice changes nothing.
    pub fn close_file(&mut self) -> Result<()> {
        let (tasks, mut id) = (&self.project.tasks, self.run.task_id.clone());
        if tasks.locate(&id).is_none() {
            id = crate::queue::renamed::successor(self.project, &tasks.list()?, &self.run)
                .map_or(id, |task| task.id.clone());
        }
        match tasks.read(&id) {
            None => self.log("the task file is gone, so there is nothing to close"),
            Some(Ok(task)) if task.status == Status::Closed => {}
            Some(_) => {
                self.remember_text(&tasks.bytes(&id)?);
                self.save()?;
                tasks.edit(&id, |document| close(document, &self.run.answers))?;
            }
        }
        crash::point("close");
        Ok(())
    }
}
