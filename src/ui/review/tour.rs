//! Keeps the order of the tasks under review, and the commands that have been started on them.

use std::time::Duration;

use anyhow::Result;

use crate::project::Project;
use crate::queue::{OpenRun, Phase, Runs};
use crate::run::Step;
use crate::store::reviews::Comment;
use crate::sys::{clock, text};
use crate::ui::{action::Action, running_action::RunningAction, theme::Tone};

/// How long the screen waits at its end for an answer to be taken, after which its comments stay as drafts.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

pub type Note = (String, Tone);

pub struct Subject {
    pub id: String,
    /// The drafts that an answer is made of.
    pub sent: Vec<Comment>,
}

#[derive(Default)]
pub struct Tour {
    /// Every task that has been part of it, in order.
    pub ids: Vec<String>,
    /// Whether it takes in every task that waits for review.
    pub takes_all: bool,
    pub jobs: Vec<RunningAction<Subject>>,
    landed: Vec<String>,
    /// What the last command on each other task has said.
    pub results: Vec<(String, Note)>,
}

/// Returns the tasks that wait for review here, oldest first. A pull request is reviewed on GitHub.
pub fn waiting(project: &Project) -> Result<Vec<String>> {
    let waits = |open: &OpenRun| {
        Phase::of_run(open) == Some(Phase::Review) && !matches!(open.run.step(), Step::PullRequest { .. })
    };
    Ok(Runs::load(project)?.open.into_iter().filter(waits).map(|open| open.run.task_id).collect())
}

impl Tour {
    pub fn new(first: &str, takes_all: bool) -> Tour {
        Tour { ids: vec![first.to_owned()], takes_all, ..Tour::default() }
    }

    /// Returns the tasks that can be reviewed now, from the one after `current` round to `current` itself.
    pub fn after(&mut self, current: &str, waiting: &[String]) -> Vec<String> {
        for id in waiting {
            if self.takes_all && !self.ids.contains(id) {
                self.ids.push(id.clone());
            }
        }
        let mut ids = self.ids.clone();
        ids.rotate_left(self.ids.iter().position(|id| id == current).map_or(0, |at| at + 1));
        ids.retain(|id| waiting.contains(id) && self.jobs.iter().all(|job| job.subject.id != *id));
        ids
    }

    pub fn start(&mut self, project: &Project, action: Action, subject: Subject, text: &str) -> Result<()> {
        let id = subject.id.clone();
        self.results.retain(|(other, _)| *other != id);
        self.jobs.push(RunningAction::start(action, subject, &project.home, &id, text)?);
        Ok(())
    }

    /// Collects the finished commands. Returns each one's task, and whether it has succeeded.
    pub fn reap(&mut self, project: &Project) -> Result<Vec<(String, bool)>> {
        let mut finished = Vec::new();
        let mut ended = Vec::new();
        for mut job in std::mem::take(&mut self.jobs) {
            match job.poll() {
                Some(result) => ended.push((job, result)),
                None => self.jobs.push(job),
            }
        }
        for (job, result) in ended {
            let Subject { id, sent } = job.subject;
            if result.succeeded && !sent.is_empty() {
                project.store.update_review(&id, |review| review.comments.retain(|it| !sent.contains(it)))?;
            }
            if result.succeeded && job.action == Action::Land && !Runs::load(project)?.has(&id) {
                self.landed.push(id.clone());
            } else {
                self.results.push((id.clone(), (result.summary(), result.tone())));
            }
            finished.push((id, result.succeeded));
        }
        Ok(finished)
    }

    /// Waits for the answers, so that no comment stays a draft after it has been sent. Landings need no waiting for.
    pub fn await_answers(&mut self, project: &Project) -> Result<()> {
        let poll = || match self.reap(project) {
            Ok(_) if self.jobs.iter().any(|job| job.action == Action::Answer) => None,
            result => Some(result.map(drop)),
        };
        clock::poll_until(ANSWER_TIMEOUT, poll).unwrap_or(Ok(()))
    }

    /// Says in one line what has landed and what is under way.
    pub fn progress(&self) -> Option<Note> {
        let landed =
            (!self.landed.is_empty()).then(|| format!("Landed {}.", text::abbreviate_list(&self.landed)));
        let under_way = Action::ALL.iter().filter_map(|action| {
            let jobs = self.jobs.iter().filter(|job| job.action == *action);
            let ids: Vec<&str> = jobs.map(|job| job.subject.id.as_str()).collect();
            (!ids.is_empty()).then(|| format!("{} {}…", action.progress_label(), text::abbreviate_list(&ids)))
        });
        let sentences: Vec<String> = landed.into_iter().chain(under_way).collect();
        let tone = if self.jobs.is_empty() { Tone::Good } else { Tone::Busy };
        (!sentences.is_empty()).then(|| (sentences.join(" "), tone))
    }

    /// Returns the results that leave something for the person to do, newest first.
    pub fn problems(&self) -> impl Iterator<Item = &Note> {
        self.results.iter().rev().map(|(_, note)| note).filter(|(_, tone)| *tone != Tone::Good)
    }

    /// Sums up all that was done, with the problems first and in the tone of the first line.
    pub fn summary(&self) -> Option<Note> {
        let progress = self.progress();
        let others = self.results.iter().map(|(_, note)| note).filter(|(_, tone)| *tone == Tone::Good);
        let notes: Vec<&Note> = self.problems().chain(&progress).chain(others).collect();
        let lines: Vec<&str> = notes.iter().map(|(line, _)| line.as_str()).collect();
        Some((lines.join("\n"), notes.first()?.1))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_next_tasks_are_those_that_still_wait() {
        let waiting = ["a", "b", "d"].map(String::from);
        let mut tour = super::Tour::new("b", true);
        assert_eq!(tour.after("b", &waiting), ["a", "d", "b"]);
        assert_eq!(tour.after("a", &waiting[1..]), ["d", "b"]);
        assert_eq!(super::Tour::new("b", false).after("b", &waiting), ["b"]);
    }
}
